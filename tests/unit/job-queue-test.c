/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which jobs a load test gives way to. */
#include "model/job-queue.h"
#include "util/text.h"

enum { SINCE = 1000 };

static void test_waiting(void)
{
    static const struct {
        gboolean waits;
        gint64 eligible;
        const char *partitions, *named, *excluded, *features, *gres;
    } cases[] = {
        { TRUE, SINCE, "cpu,gpu", "", "", "", "" },
        { FALSE, SINCE, "cpu", "", "", "", "" },
        { FALSE, SINCE - 1, "gpu", "", "", "", "" },
        { TRUE, SINCE - 1, "gpu", "gpu02,gpu01", "", "", "" },
        { FALSE, SINCE, "gpu", "", "gpu01", "", "" },
        { TRUE, SINCE, "gpu", "", "", "ib&nvme", "" },
        { FALSE, SINCE, "gpu", "", "", "ib&amd", "" },
        { TRUE, SINCE, "gpu", "", "", "amd|ib", "" },
        { FALSE, SINCE, "gpu", "", "", "amd|arm", "" },
        { TRUE, SINCE, "gpu", "", "", "[amd*2&ib*1]", "" },
        { TRUE, SINCE, "gpu", "", "", "amd&arm|ib", "" },
        { TRUE, SINCE, "gpu", "", "", "", ",gres:gpu:2," },
        { TRUE, SINCE, "gpu", "", "", "", "gres/gpu,gres/nic:1" },
        { TRUE, SINCE, "gpu", "", "", "", "gres/gpu,,cpu=4" },
        { TRUE, SINCE, "gpu", "", "", "", "gres/gpu:h100=1" },
        { FALSE, SINCE, "gpu", "", "", "", ",gres/gpu:a100:2," },
        { FALSE, SINCE, "gpu", "", "", "", "gres:gpu:2080ti" },
    };
    g_autoptr(Node) node = node_new("gpu01");

    g_strfreev(node->partitions);
    g_strfreev(node->features);
    node->partitions = text_split("gpu,all", ",");
    node->features = text_split("ib,nvme", ",");
    node->gres_types = g_strdup("h100:4");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(JobQueue) queue = job_queue_new();
        WaitingJob *job = g_new(WaitingJob, 1);

        *job = (WaitingJob){ .eligible = cases[i].eligible,
                             .partitions = text_split(cases[i].partitions, ","),
                             .named = text_split(cases[i].named, ","),
                             .needs_others = TRUE,
                             .excluded = text_split(cases[i].excluded, ","),
                             .features = g_strdup(cases[i].features),
                             .gres = g_strdup(cases[i].gres) };
        g_ptr_array_add(queue->waiting, job);
        g_test_message("case %zu", i);
        g_assert_cmpint(job_queue_find_waiting(queue, node, SINCE) != NULL, ==, cases[i].waits);
        /* For a job that is next in its partition, its age does not matter. */
        job->is_next = TRUE;
        g_assert_cmpint(job_queue_find_waiting(queue, node, G_MAXINT64) != NULL, ==,
                        cases[i].waits || cases[i].eligible < SINCE);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/job-queue/waiting", test_waiting);
    return g_test_run();
}
