/* SPDX-License-Identifier: GPL-2.0-or-later */
/* doctor's tests that depend on the controller's release. A sandbox has only one to try. */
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

/* Each item that is not ok, as a line of "TEST GRADE MESSAGE". */
static char *list_problems(const SlurmSetup *slurm)
{
    g_autoptr(Checklist) list = checklist_new();
    GString *text = g_string_new(NULL);

    doctor_test_programs(list, slurm, &(Settings){ 0 });
    g_assert_cmpuint(list->items->len, >=, 3);
    FOR_EACH (const ChecklistItem, item, list->items) {
        if (item->grade != GRADE_OK)
            g_string_append_printf(text, "%s %s %s\n", item->name,
                                   item->grade == GRADE_FAILED ? "failed" : "other", item->message);
    }
    return g_string_free(text, FALSE);
}

static void test_newer_settings(void)
{
    char hook[] = "/nowhere/gpu-checker-hook";
    char other[] = "/nowhere/*.sh";
    char *patterns[] = { other, hook, NULL };
    SlurmSetup slurm = { .path = (char[]){ "conf" },
                         .health_check_program = hook,
                         .runs_health_check = TRUE,
                         .health_check_limit_s = 60,
                         .prolog = { patterns, (char[]){ "PrologTimeout" }, 0 },
                         .epilog = { patterns, (char[]){ "EpilogTimeout" }, 60 },
                         .prolog_flags = PROLOG_AT_ALLOCATION,
                         .batch_start_s = 60 };
    g_autofree char *none = list_problems(&slurm);

    g_assert_cmpstr(none, ==, "");
    slurm.health_check_limit_s = 30;
    slurm.epilog.limit_s = 20;
    slurm.prolog_flags |= PROLOG_RUNS_IN_JOB;
    g_autofree char *some = list_problems(&slurm);
    g_assert_true(g_pattern_match_simple("hook other conf: HealthCheckTimeout is 30 s*\n"
                                         "prolog other *RunInJob*\n"
                                         "epilog failed conf: EpilogTimeout is 20 s*\n"
                                         "epilog other *RunInJob*\n",
                                         some));
    g_assert_null(strstr(some, "PrologTimeout"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/release/only-another-year-or-month-warns", test_release);
    g_test_add_func("/release/newer-time-limits-and-flags", test_newer_settings);
    return g_test_run();
}
