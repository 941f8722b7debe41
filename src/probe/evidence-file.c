/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/evidence-file.h"

#include <string.h>
#include <unistd.h>

#include "probe/framing.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

#define MAGIC "gpu-checker-evidence"

/*
 * The criteria that the first release did not have are a key file in a section, which that release
 * ignores. No node can send a section with this name, since the framing allows no dot.
 */
#define SECTION_KNOWN "criteria.known"

/* So is a summary for people, which no reader needs. */
#define SECTION_SUMMARY "warranty.summary"

enum {
    FORMAT_VERSION = 1,
    MAX_KNOWN_BYTES = 1 << 16,
    MAX_TEXT = 4096,
    MAX_SEVERITIES = 10000, /* as many as a configuration has keys */
};

typedef struct {
    const char *key;
    gsize offset; /* in Criteria */
    gboolean is_text;
} Field;

static const Field fields[] = {
    { "gpus", G_STRUCT_OFFSET(Criteria, gpus), FALSE },
    { "boot_grace_s", G_STRUCT_OFFSET(Criteria, boot_grace_s), FALSE },
    { "nvlinks", G_STRUCT_OFFSET(Criteria, expect.nvlinks), FALSE },
    { "pcie_width", G_STRUCT_OFFSET(Criteria, expect.pcie_width), FALSE },
    { "max_temperature_c", G_STRUCT_OFFSET(Criteria, expect.max_temperature_c), FALSE },
    { "driver_version", G_STRUCT_OFFSET(Criteria, expect.driver_version), TRUE },
    { "vbios_version", G_STRUCT_OFFSET(Criteria, expect.vbios_version), TRUE },
};

/* Like text_append_clean(), but it can be undone. Tabs stay, for the eye. */
static void append_line(GString *out, const char *key, const char *bytes, gsize length)
{
    gsize start = 0;

    g_string_append(g_string_append(out, key), length ? " " : "");
    for (gsize at = 0; at < length; at++) {
        if (bytes[at] != '\\' && bytes[at] != '\t')
            continue;
        text_append_clean(out, bytes + start, (gssize)(at - start));
        g_string_append(out, bytes[at] == '\t' ? "\t" : "\\x5c");
        start = at + 1;
    }
    text_append_clean(out, bytes + start, (gssize)(length - start));
    g_string_append_c(out, '\n');
}

static void append_text(GString *out, const char *key, const char *value)
{
    if (value)
        append_line(out, key, value, strlen(value));
}

static void append_criteria(GString *out, const Criteria *criteria)
{
    g_autoptr(GList) keys =
        g_list_sort(g_hash_table_get_keys(criteria->severities), (GCompareFunc)strcmp);

    for (const Field *field = fields; field < fields + G_N_ELEMENTS(fields); field++) {
        gconstpointer value = (const char *)criteria + field->offset;

        if (field->is_text)
            append_text(out, field->key, *(char *const *)value);
        else if (*(const int *)value >= 0)
            g_string_append_printf(out, "%s %d\n", field->key, *(const int *)value);
    }
    for (const GList *key = keys; key; key = key->next) {
        Severity severity = SEVERITY_IGNORE;

        criteria_get_severity(criteria, key->data, &severity);
        g_string_append_printf(out, "severity %s %s\n", (char *)key->data,
                               severity_names[severity]);
    }
}

static void append_section(GString *out, const Section *section)
{
    const char *line = section->text->str;
    const char *end = line + section->text->len;

    g_string_append_printf(out, "section %s %s %d %d\n", section->name,
                           section_end_names[section->end], section->status, section->elapsed_ms);
    while (line < end) {
        const char *newline = memchr(line, '\n', (gsize)(end - line));

        append_line(out, "|", line, (gsize)((newline ? newline : end) - line));
        line = newline ? newline + 1 : end;
    }
}

static void append_known(GString *out, const Criteria *criteria)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    if (criteria->registration_refused)
        g_key_file_set_boolean(file, "slurm", "registration_refused", TRUE);
    if (criteria->gres_types)
        g_key_file_set_string(file, "slurm", "gres_types", criteria->gres_types);
    if (criteria->shortage)
        g_key_file_set_string(file, "slurm", "shortage", criteria->shortage);
    if (criteria->acknowledged.boot_id) {
        g_key_file_set_string(file, "acknowledged", "boot_id", criteria->acknowledged.boot_id);
        g_key_file_set_double(file, "acknowledged", "uptime_s", criteria->acknowledged.uptime_s);
    }
    if (criteria->lasting->len > 0)
        g_key_file_set_string_list(file, "warnings", "lasting",
                                   (const char **)criteria->lasting->pdata, criteria->lasting->len);
    gpu_id_array_write(criteria->boards, file);
    if (criteria->expect.ignore_gpus)
        g_key_file_set_string(file, "expect", "ignore_gpus", criteria->expect.ignore_gpus);
    if (criteria->expect.ports >= 0)
        g_key_file_set_integer(file, "expect", "ports", criteria->expect.ports);
    if (criteria->expect.port_rate_gbps >= 0)
        g_key_file_set_integer(file, "expect", "port_rate_gbps", criteria->expect.port_rate_gbps);
    if (criteria->expect.mounts)
        g_key_file_set_string(file, "expect", "mounts", criteria->expect.mounts);
    if (criteria->memo)
        g_key_file_set_string(file, "memo", "text", criteria->memo);
    g_autofree char *data = g_key_file_to_data(file, NULL, NULL);
    g_autoptr(GString) text = g_string_new(data);
    if (text->len > 0 && text->len <= MAX_KNOWN_BYTES)
        append_section(out, &(Section){ .name = (char *)SECTION_KNOWN, .text = text });
}

char *evidence_format(const Evidence *evidence)
{
    GString *out = g_string_new(NULL);

    g_string_append_printf(out, MAGIC " %d\n", FORMAT_VERSION);
    append_text(out, "node", evidence->node);
    g_string_append_printf(out, "taken %" G_GINT64_FORMAT "\n", evidence->taken);
    append_text(out, "failure", evidence->failure);
    append_criteria(out, evidence->criteria);
    append_known(out, evidence->criteria);
    FOR_EACH (const Section, section, evidence->sections)
        append_section(out, section);
    g_string_append(out, "end\n");
    return g_string_free(out, FALSE);
}

char *evidence_add_summary(const char *saved, GString *summary)
{
    const char *newline = strchr(saved, '\n');
    const char *rest = newline ? newline + 1 : saved;
    GString *out = g_string_new_len(saved, rest - saved);

    append_section(out, &(Section){ .name = (char *)SECTION_SUMMARY, .text = summary });
    return g_string_free(g_string_append(out, rest), FALSE);
}

static void append_unescaped(GString *out, const char *text)
{
    for (; *text; text++) {
        if (text[0] == '\\' && text[1] == 'x' && g_ascii_isxdigit(text[2]) &&
            g_ascii_isxdigit(text[3])) {
            g_string_append_c(
                out, (char)(g_ascii_xdigit_value(text[2]) << 4 | g_ascii_xdigit_value(text[3])));
            text += 3;
        } else {
            g_string_append_c(out, *text);
        }
    }
}

static gboolean read_text(char **field, const char *value)
{
    g_autoptr(GString) raw = g_string_new(NULL);

    append_unescaped(raw, value);
    g_free(*field);
    *field = text_clean(raw->str, MAX_TEXT);
    return TRUE;
}

static gboolean read_int(int *field, const char *value)
{
    gint64 number = 0;

    if (!g_ascii_string_to_signed(value, 10, -1, G_MAXINT, &number, NULL))
        return FALSE;
    *field = (int)number;
    return TRUE;
}

static gboolean is_code(const char *word)
{
    return *word && !word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789-.")];
}

static gboolean read_section(Evidence *evidence, const char *value)
{
    g_auto(GStrv) words = g_strsplit(value, " ", 5);

    if (g_strv_length(words) != 4 || !is_code(words[0]) || evidence_section(evidence, words[0]))
        return FALSE;
    Section *section = evidence_add(evidence, words[0]);
    return text_choose(section_end_names, words[1], &section->end) &&
           read_int(&section->status, words[2]) && read_int(&section->elapsed_ms, words[3]);
}

static gboolean read_severity(Criteria *criteria, const char *value)
{
    g_auto(GStrv) words = g_strsplit(value, " ", 2);
    Severity severity = SEVERITY_IGNORE;

    if (g_strv_length(words) != 2 || !is_code(words[0]) ||
        !text_choose(severity_names, words[1], &severity))
        return FALSE;
    criteria_set_severity(criteria, words[0], severity);
    return TRUE;
}

static gboolean read_line(Evidence *evidence, const char *key, const char *value)
{
    GPtrArray *sections = evidence->sections;

    if (g_str_equal(key, "|") && sections->len > 0) {
        GString *text = ((Section *)sections->pdata[sections->len - 1])->text;

        append_unescaped(text, value);
        g_string_append_c(text, '\n');
        return TRUE;
    }
    if (g_str_equal(key, "section"))
        return read_section(evidence, value);
    if (g_str_equal(key, "severity"))
        return read_severity(evidence->criteria, value);
    if (g_str_equal(key, "node"))
        return read_text(&evidence->node, value);
    if (g_str_equal(key, "failure"))
        return read_text(&evidence->failure, value);
    if (g_str_equal(key, "taken"))
        return g_ascii_string_to_signed(value, 10, 0, G_MAXINT64, &evidence->taken, NULL);
    for (const Field *field = fields; field < fields + G_N_ELEMENTS(fields); field++) {
        gpointer member = G_STRUCT_MEMBER_P(evidence->criteria, field->offset);

        if (g_str_equal(key, field->key))
            return field->is_text ? read_text(member, value) : read_int(member, value);
    }
    return FALSE;
}

/* NULL if the file has no such key. */
static char *get_clean(GKeyFile *file, const char *group, const char *key)
{
    g_autofree char *raw = g_key_file_get_string(file, group, key, NULL);

    return raw ? text_clean(raw, MAX_TEXT) : NULL;
}

/* Leaves the field alone if the file has no such key. FALSE if its value is no number. */
static gboolean get_expected(GKeyFile *file, const char *key, int *field)
{
    g_autofree char *value = g_key_file_get_value(file, "expect", key, NULL);

    return !value || read_int(field, value);
}

static gboolean read_known(const GString *text, Criteria *criteria)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    if (text->len > MAX_KNOWN_BYTES || !g_utf8_validate(text->str, (gssize)text->len, NULL) ||
        !g_key_file_load_from_data(file, text->str, text->len, G_KEY_FILE_NONE, NULL))
        return FALSE;
    criteria->registration_refused =
        g_key_file_get_boolean(file, "slurm", "registration_refused", NULL);
    criteria->shortage = get_clean(file, "slurm", "shortage");
    criteria->acknowledged.boot_id = get_clean(file, "acknowledged", "boot_id");
    criteria->acknowledged.uptime_s = g_key_file_get_double(file, "acknowledged", "uptime_s", NULL);
    g_auto(GStrv) lasting = g_key_file_get_string_list(file, "warnings", "lasting", NULL, NULL);
    for (char **key = lasting; key && *key; key++)
        g_ptr_array_add(criteria->lasting, g_strdup(*key));
    criteria->gres_types = get_clean(file, "slurm", "gres_types");
    criteria->expect.ignore_gpus = get_clean(file, "expect", "ignore_gpus");
    criteria->memo = g_key_file_get_string(file, "memo", "text", NULL);
    criteria->expect.mounts = g_key_file_get_string(file, "expect", "mounts", NULL);
    return get_expected(file, "ports", &criteria->expect.ports) &&
           get_expected(file, "port_rate_gbps", &criteria->expect.port_rate_gbps) &&
           gpu_id_array_read(criteria->boards, file);
}

/* Moves that section into the criteria. */
static gboolean take_known(Evidence *evidence, GError **error)
{
    Section *section = evidence_section(evidence, SECTION_KNOWN);

    if (!section)
        return TRUE;
    if (!read_known(section->text, evidence->criteria))
        return error_set(error, "the section " SECTION_KNOWN " is damaged");
    g_ptr_array_remove(evidence->sections, section);
    return TRUE;
}

static gboolean check_version(const char *key, const char *value, GError **error)
{
    int version = 0;

    if (!g_str_equal(key, MAGIC) || !read_int(&version, value) || version < 1)
        return error_set(error,
                         "not evidence: it does not start as `gpu-checker probe` output does");
    if (version > FORMAT_VERSION)
        return error_set(error, "evidence of version %d needs a newer gpu-checker; this reads %d",
                         version, FORMAT_VERSION);
    return TRUE;
}

/* The limit is on those of the probe. */
static gboolean has_too_many_sections(const Evidence *evidence)
{
    guint count = evidence->sections->len;

    return count > EVIDENCE_MAX_SECTIONS && count - !!evidence_section(evidence, SECTION_KNOWN) -
                                                    !!evidence_section(evidence, SECTION_SUMMARY) >
                                                EVIDENCE_MAX_SECTIONS;
}

static gboolean read_lines(Evidence *evidence, char *rest, GError **error)
{
    for (guint number = 1; rest && (*rest || number == 1); number++) {
        char *value = strsep(&rest, "\n");

        value[strcspn(value, "\r")] = '\0';
        const char *key = strsep(&value, " ");
        if (number == 1) {
            if (!check_version(key, text_or_empty(value), error))
                return FALSE;
        } else if (g_str_equal(key, "end")) {
            if (rest && *g_strchug(rest))
                return error_set(
                    error, "line %u: more follows the end; a file may have only one probe", number);
            g_ptr_array_remove(evidence->sections, evidence_section(evidence, SECTION_SUMMARY));
            return take_known(evidence, error);
        } else if (*key && !read_line(evidence, key, text_or_empty(value))) {
            return error_set(error, "line %u is damaged", number);
        }
        if (has_too_many_sections(evidence))
            return error_set(error, "line %u: over the limit of %d sections", number,
                             EVIDENCE_MAX_SECTIONS);
        if (g_hash_table_size(evidence->criteria->severities) > MAX_SEVERITIES)
            return error_set(error, "line %u: over the limit of %d severities", number,
                             MAX_SEVERITIES);
    }
    return error_set(error, "the evidence is cut short: its last line is not \"end\"");
}

/* Just past EVIDENCE_RAW_START at the start of a line, which a login's banner may precede. */
static const char *find_raw_start(const char *text, gsize length)
{
    static const char start[] = "\n" EVIDENCE_RAW_START " ";
    const char *at = memmem(text, length, start, strlen(start));

    if (g_str_has_prefix(text, start + 1))
        return text + strlen(start + 1);
    return at ? at + strlen(start) : NULL;
}

static void drop_carriage_returns(GString *text)
{
    gsize kept = 0;

    for (gsize i = 0; i < text->len; i++) {
        if (text->str[i] != '\r' || text->str[i + 1] != '\n')
            text->str[kept++] = text->str[i];
    }
    g_string_truncate(text, kept);
}

static Evidence *read_raw(const char *start, gsize length, GError **error)
{
    g_autofree char *line = g_strndup(start, MIN(strcspn(start, "\n"), MAX_TEXT));
    g_auto(GStrv) words = text_split(line, " ");

    if (!words[0])
        return error_set_null(error, "the probe's first line is damaged");
    if (find_raw_start(start, length))
        return error_set_null(error, "a second probe follows; a file may have only one probe");
    g_autofree char *node = text_clean(words[1] ? words[1] : "unnamed", MAX_TEXT);
    g_autoptr(Framing) framing = framing_new(node, words[0]);
    framing_feed(framing, start, length, 0);
    /* A text that was pasted may have lost its last line end. */
    framing_feed(framing, "\n", 1, 0);
    if (!framing->finished)
        return error_set_null(error, "the probe's output is cut short: it has no \"finish\" line");
    Evidence *evidence = framing_close(framing, CHECKER_ERROR_FAILED, NULL);
    evidence->criteria->boot_grace_s = -1;
    return evidence;
}

/* Takes a file that a mail program or an editor gave a BOM or CRLF line ends, too. */
Evidence *evidence_parse(const char *text, gsize length, GError **error)
{
    g_autoptr(GString) copy = g_string_new_len(text, (gssize)length);

    if (g_str_has_prefix(copy->str, "\xef\xbb\xbf"))
        g_string_erase(copy, 0, 3);
    drop_carriage_returns(copy);
    const char *raw =
        g_str_has_prefix(copy->str, MAGIC) ? NULL : find_raw_start(copy->str, copy->len);
    if (raw)
        return read_raw(raw, copy->len - (gsize)(raw - copy->str), error);
    g_autoptr(Evidence) evidence = evidence_new("unnamed");
    if (!read_lines(evidence, copy->str, error))
        return NULL;
    return g_steal_pointer(&evidence);
}

Evidence *evidence_load(const char *path, GError **error)
{
    g_autoptr(GString) text = NULL;
    Evidence *evidence = NULL;

    g_return_val_if_fail(path, NULL);
    if (g_str_equal(path, "-")) {
        text = file_read_fd(STDIN_FILENO, EVIDENCE_MAX_BYTES, CLOCK_NEVER, error);
    } else {
        text = file_read(path, EVIDENCE_MAX_BYTES, error);
        if (!text)
            return NULL;
    }
    if (text)
        evidence = evidence_parse(text->str, text->len, error);
    if (!evidence)
        g_prefix_error(error, "%s: ", path);
    return evidence;
}
