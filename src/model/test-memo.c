/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/test-memo.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

/* Each problem has a group, whose name goes on with a number from 0. */
#define GROUP "test problem "

enum { MAX_PROBLEMS = 1024 };

static const char *const kind_names[] = { "arithmetic", "memory", "copy",      "failure", "warning",
                                          "setup",      "slow",   "no result", NULL };
G_STATIC_ASSERT(G_N_ELEMENTS(kind_names) == PROBLEM_NO_RESULT + 2);

/* An address reaches a drain reason, so it must be nothing else. */
static void read_gpu(GKeyFile *memo, const char *group, GpuId *gpu)
{
    g_autofree char *pci = memo_get_text(memo, group, "pci");
    const char *at = text_or_empty(pci);

    gpu->pci = scan_pci(&at);
    gpu->uuid = memo_get_text(memo, group, "uuid");
    gpu->serial = memo_get_text(memo, group, "serial");
    if (g_key_file_has_key(memo, group, "index", NULL))
        gpu->index = MAX(g_key_file_get_integer(memo, group, "index", NULL), -1);
}

static gint64 read_time(GKeyFile *memo, const char *group, const char *key)
{
    gint64 time = g_key_file_get_int64(memo, group, key, NULL);

    return CLAMP(time, 0, G_MAXUINT32);
}

static void read_problem(GKeyFile *memo, const char *group, GPtrArray *problems)
{
    g_autofree char *kind_name = memo_get_text(memo, group, "kind");
    g_autofree char *text = g_key_file_get_string(memo, group, "text", NULL);
    g_autofree char *test = memo_get_text(memo, group, "test");
    ProblemKind kind = 0;

    if (!test || !text_choose(kind_names, text_or_empty(kind_name), &kind))
        return;
    TestProblem *problem = test_problems_add(problems, kind, NULL, text);
    problem->test = g_steal_pointer(&test);
    problem->is_builtin = g_key_file_get_boolean(memo, group, "builtin", NULL);
    problem->was_drained = g_key_file_get_boolean(memo, group, "drained", NULL);
    problem->time = read_time(memo, group, "time");
    problem->passed = read_time(memo, group, "passed");
    problem->until = read_time(memo, group, "until");
    read_gpu(memo, group, &problem->gpu);
}

GPtrArray *test_memo_read(GKeyFile *memo)
{
    GPtrArray *problems = test_problems_new();

    for (guint i = 0; i < MAX_PROBLEMS; i++) {
        g_autofree char *group = g_strdup_printf(GROUP "%u", i);

        if (!g_key_file_has_group(memo, group))
            break;
        read_problem(memo, group, problems);
    }
    return problems;
}

/* Most memos have none, and need not be parsed. */
static gboolean may_have_problems(const char *text)
{
    return text && strstr(text, "[" GROUP);
}

GPtrArray *test_memo_load(const char *text)
{
    g_autoptr(GKeyFile) memo = memo_load(may_have_problems(text) ? text : NULL);

    return test_memo_read(memo);
}

static void write_text(GKeyFile *memo, const char *group, const char *key, const char *text)
{
    if (text)
        g_key_file_set_string(memo, group, key, text);
}

static void write_problem(GKeyFile *memo, const char *group, const TestProblem *problem)
{
    write_text(memo, group, "test", problem->test);
    write_text(memo, group, "kind", kind_names[problem->kind]);
    write_text(memo, group, "text", problem->text);
    write_text(memo, group, "pci", problem->gpu.pci);
    write_text(memo, group, "uuid", problem->gpu.uuid);
    write_text(memo, group, "serial", problem->gpu.serial);
    g_key_file_set_integer(memo, group, "index", problem->gpu.index);
    g_key_file_set_boolean(memo, group, "builtin", problem->is_builtin);
    g_key_file_set_boolean(memo, group, "drained", problem->was_drained);
    g_key_file_set_int64(memo, group, "time", problem->time);
    g_key_file_set_int64(memo, group, "passed", problem->passed);
    g_key_file_set_int64(memo, group, "until", problem->until);
}

void test_memo_save(const GPtrArray *problems, char **text)
{
    g_return_if_fail(problems && text);
    if (problems->len == 0 && !may_have_problems(*text))
        return;
    g_autoptr(GKeyFile) memo = memo_load(*text);
    g_auto(GStrv) groups = g_key_file_get_groups(memo, NULL);

    for (char **group = groups; *group; group++) {
        if (g_str_has_prefix(*group, GROUP))
            g_key_file_remove_group(memo, *group, NULL);
    }
    for (guint i = 0; i < problems->len; i++) {
        g_autofree char *group = g_strdup_printf(GROUP "%u", i);

        write_problem(memo, group, problems->pdata[i]);
    }
    memo_save(memo, text);
}

gboolean test_memo_forget_failures(char **text, gboolean only_of_drain)
{
    g_autoptr(GPtrArray) problems = test_memo_load(*text);
    guint before = problems->len;

    for (guint i = before; i-- > 0;) {
        const TestProblem *problem = problems->pdata[i];

        if (problem_fails_test(problem->kind) && (problem->was_drained || !only_of_drain))
            g_ptr_array_remove_index(problems, i);
    }
    test_memo_save(problems, text);
    return problems->len < before;
}
