/* SPDX-License-Identifier: GPL-2.0-or-later */
/* doctor's word on the controller's release, of which a sandbox has only one. */
#include <string.h>

#include "doctor/visit.h"

static Grade grade_of(char *version)
{
    g_autoptr(Chart) chart = chart_new();
    g_autofree char *ours = controller_library_version();
    Visit visit = { .chart = chart, .slurm = &(SlurmSetup){ .version = version } };
    const Remark *remark = NULL;

    chart->topic = "version";
    visit_version(&visit);
    g_assert_cmpuint(chart->remarks->len, ==, 1);
    remark = chart->remarks->pdata[0];
    g_assert_nonnull(strstr(remark->message, version));
    g_assert_nonnull(strstr(remark->message, ours));
    g_assert_true((remark->fix != NULL) == (remark->grade == GRADE_WARNING));
    return remark->grade;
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
