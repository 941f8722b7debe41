/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Takes the file's sections to their places in Settings, by the table. A section or key that has
 * no place is an error: a mistyped setting must never be a silent default.
 */
#include "config/config.h"

#include <string.h>

#include "config/combine.h"
#include "config/ini.h"
#include "config/source.h"
#include "config/spelling.h"
#include "config/value.h"
#include "model/evidence.h"
#include "util/error.h"
#include "util/text.h"

enum {
    MAX_SHOWN_BYTES = 80,
    MAX_CHECK_NAME = 40,
    MAX_XID = 99999,
};

typedef struct {
    Settings *settings;
    Ini *ini;
    const char *directory;
    GHashTable *seen; /* from a section's title to its IniSection */
} Loader;

/* A section of the file, and where its values go. */
typedef struct {
    const IniSection *section;
    const char *kind;  /* the table's name for it */
    const char *title; /* the same, with " NAME" if it has one */
    gpointer base;
} Place;

/* With no `kind`, the rows are those of Settings itself. */
static gboolean row_is_of(const Setting *row, const char *kind)
{
    return kind ? strcmp(row->section, kind) == 0 : !table_is_named(row->section);
}

static void set_defaults(const char *kind, gpointer base)
{
    for (const Setting *row = table_rows; row->section; row++) {
        if (row_is_of(row, kind) && row->fallback)
            value_set(row, base, row->fallback, "/", NULL);
    }
}

static void free_with_values(const char *kind, gpointer base)
{
    for (const Setting *row = table_rows; row->section; row++) {
        if (row_is_of(row, kind))
            value_clear(row, base);
    }
    g_free(base);
}

static void expect_group_free(gpointer group)
{
    g_free(((ExpectGroup *)group)->section);
    free_with_values(TABLE_EXPECT, group);
}

static void site_check_free(gpointer check)
{
    g_free(((SiteCheck *)check)->section);
    g_free(((SiteCheck *)check)->code);
    free_with_values(TABLE_CHECK, check);
}

void config_free(Settings *settings)
{
    if (!settings)
        return;
    g_free(settings->path);
    g_hash_table_unref(settings->findings);
    g_ptr_array_unref(settings->expect_groups);
    g_ptr_array_unref(settings->checks);
    g_hash_table_unref(settings->origins);
    free_with_values(NULL, settings);
}

static Settings *settings_new(void)
{
    Settings *settings = g_new0(Settings, 1);

    settings->findings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    settings->expect_groups = g_ptr_array_new_with_free_func(expect_group_free);
    settings->checks = g_ptr_array_new_with_free_func(site_check_free);
    settings->origins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    set_defaults(NULL, settings);
    return settings;
}

static gboolean refuse_key(const Loader *loader, const Place *place, const IniEntry *entry,
                           const char *const *valid, GError **error)
{
    const Setting *elsewhere = table_find(NULL, entry->key);
    g_autofree char *shown = text_clean(entry->key, MAX_SHOWN_BYTES);
    g_autofree char *hint = NULL;

    /* In "smtp_password abc:def" the = is missing, and half the secret has become the key. */
    if (strstr(shown, "pass") || strstr(shown, "url"))
        shown[strcspn(shown, " \\")] = '\0';
    hint = spelling_hint(shown, valid);
    if (elsewhere)
        return ini_fail(loader->ini, entry->line, error,
                        "unknown key \"%s\" in [%s]; it is a key of [%s], and here %s", shown,
                        place->title, elsewhere->section, hint);
    return ini_fail(loader->ini, entry->line, error, "unknown key \"%s\" in [%s]; %s", shown,
                    place->title, hint);
}

static gboolean check_keys(const Loader *loader, const Place *place, GError **error)
{
    g_autofree const char **keys = table_keys(place->kind);

    for (guint i = 0; i < place->section->entries->len; i++) {
        const IniEntry *entry = place->section->entries->pdata[i];
        const Setting *row = table_find(place->kind, entry->key);
        const IniEntry *proper = row ? ini_find_own(loader->ini, place->section, row->key) : NULL;

        if (ini_is_referred_to(loader->ini, entry->key))
            continue;
        if (!row)
            return refuse_key(loader, place, entry, keys, error);
        if (proper && proper != entry)
            return ini_fail(loader->ini, entry->line, error,
                            "duplicate key: %s is another name for %s, which is on line %d",
                            entry->key, row->key, proper->line);
    }
    return TRUE;
}

/* `key` is the proper name, under which the origin is kept. */
static gboolean read_entry(Loader *loader, const Place *place, const Setting *row, const char *key,
                           const IniEntry *entry, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = ini_expand(loader->ini, place->section, entry, &cause);

    if (!text && row->flags & SETTING_SECRET)
        text_set(&cause->message, "a %(key)s in the value cannot be filled in; write %% for a %");
    if (!text || !value_set(row, place->base, text, loader->directory, &cause))
        return ini_fail(loader->ini, entry->line, error, "[%s] %s: %s", place->title, entry->key,
                        cause->message);
    g_hash_table_replace(loader->settings->origins, g_strconcat(place->title, ".", key, NULL),
                         g_strdup_printf("%s:%d", loader->ini->path, entry->line));
    return TRUE;
}

static const IniEntry *find_entry(const Ini *ini, const IniSection *section, const Setting *row)
{
    const IniSection *scopes[] = { section, ini->defaults };
    const IniEntry *entry = NULL;

    for (guint i = 0; !entry && i < G_N_ELEMENTS(scopes); i++) {
        entry = ini_find_own(ini, scopes[i], row->key);
        if (!entry && row->alias)
            entry = ini_find_own(ini, scopes[i], row->alias);
    }
    return entry;
}

static gboolean read_rows(Loader *loader, const Place *place, GError **error)
{
    if (!check_keys(loader, place, error))
        return FALSE;
    for (const Setting *row = table_rows; row->section; row++) {
        const IniEntry *entry =
            row_is_of(row, place->kind) ? find_entry(loader->ini, place->section, row) : NULL;
        gboolean may_be_wrong = row->flags & SETTING_MAIL_ONLY && !loader->settings->email.enabled;

        if (entry &&
            !read_entry(loader, place, row, row->key, entry, may_be_wrong ? NULL : error) &&
            !may_be_wrong)
            return FALSE;
    }
    return TRUE;
}

static gboolean read_expect(Loader *loader, Place *place, GError **error)
{
    ExpectGroup *group = g_new0(ExpectGroup, 1);

    g_ptr_array_add(loader->settings->expect_groups, group);
    group->section = g_strdup(place->title);
    group->expect = EXPECTATIONS_NONE;
    place->base = group;
    set_defaults(TABLE_EXPECT, group);
    return read_rows(loader, place, error);
}

static gboolean read_check(Loader *loader, Place *place, const char *name, GError **error)
{
    SiteCheck *check = g_new0(SiteCheck, 1);

    g_ptr_array_add(loader->settings->checks, check);
    check->section = g_strdup(place->title);
    check->code = g_strconcat(SECTION_CHECK_PREFIX, name, NULL);
    place->base = check;
    set_defaults(TABLE_CHECK, check);
    if (!g_regex_match_simple("^[a-z0-9-]+$", name, 0, 0) || strlen(name) > MAX_CHECK_NAME)
        return ini_fail(loader->ini, place->section->line, error,
                        "[%s]: a check's name is up to %d lower-case letters, digits and dashes",
                        place->title, MAX_CHECK_NAME);
    if (!read_rows(loader, place, error))
        return FALSE;
    return check->command ||
           ini_fail(loader->ini, place->section->line, error, "[%s] has no command", place->title);
}

static gboolean refuse_section(const Loader *loader, const IniSection *section, const char *kind,
                               GError **error)
{
    g_autofree const char **kinds = table_sections();
    g_autoptr(GPtrArray) valid = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *shown = text_clean(section->name, MAX_SHOWN_BYTES);
    g_autofree char *typed = g_strdup_printf("[%s]", kind);
    g_autofree char *hint = NULL;

    for (const char **name = kinds; *name; name++)
        g_ptr_array_add(valid, g_strdup_printf("[%s]", *name));
    g_ptr_array_add(valid, g_strdup("[DEFAULT]"));
    g_ptr_array_add(valid, NULL);
    hint = spelling_hint(typed, (const char *const *)valid->pdata);
    return ini_fail(loader->ini, section->line, error, "unknown section [%s]; %s", shown, hint);
}

static gboolean read_section(Loader *loader, const IniSection *section, GError **error)
{
    g_autofree const char **kinds = table_sections();
    g_autofree char *header = g_strstrip(g_strdup(section->name));
    gsize length = strcspn(header, " \t:.");
    g_autofree char *kind = g_ascii_strdown(header, (gssize)length);
    g_autofree char *name = text_clean(header + length + strspn(header + length, " \t:."), 256);
    g_autofree char *title = *name ? g_strconcat(kind, " ", name, NULL) : g_strdup(kind);
    const IniSection *first = g_hash_table_lookup(loader->seen, title);
    Place place = { section, kind, title, loader->settings };

    if (!g_strv_contains(kinds, kind) || (*name && !table_is_named(kind)))
        return refuse_section(loader, section, kind, error);
    if (!*name && table_is_named(kind))
        return ini_fail(loader->ini, section->line, error, "[%s] needs a name, as in [%s NAME]",
                        kind, kind);
    if (first)
        return ini_fail(loader->ini, section->line, error,
                        "duplicate section [%s]; the first is on line %d", title, first->line);
    g_hash_table_insert(loader->seen, g_strdup(title), (gpointer)section);
    if (strcmp(kind, TABLE_EXPECT) == 0)
        return read_expect(loader, &place, error);
    if (strcmp(kind, TABLE_CHECK) == 0)
        return read_check(loader, &place, name, error);
    /* [findings] waits until every check has its code. */
    return strcmp(kind, TABLE_FINDINGS) == 0 || read_rows(loader, &place, error);
}

/* The key as the rules will ask for it, or NULL if it is no code. */
static char *finding_key(const char *key, const char *const *codes)
{
    guint64 xid = 0;

    if (!g_str_has_prefix(key, "xid."))
        return g_strv_contains(codes, key) ? g_strdup(key) : NULL;
    if (!g_ascii_string_to_unsigned(key + strlen("xid."), 10, 0, MAX_XID, &xid, NULL))
        return NULL;
    return g_strdup_printf("xid.%u", (guint)xid);
}

static gboolean refuse_finding(const Loader *loader, const Place *place, const IniEntry *entry,
                               const char *const *codes, GError **error)
{
    const char *digits = strpbrk(entry->key, G_CSET_DIGITS);
    g_autofree char *xid =
        digits ? g_strdup_printf("xid.%.*s", (int)MIN(strspn(digits, G_CSET_DIGITS), 3), digits)
               : g_strdup("xid.N");
    gboolean is_xid = g_regex_match_simple("^(xid\\.|(xid)?[-_ ]?[0-9])", entry->key, 0, 0);

    return refuse_key(loader, place, entry,
                      is_xid || !*codes ? (const char *const[]){ xid, NULL } : codes, error);
}

static gboolean read_findings(Loader *loader, const char *const *built_in, GError **error)
{
    const IniSection *section = g_hash_table_lookup(loader->seen, TABLE_FINDINGS);
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    Settings *settings = loader->settings;
    Severity severity = SEVERITY_IGNORE;
    Place place = { section, TABLE_FINDINGS, TABLE_FINDINGS, &severity };

    for (; built_in && *built_in; built_in++)
        g_ptr_array_add(list, (gpointer)*built_in);
    for (guint i = 0; i < settings->checks->len; i++)
        g_ptr_array_add(list, ((SiteCheck *)settings->checks->pdata[i])->code);
    g_ptr_array_add(list, NULL);
    for (guint i = 0; section && i < section->entries->len; i++) {
        const char *const *codes = (const char *const *)list->pdata;
        const IniEntry *entry = section->entries->pdata[i];
        g_autofree char *key = finding_key(entry->key, codes);

        if (!key && ini_is_referred_to(loader->ini, entry->key))
            continue;
        if (!key)
            return refuse_finding(loader, &place, entry, codes, error);
        if (g_hash_table_contains(settings->findings, key))
            return ini_fail(loader->ini, entry->line, error, "duplicate key %s", key);
        if (!read_entry(loader, &place, &table_severity, key, entry, error))
            return FALSE;
        g_hash_table_insert(settings->findings, g_steal_pointer(&key), GINT_TO_POINTER(severity));
    }
    return TRUE;
}

static gboolean read_file(Settings *settings, const Source *source, const char *const *codes,
                          GError **error)
{
    g_autoptr(Ini) ini = ini_parse(source->path, source->text->str, source->text->len, error);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *directory = g_path_get_dirname(source->path);
    Loader loader = { settings, ini, directory, seen };

    if (!ini)
        return FALSE;
    settings->path = g_strdup(source->path);
    for (guint i = 0; i < ini->sections->len; i++) {
        if (!read_section(&loader, ini->sections->pdata[i], error))
            return FALSE;
    }
    return read_findings(&loader, codes, error);
}

Settings *config_load(const char *path, ConfigFlags flags, const char *const *codes, GError **error)
{
    g_autoptr(Settings) settings = settings_new();
    g_auto(Source) source = { NULL, NULL };

    if (!source_read(path, flags, &source, error) ||
        (source.path && !read_file(settings, &source, codes, error)) ||
        !combine_settings(settings, error))
        return NULL;
    return g_steal_pointer(&settings);
}
