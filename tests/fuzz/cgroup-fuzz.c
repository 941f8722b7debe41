/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An id is a plain word of the line, and cgroups that a job makes below its own do not hide it. */
#include "fuzz.h"

#include <string.h>

#include "process/process.h"

#define JOB "0::/system.slice/slurmstepd.scope/job_88/step_0/user/"

void fuzz_seeds(void)
{
    fuzz_seed(JOB "task_0");
    fuzz_seed("4:devices:/slurm_gpu01/uid_1000/job_7/step_batch");
    fuzz_seed("0::/system.slice/gpu01_slurmstepd.scope/s5K1KKYAYG5D00/step_0");
    fuzz_seed("0::/machine.slice/libpod-0123456789abcdef0123456789abcdef"
              "0123456789abcdef0123456789abcdef.scope/container");
}

static void check_container(const char *line)
{
    const char *engine = NULL;
    g_autofree char *id = cgroup_container(line, &engine);

    if (!id)
        return;
    g_assert_true(engine && strstr(line, id));
    g_assert_true(strlen(id) == 64 && strspn(id, G_CSET_DIGITS "abcdef") == 64);
}

void fuzz_one(const GString *input)
{
    g_autofree char *job = cgroup_slurm_job(input->str);
    g_autofree char *nested = g_strconcat(JOB, input->str, NULL);
    g_autofree char *outer = cgroup_slurm_job(nested);

    g_assert_cmpstr(outer, ==, "88");
    check_container(input->str);
    if (!job)
        return;
    g_assert_true(*job && strstr(input->str, job));
    g_assert_cmpuint(strspn(job, "s" G_CSET_A_2_Z G_CSET_DIGITS), ==, strlen(job));
}
