/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * iniparser's dictionary contains the file's sections, keys and values. But iniparser cuts values
 * at # and ;, drops quotes, ignores the case of sections and knows no continuation lines. So one
 * pass first rewrites the file line for line: comments and continuations become empty lines, and
 * section names and joined values are percent-encoded. A look-up decodes them again.
 */
#include "config/ini.h"

#ifdef HAVE_INIPARSER_INIPARSER_H
#include <iniparser/iniparser.h>
#else
#include <iniparser.h>
#endif
#include <string.h>
#include <sys/mman.h>

#include "util/child.h"
#include "util/error.h"
#include "util/fd.h"
#include "util/text.h"

enum {
    MAX_LINE_BYTES = 1000, /* iniparser's limit for a line and for SECTION:KEY, less a margin */
    MAX_NAME_BYTES = 200,  /* so that an encoded section and a key are within that */
    MAX_NAMES = 10000,     /* iniparser's look-ups take linear time */
    MAX_DEPTH = 10,        /* configparser's limit for references */
    /* References can multiply, so there is one limit for all that a file expands to. */
    EXPANSION_BUDGET = 16 << 20,
    REFERENCE_COST = 256,
};

struct Ini {
    char *path;
    dictionary *dictionary;
    GHashTable *lines;    /* from a name in the dictionary to its line */
    GHashTable *repeats;  /* from a section's name in it to the line of its last repeat */
    GHashTable *referred; /* the keys that some %(key)s names */
    gssize budget;
};

typedef struct {
    Ini *ini;
    GString *out;            /* the text for iniparser */
    GHashTable *long_values; /* by name: the values that do not fit in a line of `out` */
    int line;
    int names;
    char *section;
    /* The setting that a line with a deeper indent would continue. */
    char *key; /* NULL if there is none */
    GString *value;
    gsize value_offset; /* its place in `out` */
    glong indent;
    int blanks; /* empty lines, which count only if more of the value follows */
} Pass;

gboolean ini_fail(const Ini *ini, int line, GError **error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    return error_set(error, "%s:%d: %s", ini->path, line, what);
}

/* SECTION or SECTION:KEY, as the dictionary has it. g_uri_escape_string() would keep capitals. */
static char *dictionary_name(const char *section, const char *key)
{
    GString *name = g_string_new(NULL);

    for (const char *at = section; *at; at++) {
        if (g_ascii_islower(*at) || g_ascii_isdigit(*at))
            g_string_append_c(name, *at);
        else
            g_string_append_printf(name, "%%%02x", (guchar)*at);
    }
    if (key)
        g_string_append_printf(name, ":%s", key);
    return g_string_free(name, FALSE);
}

/* Python's str.isspace(), which includes the no-break space of text pasted from a web page. */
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

/* Records the line of `key`, or of the section if `key` is NULL. iniparser merges duplicates. */
static gboolean add_name(Pass *pass, const char *key, GError **error)
{
    Ini *ini = pass->ini;
    const char *name = key ? key : pass->section;
    g_autofree char *shown = text_clean(name, MAX_NAME_BYTES);
    int first = ini_line(ini, pass->section, key);

    if (strlen(name) > MAX_NAME_BYTES)
        return ini_fail(ini, pass->line, error, "the name is over %d bytes long", MAX_NAME_BYTES);
    if (++pass->names > MAX_NAMES)
        return ini_fail(ini, pass->line, error, "the file has over %d sections and keys",
                        MAX_NAMES);
    if (first && key)
        return ini_fail(ini, pass->line, error, "duplicate key %s; the first is on line %d", shown,
                        first);
    g_hash_table_insert(first ? ini->repeats : ini->lines, dictionary_name(pass->section, key),
                        GINT_TO_POINTER(pass->line));
    return TRUE;
}

static gboolean write_section(Pass *pass, const char *section, GError **error)
{
    g_autofree char *name = dictionary_name(section, NULL);

    text_set(&pass->section, section);
    g_string_append_printf(pass->out, "[%s]", name);
    return add_name(pass, NULL, error);
}

/* Puts the value after its key, now that no more of it can follow. */
static void write_value(Pass *pass)
{
    g_autofree char *key = g_steal_pointer(&pass->key);

    if (!key)
        return;
    g_autofree char *encoded = g_uri_escape_string(pass->value->str, NULL, FALSE);
    if (strlen(key) + strlen(encoded) < MAX_LINE_BYTES)
        g_string_insert(pass->out, (gssize)pass->value_offset, encoded);
    else
        g_hash_table_insert(pass->long_values, dictionary_name(pass->section, key),
                            g_steal_pointer(&encoded));
    for (const char *at = pass->value->str; (at = strchr(at, '%'));) {
        char *referred = take_percent(&at);

        if (referred)
            g_hash_table_add(pass->ini->referred, referred);
    }
}

static gboolean write_key(Pass *pass, char *text, GError **error)
{
    char *delimiter = strpbrk(text, "=:");

    if (*text == '[' && !delimiter)
        return ini_fail(pass->ini, pass->line, error, "a section starts with a line like [name]");
    if (!delimiter || delimiter == text)
        return ini_fail(pass->ini, pass->line, error,
                        "expected \"key = value\", a [section] or a # comment%s",
                        pass->key ? "; indent a line that continues a value" : "");
    if (!pass->section)
        return ini_fail(pass->ini, pass->line, error, "a setting comes before the first [section]");
    write_value(pass);
    *delimiter = '\0';
    pass->key = g_utf8_strdown(strip(text), -1);
    g_string_assign(pass->value, strip(delimiter + 1));
    g_string_append_printf(pass->out, "%s=", pass->key);
    pass->value_offset = pass->out->len;
    return add_name(pass, pass->key, error);
}

static gboolean rewrite_line(Pass *pass, char *line, GError **error)
{
    char *text = skip_space(line);
    glong indent = g_utf8_pointer_to_offset(line, text);
    int blanks = pass->blanks;

    if (!*text || *text == '#' || *text == ';') {
        pass->blanks += !*text;
        return TRUE;
    }
    if (!g_utf8_validate(text, -1, NULL))
        return ini_fail(pass->ini, pass->line, error, "not UTF-8 text; save the file as UTF-8");
    text = strip(text);
    pass->blanks = 0;
    if (pass->key && indent > pass->indent) {
        for (int i = 0; i <= blanks; i++)
            g_string_append_c(pass->value, '\n');
        g_string_append(pass->value, text);
        return TRUE;
    }
    pass->indent = indent;
    char *bracket = strrchr(text, ']');
    if (*text != '[' || !bracket || bracket == text + 1)
        return write_key(pass, text, error);
    *bracket = '\0';
    write_value(pass);
    return write_section(pass, text + 1, error);
}

static gboolean rewrite_lines(Pass *pass, const char *text, gsize length, GError **error)
{
    static const char bom[] = "\xef\xbb\xbf";
    g_autofree char *copy = g_strndup(text, length);
    gboolean has_nul = strlen(copy) < length;
    char *line = copy;

    if (g_str_has_prefix(copy, "\xff\xfe") || g_str_has_prefix(copy, "\xfe\xff") ||
        (has_nul && length > 3 && strlen(copy) < 2))
        return error_set(error, "%s: the file is UTF-16 or binary; save it as UTF-8 text",
                         pass->ini->path);
    for (pass->line = 1; line; pass->line++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;

        if (!next && has_nul)
            return ini_fail(pass->ini, pass->line, error, "a NUL byte; this is not a text file");
        *end = '\0';
        /* A byte order mark can start any line, when files were concatenated. */
        if (g_str_has_prefix(line, bom))
            line += strlen(bom);
        if (!rewrite_line(pass, line, error))
            return FALSE;
        g_string_append_c(pass->out, '\n');
        line = next;
    }
    write_value(pass);
    return TRUE;
}

/* The pass leaves iniparser nothing to refuse, and its message would quote a line's password. */
static int ignore_message(G_GNUC_UNUSED const char *format, ...)
{
    return 0;
}

/* iniparser 4.1 loads only by path. */
static gboolean load_dictionary(const Pass *pass, GError **error)
{
    Ini *ini = pass->ini;
    g_auto(Fd) fd = memfd_create("ini", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    GHashTableIter iter;
    gpointer name = NULL;
    gpointer value = NULL;

    iniparser_set_error_callback(ignore_message);
    if (fd >= 0 && child_write_all(fd, pass->out->str, pass->out->len))
        ini->dictionary = iniparser_load(path);
    if (!ini->dictionary)
        return error_set_errno(error, "%s: cannot pass it to iniparser through /proc", ini->path);
    g_hash_table_iter_init(&iter, pass->long_values);
    while (g_hash_table_iter_next(&iter, &name, &value)) {
        if (iniparser_set(ini->dictionary, name, value) != 0)
            g_error("out of memory");
    }
    return TRUE;
}

Ini *ini_parse(const char *path, const char *text, gsize length, GError **error)
{
    Ini *ini = g_new0(Ini, 1);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) value = g_string_new(NULL);
    g_autoptr(GHashTable) long_values =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Pass pass = { .ini = ini, .out = out, .long_values = long_values, .value = value };

    ini->path = g_strdup(path);
    ini->lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ini->repeats = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ini->referred = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ini->budget = EXPANSION_BUDGET;
    if (!rewrite_lines(&pass, text, length, error) || !load_dictionary(&pass, error))
        g_clear_pointer(&ini, ini_free);
    g_free(pass.section);
    g_free(pass.key);
    return ini;
}

void ini_free(Ini *ini)
{
    g_clear_pointer(&ini->dictionary, iniparser_freedict);
    g_hash_table_unref(ini->lines);
    g_hash_table_unref(ini->repeats);
    g_hash_table_unref(ini->referred);
    g_free(ini->path);
    g_free(ini);
}

char **ini_sections(const Ini *ini)
{
    int count = iniparser_getnsec(ini->dictionary);
    char **sections = g_new0(char *, count + 1);
    char **next = sections;

    for (int i = 0; i < count; i++) {
        g_autofree char *section =
            g_uri_unescape_string(iniparser_getsecname(ini->dictionary, i), NULL);

        if (!g_str_equal(section, INI_DEFAULT))
            *next++ = g_steal_pointer(&section);
    }
    return sections;
}

char **ini_keys(const Ini *ini, const char *section)
{
    g_autofree char *name = dictionary_name(section, NULL);
    int count = iniparser_getsecnkeys(ini->dictionary, name);
    g_autofree const char **keys = g_new0(const char *, count + 1);

    iniparser_getseckeys(ini->dictionary, name, keys);
    for (int i = 0; i < count; i++)
        keys[i] += strlen(name) + strlen(":");
    return g_strdupv((char **)keys);
}

int ini_line(const Ini *ini, const char *section, const char *key)
{
    g_autofree char *name = dictionary_name(section, key);

    return GPOINTER_TO_INT(g_hash_table_lookup(ini->lines, name));
}

int ini_repeat_line(const Ini *ini, const char *section)
{
    g_autofree char *name = dictionary_name(section, NULL);

    return GPOINTER_TO_INT(g_hash_table_lookup(ini->repeats, name));
}

char *ini_get_raw(const Ini *ini, const char *section, const char *key)
{
    g_autofree char *name =
        dictionary_name(ini_line(ini, section, key) ? section : INI_DEFAULT, key);
    const char *encoded = iniparser_getstring(ini->dictionary, name, NULL);

    return encoded ? g_uri_unescape_string(encoded, NULL) : NULL;
}

char *ini_get(Ini *ini, const char *section, const char *key, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    /* What is left to read of the value, and of each value that a reference has led into. */
    const char *rest[MAX_DEPTH + 1] = { NULL };

    g_ptr_array_add(values, ini_get_raw(ini, section, key));
    rest[0] = values->pdata[0];
    g_return_val_if_fail(rest[0], NULL);
    while (values->len > 0) {
        guint depth = values->len - 1;

        if (!*rest[depth]) {
            g_ptr_array_remove_index(values, depth);
            continue;
        }
        if (depth == MAX_DEPTH && *rest[depth] == '%')
            return error_set_null(error, "its %%(key)s references go in a circle, or over %d deep",
                                  MAX_DEPTH);
        if (--ini->budget < 0)
            return error_set_null(error, "the file's %%(key)s references expand to too much text");
        if (*rest[depth] != '%') {
            g_string_append_c(out, *rest[depth]++);
            continue;
        }
        g_autofree char *referred = take_percent(&rest[depth]);
        if (!referred) {
            g_string_append_c(out, '%');
            continue;
        }
        char *value = ini_get_raw(ini, section, referred);
        if (!value) {
            g_autofree char *shown = text_clean(referred, MAX_NAME_BYTES);

            return error_set_null(
                error, "%%(%s)s names no key of this section or of [DEFAULT]; write %%%% for a %%",
                shown);
        }
        ini->budget -= REFERENCE_COST;
        g_ptr_array_add(values, value);
        rest[depth + 1] = value;
    }
    return g_strdup(out->str);
}

gboolean ini_is_referred_to(const Ini *ini, const char *key)
{
    return g_hash_table_contains(ini->referred, key);
}
