/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies the file's sections to their places in Settings, by the table. A section or key that has
 * no place is an error: a mistyped setting must never silently leave the default in force.
 */
#include "config/private.h"

#include <string.h>

#include "config/ini.h"
#include "model/evidence.h"
#include "util/text.h"

enum { MAX_SHOWN_BYTES = 80, MAX_NAME = 40, MAX_XID = 99999 };

typedef struct {
    Settings *settings;
    Ini *ini;
    const char *directory;
    GHashTable *seen; /* from a section's title to its name in the file */
} Loader;

/* A section of the file, and where its values go. */
typedef struct {
    const char *section; /* as the file writes it */
    const char *kind;    /* the table's name for it */
    const char *title;   /* the kind, with " NAME" if it has one */
    gpointer base;
} Place;

/* The line of a key that the section has, or takes from [DEFAULT]. */
static int line_of(const Loader *loader, const Place *place, const char *key)
{
    int line = ini_line(loader->ini, place->section, key);

    return line ? line : ini_line(loader->ini, INI_DEFAULT, key);
}

static gboolean refuse_key(const Loader *loader, const Place *place, const char *key,
                           const char *const *valid, GError **error)
{
    const Setting *elsewhere = table_find(NULL, key);
    g_autofree char *shown = text_clean(key, MAX_SHOWN_BYTES);
    int line = line_of(loader, place, key);

    /* In "smtp_password abc:def" the = is missing, and half the secret has become the key. */
    if (strstr(shown, "pass") || strstr(shown, "url"))
        shown[strcspn(shown, " \\")] = '\0';
    g_autofree char *hint = spelling_hint(shown, valid);
    if (elsewhere)
        return ini_fail(loader->ini, line, error,
                        "unknown key \"%s\" in [%s]; it is a key of [%s]; for this section, %s",
                        shown, place->title, elsewhere->section, hint);
    return ini_fail(loader->ini, line, error, "unknown key \"%s\" in [%s]; %s", shown, place->title,
                    hint);
}

static gboolean check_keys(const Loader *loader, const Place *place, GError **error)
{
    g_autofree const char **valid = config_keys(place->kind);
    g_auto(GStrv) keys = ini_keys(loader->ini, place->section);

    for (char **key = keys; *key; key++) {
        const Setting *row = table_find(place->kind, *key);
        int proper_line = row ? ini_line(loader->ini, place->section, row->key) : 0;

        if (ini_is_referred_to(loader->ini, *key))
            continue;
        if (!row)
            return refuse_key(loader, place, *key, valid, error);
        if (proper_line && !g_str_equal(*key, row->key))
            return ini_fail(loader->ini, line_of(loader, place, *key), error,
                            "duplicate key: %s is another name for %s, which is on line %d", *key,
                            row->key, proper_line);
    }
    return TRUE;
}

/* `key` is as the file writes it. The origin is kept under `proper_key`. */
static gboolean read_value(Loader *loader, const Place *place, const Setting *row, const char *key,
                           const char *proper_key, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = ini_get(loader->ini, place->section, key, &cause);
    int line = line_of(loader, place, key);

    if (!text && row->flags & SETTING_SECRET)
        text_set(&cause->message, "a %(key)s in the value cannot be expanded; write %% for a %");
    if (!text || !value_set(row, place->base, text, loader->directory, &cause))
        return ini_fail(loader->ini, line, error, "[%s] %s: %s", place->title, key, cause->message);
    g_hash_table_replace(loader->settings->origins,
                         g_strconcat(place->title, ".", proper_key, NULL),
                         g_strdup_printf("%s:%d", loader->settings->path, line));
    return TRUE;
}

/* The row's key or its alias, whichever the file gives for the section. NULL for neither. */
static const char *find_key(const Ini *ini, const char *section, const Setting *row)
{
    const char *scopes[] = { section, INI_DEFAULT };
    guint count = row->flags & SETTING_OWN ? 1 : G_N_ELEMENTS(scopes);

    for (guint i = 0; i < count; i++) {
        if (ini_line(ini, scopes[i], row->key))
            return row->key;
        if (row->alias && ini_line(ini, scopes[i], row->alias))
            return row->alias;
    }
    return NULL;
}

static gboolean read_values(Loader *loader, const Place *place, GError **error)
{
    for (const Setting *row = table_rows; row->section; row++) {
        const char *key = NULL;

        if (g_str_equal(row->section, place->kind))
            key = find_key(loader->ini, place->section, row);
        if (!key)
            continue;
        if (row->flags & SETTING_MAIL_ONLY && !loader->settings->email.enabled)
            read_value(loader, place, row, key, row->key, NULL);
        else if (!read_value(loader, place, row, key, row->key, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_rows(Loader *loader, const Place *place, GError **error)
{
    return check_keys(loader, place, error) && read_values(loader, place, error);
}

static gboolean read_expect(Loader *loader, Place *place, GError **error)
{
    ExpectGroup *group = g_new0(ExpectGroup, 1);

    g_ptr_array_add(loader->settings->expect_groups, group);
    group->section = g_strdup(place->title);
    group->expect = EXPECTATIONS_NONE;
    place->base = group;
    value_set_defaults(TABLE_EXPECT, group);
    return read_rows(loader, place, error);
}

static gboolean check_name(const Loader *loader, const Place *place, const char *name,
                           GError **error)
{
    if (g_regex_match_simple("^[a-z0-9-]+$", name, 0, 0) && strlen(name) <= MAX_NAME)
        return TRUE;
    return ini_fail(loader->ini, line_of(loader, place, NULL), error,
                    "[%s]: a %s's name is up to %d lower-case letters, digits and dashes",
                    place->title, place->kind, MAX_NAME);
}

static gboolean read_check(Loader *loader, Place *place, const char *name, GError **error)
{
    SiteCheck *check = g_new0(SiteCheck, 1);
    int line = line_of(loader, place, NULL);

    g_ptr_array_add(loader->settings->checks, check);
    check->section = g_strdup(place->title);
    check->code = g_strconcat(SECTION_CHECK_PREFIX, name, NULL);
    place->base = check;
    value_set_defaults(TABLE_CHECK, check);
    if (!check_name(loader, place, name, error) || !read_rows(loader, place, error))
        return FALSE;
    if (!check->command)
        return ini_fail(loader->ini, line, error, "[%s] has no command", place->title);
    return TRUE;
}

static gboolean read_test(Loader *loader, Place *place, const char *name, GError **error)
{
    LoadTest *test = g_new0(LoadTest, 1);

    g_ptr_array_add(loader->settings->tests, test);
    test->section = g_strdup(place->title);
    test->name = g_strdup(name);
    place->base = test;
    value_set_defaults(TABLE_TEST, test);
    return check_name(loader, place, name, error) && read_rows(loader, place, error) &&
           load_test_complete(test, loader->ini, place->section, error);
}

/* Its codes wait until every check has its own. The section without a name applies first. */
static gboolean read_findings(Loader *loader, Place *place, const char *name, GError **error)
{
    FindingsGroup *group = g_new0(FindingsGroup, 1);

    g_ptr_array_insert(loader->settings->findings_groups, *name ? -1 : 0, group);
    group->section = g_strdup(place->title);
    group->severities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    place->base = group;
    return !*name || read_values(loader, place, error);
}

static gboolean read_idle(Loader *loader, Place *place, GError **error)
{
    place->base = &loader->settings->idle;
    for (const Setting *row = table_rows; row->section; row++) {
        int line =
            row->flags & SETTING_SELECTOR ? ini_line(loader->ini, place->section, row->key) : 0;

        if (line && !ini_is_referred_to(loader->ini, row->key))
            return ini_fail(loader->ini, line, error,
                            "%s needs a section with a name, as in [" TABLE_IDLE " NAME]",
                            row->key);
    }
    return read_rows(loader, place, error);
}

static gboolean read_idle_group(Loader *loader, Place *place, GError **error)
{
    IdleGroup *group = g_new0(IdleGroup, 1);

    g_ptr_array_add(loader->settings->idle_groups, group);
    group->section = g_strdup(place->title);
    group->stated = g_ptr_array_new();
    place->base = &group->values;
    if (!read_rows(loader, place, error))
        return FALSE;
    /* What [DEFAULT] has must not override [idle]. */
    for (const Setting *row = table_rows; row->section; row++) {
        if (g_str_equal(row->section, TABLE_IDLE) &&
            ini_line(loader->ini, place->section, row->key))
            g_ptr_array_add(group->stated, (gpointer)row);
    }
    group->by_interactive = settings_origin(loader->settings, place->title, "interactive") != NULL;
    return TRUE;
}

static gboolean refuse_section(const Loader *loader, const char *section, const char *kind,
                               GError **error)
{
    g_autofree const char **kinds = table_sections();
    g_autoptr(GPtrArray) valid = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *shown = text_clean(section, MAX_SHOWN_BYTES);
    g_autofree char *typed = g_strdup_printf("[%s]", kind);

    for (const char **name = kinds; *name; name++)
        g_ptr_array_add(valid, g_strdup_printf("[%s]", *name));
    g_ptr_array_add(valid, g_strdup("[DEFAULT]"));
    g_ptr_array_add(valid, NULL);
    g_autofree char *hint = spelling_hint(typed, (const char *const *)valid->pdata);
    return ini_fail(loader->ini, ini_line(loader->ini, section, NULL), error,
                    "unknown section [%s]; %s", shown, hint);
}

/* A name that comes twice is mostly a copy that was not renamed, so it continues nothing. */
static gboolean check_repeats(const Loader *loader, const Place *place, gboolean has_name,
                              GError **error)
{
    const char *first = g_hash_table_lookup(loader->seen, place->title);
    int line = first ? ini_line(loader->ini, place->section, NULL)
                     : ini_repeat_line(loader->ini, place->section);

    if (!first && !(line && has_name))
        return TRUE;
    return ini_fail(loader->ini, line, error, "duplicate section [%s]; the first is on line %d; %s",
                    place->title, ini_line(loader->ini, first ? first : place->section, NULL),
                    has_name ? "give each its own name" : "to continue it, spell both alike");
}

static gboolean read_section(Loader *loader, const char *section, GError **error)
{
    g_autofree const char **kinds = table_sections();
    g_autofree char *header = g_strstrip(g_strdup(section));
    gsize length = strcspn(header, " \t:.");
    g_autofree char *kind = g_ascii_strdown(header, (gssize)length);
    g_autofree char *name = text_clean(header + length + strspn(header + length, " \t:."), 256);
    g_autofree char *title = *name ? g_strconcat(kind, " ", name, NULL) : g_strdup(kind);
    Place place = { section, kind, title, loader->settings };
    int line = ini_line(loader->ini, section, NULL);

    if (!g_strv_contains(kinds, kind) || (*name && !table_is_named(kind)))
        return refuse_section(loader, section, kind, error);
    if (!*name && table_is_named(kind) && strcmp(kind, TABLE_FINDINGS) != 0 &&
        strcmp(kind, TABLE_IDLE) != 0)
        return ini_fail(loader->ini, line, error, "[%s] needs a name, as in [%s NAME]", kind, kind);
    if (!check_repeats(loader, &place, *name != '\0', error))
        return FALSE;
    g_hash_table_insert(loader->seen, g_strdup(title), (gpointer)section);
    if (strcmp(kind, TABLE_EXPECT) == 0)
        return read_expect(loader, &place, error);
    if (strcmp(kind, TABLE_CHECK) == 0)
        return read_check(loader, &place, name, error);
    if (strcmp(kind, TABLE_TEST) == 0)
        return read_test(loader, &place, name, error);
    if (strcmp(kind, TABLE_FINDINGS) == 0)
        return read_findings(loader, &place, name, error);
    if (strcmp(kind, TABLE_IDLE) == 0)
        return *name ? read_idle_group(loader, &place, error) : read_idle(loader, &place, error);
    return read_rows(loader, &place, error);
}

/* The key as the rules will ask for it, or NULL if it is no code. */
static char *severity_key(const char *key, const char *const *codes)
{
    guint64 xid = 0;

    if (!g_str_has_prefix(key, "xid."))
        return g_strv_contains(codes, key) ? g_strdup(key) : NULL;
    if (!g_ascii_string_to_unsigned(key + strlen("xid."), 10, 0, MAX_XID, &xid, NULL))
        return NULL;
    return g_strdup_printf("xid.%u", (guint)xid);
}

static gboolean refuse_finding(const Loader *loader, const Place *place, const char *key,
                               const char *const *codes, GError **error)
{
    const char *digits = strpbrk(key, G_CSET_DIGITS);
    g_autofree char *xid =
        digits ? g_strdup_printf("xid.%.*s", (int)MIN(strspn(digits, G_CSET_DIGITS), 3), digits)
               : g_strdup("xid.N");
    gboolean is_xid = g_regex_match_simple("^(xid\\.|(xid)?[-_ ]?[0-9])", key, 0, 0);

    if (table_find(TABLE_FINDINGS, key))
        return ini_fail(loader->ini, line_of(loader, place, key), error,
                        "%s needs a section with a name, as in [" TABLE_FINDINGS " NAME]", key);
    return refuse_key(loader, place, key,
                      is_xid || !*codes ? (const char *const[]){ xid, NULL } : codes, error);
}

/* `words` are the codes, and then the other keys that the section may have. */
static gboolean read_severities(Loader *loader, FindingsGroup *group, const char *const *words,
                                GError **error)
{
    Severity severity = SEVERITY_IGNORE;
    Place place = { g_hash_table_lookup(loader->seen, group->section), TABLE_FINDINGS,
                    group->section, &severity };
    g_auto(GStrv) keys = ini_keys(loader->ini, place.section);

    for (char **key = keys; *key; key++) {
        g_autofree char *code = severity_key(*key, words);

        if (code ? table_find(TABLE_FINDINGS, code) != NULL : ini_is_referred_to(loader->ini, *key))
            continue;
        if (!code)
            return refuse_finding(loader, &place, *key, words, error);
        if (g_hash_table_contains(group->severities, code))
            return ini_fail(loader->ini, line_of(loader, &place, *key), error, "duplicate key %s",
                            code);
        if (!read_value(loader, &place, &table_severity, *key, code, error))
            return FALSE;
        g_hash_table_insert(group->severities, g_steal_pointer(&code), GINT_TO_POINTER(severity));
    }
    return TRUE;
}

static gboolean read_all_severities(Loader *loader, const char *const *built_in, GError **error)
{
    g_autofree const char **selectors = config_keys(TABLE_FINDINGS);

    FOR_EACH (FindingsGroup, group, loader->settings->findings_groups) {
        g_autoptr(GPtrArray) words = g_ptr_array_new();

        for (const char *const *code = built_in; code && *code; code++)
            g_ptr_array_add(words, (gpointer)*code);
        FOR_EACH (const SiteCheck, check, loader->settings->checks)
            g_ptr_array_add(words, check->code);
        for (const char **key = selectors; *key && !g_str_equal(group->section, TABLE_FINDINGS);
             key++)
            g_ptr_array_add(words, (gpointer)*key);
        g_ptr_array_add(words, NULL);
        if (!read_severities(loader, group, (const char *const *)words->pdata, error))
            return FALSE;
    }
    return TRUE;
}

gboolean sections_read(Settings *settings, const GString *text, const char *const *codes,
                       GError **error)
{
    g_autoptr(Ini) ini = ini_parse(settings->path, text->str, text->len, error);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *directory = g_path_get_dirname(settings->path);
    Loader loader = { settings, ini, directory, seen };

    if (!ini)
        return FALSE;
    g_auto(GStrv) sections = ini_sections(ini);
    for (char **section = sections; *section; section++) {
        if (!read_section(&loader, *section, error))
            return FALSE;
    }
    return read_all_severities(&loader, codes, error) &&
           load_tests_check_resume(settings, ini, error);
}
