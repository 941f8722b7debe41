/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The INI reader against Python's configparser, and on what is not INI at all. */
#include <jansson.h>
#include <string.h>

#include "config/ini.h"

static void compare_section(Ini *ini, const char *section, json_t *expected, const char *text)
{
    const char *key = NULL;
    json_t *value = NULL;

    g_assert_nonnull(expected);
    json_object_foreach(expected, key, value)
    {
        g_autofree char *raw = ini_get_raw(ini, section, key);
        g_autofree char *found = raw ? ini_get(ini, section, key, NULL) : NULL;

        if (!raw || g_strcmp0(found, json_string_value(value)) != 0)
            g_error("[%s] %s is \"%s\" in:\n%s", section, key, found ? found : "?", text);
    }
}

/* FALSE if both refuse the file. */
static gboolean compare_case(json_t *item)
{
    const char *text = json_string_value(json_object_get(item, "text"));
    json_t *sections = json_object_get(item, "sections");
    g_autoptr(GError) error = NULL;
    g_autoptr(Ini) ini = ini_parse("case", text, strlen(text), &error);
    g_auto(GStrv) names = ini ? ini_sections(ini) : NULL;

    if (!ini != json_is_null(sections))
        g_error("%s:\n%s", error ? error->message : "configparser refuses", text);
    if (!ini)
        return FALSE;
    g_assert_cmpuint(g_strv_length(names), ==, json_object_size(sections));
    for (char **name = names; *name; name++)
        compare_section(ini, *name, json_object_get(sections, *name), text);
    return TRUE;
}

static void test_configparser(void)
{
    g_autofree char *python = g_find_program_in_path("python3");
    char *argv[] = { python, (char *)g_test_get_filename(G_TEST_DIST, "unit", "ini-cases.py", NULL),
                     NULL };
    g_autofree char *output = NULL;
    json_t *cases = NULL;
    guint read = 0;

    if (!python) {
        g_test_skip("there is no python3");
        return;
    }
    g_assert_true(g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, &output, NULL, NULL, NULL));
    cases = json_loads(output, 0, NULL);
    for (size_t i = 0; i < json_array_size(cases); i++)
        read += compare_case(json_array_get(cases, i));
    g_test_message("%u of %zu files read alike, the rest refused", read, json_array_size(cases));
    g_assert_cmpuint(read, >, 1000);
    g_assert_cmpuint(json_array_size(cases) - read, >, 100);
    json_decref(cases);
}

static void assert_refused(const char *text, gsize length, const char *pattern)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(ini_parse("f", text, length, &error));
    if (!g_pattern_match_simple(pattern, error->message))
        g_error("\"%s\" does not match \"%s\"", error->message, pattern);
}
#define ASSERT_REFUSED(text, pattern) assert_refused(text, sizeof(text) - 1, pattern)

static void test_not_ini(void)
{
    g_autoptr(GString) many = g_string_new("[s]\n");

    ASSERT_REFUSED("\xff\xfe[\0s\0]\0", "f: *UTF-16*");
    ASSERT_REFUSED("\0[\0s\0]", "f: *UTF-16*");
    ASSERT_REFUSED("[s]\na = 1\0\n", "f:2: a NUL byte*");
    ASSERT_REFUSED("[s]\n# caf\xe9\na = caf\xe9\n", "f:3: not UTF-8*");
    ASSERT_REFUSED("a = 1\n", "f:1: *before the first [section]");
    ASSERT_REFUSED("[s]\r\n\r\n[t\r\n", "f:3: a section starts with*");
    ASSERT_REFUSED("[s]\na = 1\nA: 2\n", "f:3: duplicate key a; the first is on line 2");
    ASSERT_REFUSED("[s]\na = 1\n[t]\n[s]\na = 1", "f:5: duplicate key a; the first is on line 2");
    for (int i = 0; i < 20000; i++)
        g_string_append_printf(many, "k%d=\n", i);
    assert_refused(many->str, many->len, "f:10001: *over 10000*");
}

static char *expand_first(const char *text, GError **error)
{
    g_autoptr(Ini) ini = ini_parse("f", text, strlen(text), NULL);
    g_auto(GStrv) keys = ini_keys(ini, "s");

    return ini_get(ini, "s", keys[0], error);
}

static void test_lone_percent(void)
{
    g_autofree char *value = expand_first("[s]\na = 10% %s %( %(b) %%%(b)s %\nb = B", NULL);

    g_assert_cmpstr(value, ==, "10% %s %( %(b) %B %");
}

static void test_multiplying_references(void)
{
    g_autoptr(GString) text = g_string_new("[s]");
    g_autoptr(GError) error = NULL;

    for (int level = 0; level < 9; level++) {
        g_string_append_printf(text, "\nk%d = ", level);
        for (int i = 0; i < 100; i++)
            g_string_append_printf(text, "%%(k%d)s", level + 1);
    }
    g_string_append(text, "\nk9 =\n");
    g_assert_null(expand_first(text->str, &error));
    g_assert_nonnull(strstr(error->message, "too much text"));
}

static void test_order_and_lines(void)
{
    static const char text[] = "[b]\nz = 1\n\n  2\n# note\nA: 3\n[DEFAULT]\nd = 4\n[B]\n[a:b]\n"
                               "[DEFAULT]\ne =\n[b]\n  y = 5\n";
    g_autoptr(Ini) ini = ini_parse("f", text, strlen(text), NULL);
    g_auto(GStrv) sections = ini_sections(ini);
    g_auto(GStrv) keys = ini_keys(ini, "b");
    g_auto(GStrv) no_keys = ini_keys(ini, "B");
    g_autofree char *all_sections = g_strjoinv(" ", sections);
    g_autofree char *all_keys = g_strjoinv(" ", keys);

    g_assert_cmpstr(all_sections, ==, "b B a:b");
    g_assert_cmpstr(all_keys, ==, "z a y");
    g_assert_null(*no_keys);
    g_assert_cmpint(ini_line(ini, "b", "a"), ==, 6);
    g_assert_cmpint(ini_line(ini, "b", "d"), ==, 0);
    g_assert_cmpint(ini_line(ini, "B", NULL), ==, 9);
    g_assert_cmpint(ini_line(ini, INI_DEFAULT, "e"), ==, 12);
    g_assert_cmpint(ini_line(ini, "b", NULL), ==, 1);
    g_assert_cmpint(ini_repeat_line(ini, "b"), ==, 13);
    g_assert_cmpint(ini_repeat_line(ini, "B"), ==, 0);
}

/* The longest names, in their longest encoding, with values on both sides of iniparser's limit. */
static void test_long_lines(void)
{
    g_autofree char *section = g_strnfill(200, 'S');
    g_autofree char *key = g_strnfill(200, 'k');

    for (gsize length = 0; length < 1100; length++) {
        g_autofree char *value = g_strnfill(length, 'v');
        g_autofree char *text = g_strdup_printf("[%s]\n%s = %s\nnext = 1", section, key, value);
        g_autoptr(Ini) ini = ini_parse("f", text, strlen(text), NULL);
        g_autofree char *found = ini_get(ini, section, key, NULL);
        g_auto(GStrv) keys = ini_keys(ini, section);

        g_assert_cmpstr(found, ==, value);
        g_assert_cmpuint(g_strv_length(keys), ==, 2);
        g_assert_cmpstr(keys[0], ==, key);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ini/configparser", test_configparser);
    g_test_add_func("/ini/not-ini", test_not_ini);
    g_test_add_func("/ini/lone-percent", test_lone_percent);
    g_test_add_func("/ini/multiplying-references", test_multiplying_references);
    g_test_add_func("/ini/order-and-lines", test_order_and_lines);
    g_test_add_func("/ini/long-lines", test_long_lines);
    return g_test_run();
}
