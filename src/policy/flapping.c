/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Something that comes and goes would be reported each time. The memo has the times of the latest
 * notices about each such thing, and a node gets only a few of them within a day.
 */
#include "policy/private.h"

#include <math.h>

#include "model/memo.h"
#include "util/span.h"
#include "util/text.h"

#define GROUP "notices"

enum { MOST_IN_A_DAY = 3 };

/* Puts those of the key's times that are within a day into `times`, and counts them. */
static gsize read_recent(GKeyFile *memo, const char *key, gint64 now, double times[MOST_IN_A_DAY])
{
    gsize length = 0;
    g_autofree double *all = g_key_file_get_double_list(memo, GROUP, key, &length, NULL);
    gsize count = 0;

    for (gsize i = 0; all && i < length && count < MOST_IN_A_DAY; i++) {
        if (fabs((double)now - all[i]) < DAY_S)
            times[count++] = all[i];
    }
    return count;
}

Flap flapping_count(const Policy *policy, const Case *c, const char *key)
{
    g_autoptr(GKeyFile) memo = memo_load(c->history->memo);
    g_auto(GStrv) names = g_key_file_get_keys(memo, GROUP, NULL, NULL);
    g_autofree char *name = g_uri_escape_string(key, "@:", FALSE);
    double times[MOST_IN_A_DAY];

    for (char **other = names; other && *other; other++) {
        if (read_recent(memo, *other, policy->now, times) == 0)
            g_key_file_remove_key(memo, GROUP, *other, NULL);
    }
    gsize count = read_recent(memo, name, policy->now, times);
    if (count == MOST_IN_A_DAY)
        return FLAP_MUTED;
    times[count++] = (double)policy->now;
    g_key_file_set_double_list(memo, GROUP, name, times, count);
    memo_save(memo, &c->history->memo);
    return count == MOST_IN_A_DAY ? FLAP_LAST : FLAP_NONE;
}

void flapping_mark(Event *event, Flap flap)
{
    if (flap == FLAP_MUTED)
        event->is_quiet = event->is_muted = TRUE;
    if (flap != FLAP_LAST)
        return;
    g_autofree char *note = event->note;
    event->note = g_strdup_printf("%s%sIt is flapping: it comes and goes, and gets no more than %d "
                                  "notices in a day.",
                                  text_or_empty(note), note ? " " : "", MOST_IN_A_DAY);
}

static Flap count_for_incident(const Policy *policy, const Case *c)
{
    g_autofree char *key = incident_fault_key(c->history->incident->finding);

    return flapping_count(policy, c, key);
}

void flapping_report_fault(const Policy *policy, Case *c, EventKind kind, const char *format, ...)
{
    Incident *incident = c->history->incident;
    /* Only an incident's first notice says that the fault has come. */
    Flap flap = incident->reported ? FLAP_NONE : count_for_incident(policy, c);
    va_list args;

    /* The history has a muted fault all the same, from the sweep that opens its incident. */
    if (flap == FLAP_MUTED ? incident->id != 0 : !incident_is_first_notice(incident, kind))
        return;
    Event *event = incident_record(policy, c, kind, NULL);
    va_start(args, format);
    event->note = g_strdup_vprintf(format, args);
    va_end(args);
    flapping_mark(event, flap);
}

void flapping_report_recovery(const Policy *policy, Case *c, const char *note)
{
    Flap flap = c->history->incident->reported ? count_for_incident(policy, c) : FLAP_MUTED;

    flapping_mark(incident_record(policy, c, EVENT_RECOVERED, "%s", note), flap);
}
