/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * On its own, iniparser cuts values at # and ;, drops quotes, knows no continuation lines and
 * refuses long ones. So a first pass keeps the values here, and hands iniparser a skeleton of the
 * file in which each key has its line number for a value. iniparser then answers the look-ups.
 */
#include "config/ini.h"

#ifdef HAVE_INIPARSER_INIPARSER_H
#include <iniparser/iniparser.h>
#else
#include <iniparser.h>
#endif
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/child.h"
#include "util/error.h"
#include "util/text.h"

enum {
    MAX_NAME_BYTES = 200, /* well within iniparser's line */
    MAX_NAMES = 10000,    /* its look-ups take linear time */
    MAX_DEPTH = 10,       /* configparser's */
    /* References can multiply, so all that one file expands to is paid from one budget. */
    EXPANSION_BUDGET = 16 << 20,
    REFERENCE_COST = 256,
};

struct IniIndex {
    dictionary *lines;    /* from "SECTION'S LINE:key" to the key's line */
    GHashTable *entries;  /* from a line to its IniEntry */
    GHashTable *referred; /* the keys that %(key)s names */
    gssize budget;
};

typedef struct {
    Ini *ini;
    GString *skeleton;
    int line;
    int names;
    IniSection *section;
    IniEntry *entry; /* the one that a deeper line would continue */
    glong indent;    /* of its key */
    int blanks;      /* empty lines since, which count only if more of the value follows */
} Pass;

gboolean ini_fail(const Ini *ini, int line, GError **error, const char *format, ...)
{
    g_autofree char *what = NULL;
    va_list args;

    va_start(args, format);
    what = g_strdup_vprintf(format, args);
    va_end(args);
    return error_set(error, "%s:%d: %s", ini->path, line, what);
}

static void entry_free(gpointer data)
{
    IniEntry *entry = data;

    g_free(entry->key);
    g_string_free(entry->raw, TRUE);
    g_free(entry);
}

static IniSection *section_new(const char *name, int line)
{
    IniSection *section = g_new0(IniSection, 1);

    section->name = g_strdup(name);
    section->line = line;
    section->entries = g_ptr_array_new_with_free_func(entry_free);
    return section;
}

static void section_free(gpointer data)
{
    IniSection *section = data;

    g_free(section->name);
    g_ptr_array_unref(section->entries);
    g_free(section);
}

void ini_free(Ini *ini)
{
    if (!ini)
        return;
    if (ini->index->lines)
        iniparser_freedict(ini->index->lines);
    g_hash_table_unref(ini->index->entries);
    g_hash_table_unref(ini->index->referred);
    g_free(ini->index);
    section_free(ini->defaults);
    g_ptr_array_unref(ini->sections);
    g_free(ini->path);
    g_free(ini);
}

/* Python's str.isspace(), which takes in the no-break space of text pasted from a web page. */
static gboolean is_space(const char *at)
{
    gunichar c = g_utf8_get_char_validated(at, -1);

    return c == '\v' || (c >= 0x1c && c <= 0x1f) || c == 0x85 ||
           (g_unichar_validate(c) && g_unichar_isspace(c));
}

static char *skip_space(char *text)
{
    while (is_space(text))
        text = g_utf8_next_char(text);
    return text;
}

/* The text must be valid UTF-8. */
static char *strip(char *text)
{
    char *start = skip_space(text);
    char *end = start + strlen(start);

    while (end > start && is_space(g_utf8_prev_char(end)))
        end = g_utf8_prev_char(end);
    *end = '\0';
    return start;
}

static gboolean count_name(Pass *pass, const char *name, GError **error)
{
    if (strlen(name) > MAX_NAME_BYTES)
        return ini_fail(pass->ini, pass->line, error, "the name is over %d bytes long",
                        MAX_NAME_BYTES);
    if (++pass->names > MAX_NAMES)
        return ini_fail(pass->ini, pass->line, error, "the file has over %d sections and keys",
                        MAX_NAMES);
    return TRUE;
}

static gboolean add_section(Pass *pass, const char *name, GError **error)
{
    Ini *ini = pass->ini;

    if (!count_name(pass, name, error))
        return FALSE;
    for (guint i = 0; i < ini->sections->len; i++) {
        const IniSection *earlier = ini->sections->pdata[i];

        if (strcmp(earlier->name, name) == 0) {
            g_autofree char *shown = text_clean(name, MAX_NAME_BYTES);

            return ini_fail(ini, pass->line, error,
                            "duplicate section [%s]; the first is on line %d", shown,
                            earlier->line);
        }
    }
    pass->entry = NULL;
    pass->section = ini->defaults;
    if (strcmp(name, ini->defaults->name) != 0) {
        pass->section = section_new(name, pass->line);
        g_ptr_array_add(ini->sections, pass->section);
    }
    /* By its line, because iniparser would fold the name's case and trip over a colon in it. */
    g_string_append_printf(pass->skeleton, "[%d]\n", pass->section->line);
    return TRUE;
}

static gboolean add_entry(Pass *pass, char *text, GError **error)
{
    char *delimiter = strpbrk(text, "=:");
    g_autofree char *key = NULL;

    if (*text == '[' && !delimiter)
        return ini_fail(pass->ini, pass->line, error, "a section starts with a line like [name]");
    if (!delimiter || delimiter == text)
        return ini_fail(pass->ini, pass->line, error,
                        "expected \"key = value\", a [section] or a # comment%s",
                        pass->entry ? "; indent a line that continues a value" : "");
    if (!pass->section)
        return ini_fail(pass->ini, pass->line, error, "a setting comes before the first [section]");
    *delimiter = '\0';
    key = g_utf8_strdown(strip(text), -1);
    if (!count_name(pass, key, error))
        return FALSE;
    g_string_append_printf(pass->skeleton, "%s = %d\n", key, pass->line);
    pass->entry = g_new0(IniEntry, 1);
    *pass->entry =
        (IniEntry){ g_steal_pointer(&key), g_string_new(strip(delimiter + 1)), pass->line };
    g_ptr_array_add(pass->section->entries, pass->entry);
    g_hash_table_insert(pass->ini->index->entries, GINT_TO_POINTER(pass->line), pass->entry);
    return TRUE;
}

static gboolean read_line(Pass *pass, char *line, GError **error)
{
    char *text = skip_space(line);
    glong indent = g_utf8_pointer_to_offset(line, text);
    int blanks = pass->blanks;
    char *bracket = NULL;

    if (!*text || *text == '#' || *text == ';') {
        pass->blanks += !*text;
        return TRUE;
    }
    if (!g_utf8_validate(text, -1, NULL))
        return ini_fail(pass->ini, pass->line, error, "not UTF-8 text; save the file as UTF-8");
    text = strip(text);
    pass->blanks = 0;
    if (pass->entry && indent > pass->indent) {
        for (int i = 0; i <= blanks; i++)
            g_string_append_c(pass->entry->raw, '\n');
        g_string_append(pass->entry->raw, text);
        return TRUE;
    }
    pass->indent = indent;
    bracket = strrchr(text, ']');
    if (*text != '[' || !bracket || bracket == text + 1)
        return add_entry(pass, text, error);
    *bracket = '\0';
    return add_section(pass, text + 1, error);
}

static gboolean read_lines(Pass *pass, const char *text, gsize length, GError **error)
{
    static const char bom[] = "\xef\xbb\xbf";
    g_autofree char *copy = g_strndup(text, length);
    gboolean has_nul = strlen(copy) < length;
    char *line = copy;

    if (g_str_has_prefix(copy, "\xff\xfe") || g_str_has_prefix(copy, "\xfe\xff") ||
        (has_nul && length > 3 && strlen(copy) < 2))
        return error_set(error, "%s: the file is UTF-16 or binary; save it as UTF-8 text",
                         pass->ini->path);
    for (pass->line = 1;; pass->line++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;

        if (!next && has_nul)
            return ini_fail(pass->ini, pass->line, error, "a NUL byte; this is not a text file");
        *end = '\0';
        /* Not on the first line alone: files get joined. */
        if (g_str_has_prefix(line, bom))
            line += strlen(bom);
        if (!read_line(pass, line, error))
            return FALSE;
        if (!next)
            return TRUE;
        line = next;
    }
}

/* iniparser 4.1 loads only by path. */
static gboolean load_skeleton(Ini *ini, const GString *skeleton, GError **error)
{
    int fd = memfd_create("ini", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

    if (fd >= 0 && child_write_all(fd, skeleton->str, skeleton->len))
        ini->index->lines = iniparser_load(path);
    if (!ini->index->lines)
        error_set_errno(error, "%s: cannot pass it to iniparser through /proc", ini->path);
    if (fd >= 0)
        close(fd);
    return ini->index->lines != NULL;
}

const IniEntry *ini_find_own(const Ini *ini, const IniSection *section, const char *key)
{
    g_autofree char *name = g_strdup_printf("%d:%s", section->line, key);
    int line = iniparser_getint(ini->index->lines, name, 0);

    return g_hash_table_lookup(ini->index->entries, GINT_TO_POINTER(line));
}

const IniEntry *ini_find(const Ini *ini, const IniSection *section, const char *key)
{
    const IniEntry *entry = ini_find_own(ini, section, key);

    return entry ? entry : ini_find_own(ini, ini->defaults, key);
}

/* Moves past the % form at `*at`. Gives the key if it is %(key)s, and NULL if it stands for %. */
static char *take_percent(const char **at)
{
    const char *start = *at + 1;
    const char *end = *start == '(' ? memchr(start, ')', strnlen(start, MAX_NAME_BYTES + 2)) : NULL;

    if (!end || end == start + 1 || end[1] != 's') {
        *at = start + (*start == '%');
        return NULL;
    }
    *at = end + 2;
    return g_utf8_strdown(start + 1, end - start - 1);
}

static gboolean survey_section(Ini *ini, const IniSection *section, GError **error)
{
    for (guint i = 0; i < section->entries->len; i++) {
        const IniEntry *entry = section->entries->pdata[i];
        const IniEntry *last = ini_find_own(ini, section, entry->key);

        if (last && last != entry) {
            g_autofree char *shown = text_clean(entry->key, MAX_NAME_BYTES);

            return ini_fail(ini, last->line, error, "duplicate key %s; the first is on line %d",
                            shown, entry->line);
        }
        for (const char *at = entry->raw->str; (at = strchr(at, '%'));) {
            char *key = take_percent(&at);

            if (key)
                g_hash_table_add(ini->index->referred, key);
        }
    }
    return TRUE;
}

Ini *ini_parse(const char *path, const char *text, gsize length, GError **error)
{
    g_autoptr(Ini) ini = g_new0(Ini, 1);
    g_autoptr(GString) skeleton = g_string_new(NULL);
    Pass pass = { .ini = ini, .skeleton = skeleton };

    ini->path = g_strdup(path);
    ini->defaults = section_new("DEFAULT", 0);
    ini->sections = g_ptr_array_new_with_free_func(section_free);
    ini->index = g_new0(struct IniIndex, 1);
    ini->index->entries = g_hash_table_new(NULL, NULL);
    ini->index->referred = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ini->index->budget = EXPANSION_BUDGET;
    if (!read_lines(&pass, text, length, error) || !load_skeleton(ini, skeleton, error) ||
        !survey_section(ini, ini->defaults, error))
        return NULL;
    for (guint i = 0; i < ini->sections->len; i++) {
        if (!survey_section(ini, ini->sections->pdata[i], error))
            return NULL;
    }
    return g_steal_pointer(&ini);
}

gboolean ini_is_referred_to(const Ini *ini, const char *key)
{
    return g_hash_table_contains(ini->index->referred, key);
}

char *ini_expand(Ini *ini, const IniSection *section, const IniEntry *entry, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    /* What is left to read of the value, and of each value that it has led into. */
    const char *rest[MAX_DEPTH + 1] = { entry->raw->str };

    for (int depth = 0; depth >= 0;) {
        g_autofree char *key = NULL;
        g_autofree char *shown = NULL;
        const IniEntry *target = NULL;

        if (!*rest[depth]) {
            depth--;
            continue;
        }
        if (depth == MAX_DEPTH && *rest[depth] == '%') {
            error_set(error, "its %%(key)s references go in a circle, or over %d deep", MAX_DEPTH);
            return NULL;
        }
        if (--ini->index->budget < 0) {
            error_set(error, "the file's %%(key)s references expand to too much text");
            return NULL;
        }
        if (*rest[depth] != '%') {
            g_string_append_c(out, *rest[depth]++);
        } else if (!(key = take_percent(&rest[depth]))) {
            g_string_append_c(out, '%');
        } else if ((target = ini_find(ini, section, key))) {
            ini->index->budget -= REFERENCE_COST;
            rest[++depth] = target->raw->str;
        } else {
            shown = text_clean(key, MAX_NAME_BYTES);
            error_set(error,
                      "%%(%s)s names no key of this section or of [DEFAULT]; write %%%% for a %%",
                      shown);
            return NULL;
        }
    }
    return g_strdup(out->str);
}
