/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The findings of load tests. loadtest/ runs the tests and leaves their problems in the memo, and
 * these rules report them. All that the node is asked is whether a test is running there.
 */
#include "health/health.h"

#include "model/test-memo.h"
#include "util/text.h"

#define SECTION_FOLDERS "test-folders"

#define RETEST "repair it, then run \"gpu-checker test\""

enum { LIMIT_S = 5 };

/*
 * A running test keeps the time of its folder new, and the GPUs need some minutes to cool down.
 * Any user can make a folder of that name, so its owner counts too.
 */
static const char find_folders[] =
    "for folder in \"$start\"*; do\n"
    "[ -d \"$folder\" ] && for user in \"$(id -u)\" \"$tester\"; do\n"
    "find \"$folder\" -prune -type d -user \"$user\" -mmin -5 2>/dev/null\n"
    "done\n"
    "done";

static void write_probe(GString *script, const Settings *settings, const ProbeRequest *request)
{
    if (settings->tests->len == 0 || !(request->parts & PROBE_GPUS))
        return;
    g_autofree char *prefix = test_folder_prefix(request->node->name);
    g_autofree char *start = g_strconcat(settings->testing.work_dir, "/", prefix, NULL);
    g_autoptr(GString) code = g_string_new(NULL);

    source_append_quoted(code, "start=", start);
    source_append_quoted(code, "tester=", settings->testing.user);
    g_string_append(code, find_folders);
    source_append_code(script, SECTION_FOLDERS, LIMIT_S, code->str);
}

static gpointer parse(Snapshot *snapshot, const Evidence *evidence)
{
    const Section *section = evidence_section(evidence, SECTION_FOLDERS);

    snapshot->under_test = section && section->end == SECTION_DONE && section->text->str[0] == '/';
    return NULL;
}

/* Which problems a rule reports. */
typedef enum { WRONG, FAILED, BUILTIN_WRONG, SLOW, WARNED, SETUP, NO_RESULT } Variant;

static const struct {
    Variant variant;
    const char *cause;
    const char *what; /* before the test's name */
} kinds[] = {
    [PROBLEM_ARITHMETIC] = { WRONG, "wrong results in a load test", "computed wrong results in" },
    [PROBLEM_MEMORY] = { WRONG, "memory errors in a load test", "had memory errors in" },
    [PROBLEM_COPY] = { WRONG, "corrupt copies in a load test", "had corrupt copies in" },
    [PROBLEM_FAILURE] = { FAILED, "load test failed", "failed" },
    [PROBLEM_WARNING] = { WARNED, "warning from a load test", "got a warning from" },
    [PROBLEM_SETUP] = { SETUP, "set-up warning from a load test", "got a set-up warning from" },
    [PROBLEM_SLOW] = { SLOW, "slow in a load test", "was slow in" },
    [PROBLEM_NO_RESULT] = { NO_RESULT, "load test gives no result", "gave no result twice in" },
};

static Variant variant_of(const TestProblem *problem)
{
    if (problem->is_builtin && problem_fails_test(problem->kind))
        return BUILTIN_WRONG;
    return kinds[problem->kind].variant;
}

/* A failure outlives its board, since only a test proves that the new one works there. */
static gboolean still_counts(const Snapshot *snapshot, const TestProblem *problem)
{
    const Gpu *now = snapshot_gpu_at(snapshot, problem->gpu.pci);

    if (problem_fails_test(problem->kind))
        return TRUE;
    return snapshot->taken < problem->until && !(now && gpu_id_differs(&now->id, &problem->gpu));
}

static void report(Judge *judge, const TestProblem *problem)
{
    gboolean has_gpu = problem->gpu.pci != NULL;
    g_autofree char *when = format_time(problem->time);
    g_autofree char *evidence = g_strdup_printf("test %s ended at %s", problem->test, when);
    Sign sign = { .cause = kinds[problem->kind].cause,
                  .gpu = has_gpu ? &problem->gpu : NULL,
                  .evidence = evidence };

    /* Neither says anything about the hardware. */
    if (problem->kind == PROBLEM_SETUP || problem->kind == PROBLEM_NO_RESULT)
        sign.at_most = SEVERITY_WARNING;
    judge_report(judge, &sign, "%s%s test %s: %s", has_gpu ? "" : "the node ",
                 kinds[problem->kind].what, problem->test, problem->text);
}

static void rule_problems(Judge *judge)
{
    g_autoptr(GPtrArray) problems = test_memo_read(judge->memo);

    if (judge->snapshot->gpus_found < 0)
        judge_unknown(judge, "the GPUs were not checked");
    FOR_EACH (const TestProblem, problem, problems) {
        if (variant_of(problem) == (Variant)judge->rule->variant &&
            still_counts(judge->snapshot, problem))
            report(judge, problem);
    }
}

#define RULE(code, severity, traits, variant, advice)                                              \
    {                                                                                              \
        code, SEVERITY_##severity, REMEDY_NONE, traits, variant, rule_problems, NULL, advice       \
    }

/* clang-format off */
static const Rule rules[] = {
    RULE("test-wrong-result", FAULT, RULE_TESTED, WRONG, RETEST),
    RULE("test-failed", FAULT, RULE_TESTED, FAILED, RETEST),
    RULE("builtin-test-failed", WARNING, RULE_TESTED | RULE_AT_ONCE, BUILTIN_WRONG,
         "confirm it with another tool, and " RETEST),
    RULE("test-slow", WARNING, RULE_AT_ONCE, SLOW, "check its cooling, power limit and links"),
    RULE("test-warning", WARNING, RULE_AT_ONCE, WARNED, NULL),
    RULE("test-setup", WARNING, RULE_AT_ONCE, SETUP, NULL),
    RULE("test-no-result", WARNING, RULE_AT_ONCE, NO_RESULT, "try it with \"gpu-checker test\""),
    { 0 },
};
/* clang-format on */

const Source load_tests_source = {
    .name = "load-tests",
    .write_probe = write_probe,
    .parse = parse,
    .rules = rules,
    .causes = (const char *const[]){ "wrong results in a load test", "memory errors in a load test",
                                     "corrupt copies in a load test", "load test failed",
                                     "warning from a load test", "slow in a load test", NULL },
};
