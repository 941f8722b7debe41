/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tests what the account of jobs needs: the files for the mail, and windows that fit the sweeps. */
#include "doctor/private.h"

#include "usage/usage.h"
#include "util/text.h"

/* Of the timer and the cron file that come with the program. */
enum { USUAL_INTERVAL_S = 300 };

static gint64 find_interval(const char *state_dir)
{
    g_autoptr(Store) store =
        store_exists(state_dir) ? store_open(state_dir, STORE_READ, NULL) : NULL;
    gint64 interval_s = store ? store_load_sweep_interval(store, NULL) : 0;

    /* A timer is never exact. */
    if (interval_s > 60)
        return (interval_s + 15) / 30 * 30;
    return interval_s > 0 ? interval_s : USUAL_INTERVAL_S;
}

/* A window with no margin fails whenever one sweep is a second later than the last. */
static void test_window(Checklist *list, const char *section, gboolean for_start, int window_s,
                        gint64 interval_s)
{
    const char *key = for_start ? "start_window_s" : "window_s";
    gint64 enough_s = idle_shortest_window_s(interval_s + interval_s / 10, for_start);
    g_autofree char *interval = format_span(interval_s);

    if (window_s == 0 || window_s >= enough_s)
        return;
    checklist_add(list, GRADE_WARNING,
                  "[%s] %s = %d is too short for a sweep every %s: jobs get too few samples to be "
                  "called idle within it",
                  section, key, window_s, interval);
    checklist_fix(list, "set %s to %" G_GINT64_FORMAT " or more, or sweep more often", key,
                  (enough_s + 59) / 60 * 60);
}

static void test_windows(Checklist *list, const char *section, const IdleSettings *idle,
                         gint64 interval_s)
{
    test_window(list, section, FALSE, idle->window_s, interval_s);
    test_window(list, section, TRUE, idle->start_window_s, interval_s);
}

void doctor_test_jobs(Checklist *list, const Settings *settings)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Reminder) reminder = reminder_new(settings, &error);

    checklist_begin(list, "idle");
    if (!reminder) {
        checklist_add(list, GRADE_FAILED, "%s", error->message);
        checklist_fix(list, "correct the file or the setting; see " PACKAGE_NAME "-usage(7)");
    } else if (settings->idle.address_map || settings->idle.template_file) {
        checklist_add(list, GRADE_OK, "the files for the mail to owners can be used");
    }
    /* Prometheus has readings between the sweeps. */
    if (settings->prometheus.url || pods_are_configured(settings))
        return;
    gint64 interval_s = find_interval(settings->misc.state_dir);
    test_windows(list, "idle", &settings->idle, interval_s);
    FOR_EACH (const IdleGroup, group, settings->idle_groups)
        test_windows(list, group->section, &group->values, interval_s);
}
