/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The summary of a warranty claim, for a vendor who has never seen this program. */
#include "report/report.h"

#include "util/text.h"

static void append_field(GString *out, const char *name, const char *value)
{
    g_string_append_printf(out, "  %-14s%s\n", name, value ? value : "not known");
}

static void append_time(GString *out, const char *name, gint64 time)
{
    g_autofree char *when = format_zoned(time);

    if (time)
        append_field(out, name, when);
}

static void append_earlier(GString *out, const WarrantyBoard *board)
{
    g_string_append_printf(out, "  Earlier faults of this board:%s\n",
                           board->earlier->len > 0 ? ""
                           : board->id.uuid        ? " none on record"
                                                   : " not known");
    FOR_EACH (const Event, event, board->earlier) {
        g_autofree char *when = format_zoned(event->time);

        g_string_append_printf(out, "    %s  %s, incident %" G_GINT64_FORMAT ", %s: %s\n", when,
                               event->node, event->incident, text_or_empty(event->code),
                               event->cause);
    }
}

static void append_board(GString *out, const WarrantyBoard *board, const char *driver)
{
    g_autofree char *last = g_strconcat(board->driver_version, ", when it last answered", NULL);

    g_string_append(out, "\nBoard\n");
    append_field(out, "Model:", board->model);
    append_field(out, "Serial:", board->id.serial);
    append_field(out, "UUID:", board->id.uuid);
    append_field(out, "Slot:", board->id.pci);
    append_field(out, "VBIOS:", board->vbios_version);
    append_field(out, "Driver:", driver ? driver : last);
    append_time(out, "Known since:", board->first_seen);
    append_earlier(out, board);
}

static void append_faults(GString *out, const Warranty *claim)
{
    const Finding *named = claim->incident->finding;
    gboolean has_named = FALSE;

    g_string_append(out, "\nFaults\n");
    FOR_EACH (const Finding, finding, claim->faults) {
        verbose_finding(finding, out);
        has_named |= g_str_equal(finding->code, named->code);
    }
    /* It may have come after the evidence was taken. */
    if (!has_named)
        verbose_finding(named, out);
}

static void append_times(GString *out, const Warranty *claim)
{
    const Incident *incident = claim->incident;

    g_string_append(out, "\nTimes\n");
    FOR_EACH (const Impact, impact, claim->impacts) {
        g_autofree char *when = impact_describe_time(impact);
        g_autofree char *line = g_strconcat(when, ": ", impact->cause, NULL);

        append_field(out, "Happened:", line);
    }
    append_time(out, "Found:", incident->opened);
    append_time(out, "Evidence:", claim->taken);
    append_time(out, "Drained:", incident->drained);
    append_time(out, "Closed:", incident->closed);
}

void warranty_render(const Warranty *claim, GString *out)
{
    g_return_if_fail(claim && claim->impacts && out);
    const Incident *incident = claim->incident;
    g_autofree char *cause = verbose_cause(incident->finding->cause, &incident->finding->part);

    g_string_append_printf(out, "Incident %" G_GINT64_FORMAT " on %s: %s\n", incident->id,
                           incident->node, cause);
    verbose_notes(incident->notes, out);
    FOR_EACH (const WarrantyBoard, board, claim->boards)
        append_board(out, board, claim->driver_version);
    if (claim->boards->len == 0) {
        g_string_append(out, "\nNo fault names a GPU board\n");
        append_field(out, "Driver:", claim->driver_version);
    }
    append_faults(out, claim);
    append_times(out, claim);
    g_string_append(out, "\nThe raw evidence follows.\n");
}
