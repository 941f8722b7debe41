/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The controller, and what its slurm.conf means for us. */
#include "doctor/private.h"

#include <string.h>

#include "usage/usage.h"
#include "util/file.h"

enum {
    MAX_WRAPPER_BYTES = 65536,
    USUAL_BOOT_S = 600, /* a server with eight GPUs may need this long */
};

static const Advice controller_advice[] = {
    { CHECKER_ERROR_LOGIN, "start munged here, with the same key as the controller's" },
    { CHECKER_ERROR_VERSION, "build " PACKAGE_NAME " against the libslurm of the cluster" },
    { CHECKER_ERROR_DENIED, "PrivateData hides the nodes: run this as root or SlurmUser" },
    { CHECKER_ERROR_FAILED,
      "start slurmctld, or correct SlurmctldHost; \"scontrol ping\" must show it as UP" },
};

SlurmSetup *doctor_test_slurm(Checklist *list, const Settings *settings, Cluster *cluster)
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
        checklist_fix(list, "give this machine the cluster's slurm.conf, or set SLURM_CONF");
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

/* A release is named by its year and month, as in 22.05. */
static gboolean is_same_release(const char *ours, const char *theirs)
{
    return strncmp(ours, theirs, strlen("22.05")) == 0;
}

void doctor_test_version(Checklist *list, const char *controller_version)
{
    g_autofree char *ours = controller_library_version();
    gboolean same = is_same_release(ours, controller_version);

    checklist_begin(list, "version");
    checklist_add(list, same ? GRADE_OK : GRADE_WARNING,
                  "slurmctld is %s, and this was built for libslurm %s", controller_version, ours);
    if (!same)
        checklist_fix(list, "build " PACKAGE_NAME " against the cluster's libslurm: Slurm "
                            "supports an older one for only a few releases");
}

void doctor_test_drain(Checklist *list, const SlurmSetup *slurm, gboolean drains,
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

static gboolean calls_hook(const char *text)
{
    return g_regex_match_simple("^(?!\\s*#).*" PACKAGE_NAME "(-hook\\b(?!/)|['\"]?\\s.*\\bhook\\b)",
                                text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

/* Slurm passes no arguments, so this would sweep. */
static gboolean is_main_program(const char *program)
{
    return g_regex_match_simple("/" PACKAGE_NAME "($|\\s)", program, G_REGEX_RAW, 0);
}

/* A wrapper script is recognized only if this machine has it too. */
gboolean doctor_is_hook(const char *program)
{
    g_autoptr(GString) script = NULL;

    if (is_main_program(program))
        return FALSE;
    if (calls_hook(program))
        return TRUE;
    if (g_file_test(program, G_FILE_TEST_IS_REGULAR))
        script = file_read(program, MAX_WRAPPER_BYTES, NULL);
    return script && calls_hook(script->str);
}

void doctor_test_hook(Checklist *list, const SlurmSetup *slurm, gboolean standalone)
{
    const char *program = slurm->health_check_program;
    gboolean has_hook = doctor_is_hook(program);

    checklist_begin(list, "hook");
    if (is_main_program(program)) {
        checklist_add(list, GRADE_FAILED,
                      "%s: HealthCheckProgram=%s never runs the hook, since Slurm "
                      "passes no arguments",
                      slurm->path, program);
        checklist_fix(list, "name " PACKAGE_NAME "-hook there, and run \"scontrol reconfigure\"");
    } else if (*program && !slurm->runs_health_check) {
        checklist_add(list, has_hook ? GRADE_FAILED : GRADE_WARNING,
                      "%s: HealthCheckProgram=%s never runs, since HealthCheckInterval is 0",
                      slurm->path, program);
        checklist_fix(list, "set HealthCheckInterval=300 there, and run \"scontrol reconfigure\"");
    } else if (has_hook) {
        checklist_add(list, GRADE_OK, "HealthCheckProgram is %s", program);
    } else if (standalone) {
        checklist_add(list, GRADE_WARNING,
                      "[hook] standalone is set, but %s does not name the hook", slurm->path);
        checklist_fix(list,
                      "set HealthCheckProgram to " PACKAGE_NAME "-hook, or turn standalone off");
    } else {
        checklist_add(list, GRADE_SKIPPED,
                      "slurm.conf does not name the hook, and a sweep works without it");
    }
}

void doctor_test_reboot(Checklist *list, const SlurmSetup *slurm)
{
    checklist_begin(list, "reboot");
    if (!*slurm->reboot_program) {
        checklist_add(list, GRADE_FAILED, "[resume] reboot is set, but %s has no RebootProgram",
                      slurm->path);
        checklist_fix(list,
                      "set RebootProgram=/sbin/reboot there, and run \"scontrol reconfigure\"");
    }
    if (slurm->resume_timeout_s < USUAL_BOOT_S) {
        checklist_add(
            list, GRADE_WARNING,
            "%s: ResumeTimeout is %d s, and Slurm sets a node DOWN if its reboot takes longer",
            slurm->path, slurm->resume_timeout_s);
        checklist_fix(list, "set it above the time that a node takes to boot, for example to %d",
                      USUAL_BOOT_S);
    }
    if (!checklist_has_item(list))
        checklist_add(list, GRADE_OK, "RebootProgram is %s, with %d s for a node to boot",
                      slurm->reboot_program, slurm->resume_timeout_s);
}
