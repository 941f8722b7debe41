/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the tests in the order in which they are shown. A test that does not apply adds no item. */
#include "doctor/private.h"

#include "config/config.h"
#include "health/health.h"
#include "util/clock.h"

static const Advice config_advice[] = {
    { CHECKER_ERROR_NO_CONFIG, "run \"" PACKAGE_NAME " init\"" },
    { CHECKER_ERROR_NO_FILE,
      "name the right file with -c, or write one with \"" PACKAGE_NAME " init\"" },
    { CHECKER_ERROR_DENIED,
      "run this as the user who runs the sweep, and let that user read the file" },
    { CHECKER_ERROR_FAILED,
      "correct the file (see " PACKAGE_NAME ".ini(5)); nothing else is tested until then" },
};

Checklist *doctor_run(const char *config, const char *nodes, gboolean send_test)
{
    Checklist *list = checklist_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = config_load(config, CONFIG_REQUIRED, rules_codes(), &error);
    g_autoptr(Site) site = settings ? site_new(settings, &error) : NULL;

    checklist_begin(list, "config");
    if (!site) {
        checklist_add_error(list, error, config_advice);
        return list;
    }
    checklist_add(list, GRADE_OK, "%s", settings->path);
    controller_choose_conf(settings->misc.slurm_conf);
    doctor_test_slurm_conf(list, settings);

    g_autoptr(Cluster) cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);
    doctor_test_secrets(list, settings);
    doctor_test_cluster(list, site, cluster, nodes);
    doctor_test_files(list, settings);
    doctor_test_servers(list, settings, send_test);
    doctor_test_unused(list, site, cluster);
    return list;
}
