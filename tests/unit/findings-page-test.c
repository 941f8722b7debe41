/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps gpu-checker-findings(7) in step with the tables of rules and of Xids. */
#include <string.h>

#include "health/health.h"
#include "nvidia/private.h"

/* With plain dashes. */
static char *read_page(void)
{
    g_autofree char *path =
        g_test_build_filename(G_TEST_DIST, "..", "man", "gpu-checker-findings.7.in", NULL);
    g_autofree char *page = NULL;
    g_auto(GStrv) parts = NULL;

    g_assert_true(g_file_get_contents(path, &page, NULL, NULL));
    parts = g_strsplit(page, "\\-", -1);
    return g_strjoinv("-", parts);
}

static void test_codes(void)
{
    g_autofree char *page = read_page();
    g_auto(GStrv) lines = g_strsplit(page, "\n", -1);
    const char *const *code = rules_codes();

    for (char **line = lines; *line; line++) {
        g_autofree char *expected = NULL;

        if (!g_str_has_prefix(*line, ".BR ") || !strstr(*line, " \" ("))
            continue;
        g_assert_nonnull(*code);
        expected = g_strdup_printf(".BR %s \" (%s, %s)\"", *code,
                                   severity_names[rules_find(*code)->severity],
                                   remedy_names[rules_find(*code)->remedy]);
        g_assert_cmpstr(*line, ==, expected);
        code++;
    }
    g_assert_cmpstr(*code, ==, NULL);
}

static gboolean is_in_class(int number, XidClass class)
{
    return xid_describe(&(KernelEvent){ .number = number }).class == class;
}

/* As in "8, 11, 39-41". */
static char *numbers_of(XidClass class)
{
    GString *list = g_string_new(NULL);

    for (int first = 1; first < 256; first++) {
        int last = first;

        if (!is_in_class(first, class) || first == XID_RECOVERY_ACTION)
            continue;
        while (is_in_class(last + 1, class))
            last++;
        g_string_append_printf(list, "%s%d", list->len > 0 ? ", " : "", first);
        if (last > first)
            g_string_append_printf(list, "-%d", last);
        first = last;
    }
    return g_string_free(list, FALSE);
}

static void test_xid_classes(void)
{
    static const char *const codes[] = {
        [XID_CLASS_APPLICATION] = "xid-application", [XID_CLASS_RESET] = "xid-reset",
        [XID_CLASS_REBOOT] = "xid-reboot",           [XID_CLASS_REPLACE] = "xid-replace",
        [XID_CLASS_OFF_BUS] = "gpu-off-bus",
    };
    g_autofree char *page = g_strdelimit(read_page(), "\n", ' ');

    for (guint class = 0; class < G_N_ELEMENTS(codes); class ++) {
        g_autofree char *numbers = codes[class] ? numbers_of(class) : NULL;
        g_autofree char *entry =
            numbers ? g_strdup_printf(".TP .B %s %s. ", codes[class], numbers) : NULL;

        if (entry && !strstr(page, entry))
            g_error("the page lacks: %s", entry);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/findings-page/codes", test_codes);
    g_test_add_func("/findings-page/xid-classes", test_xid_classes);
    return g_test_run();
}
