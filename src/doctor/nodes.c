/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which nodes a sweep would take, and a probe of a few. The site's own checks are not run. */
#include "doctor/visit.h"

#include <string.h>

#include "check/check.h"
#include "health/health.h"
#include "slurm/hostlist.h"
#include "util/text.h"

enum {
    FEW_NODES = 5,
    LOOK_TIMEOUT_S = 10,
};

#define LOOK_HOOK "has-hook"
#define LOOK_CONFIG "has-config"
#define LOOK_REBOOT "has-reboot"
#define HOOK_CONFIG SYSCONFDIR "/gpu-checker.ini"

static const Advice probe_advice[] = {
    { "host key changed", "if that is expected, remove the line; the next sweep learns the key" },
    { "host key", "put the node's true key in [ssh] known_hosts; ssh-keyscan prints it" },
    { "no key to log in", "set [ssh] keyfilename, since a timer has no agent" },
    { "authentication failed", "add the public half of [ssh] keyfilename to the authorized_keys of "
                               "[ssh] user on the node" },
    { "ssh: login", "let [ssh] user log in to the node with a key alone, and give it a shell" },
    { "ssh: ", "see that sshd runs there on [ssh] port, and that this machine reaches the node's "
               "NodeAddr; or put the node in exclude_nodes" },
    { "pam_slurm_adopt", "let [ssh] user in before pam_slurm_adopt does, as with pam_access" },
    { "not found on the node", "install the driver there, or give its path in [probe] nvidia_smi" },
    { "nvidia-smi", "see that nvidia-smi works on the node for the user who logs in" },
    { "", "see that [probe] command runs \"/bin/sh -s\" on the node, and asks no questions" },
};

void visit_selection(Visit *visit)
{
    g_autoptr(GError) error = NULL;
    const GPtrArray *nodes = visit->cluster->nodes;
    guint with_gpus = 0;
    guint selected = 0;

    if (!nodes)
        return;
    for (guint i = 0; i < nodes->len; i++)
        with_gpus += ((const Node *)nodes->pdata[i])->gpus > 0;
    visit->cases = select_configured(visit->site, visit->cluster, &selected, &error);
    if (visit->cases) {
        chart_add(visit->chart, GRADE_OK, "the settings select %u of the %u with GPUs", selected,
                  MAX(with_gpus, selected));
    } else if (with_gpus > 0) {
        chart_add(visit->chart, GRADE_FAILED, "%s", error->message);
        chart_fix(visit->chart,
                  "correct [nodes] in %s; \"sinfo -o '%%P %%N %%G %%T'\" shows what "
                  "there is",
                  visit->settings->path);
    } else {
        chart_add(visit->chart, GRADE_FAILED, "no node in slurm.conf has GPUs in its GRES");
        chart_fix(visit->chart, "give each GPU node its count there, as in Gres=gpu:4");
    }
}

/* The named cases, or a few from end to end of the cluster, where its kinds of node differ. */
static GPtrArray *choose(const Visit *visit)
{
    const GPtrArray *cases = visit->cases;
    GPtrArray *able = g_ptr_array_new();

    for (guint i = 0; cases && i < cases->len; i++) {
        Case *c = cases->pdata[i];

        if (!c->skipped && (visit->named || !(c->node->state & NODE_NOT_RESPONDING)))
            g_ptr_array_add(able, c);
    }
    if (visit->named || able->len <= FEW_NODES)
        return able;
    for (guint i = 0; i < FEW_NODES; i++)
        able->pdata[i] = able->pdata[i * (able->len - 1) / (FEW_NODES - 1)];
    g_ptr_array_set_size(able, FEW_NODES);
    return able;
}

/* slurmd runs the program as root, so no other login can tell that it is not executable. */
static void look_for_program(GPtrArray *looks, const char *code, const char *program)
{
    g_autofree char *path = g_strndup(program, strcspn(program, " "));
    g_autofree char *quoted = g_shell_quote(path);

    if (g_path_is_absolute(path))
        probe_commands_add(looks, code, LOOK_TIMEOUT_S,
                           "test -f %s && { test -x %s || test \"$(id -u)\" != 0; }", quoted,
                           quoted);
}

static GPtrArray *plan_looks(const Visit *visit)
{
    GPtrArray *looks = probe_commands_new();
    const SlurmSetup *slurm = visit->slurm;

    if (!slurm)
        return looks;
    if (visit->has_hook)
        look_for_program(looks, LOOK_HOOK, slurm->health_check_program);
    /* Only a wrapper could name another file. */
    if (g_str_has_suffix(slurm->health_check_program, "/" PACKAGE_NAME "-hook"))
        probe_commands_add(looks, LOOK_CONFIG, LOOK_TIMEOUT_S, "test -e '%s'", HOOK_CONFIG);
    if (visit->settings->resume.reboot && !slurm->reboots_from_controller)
        look_for_program(looks, LOOK_REBOOT, slurm->reboot_program);
    return looks;
}

/* The nodes on which that command failed, as a host list for the caller to free; or NULL. */
static char *find_lacking(const GPtrArray *evidence, const char *command)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (guint i = 0; i < evidence->len; i++) {
        const Evidence *one = evidence->pdata[i];
        const Section *section = evidence_section(one, command);

        if (section && section->end == SECTION_DONE && section->status != 0)
            g_ptr_array_add(names, one->node);
    }
    return names->len > 0 ? hostlist_fold(names) : NULL;
}

static void report_program(const Visit *visit, const char *topic, const char *nodes,
                           const char *setting, const char *program)
{
    if (!nodes)
        return;
    chart_reopen(visit->chart, topic);
    chart_add(visit->chart, GRADE_FAILED, "%s: %s=%s never runs: it is missing or not executable",
              nodes, setting, program);
    chart_fix(visit->chart, "install it on every GPU node, or correct %s in %s", setting,
              visit->slurm->path);
}

static void report_looks(const Visit *visit, const GPtrArray *evidence)
{
    g_autofree char *no_hook = find_lacking(evidence, LOOK_HOOK);
    g_autofree char *no_config = find_lacking(evidence, LOOK_CONFIG);
    g_autofree char *no_reboot = find_lacking(evidence, LOOK_REBOOT);

    report_program(visit, "hook", no_hook, "HealthCheckProgram",
                   visit->slurm->health_check_program);
    /* No failure, since the nodes' build may have another sysconfdir. */
    if (no_config) {
        chart_reopen(visit->chart, "hook");
        chart_add(visit->chart, GRADE_WARNING,
                  "%s: there is no " HOOK_CONFIG ", and the hook checks nothing without its file",
                  no_config);
        chart_fix(visit->chart, "copy the configuration there, on every GPU node");
    }
    report_program(visit, "reboot", no_reboot, "RebootProgram", visit->slurm->reboot_program);
}

typedef struct {
    const Site *site;
    GPtrArray *evidence;
} Probes;

static void take_evidence(const ProbeRequest *request, Evidence *evidence, gpointer data)
{
    const Probes *probes = data;

    criteria_free(evidence->criteria);
    evidence->criteria = site_criteria(probes->site, request->context);
    examine_judge(request->context, evidence);
    g_ptr_array_add(probes->evidence, evidence);
}

static void report_passed(Chart *chart, const GPtrArray *names, const char *what)
{
    g_autofree char *list = names->len > 0 ? hostlist_fold(names) : NULL;

    if (list)
        chart_add(chart, GRADE_OK, "%s: %s", list, what);
}

/* A broken GPU is no flaw in the set-up: it is what the set-up is for. */
static void report_probes(Chart *chart, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) passed = g_ptr_array_new();

    for (guint i = 0; i < cases->len; i++) {
        const Case *c = cases->pdata[i];
        const Finding *fault = verdict_first(c->verdict, SEVERITY_FAULT);
        Gap kind = GAP_NO_ANSWER;
        g_autofree char *gap = sources_find_gap(c->snapshot, NULL, &kind);

        if (!gap) {
            g_ptr_array_add(passed, c->node->name);
        } else if (fault && kind != GAP_NO_PROGRAM) {
            chart_add(chart, GRADE_WARNING, "%s was reached, and looks faulty: %s", c->node->name,
                      fault->cause);
            chart_fix(chart, "see \"" PACKAGE_NAME " check -v %s\"", c->node->name);
        } else {
            chart_add(chart, GRADE_FAILED, "%s: %s", c->node->name, gap);
            chart_advise(chart, probe_advice);
        }
    }
    report_passed(chart, passed, "logged in, and read the GPUs");
}

static void report_kernel_logs(const Visit *visit, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) passed = g_ptr_array_new();
    gboolean is_accepted =
        settings_origin(visit->settings, "findings", "reading-missing") &&
        GPOINTER_TO_INT(g_hash_table_lookup(visit->settings->findings, "reading-missing")) ==
            SEVERITY_IGNORE;
    Chart *chart = visit->chart;

    chart->topic = "kernel-log";
    for (guint i = 0; i < cases->len; i++) {
        const Case *c = cases->pdata[i];
        const Call *call = &c->snapshot->kernel_log;
        g_autofree char *why = call_describe("dmesg", call);

        if (call_is_done(call) && call->status == 0) {
            g_ptr_array_add(passed, c->node->name);
        } else if (call->name) {
            chart_add(chart, is_accepted ? GRADE_WARNING : GRADE_FAILED,
                      "%s: Xids go unseen, since %s", c->node->name, why);
            chart_fix(
                chart, "%s",
                call->end == SECTION_ABSENT
                    ? "install dmesg, which is part of util-linux, on the node"
                    : "log in as root, or set the sysctl kernel.dmesg_restrict=0 on the node");
        }
    }
    report_passed(chart, passed, "dmesg can be read");
}

static void probe(const Visit *visit, Prober *prober, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) looks = plan_looks(visit);
    g_autoptr(GPtrArray) evidence = g_ptr_array_new_with_free_func((GDestroyNotify)evidence_free);

    for (guint i = 0; i < cases->len; i++) {
        Case *c = cases->pdata[i];

        prober_add(prober,
                   &(ProbeRequest){
                       .node = c->node, .parts = PROBE_HEALTH, .commands = looks, .context = c });
    }
    prober_run(prober, take_evidence, &(Probes){ visit->site, evidence });
    report_probes(visit->chart, cases);
    report_kernel_logs(visit, cases);
    if (visit->slurm)
        report_looks(visit, evidence);
}

void visit_nodes(Visit *visit)
{
    const Settings *settings = visit->settings;
    g_autoptr(GError) error = NULL;
    g_autoptr(Prober) prober =
        prober_new(settings, settings->probe.transport, NEW_KEYS_FORGET, &error);
    g_autoptr(GPtrArray) cases = NULL;

    if (!prober) {
        chart_add(visit->chart, GRADE_FAILED, "%s", error->message);
        chart_fix(visit->chart, "name a file that %s can read; a key must have no passphrase",
                  g_get_user_name());
        return;
    }
    if (visit->named && visit->cluster->nodes) {
        g_clear_pointer(&visit->cases, g_ptr_array_unref);
        visit->cases = select_named(visit->cluster, visit->named, -1, &error);
        if (!visit->cases) {
            chart_add(visit->chart, GRADE_FAILED, "%s", error->message);
            chart_fix(visit->chart, "name nodes that sinfo lists, or none");
            return;
        }
    }
    cases = choose(visit);
    if (cases->len > 0)
        probe(visit, prober, cases);
    else
        chart_add(visit->chart, GRADE_SKIPPED, "%s",
                  visit->cluster->nodes
                      ? "no selected node is in service; name one to probe it all the same"
                      : "without Slurm there is no node to probe");
}
