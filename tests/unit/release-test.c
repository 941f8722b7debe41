/* SPDX-License-Identifier: GPL-2.0-or-later */
/* doctor's test of the controller's release. A sandbox has only one release to try. */
#include <string.h>

#include "doctor/private.h"

static Grade grade_of(const char *version)
{
    g_autoptr(Checklist) list = checklist_new();
    g_autofree char *ours = controller_library_version();
    const ChecklistItem *item = NULL;

    doctor_test_version(list, version);
    g_assert_cmpuint(list->items->len, ==, 1);
    item = list->items->pdata[0];
    g_assert_nonnull(strstr(item->message, version));
    g_assert_nonnull(strstr(item->message, ours));
    g_assert_true((item->fix != NULL) == (item->grade == GRADE_WARNING));
    return item->grade;
}

static void test_release(void)
{
    g_autofree char *ours = controller_library_version();
    g_autofree char *patched = g_strdup_printf("%.5s.99", ours);
    g_autofree char *other_month = g_strdup_printf("%.2s.12.1", ours);
    g_autofree char *other_year = g_strdup_printf("99%s", ours + 2);

    g_assert_cmpint(grade_of(ours), ==, GRADE_OK);
    g_assert_cmpint(grade_of(patched), ==, GRADE_OK);
    g_assert_cmpint(grade_of(other_month), ==, GRADE_WARNING);
    g_assert_cmpint(grade_of(other_year), ==, GRADE_WARNING);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/release/only-another-year-or-month-warns", test_release);
    return g_test_run();
}
