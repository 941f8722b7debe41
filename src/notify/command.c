/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The site's [report] command, which pages or keeps tickets. A node's words reach it only as JSON
 * on its standard input. gpu-checker-notices(7) describes that document.
 */
#include "notify/private.h"

#include "report/json.h"
#include "util/child.h"
#include "util/clock.h"

/* Every other kind is about a fault. */
static Severity severity_of(const Event *event)
{
    if (event_kind_closes(event->kind) || event->kind == EVENT_SWEEP_WORKS)
        return SEVERITY_NOTE;
    switch (event->kind) {
    case EVENT_UNKNOWN:
    case EVENT_LOG_UNREADABLE:
    case EVENT_WARNING:
    case EVENT_HANDED_OVER:
    case EVENT_BACK_UNPROVEN:
    case EVENT_REPAIRED:
        return SEVERITY_WARNING;
    default:
        return SEVERITY_FAULT;
    }
}

/*
 * What a later event closes under the same key; NULL if nothing would. Each store counts its own
 * incidents, and may move to another machine, so their time tells them apart.
 */
static char *key_of(const Event *event)
{
    if (event->kind == EVENT_SWEEP_FAILING || event->kind == EVENT_SWEEP_WORKS)
        return g_strconcat(g_get_host_name(), "/" EVENT_SUBJECT_SWEEP, NULL);
    if (!event->incident)
        return NULL;
    return g_strdup_printf("%s/%" G_GINT64_FORMAT "/%" G_GINT64_FORMAT, event->node,
                           event->incident, event->since);
}

static json_t *event_json(const Event *event)
{
    g_autofree char *key = key_of(event);
    g_autofree char *headline = event_headline(event);
    g_autofree char *brief =
        g_strconcat(headline, "\n", event->note ? "  " : NULL, event->note, "\n", NULL);
    Severity severity = severity_of(event);

    return json_pack("{so ss so ss sb so sb so so so so so so so so}", "node",
                     json_text(event->node), "kind", event_kind_names[event->kind], "incident",
                     json_reading(event->incident ? event->incident : -1), "severity",
                     severity_names[severity], "urgent", notice_has(event, URGENT), "key",
                     json_text(key), "closes", key && severity == SEVERITY_NOTE, "time",
                     json_time(event->time), "code", json_text(event->code), "cause",
                     json_text(event->cause), "summary", json_text(headline), "text",
                     json_text(event->text ? event->text : brief), "gpu", json_gpu_id(&event->gpu),
                     "part", json_part(&event->part), "notes",
                     event->notes ? json_notes(event->notes) : json_array());
}

void command_write_document(Message *message, const GPtrArray *events, const char *store_failure)
{
    g_return_if_fail(message && !message->document);
    json_t *list = json_array();
    json_auto_t *document = json_pack(
        "{si so so so so so so so so}", "version", 1, "id", json_text(message->id), "time",
        json_time(message->created), "cluster", json_text(message->cluster), "host",
        json_text(g_get_host_name()), "subject", json_text(message->subject), "body",
        json_text(message->body), "store_failure", json_text(store_failure), "events", list);

    for (guint i = 0; events && i < events->len; i++)
        json_array_append_new(list, event_json(events->pdata[i]));
    g_autofree char *line = json_dumps(document, JSON_COMPACT);
    message->document = g_strconcat(line, "\n", NULL);
}

gboolean command_send(const ReportSettings *settings, const Message *message, gint64 deadline_ms,
                      GError **error)
{
    g_return_val_if_fail(settings->command && message->document, FALSE);
    const char *const argv[] = { "/bin/sh", "-c", settings->command, NULL };

    if (child_run(argv, message->document, clock_within_s(settings->command_timeout_s, deadline_ms),
                  NULL, error))
        return TRUE;
    g_prefix_error(error, "[report] command: ");
    return FALSE;
}
