/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/incidents.h"

#include "util/text.h"

static char *told_names(guint told)
{
    GString *names = g_string_new(NULL);

    for (EventKind kind = 0; kind < EVENT_KINDS; kind++) {
        if (told & 1U << kind)
            g_string_append_printf(names, "%s;", event_kind_name(kind));
    }
    return g_string_free(names, FALSE);
}

static guint told_bits(const char *text)
{
    g_auto(GStrv) names = text_split(text, ";");
    guint told = 0;

    for (char **name = names; *name; name++) {
        EventKind kind = 0;

        if (event_kind_parse(*name, &kind))
            told |= 1U << kind;
    }
    return told;
}

static Finding *row_finding(Row *row)
{
    Finding *finding = finding_new(sql_peek(row), SEVERITY_FAULT, REMEDY_NONE);

    remedy_parse(sql_peek(row), &finding->remedy);
    finding->cause = sql_text(row);
    finding->message = sql_text(row);
    finding->needs_boot = sql_integer(row) != 0;
    sql_gpu_id(row, &finding->gpu);
    return finding;
}

Incident *row_incident(Row *row)
{
    Incident *incident = g_new0(Incident, 1);

    incident->id = sql_integer(row);
    incident->node = sql_text(row);
    incident->finding = row_finding(row);
    incident->gpus = (int)sql_integer(row);
    incident->codes = sql_text(row);
    incident->opened = sql_integer(row);
    incident->drained = sql_integer(row);
    incident->closed = sql_integer(row);
    incident->reason = sql_text(row);
    incident->standing = sql_text(row);
    incident->told = told_bits(sql_peek(row));
    incident->held_told = sql_integer(row);
    incident->intent = (Act)sql_integer(row);
    incident->intended = sql_integer(row);
    incident->boot_id = sql_text(row);
    incident->seen.boot_id = sql_text(row);
    incident->seen.uptime_s = sql_real(row);
    incident->passes = (int)sql_integer(row);
    incident->passing_since = sql_integer(row);
    incident->rebooted = sql_integer(row);
    incident->reboot_from = sql_text(row);
    incident->tests = (int)sql_integer(row);
    incident->test_open = sql_integer(row) != 0;
    incident->over_limit = sql_integer(row) != 0;
    incident->reason_time = sql_integer(row);
    return incident;
}

void incidents_save(Store *store, Incident *incident)
{
    const Finding *finding = incident->finding;
    g_autofree char *told = told_names(incident->told);

    sql_run(store,
            "REPLACE INTO incidents (" INCIDENT_COLUMNS ") VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?,"
            " ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(INTEGER(incident->id), TEXT(incident->node), TEXT(finding->code),
                   TEXT(remedy_name(finding->remedy)), TEXT(finding->cause), TEXT(finding->message),
                   INTEGER(finding->needs_boot), GPU_ID(&finding->gpu), INTEGER(incident->gpus),
                   TEXT(incident->codes), INTEGER(incident->opened), INTEGER(incident->drained),
                   INTEGER(incident->closed), TEXT(incident->reason), TEXT(incident->standing),
                   TEXT(told), INTEGER(incident->held_told), INTEGER(incident->intent),
                   INTEGER(incident->intended), TEXT(incident->boot_id),
                   TEXT(incident->seen.boot_id), REAL(incident->seen.uptime_s),
                   INTEGER(incident->passes), INTEGER(incident->passing_since),
                   INTEGER(incident->rebooted), TEXT(incident->reboot_from),
                   INTEGER(incident->tests), INTEGER(incident->test_open),
                   INTEGER(incident->over_limit), INTEGER(incident->reason_time)));
    if (!store->failure)
        incident->id = sqlite3_last_insert_rowid(store->db);
}

void incidents_save_evidence(Store *store, const Incident *incident, const char *text)
{
    sql_run(store, "INSERT OR IGNORE INTO evidence VALUES (?, ?)",
            VALUES(INTEGER(incident->id), TEXT(text)));
}

Event *row_event(Row *row)
{
    Event *event = event_new(sql_peek(row), EVENT_WARNING, NULL, 0);

    event_kind_parse(sql_peek(row), &event->kind);
    event->cause = sql_text(row);
    event->time = sql_integer(row);
    event->incident = sql_integer(row);
    event->code = sql_text(row);
    event->note = sql_text(row);
    event->text = sql_text(row);
    sql_gpu_id(row, &event->gpu);
    return event;
}

void incidents_save_event(Store *store, const Event *event)
{
    sql_run(store,
            "INSERT INTO events (" EVENT_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(TEXT(event->node), TEXT(event_kind_name(event->kind)), TEXT(event->cause),
                   INTEGER(event->time), INTEGER(event->incident), TEXT(event->code),
                   TEXT(event->note), TEXT(event->text), GPU_ID(&event->gpu)));
}
