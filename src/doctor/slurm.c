/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The controller, and what its slurm.conf means for us. */
#include "doctor/visit.h"

#include <string.h>
#include <sys/stat.h>

#include "usage/usage.h"

enum {
    MAX_WRAPPER_BYTES = 65536,
    USUAL_BOOT_S = 600, /* a server with eight GPUs may need as long */
};

void visit_slurm(Visit *visit)
{
    static const Advice advice[] = {
        { "munge", "start munged here, with the same key as the controller's" },
        { "after an upgrade", "build " PACKAGE_NAME " against the libslurm of the cluster" },
        { "root or SlurmUser", "PrivateData hides the nodes: run this as root or SlurmUser" },
        { "", "start slurmctld, or correct SlurmctldHost; \"scontrol ping\" must find it UP" },
    };
    g_autoptr(GError) error = NULL;
    g_autofree char *controller = controller_describe(cluster_deadline(visit->cluster), &error);

    if (!controller) {
        /* A site with Kubernetes alone still has ps and jobs. */
        gboolean is_needed =
            visit->settings->misc.do_drain_nodes || !pods_are_configured(visit->settings);

        chart_add(visit->chart, is_needed ? GRADE_FAILED : GRADE_WARNING,
                  "libslurm cannot read slurm.conf: %s", error->message);
        chart_fix(visit->chart, "give this machine the cluster's slurm.conf, or set SLURM_CONF");
        return;
    }
    if (cluster_load(visit->cluster, &error))
        visit->slurm = controller_load_setup(cluster_deadline(visit->cluster), &error);
    if (visit->slurm) {
        chart_add(visit->chart, GRADE_OK, "%s", controller);
    } else {
        chart_add(visit->chart, GRADE_FAILED, "%s: %s", controller, error->message);
        chart_advise(visit->chart, advice);
    }
}

/* A release is named by its year and month, as in 22.05. */
static gboolean is_same_release(const char *ours, const char *theirs)
{
    return strncmp(ours, theirs, strlen("22.05")) == 0;
}

void visit_version(Visit *visit)
{
    g_autofree char *ours = controller_library_version();
    gboolean same = visit->slurm && is_same_release(ours, visit->slurm->version);

    if (!visit->slurm)
        return;
    chart_add(visit->chart, same ? GRADE_OK : GRADE_WARNING,
              "slurmctld is %s, and this was built for libslurm %s", visit->slurm->version, ours);
    if (!same)
        chart_fix(visit->chart, "build " PACKAGE_NAME " against the cluster's libslurm: Slurm "
                                "serves an older one for only a few releases");
}

void visit_drain(Visit *visit)
{
    gboolean drains = visit->settings->misc.do_drain_nodes;
    const char *aside = drains ? "" : "; do_drain_nodes is off, so a sweep only reports";
    g_autoptr(GError) error = NULL;
    Chart *chart = visit->chart;

    if (!visit->slurm)
        return;
    if (controller_may_drain(cluster_deadline(visit->cluster), &error)) {
        chart_add(chart, GRADE_OK, "%s may drain nodes%s", g_get_user_name(), aside);
    } else if (error) {
        chart_add(chart, GRADE_FAILED, "slurmctld did not say who may drain: %s", error->message);
        chart_fix(chart, "look for the cause in its log, and try again");
    } else {
        chart_add(chart, drains ? GRADE_FAILED : GRADE_WARNING,
                  "slurmctld does not let %s drain nodes%s", g_get_user_name(), aside);
        chart_fix(chart,
                  "run it as root, as the SlurmUser of %s (%s), or as an administrator in "
                  "Slurm's accounting",
                  visit->slurm->path, visit->slurm->user);
    }
}

static gboolean calls_hook(const char *text)
{
    return g_regex_match_simple("^(?!\\s*#).*" PACKAGE_NAME "(-hook\\b(?!/)|['\"]?\\s.*\\bhook\\b)",
                                text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

/* A wrapper is seen only if this machine has it too. */
static gboolean is_hook(const char *program)
{
    g_autofree char *script = NULL;
    struct stat status;

    return calls_hook(program) ||
           (stat(program, &status) == 0 && S_ISREG(status.st_mode) &&
            status.st_size <= MAX_WRAPPER_BYTES &&
            g_file_get_contents(program, &script, NULL, NULL) && calls_hook(script));
}

void visit_hook(Visit *visit)
{
    const SlurmSetup *slurm = visit->slurm;
    const char *program = slurm ? slurm->health_check_program : NULL;
    Chart *chart = visit->chart;

    if (!slurm)
        return;
    visit->has_hook = is_hook(program);
    if (g_regex_match_simple("/" PACKAGE_NAME "($|\\s)", program, G_REGEX_RAW, 0)) {
        visit->has_hook = FALSE;
        chart_add(chart, GRADE_FAILED,
                  "%s: HealthCheckProgram=%s never runs the hook, since Slurm "
                  "passes no arguments",
                  slurm->path, program);
        chart_fix(chart, "name " PACKAGE_NAME "-hook there, and run \"scontrol reconfigure\"");
    } else if (*program && !slurm->runs_health_check) {
        chart_add(chart, visit->has_hook ? GRADE_FAILED : GRADE_WARNING,
                  "%s: HealthCheckProgram=%s never runs, since HealthCheckInterval is 0",
                  slurm->path, program);
        chart_fix(chart, "set HealthCheckInterval=300 there, and run \"scontrol reconfigure\"");
    } else if (visit->has_hook) {
        chart_add(chart, GRADE_OK, "HealthCheckProgram is %s", program);
    } else if (visit->settings->hook.standalone) {
        chart_add(chart, GRADE_WARNING, "[hook] standalone is set, but %s does not name the hook",
                  slurm->path);
        chart_fix(chart, "set HealthCheckProgram to " PACKAGE_NAME "-hook, or turn standalone off");
    } else {
        chart_add(chart, GRADE_SKIPPED, "slurm.conf does not name it, and a sweep needs none");
    }
}

void visit_reboot(Visit *visit)
{
    const SlurmSetup *slurm = visit->slurm;
    Chart *chart = visit->chart;

    if (!slurm || !visit->settings->resume.reboot)
        return;
    if (!*slurm->reboot_program) {
        chart_add(chart, GRADE_FAILED, "[resume] reboot is set, but %s has no RebootProgram",
                  slurm->path);
        chart_fix(chart, "set RebootProgram=/sbin/reboot there, and run \"scontrol reconfigure\"");
    }
    if (slurm->resume_timeout_s < USUAL_BOOT_S) {
        chart_add(chart, GRADE_WARNING,
                  "%s: ResumeTimeout is %d s, and Slurm sets a node DOWN that "
                  "takes longer to reboot",
                  slurm->path, slurm->resume_timeout_s);
        chart_fix(chart, "set it above the time that a node takes to boot, such as to %d",
                  USUAL_BOOT_S);
    }
    if (chart_is_silent(chart))
        chart_add(chart, GRADE_OK, "RebootProgram is %s, with %d s to come back",
                  slurm->reboot_program, slurm->resume_timeout_s);
}
