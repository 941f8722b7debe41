/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every key that was read can be looked up, and a file that is written back reads the same. */
#include "fuzz.h"

#include <string.h>

#include "config/config.h"
#include "config/ini.h"

void fuzz_seeds(void)
{
    g_autoptr(GRegex) prose = g_regex_new("^#( .*)?\n|^#", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *every_key = g_regex_replace(prose, config_example, -1, 0, "", 0, NULL);

    fuzz_seed(every_key);
    fuzz_seed("\xef\xbb\xbf[DEFAULT]\r\ndir: /var\r\n[a]\r\nKey = %(dir)s/x 5%%\r\n\r\n  more\r\n");
    fuzz_seed("[a]\n; note\nx = %(y)s%(y)s\ny = %(x)s\n\xc3\x9c\xc2\xa0= \"a # b\"\n");
}

/* Keys are indented, since a byte order mark at the start of a line is dropped. */
static void check_and_write_section(Ini *ini, const char *section, GString *out)
{
    g_auto(GStrv) keys = ini_keys(ini, section);

    g_string_append_printf(out, " [%s]\n", section);
    for (char **key = keys; *key; key++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *raw = ini_get_raw(ini, section, *key);
        g_autofree char *value = ini_get(ini, section, *key, &error);

        g_assert_cmpint(ini_line(ini, section, *key), >, 0);
        if (!value)
            fuzz_assert_clean(error->message);
        else if (!strchr(raw, '%'))
            g_assert_cmpstr(value, ==, raw);
        else
            g_assert_true(g_utf8_validate(value, -1, NULL));
        g_string_append_printf(out, " %s=", *key);
        for (const char *c = raw; *c; c++)
            g_string_append_len(out, *c == '\n' ? "\n  " : c, *c == '\n' ? 3 : 1);
        g_string_append_c(out, '\n');
    }
}

static GString *check_and_write(Ini *ini)
{
    g_auto(GStrv) sections = ini_sections(ini);
    GString *out = g_string_new(NULL);

    check_and_write_section(ini, INI_DEFAULT, out);
    for (char **section = sections; *section; section++)
        check_and_write_section(ini, *section, out);
    return out;
}

void fuzz_one(const GString *input)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Ini) ini = ini_parse("file", input->str, input->len, &error);
    g_autoptr(Ini) again = NULL;
    g_autoptr(GString) first = NULL;
    g_autoptr(GString) second = NULL;

    if (!ini) {
        fuzz_assert_clean(error->message);
        g_assert_true(g_str_has_prefix(error->message, "file:"));
        /* Whatever is wrong with a file, the first pass is the one to say so. */
        g_assert_false(g_str_has_prefix(error->message, "file: cannot pass it to iniparser"));
        return;
    }
    first = check_and_write(ini);
    again = ini_parse("file", first->str, first->len, &error);
    g_assert_no_error(error);
    second = check_and_write(again);
    g_assert_cmpstr(first->str, ==, second->str);
}
