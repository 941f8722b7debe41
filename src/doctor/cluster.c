/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tests of Slurm and of the nodes. */
#include "doctor/private.h"

#include <string.h>

#include "health/health.h"
#include "probe/ssh/ssh.h"
#include "usage/usage.h"

/* The controller, and what its slurm.conf means for us */

static const Advice controller_advice[] = {
    { CHECKER_ERROR_LOGIN, "start munged here, with the same key as the controller's" },
    { CHECKER_ERROR_VERSION, "build " PACKAGE_NAME " against the libslurm of the cluster" },
    { CHECKER_ERROR_DENIED, "PrivateData hides the nodes: run this as root or SlurmUser" },
    { CHECKER_ERROR_FAILED,
      "start slurmctld, or correct SlurmctldHost; \"scontrol ping\" must show it as UP" },
};

/* Loads the cluster. NULL if Slurm did not answer. */
static SlurmSetup *test_slurm(Checklist *list, const Settings *settings, Cluster *cluster)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *controller = controller_describe(cluster_deadline(cluster), &error);
    SlurmSetup *slurm = NULL;

    checklist_begin(list, "slurm");
    if (!controller) {
        /* A site that has only Kubernetes can still use ps and jobs. */
        gboolean is_needed = settings->misc.do_drain_nodes || !pods_are_configured(settings);

        checklist_add(list, is_needed ? GRADE_FAILED : GRADE_WARNING,
                      "libslurm cannot read slurm.conf: %s", error->message);
        checklist_fix(list, "give this machine the cluster's slurm.conf, and name it in [misc] "
                            "slurm_conf; SLURM_CONF overrides that");
        return NULL;
    }
    if (cluster_load(cluster, &error))
        slurm = controller_load_setup(cluster_deadline(cluster), &error);
    if (!slurm) {
        g_prefix_error(&error, "%s: ", controller);
        checklist_add_error(list, error, controller_advice);
        return NULL;
    }
    checklist_add(list, GRADE_OK, "%s", controller);
    return slurm;
}

void doctor_test_version(Checklist *list, const char *controller_version)
{
    g_autofree char *ours = controller_library_version();
    /* A release is named by its year and month. */
    gboolean same = strncmp(ours, controller_version, strlen("22.05")) == 0;

    checklist_begin(list, "version");
    checklist_add(list, same ? GRADE_OK : GRADE_WARNING,
                  "slurmctld is %s, and this was built for libslurm %s", controller_version, ours);
    if (!same)
        checklist_fix(list, "build " PACKAGE_NAME " against the cluster's libslurm: Slurm "
                            "supports an older one for only a few releases");
}

static void test_drain(Checklist *list, const SlurmSetup *slurm, gboolean drains,
                       gint64 deadline_ms)
{
    const char *note = drains ? "" : "; do_drain_nodes is off, so a sweep only reports";
    g_autoptr(GError) error = NULL;

    checklist_begin(list, "drain");
    if (controller_may_drain(deadline_ms, &error)) {
        checklist_add(list, GRADE_OK, "%s may drain nodes%s", g_get_user_name(), note);
    } else if (error) {
        checklist_add(list, GRADE_FAILED, "slurmctld did not say who may drain: %s",
                      error->message);
        checklist_fix(list, "look for the cause in its log, and try again");
    } else {
        checklist_add(list, drains ? GRADE_FAILED : GRADE_WARNING,
                      "slurmctld does not let %s drain nodes%s", g_get_user_name(), note);
        checklist_fix(list,
                      "run it as root, as the SlurmUser of %s (%s), or as an administrator in "
                      "Slurm's accounting",
                      slurm->path, slurm->user);
    }
}

/* Which nodes a sweep would check, and a probe of a few. The site's own checks are not run. */

enum { FEW_NODES = 5 };

static void advise_ssh(Checklist *list, const char *user, CheckerError code)
{
    g_autofree char *authorize = g_strdup_printf(
        "add the public key of one that was offered to the authorized_keys of %s on the node "
        "(\"ssh-keygen -y -f FILE\" prints it), or correct [ssh] keyfilename and user",
        user);
    g_autofree char *exempt = g_strdup_printf(
        "in the node's /etc/pam.d/sshd, put \"account sufficient pam_succeed_if.so user = %s\" "
        "before the line of pam_slurm_adopt; without that module, see sshd's log on the node",
        user);
    const Advice advice[] = {
        { CHECKER_ERROR_HOST_KEY_CHANGED,
          "if that is expected, remove the line; the next sweep learns the key" },
        { CHECKER_ERROR_HOST_KEY_UNKNOWN,
          "put the node's real key in [ssh] known_hosts; ssh-keyscan prints it" },
        { CHECKER_ERROR_HOST_AUTHORITY,
          "add each node's own key to that file (ssh-keyscan prints it), or let OpenSSH check the "
          "certificates: set [probe] transport = command, and command = ssh -o BatchMode=yes "
          "{address} /bin/sh -s" },
        { CHECKER_ERROR_NO_LOGIN_KEY, "set [ssh] keyfilename, since a timer has no SSH agent" },
        { CHECKER_ERROR_LOGIN, authorize },
        { CHECKER_ERROR_LOGIN_CLOSED, exempt },
        { CHECKER_ERROR_NO_SHELL,
          "let [ssh] user log in to the node with only a key, and give that user a shell" },
        { CHECKER_ERROR_FAILED,
          "check that sshd runs there on [ssh] port, and that this machine reaches the node's "
          "NodeAddr; or put the node in exclude_nodes" },
    };

    checklist_advise(list, advice, code);
}

/* Gives the cases of a sweep; NULL if the settings select none. */
static GPtrArray *test_selection(Checklist *list, const Site *site, const Cluster *cluster)
{
    g_autoptr(GError) error = NULL;
    guint with_gpus = 0;
    guint selected = 0;
    GPtrArray *cases = select_configured(site, cluster, &selected, &error);

    checklist_begin(list, "nodes");
    FOR_EACH (const Node, node, cluster->nodes)
        with_gpus += node->gpus > 0;
    if (cases) {
        checklist_add(list, GRADE_OK, "the settings select %u of the %u with GPUs", selected,
                      MAX(with_gpus, selected));
    } else if (with_gpus > 0) {
        checklist_add(list, GRADE_FAILED, "%s", error->message);
        checklist_fix(list, "correct [nodes] in %s; \"sinfo -o '%%P %%N %%G %%T'\" lists the nodes",
                      site->settings->path);
    } else {
        checklist_add(list, GRADE_FAILED, "no node in slurm.conf has GPUs in its GRES");
        checklist_fix(list, "give each GPU node its count there, as in Gres=gpu:4");
    }
    return cases;
}

/* All named cases, or else a few spread over the cluster, so as to get different kinds of node. */
static GPtrArray *choose(const GPtrArray *cases, gboolean named)
{
    GPtrArray *chosen = g_ptr_array_new();

    for (guint i = 0; cases && i < cases->len; i++) {
        Case *c = cases->pdata[i];

        if (!c->skipped && (named || !(c->node->state & NODE_NOT_RESPONDING)))
            g_ptr_array_add(chosen, c);
    }
    if (named || chosen->len <= FEW_NODES)
        return chosen;
    for (guint i = 0; i < FEW_NODES; i++)
        chosen->pdata[i] = chosen->pdata[i * (chosen->len - 1) / (FEW_NODES - 1)];
    g_ptr_array_set_size(chosen, FEW_NODES);
    return chosen;
}

typedef struct {
    const Site *site;
    GPtrArray *evidence;
} Probes;

static void take_evidence(const ProbeRequest *request, Evidence *evidence, gpointer data)
{
    const Probes *probes = data;

    site_attach_criteria(probes->site, request->context, evidence);
    examine_judge(request->context, evidence);
    g_ptr_array_add(probes->evidence, evidence);
}

static void report_passed(Checklist *list, const GPtrArray *names, const char *what)
{
    g_autofree char *hosts = names->len > 0 ? hostlist_fold(names) : NULL;

    if (hosts)
        checklist_add(list, GRADE_OK, "%s: %s", hosts, what);
}

/* A faulty GPU is only a warning here, because the set-up works if it finds one. */
static void report_probes(Checklist *list, const Settings *settings, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) passed = g_ptr_array_new();

    FOR_EACH (const Case, c, cases) {
        const Finding *fault = verdict_first(c->verdict, SEVERITY_FAULT);
        Gap gap = { 0 };
        g_autofree char *why = sources_find_gap(c->snapshot, NULL, &gap);

        if (!why) {
            g_ptr_array_add(passed, c->node->name);
        } else if (fault && gap.kind != GAP_NO_PROGRAM) {
            checklist_add(list, GRADE_WARNING, "%s was reached, and seems faulty: %s",
                          c->node->name, fault->cause);
            checklist_fix(list, "see \"" PACKAGE_NAME " check -v %s\"", c->node->name);
        } else {
            checklist_add(list, GRADE_FAILED, "%s: %s", c->node->name, why);
            if (gap.fix)
                checklist_fix(list, "%s", gap.fix);
            else if (settings->probe.transport == TRANSPORT_SSH)
                advise_ssh(list, settings->ssh.user, c->snapshot->failure_code);
            else
                checklist_fix(list, "check that [probe] command runs \"/bin/sh -s\" on the node, "
                                    "and asks no questions");
        }
    }
    report_passed(list, passed, "logged in, and read the GPUs");
}

/* A node whose key was refused has this in its error. */
static void report_authority(Checklist *list, const Settings *settings, const GPtrArray *cases)
{
    g_autoptr(SshTransport) ssh =
        settings->probe.transport == TRANSPORT_SSH ? ssh_transport_new(settings, NULL) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *first = NULL;

    FOR_EACH (const Case, c, cases) {
        if (!ssh || c->snapshot->failure)
            continue;
        g_autofree char *why = host_keys_describe_authority(ssh, c->node->name, c->node->address);
        if (why)
            g_ptr_array_add(names, c->node->name);
        if (!first)
            first = g_steal_pointer(&why);
    }
    if (!first)
        return;
    g_autofree char *hosts = hostlist_fold(names);
    checklist_add(list, GRADE_WARNING, "%s: the first host key that a node shows is trusted; %s",
                  hosts, first);
    advise_ssh(list, settings->ssh.user, CHECKER_ERROR_HOST_AUTHORITY);
}

static gboolean accepts_missing_readings(const Site *site, const Case *c)
{
    g_autoptr(Criteria) criteria = site_criteria(site, c);
    Severity severity = SEVERITY_NOTE;

    criteria_get_severity(criteria, "reading-missing", &severity);
    return severity == SEVERITY_IGNORE;
}

static void report_kernel_logs(Checklist *list, const Site *site, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) passed = g_ptr_array_new();

    checklist_begin(list, "kernel-log");
    FOR_EACH (const Case, c, cases) {
        const Call *call = &c->snapshot->kernel_log;
        g_autofree char *why = call_describe("dmesg", call);

        if (call_is_done(call) && call->status == 0) {
            g_ptr_array_add(passed, c->node->name);
        } else if (call->name) {
            checklist_add(list, accepts_missing_readings(site, c) ? GRADE_WARNING : GRADE_FAILED,
                          "%s: Xids are not detected, since %s", c->node->name, why);
            checklist_fix(
                list, "%s",
                call->end == SECTION_ABSENT
                    ? "install dmesg, which is part of util-linux, on the node"
                    : "log in as root, or set the sysctl kernel.dmesg_restrict=0 on the node");
        }
    }
    report_passed(list, passed, "dmesg can be read");
}

static void probe(Checklist *list, const Site *site, const SlurmSetup *slurm, Prober *prober,
                  const GPtrArray *cases)
{
    g_autoptr(GPtrArray) commands = doctor_plan_file_tests(slurm, site->settings->resume.reboot);
    g_autoptr(GPtrArray) evidence = g_ptr_array_new_with_free_func((GDestroyNotify)evidence_free);

    FOR_EACH (Case, c, cases)
        prober_add(prober, &(ProbeRequest){ .node = c->node,
                                            .parts = PROBE_HEALTH,
                                            .commands = commands,
                                            .context = c });
    prober_run(prober, take_evidence, &(Probes){ site, evidence });
    report_probes(list, site->settings, cases);
    report_authority(list, site->settings, cases);
    report_kernel_logs(list, site, cases);
    if (slurm)
        doctor_report_file_tests(list, slurm, evidence);
}

/* Probes the host list `named`, or else a few of `selected`. Those two and `slurm` may be NULL. */
static void test_probe(Checklist *list, const Site *site, const Cluster *cluster,
                       const SlurmSetup *slurm, const char *named, const GPtrArray *selected)
{
    const Settings *settings = site->settings;
    g_autoptr(GError) error = NULL;
    g_autoptr(Prober) prober = prober_new(settings, NEW_KEYS_FORGET, &error);
    g_autoptr(GPtrArray) named_cases = NULL;

    checklist_begin(list, "probe");
    if (!prober) {
        checklist_add(list, GRADE_FAILED, "%s", error->message);
        checklist_fix(list, "name a file that %s can read; a key must have no passphrase",
                      g_get_user_name());
        return;
    }
    if (!cluster->nodes) {
        checklist_add(list, GRADE_SKIPPED, "without Slurm there is no node to probe");
        return;
    }
    if (named) {
        named_cases = select_named(cluster, named, -1, &error);
        if (!named_cases) {
            checklist_add(list, GRADE_FAILED, "%s", error->message);
            checklist_fix(list, "name nodes that sinfo lists, or none");
            return;
        }
    }
    g_autoptr(GPtrArray) cases = choose(named ? named_cases : selected, named != NULL);
    if (cases->len > 0)
        probe(list, site, slurm, prober, cases);
    else
        checklist_add(list, GRADE_SKIPPED,
                      "no selected node is in service; name a node to probe it anyway");
}

void doctor_test_cluster(Checklist *list, const Site *site, Cluster *cluster, const char *nodes)
{
    const Settings *settings = site->settings;
    g_autoptr(SlurmSetup) slurm = test_slurm(list, settings, cluster);
    g_autoptr(GPtrArray) selected = NULL;

    if (slurm) {
        doctor_test_version(list, slurm->version);
        test_drain(list, slurm, settings->misc.do_drain_nodes, cluster_deadline(cluster));
        doctor_test_programs(list, slurm, settings);
    }
    if (cluster->nodes)
        selected = test_selection(list, site, cluster);
    if (selected)
        doctor_test_reach(list, site, cluster, selected);
    test_probe(list, site, cluster, slurm, nodes, selected);
}
