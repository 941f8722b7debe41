/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "doctor/doctor.h"

#include "config/config.h"
#include "doctor/visit.h"
#include "health/health.h"
#include "util/clock.h"

static const struct {
    const char *topic;
    void (*take)(Visit *visit);
} steps[] = {
    /* clang-format off */
    { "secrets",    visit_secrets },
    { "slurm",      visit_slurm },
    { "version",    visit_version },
    { "drain",      visit_drain },
    { "hook",       visit_hook },
    { "reboot",     visit_reboot },
    { "nodes",      visit_selection },
    { "probe",      visit_nodes },
    { "store",      visit_store },
    { "logs",       visit_logs },
    { "metrics",    visit_metrics },
    { "mail",       visit_mail },
    { "webhook",    visit_webhook },
    { "idle",       visit_idle },
    { "prometheus", visit_prometheus },
    { "kubernetes", visit_kubernetes },
    { "settings",   visit_unused },
    /* clang-format on */
};

static const Advice config_advice[] = {
    { "no configuration file", "run \"" PACKAGE_NAME " init\"" },
    { "No such file", "name the right file with -c, or write one with \"" PACKAGE_NAME " init\"" },
    { "Permission denied", "run this as the user who runs the sweep, and let that user read it" },
    { "", "correct that, by " PACKAGE_NAME ".ini(5); nothing else is tested until then" },
};

Chart *doctor_examine(const char *config, const char *nodes, gboolean send_test)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = config_load(config, CONFIG_REQUIRED, rules_codes(), &error);
    g_autoptr(Site) site = settings ? site_new(settings, &error) : NULL;
    Chart *chart = chart_new();
    Visit visit = { chart, settings, site, NULL, NULL, nodes, send_test, NULL, FALSE };

    chart->topic = "config";
    if (!site) {
        chart_add(chart, GRADE_FAILED, "%s", error->message);
        chart_advise(chart, config_advice);
        return chart;
    }
    chart_add(chart, GRADE_OK, "%s", settings->path);
    visit.cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);
    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
        chart->topic = steps[i].topic;
        steps[i].take(&visit);
    }
    controller_setup_free(visit.slurm);
    cluster_free(visit.cluster);
    g_clear_pointer(&visit.cases, g_ptr_array_unref);
    return chart;
}
