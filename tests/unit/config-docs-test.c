/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Compares the man page and the example with the table of settings. */
#include "config/config.h"
#include "config/ini.h"
#include "config/private.h"
#include "scratch.h"
#include "util/child.h"
#include "util/clock.h"

static char *manual;

static char *replace(const char *pattern, const char *text, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);

    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

static Settings *load(const char *text)
{
    static const char *const codes[] = { "smi-hang", NULL };
    g_autoptr(GError) error = NULL;
    Settings *settings = NULL;

    scratch_write("f.ini", text);
    settings = config_load("f.ini", 0, codes, &error);
    g_assert_no_error(error);
    return settings;
}

static char *find(const Ini *ini, const Setting *row)
{
    g_auto(GStrv) sections = ini_sections(ini);

    for (char **section = sections; *section; section++) {
        char *value =
            g_str_has_prefix(*section, row->section) ? ini_get_raw(ini, *section, row->key) : NULL;

        if (value)
            return value;
    }
    return NULL;
}

/* The page's headings and tags, made into INI text, have the table's keys and defaults. */
static void test_manual(void)
{
    g_autofree char *body = replace("(?s).*^\\.SH SETTINGS$(.*?)^\\.SH .*", manual, "\\1");
    g_autofree char *tags =
        replace("^\\.TP\\n\\.BR? (\\w+)(?: \" = (.*)\")?$|^\\.SS (.*)|^.*", body, "\\1\\3=\\2");
    g_autofree char *plain = replace("^=$|\\\\", tags, "");
    g_autofree char *text = replace("@localstatedir@", plain, LOCALSTATEDIR);
    g_autoptr(Ini) ini = ini_parse("manual", text, strlen(text), NULL);
    g_auto(GStrv) sections = NULL;
    guint unmatched = 0;

    g_assert_nonnull(ini);
    sections = ini_sections(ini);
    for (char **section = sections; *section; section++) {
        g_auto(GStrv) keys = ini_keys(ini, *section);

        unmatched += g_strv_length(keys);
    }
    for (const Setting *row = table_rows; row->section; row++, unmatched--) {
        g_autofree char *value = find(ini, row);

        if (!value)
            g_error("the man page lacks [%s] %s", row->section, row->key);
        g_assert_cmpstr(value, ==, row->fallback ? row->fallback : "");
    }
    g_assert_cmpuint(unmatched, ==, 0);
}

static char *uncommented_example(void)
{
    return replace("^#(?=\\S)", config_example, "");
}

static void test_example_settings(void)
{
    g_autofree char *text = uncommented_example();
    g_autoptr(Settings) settings = load(text);
    g_autoptr(Ini) ini = ini_parse("example", text, strlen(text), NULL);

    for (const Setting *row = table_rows; row->section; row++) {
        g_autofree char *value = find(ini, row);

        if (!value && !(row->flags & SETTING_UNUSED))
            g_error("the example lacks [%s] %s", row->section, row->key);
        /* A default path depends on the prefix, and the example must not. */
        if (value && row->fallback && row->type != TYPE_PATH)
            g_assert_cmpstr(value, ==, row->fallback);
    }
}

static void test_example_only_reports(void)
{
    g_autoptr(Settings) settings = load(config_example);

    g_assert_false(settings->misc.do_drain_nodes);
    g_assert_false(settings->email.enabled);
    g_assert_false(settings->resume.enabled);
    g_assert_null(settings->logger.info_filename);
    g_assert_null(settings_origin(settings, "misc", "state_dir"));
}

/* dcgmi exits with 0 after any report. */
static gboolean check_passes(const char *text, const char *health)
{
    g_autoptr(Settings) settings = load(text);
    g_autofree char *script = g_strdup_printf(
        "dcgmi() { echo '| Overall Health | %s |'; echo '| GPU 1 | Healthy |'; }\n%s", health,
        ((SiteCheck *)settings->checks->pdata[0])->command);

    return child_run((const char *const[]){ "/bin/sh", "-c", script, NULL }, NULL,
                     clock_after_s(60), NULL, NULL);
}

static void test_dcgm_examples(void)
{
    g_autofree char *roff = replace("(?s).*^(\\[check dcgm\\].*?)^\\.EE.*", manual, "\\1");
    g_autofree char *quoted = replace("\\\\\\(aq", roff, "'");
    g_autofree char *from_manual = replace("\\\\", quoted, "");
    g_autofree char *from_example = uncommented_example();
    const char *const texts[] = { from_manual, from_example };

    for (guint i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_assert_true(check_passes(texts[i], "Healthy"));
        g_assert_false(check_passes(texts[i], "Warning"));
        g_assert_false(check_passes(texts[i], "Failure"));
    }
}

int main(int argc, char **argv)
{
    g_autofree char *path = NULL;

    g_test_init(&argc, &argv, NULL);
    path = g_test_build_filename(G_TEST_DIST, "..", "man", "gpu-checker.ini.5.in", NULL);
    manual = scratch_read(path);
    g_test_add_func("/config/docs/manual", test_manual);
    g_test_add_func("/config/docs/example-settings", test_example_settings);
    g_test_add_func("/config/docs/example-only-reports", test_example_only_reports);
    g_test_add_func("/config/docs/dcgm-examples", test_dcgm_examples);
    return scratch_run_tests();
}
