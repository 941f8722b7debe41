/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a node's output about its processes to their jobs and containers. */
#include "process/process.h"
#include "rules-fixture.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define SLUID "sEKNKTV3WPV500"
#define V2 "4000 cgroup /system.slice/slurmstepd.scope/"
#define OURS "4000 uid 1000\n4000 readable\n"

static Snapshot *parse(const char *trace)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_put(node, SECTION_PROCESSES, 0, trace);
    return sources_parse(node);
}

static void test_jobs(void)
{
    static const struct {
        const char *trace;
        const char *sluid; /* of job 7, whose user is 1000 */
        const char *owner;
    } cases[] = {
        { "4000 cgroup /slurm_n1/uid_1000/job_7/step_0\n4000 uid 0\n", NULL, "7" },
        { V2 "job_7/step_batch/user/task_0\n" OURS "4000 job 8\n", NULL, "7" },
        { V2 "job_6/step_0\n" OURS "4000 job 7\n", NULL, "leftover" },
        { V2 SLUID "/step_0\n" OURS, SLUID, "7" },
        { V2 SLUID "/step_0\n" OURS, "s0000000000001", "leftover" },
        { V2 SLUID "/step_0\n" OURS, NULL, NULL },
        { V2 SLUID "/step_0\n" OURS "4000 job 7\n", NULL, "7" },
        { "4000 cgroup /user.slice/job_7\n" OURS, NULL, "leftover" },
        { OURS "4000 job 7\n", NULL, "7" },
        { "4000 uid 1001\n4000 readable\n4000 job 7\n", NULL, "leftover" },
        { "4000 uid 1000\n", NULL, NULL },
        { "4000 uid x\n4000 readable\n", NULL, NULL },
        { "4000 vanished\n", NULL, NULL },
        { "", NULL, NULL },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Snapshot) snapshot = parse(cases[i].trace);
        g_autoptr(GPtrArray) jobs = g_ptr_array_new();
        Job job = { .id = 7, .uid = 1000, .sluid = (char *)cases[i].sluid };
        const Process *process = snapshot->processes->pdata[0];

        g_test_message("%s", cases[i].trace);
        g_ptr_array_add(jobs, &job);
        owners_assign(snapshot, jobs);
        g_assert_cmpstr(process->leftover ? "leftover" : process->workload, ==, cases[i].owner);
    }
}

/* Component 7+1, which is job 8, is on the node, with or without the first. */
static void test_components(void)
{
    static const struct {
        const char *trace;
        gboolean with_first;
        const char *handle;
    } cases[] = {
        { OURS "4000 job 7\n", FALSE, "7+1" },
        { OURS "4000 job 7\n4000 step 8\n", TRUE, "7+1" },
        { OURS "4000 job 7\n4000 step 7\n", TRUE, "7+0" },
        { OURS "4000 step 8\n", TRUE, "7+1" },
        { V2 "job_8/step_0\n" OURS "4000 job 7\n", TRUE, "7+1" },
        { OURS "4000 job 6\n", TRUE, NULL },
    };
    char *nodes[] = { (char *)"gpu01", NULL };
    Job first = { .id = 7,
                  .parent = 7,
                  .handle = (char *)"7+0",
                  .uid = 1000,
                  .nodes = nodes,
                  .gpus = (int[]){ 1 } };
    Job second = first;

    second.id = 8;
    second.handle = (char *)"7+1";
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Snapshot) snapshot = parse(cases[i].trace);
        g_autoptr(GPtrArray) jobs = g_ptr_array_new();

        g_test_message("%s", cases[i].trace);
        if (cases[i].with_first)
            g_ptr_array_add(jobs, &first);
        g_ptr_array_add(jobs, &second);
        owners_assign(snapshot, jobs);
        g_assert_cmpstr(((const Process *)snapshot->processes->pdata[0])->handle, ==,
                        cases[i].handle);
    }
}

static void test_sluid(void)
{
    g_autofree char *low = cgroup_format_sluid(32 + 18);
    g_autofree char *high = cgroup_format_sluid(G_MAXUINT64);

    g_assert_cmpstr(low, ==, "s000000000001J");
    g_assert_cmpstr(high, ==, "sFZZZZZZZZZZZZ");
}

static void test_container_paths(void)
{
    static const char *const cases[][2] = {
        { "/docker/" ID, "docker" },
        { "/" ID, "docker" },
        { "/user.slice/user-5.slice/user@5.service/user.slice/docker-" ID ".scope", "docker" },
        { "/libpod_parent/libpod-" ID, "podman" },
        { "/machine.slice/libpod-" ID ".scope/container", "podman" },
        { "/a.service/libpod-payload-" ID, "podman" },
        { "/system.slice/nerdctl-" ID ".scope", "containerd" },
        { "/kubepods/burstable/pod1-2/" ID, "kubernetes" },
        { "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" ID, "kubernetes" },
        { "/machine.slice/libpod-conmon-" ID ".scope", NULL },
        { "/docker/" ID "0", NULL },
        { "", NULL },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *engine = NULL;
        g_autofree char *id = cgroup_container(cases[i][0], &engine);

        g_assert_cmpstr(engine, ==, cases[i][1]);
        g_assert_cmpstr(id, ==, engine ? ID : NULL);
    }
}

static void test_podman(void)
{
    g_autoptr(Evidence) node = fixture_node();
    g_autoptr(Snapshot) snapshot = NULL;
    const Container *container = NULL;

    fixture_put(node, SECTION_PROCESSES, 0, "4000 cgroup /libpod_parent/libpod-" ID "\n" OURS);
    fixture_put(node, SECTION_COMMANDS, 0, "\n4000 a b");
    fixture_put(node, SECTION_PODMAN, 0,
                "{\"image_id\":\"ab\",\"id\":\"" ID "\",\"name\":\"p\\u001b\",\"mounts\":[7]}\n"
                "[]\n{\"id\":\"ab\",\"author\":\"Bo\"}\n");
    snapshot = sources_parse(node);
    container = ((const Process *)snapshot->processes->pdata[0])->container;
    g_assert_cmpstr(container->name, ==, "p\\x1b");
    g_assert_cmpstr(container->author, ==, "Bo");
    g_assert_null(container_likely_person(container));
    g_assert_cmpuint(snapshot->trace_problems->len, ==, 0);
}

static void test_lost_trace_leaves_health_alone(void)
{
    g_autoptr(Evidence) node = fixture_node();
    g_autoptr(Snapshot) snapshot = NULL;

    fixture_put(node, SECTION_PROCESSES, -1, OURS)->end = SECTION_BROKEN;
    node->failure = g_strdup("the node stopped answering");
    fixture_expect(node, "ok");
    snapshot = sources_parse(node);
    g_assert_cmpint(((const Process *)snapshot->processes->pdata[0])->trace, ==, TRACE_NONE);
    g_assert_cmpuint(snapshot->trace_problems->len, ==, 1);
}

/* Else a node that a site drains for leftovers could never come back. */
static void test_rule_passes_once_traced(void)
{
    g_autoptr(Snapshot) snapshot = parse("");
    g_autoptr(Criteria) criteria = criteria_new();
    g_autoptr(Verdict) untraced = rules_judge(snapshot, criteria);
    g_autoptr(Verdict) traced = NULL;

    g_assert_cmpint(verdict_outcome(untraced, CODE_LEFTOVER), ==, OUTCOME_UNKNOWN);
    for (guint i = 0; i < snapshot->processes->len; i++)
        ((Process *)snapshot->processes->pdata[i])->workload = g_strdup("7");
    traced = rules_judge(snapshot, criteria);
    g_assert_cmpint(verdict_outcome(traced, CODE_LEFTOVER), ==, OUTCOME_PASS);
}

static void test_damaged_cpu_lines(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_put(node, SECTION_CPU, 0,
                " 1000 9000 4000\n7 x 9000 4000\n7 1000 9000\n4294967296 1 2 3\n"
                "88 1000 9000 4000\n");
    g_autoptr(Snapshot) snapshot = sources_parse(node);
    g_assert_cmpuint(snapshot->steps->len, ==, 1);
    g_assert_cmpuint(((const StepCpu *)snapshot->steps->pdata[0])->job, ==, 88);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/owners/jobs", test_jobs);
    g_test_add_func("/owners/components", test_components);
    g_test_add_func("/owners/sluid", test_sluid);
    g_test_add_func("/owners/container-paths", test_container_paths);
    g_test_add_func("/owners/podman", test_podman);
    g_test_add_func("/owners/lost-trace", test_lost_trace_leaves_health_alone);
    g_test_add_func("/owners/rule", test_rule_passes_once_traced);
    g_test_add_func("/owners/damaged-cpu-lines", test_damaged_cpu_lines);
    return g_test_run();
}
