/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tests, in the order in which they are shown. A test that does not apply adds no item. */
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

static void test_cluster(Checklist *list, const Site *site, Cluster *cluster, const char *nodes)
{
    const Settings *settings = site->settings;
    g_autoptr(SlurmSetup) slurm = doctor_test_slurm(list, settings, cluster);
    g_autoptr(GPtrArray) selected = NULL;

    if (slurm) {
        doctor_test_version(list, slurm->version);
        doctor_test_drain(list, slurm, settings->misc.do_drain_nodes, cluster_deadline(cluster));
        doctor_test_hook(list, slurm, settings->hook.standalone);
        if (settings->resume.reboot)
            doctor_test_reboot(list, slurm);
    }
    if (cluster->nodes)
        selected = doctor_test_selection(list, site, cluster);
    doctor_test_probe(list, site, cluster, slurm, nodes, selected);
}

Checklist *doctor_run(const char *config, const char *nodes, gboolean send_test)
{
    Checklist *list = checklist_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = config_load(config, CONFIG_REQUIRED, rules_codes(), &error);
    g_autoptr(Site) site = settings ? site_new(settings, &error) : NULL;
    g_autoptr(Cluster) cluster = NULL;

    checklist_begin(list, "config");
    if (!site) {
        checklist_add_error(list, error, config_advice);
        return list;
    }
    checklist_add(list, GRADE_OK, "%s", settings->path);

    cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);
    doctor_test_secrets(list, settings);
    test_cluster(list, site, cluster, nodes);
    doctor_test_store(list, settings->misc.state_dir);
    doctor_test_logs(list, &settings->logger);
    doctor_test_metrics(list, settings->report.metrics_file);
    doctor_test_mail(list, settings, send_test);
    doctor_test_webhook(list, settings->report.webhook_url, settings->email.smtp_timeout_s,
                        send_test);
    doctor_test_idle(list, &settings->idle);
    doctor_test_prometheus(list, &settings->prometheus);
    doctor_test_kubernetes(list, settings);
    doctor_test_unused(list, site, cluster->nodes);
    return list;
}
