/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job from publish_dir, where its user may have changed it, can be shown and written again. */
#include "fuzz.h"

#include "usage/private.h"

void fuzz_seeds(void)
{
    fuzz_seed(
        "{\"id\": \"91\", \"squeue_id\": \"88_3\", \"name\": \"a\", \"user\": \"alice\","
        " \"state\": \"running\", \"launched\": 5, \"started\": 5, \"ended\": 900,"
        " \"gpu_hours\": 2, \"sampled_gpu_hours\": 1, \"mean_percent\": 50, \"advice\": \"b\","
        " \"cpu_percent\": 9, \"timeline\": {\"step_s\": 60, \"percent\": [0, null, 100]},"
        " \"gpus\": [{\"node\": \"gpu01\", \"index\": 1, \"memory_used_mib\": 5,"
        " \"peak_memory_mib\": 7, \"memory_total_mib\": 9, \"verdict\": \"idle\"}]}");
}

void fuzz_one(const GString *input)
{
    json_auto_t *object = json_loadb(input->str, input->len, 0, NULL);
    g_autoptr(Workload) job = jobs_json_parse(object, 1000);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    g_autoptr(GString) out = g_string_new(NULL);

    if (!job)
        return;
    g_ptr_array_add(jobs, job);
    jobs_report_table(
        &(JobList){ .all = jobs, .running = jobs, .records = jobs, .by_name = TRUE, .source = "" },
        FALSE, FALSE, out);
    fuzz_assert_clean(g_strdelimit(out->str, "\n", ' '));
    json_auto_t *again = jobs_json_workload(job);
    g_assert_nonnull(again);
}
