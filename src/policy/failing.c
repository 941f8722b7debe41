/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When to report that the sweep cannot do its job: not for a passing hitch, and only once. */
#include "policy/policy.h"

#include "util/text.h"

enum { REPORT_AFTER_SWEEPS = 3, CAUSE_LIMIT = 500 };

static Event *report_if_due(Streak *failed, const char *failure, gint64 now)
{
    if (failed->reported || failed->sweeps < REPORT_AFTER_SWEEPS)
        return NULL;
    g_autofree char *cause = text_clean(failure, CAUSE_LIMIT);
    Event *event = event_new(EVENT_SUBJECT_SWEEP, EVENT_SWEEP_FAILING, cause, now);
    event->note = g_strdup_printf("%d consecutive sweeps could not do their job, so a broken GPU "
                                  "is not found. The next notice comes when a sweep works again.",
                                  REPORT_AFTER_SWEEPS);
    failed->reported = TRUE;
    return event;
}

Event *policy_sweep_begins(Streak *failed, gint64 now)
{
    g_return_val_if_fail(failed, NULL);
    Event *event = report_if_due(failed, "the last one was killed, or ran out of time", now);

    failed->sweeps = MIN(failed->sweeps, REPORT_AFTER_SWEEPS) + 1;
    return event;
}

Event *policy_sweep_ends(Streak *failed, const char *failure, gint64 now)
{
    g_return_val_if_fail(failed, NULL);
    gboolean was_reported = failed->reported;

    if (failure)
        return report_if_due(failed, failure, now);
    *failed = (Streak){ 0 };
    return was_reported
               ? event_new(EVENT_SUBJECT_SWEEP, EVENT_SWEEP_WORKS, "the nodes are checked", now)
               : NULL;
}
