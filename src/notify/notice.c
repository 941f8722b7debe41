/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The text of notices. Each event has a paragraph: what happened, the evidence, and the commands to
 * run next. One digest has all the events of a run. Nothing here does I/O or reads a clock.
 */
#include "notify/private.h"

#include <string.h>

#include "health/health.h"
#include "util/text.h"

#define STORE_FAILED                                                                               \
    "The store has failed: %s.\nUntil it works again, faulty nodes are still drained and "         \
    "reported, but no node is resumed.\n"

#define NEXT_STEPS "  Next:\n"

enum {
    MAX_FINDINGS = 8,
    MAX_JOBS = 24,
    MAX_PARTS = 64,
    SHORTEST_AGE_S = 60,
    SUBJECT_LIMIT = 150,
    SUBJECT_PART_LIMIT = 80,
    /* With more events than this, each group gets only its first few paragraphs. */
    MAX_PARAGRAPHS = 25,
    PARAGRAPHS_OF_A_GROUP = 3,
};

typedef enum {
    SHOW_FINDINGS = 1 << 0, /* and the node's jobs */
    SUGGEST_SILENCE = 1 << 1,
    SUGGEST_DRAIN = 1 << 2,
    SUGGEST_REMEDY = 1 << 3,
    SUGGEST_NOTHING = 1 << 4,
    ONE_FOR_ALL = 1 << 5,    /* the nodes share one paragraph, since one cause is likely */
    SUGGEST_DOCTOR = 1 << 6, /* and nothing about a node */
    SUGGEST_POWER_UP = 1 << 7,
    URGENT = 1 << 8, /* such kinds come first */
} NoticeFlags;

/* What the paragraph holds, for each kind of event that has more than the usual lines. */
static const NoticeFlags contents[EVENT_KINDS] = {
    [EVENT_OVER_CAP] = SHOW_FINDINGS | SUGGEST_SILENCE | SUGGEST_DRAIN | URGENT,
    [EVENT_OUTAGE] = ONE_FOR_ALL | URGENT,
    [EVENT_SWEEP_FAILING] = SUGGEST_DOCTOR,
    [EVENT_SWEEP_WORKS] = SUGGEST_NOTHING,
    [EVENT_DRAIN_FAILED] = SHOW_FINDINGS | SUGGEST_DRAIN | SUGGEST_REMEDY,
    [EVENT_DRAINED] = SHOW_FINDINGS | SUGGEST_DRAIN | SUGGEST_REMEDY,
    [EVENT_DRAINED_AGAIN] = SHOW_FINDINGS | SUGGEST_REMEDY,
    [EVENT_WOULD_DRAIN] = SHOW_FINDINGS | SUGGEST_DRAIN | SUGGEST_REMEDY,
    [EVENT_LEFT_ALONE] = SHOW_FINDINGS | SUGGEST_DRAIN,
    [EVENT_NEW_FAULT] = SHOW_FINDINGS | SUGGEST_DRAIN | SUGGEST_REMEDY,
    [EVENT_REPLACE] = SHOW_FINDINGS | SUGGEST_DRAIN | SUGGEST_REMEDY,
    [EVENT_OUTLIVED] = SHOW_FINDINGS,
    [EVENT_UNKNOWN] = SUGGEST_SILENCE,
    [EVENT_LOG_UNREADABLE] = ONE_FOR_ALL,
    [EVENT_WARNING] = SHOW_FINDINGS,
    [EVENT_POWERED_DOWN] = SUGGEST_POWER_UP,
    [EVENT_UNPROVEN] = SUGGEST_DRAIN | SUGGEST_REMEDY,
    [EVENT_RECOVERED] = SUGGEST_NOTHING,
    [EVENT_RESUMED] = SUGGEST_NOTHING,
    [EVENT_MACHINE_GONE] = SUGGEST_NOTHING,
};

static gboolean has(const Event *event, NoticeFlags flag)
{
    return (contents[event->kind] & flag) != 0;
}

gboolean notice_wants_jobs(const Event *event)
{
    return has(event, SHOW_FINDINGS);
}

static const Incident *incident_of(const Case *c, const Event *event)
{
    if (!event->since)
        return NULL;
    if (event->kind == EVENT_RESUMED_MANUALLY)
        return NULL;
    if (c->history->incident || c->closed->len == 0)
        return c->history->incident;
    return c->closed->pdata[c->closed->len - 1];
}

static void append_findings(GString *text, const Case *c, const Event *event)
{
    const Incident *incident = incident_of(c, event);
    int count = 0;

    if (incident &&
        !(c->verdict && verdict_find(c->verdict, incident->finding->code, SEVERITY_FAULT)))
        verbose_finding(incident->finding, text);
    for (guint i = 0; c->verdict && i < c->verdict->findings->len; i++) {
        const Finding *finding = c->verdict->findings->pdata[i];

        if (finding->severity >= SEVERITY_WARNING && count++ < MAX_FINDINGS)
            verbose_finding(finding, text);
    }
    if (count > MAX_FINDINGS)
        g_string_append_printf(text, "  and %d more\n", count - MAX_FINDINGS);
}

static void append_jobs(GString *text, const char *node, const GPtrArray *jobs)
{
    int count = 0;

    g_string_append(text, "  Jobs on the node:");
    for (guint i = 0; jobs && i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];

        if (!g_strv_contains((const char **)job->nodes, node) || count++ >= MAX_JOBS)
            continue;
        g_string_append_printf(text, "%s %s (", count > 1 ? "," : "", job->handle);
        text_append_clean(text, job->user, -1);
        g_string_append_c(text, ')');
    }
    if (count > MAX_JOBS)
        g_string_append_printf(text, " and %d more", count - MAX_JOBS);
    if (count == 0)
        g_string_append(text, jobs ? " none" : " not known, because Slurm did not list them");
    g_string_append_c(text, '\n');
}

static void append_remedy(GString *text, const Incident *incident, const char *program)
{
    const char *node = incident->node;
    Remedy remedy = incident->finding->remedy;
    const char *service = rules_service(incident->finding->code);

    /* Not "reboot ASAP": with that, Slurm removes the drain even if the node comes back broken. */
    if (remedy == REMEDY_RESET || remedy == REMEDY_REBOOT)
        g_string_append_printf(text, "    scontrol reboot %s  # waits for its jobs to end\n", node);
    else if (remedy == REMEDY_REPLACE)
        g_string_append_printf(text, "    %s history %s --evidence  # for the vendor\n", program,
                               node);
    else if (remedy == REMEDY_RESTART_SERVICE && service)
        g_string_append_printf(text, "    ssh %s systemctl restart %s\n", node, service);
}

static const char *hint_at_force(const Incident *incident)
{
    if (rules_has_trait(incident->finding->code, RULE_NO_PROOF | RULE_NO_BOARD) &&
        incident->finding->part.name)
        return "; with no reboot, this may need --force";
    if (incident->finding->needs_boot && incident->worn->len == 0)
        return "; a GPU reset may need --force";
    return "";
}

static gboolean needs_load_test(const Case *c, const Incident *incident)
{
    for (guint i = 0; c->verdict && i < c->verdict->findings->len; i++) {
        if (rules_has_trait(((const Finding *)c->verdict->findings->pdata[i])->code, RULE_TESTED))
            return TRUE;
    }
    return rules_has_trait(incident->finding->code, RULE_TESTED);
}

static void append_commands(GString *text, const Case *c, const Event *event, const char *program)
{
    const Incident *incident = incident_of(c, event);
    const char *node = c->node->name;

    g_string_append(text, NEXT_STEPS);
    if (has(event, SUGGEST_POWER_UP))
        g_string_append_printf(text, "    scontrol update nodename=%s state=power_up\n", node);
    g_string_append_printf(text, "    %s check -v %s\n", program, node);
    if (has(event, SUGGEST_SILENCE))
        g_string_append_printf(text, "    %s silence %s --for 4h  # if this is planned work\n",
                               program, node);
    if (!incident)
        return;
    if (has(event, SUGGEST_DRAIN) && !(c->node->state & NODE_OUT))
        g_string_append_printf(text, "    scontrol update nodename=%s state=drain reason='%s'\n",
                               node, event->cause);
    if (has(event, SUGGEST_REMEDY))
        append_remedy(text, incident, program);
    gboolean needs_test = needs_load_test(c, incident);
    if (needs_test)
        g_string_append_printf(text, "    %s test %s  # once it is repaired\n", program, node);
    if (event->kind == EVENT_UNPROVEN || incident->test_failed || needs_test)
        g_string_append_printf(
            text, "    %s resume --force %s  # if you know that it is repaired\n", program, node);
    else if (incident_has_our_drain(incident))
        g_string_append_printf(text, "    %s resume %s  # once it is repaired%s\n", program, node,
                               hint_at_force(incident));
}

static void append_time(GString *text, const Event *event)
{
    gint64 since = event->since ? event->since : event->time;
    g_autofree char *when = format_time(since);
    g_autofree char *span = format_span(event->time - since);

    g_string_append_printf(text, "  %s %s", event->since ? "First seen" : "As of", when);
    if (event->time - since >= SHORTEST_AGE_S)
        g_string_append_printf(text, ", %s ago", span);
    g_string_append_c(text, '\n');
}

char *notice_text(const Case *c, const Event *event, const GPtrArray *jobs, const char *program)
{
    GString *text = g_string_new(NULL);
    g_autofree char *identity = verbose_identity(&event->gpu);

    g_string_append_printf(text, "%s %s%s%s\n", event->node, event_kind_label(event->kind),
                           event_separator(event), event->cause);
    if (event->note)
        g_string_append_printf(text, "  %s\n", event->note);
    append_time(text, event);
    if (has(event, SHOW_FINDINGS)) {
        append_findings(text, c, event);
        append_jobs(text, c->node->name, jobs);
    } else if (*identity) {
        g_string_append_printf(text, "  GPU: %s\n", identity);
    } else if (event->part.name && !has(event, ONE_FOR_ALL)) {
        g_string_append_printf(text, "  Part: %s\n", event->part.name);
    }
    if (has(event, SUGGEST_DOCTOR))
        g_string_append_printf(text, "  Next:\n    %s doctor\n", program);
    else if (!has(event, SUGGEST_NOTHING))
        append_commands(text, c, event, program);
    return g_string_free(text, FALSE);
}

void notice_add_impacts(Event *event, const GPtrArray *impacts)
{
    const char *next = g_strrstr(event->text, NEXT_STEPS);
    gsize length = next ? (gsize)(next - event->text) : strlen(event->text);
    GString *text = g_string_new_len(event->text, (gssize)length);

    impacts_render_notice(impacts, text);
    g_string_append(text, event->text + length);
    g_free(event->text);
    event->text = g_string_free(text, FALSE);
}

static void append_out_of_service(GString *body, const GPtrArray *nodes)
{
    int all = 0;
    int out = 0;
    int all_gpus = 0;
    int out_gpus = 0;

    FOR_EACH (const Node, node, nodes) {
        gboolean is_out = (node->state & NODE_OUT) != 0;

        if (node->gpus <= 0)
            continue;
        all++;
        all_gpus += node->gpus;
        out += is_out;
        out_gpus += is_out ? node->gpus : 0;
    }
    g_string_append_printf(body,
                           "Out of service now: %d of %d GPU nodes, with %d of %d GPUs (%.0f%%).\n",
                           out, all, out_gpus, all_gpus, 100.0 * out_gpus / MAX(all_gpus, 1));
}

static const Event *first_of(const GPtrArray *group)
{
    return group->pdata[0];
}

static int by_kind(gconstpointer a, gconstpointer b)
{
    return (int)first_of(*(GPtrArray *const *)a)->kind -
           (int)first_of(*(GPtrArray *const *)b)->kind;
}

static gboolean belongs_to(gconstpointer group, gconstpointer data)
{
    const Event *event = data;

    return first_of(group)->kind == event->kind &&
           g_strcmp0(first_of(group)->code, event->code) == 0;
}

/* A group is an array of the events of one kind and code, which share a heading. */
static GPtrArray *group_events(const GPtrArray *events)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

    FOR_EACH (Event, event, events) {
        guint index = 0;

        if (!g_ptr_array_find_with_equal_func(groups, event, belongs_to, &index)) {
            index = groups->len;
            g_ptr_array_add(groups, g_ptr_array_new());
        }
        g_ptr_array_add(groups->pdata[index], event);
    }
    g_ptr_array_sort(groups, by_kind);
    return groups;
}

static char *headline(const GPtrArray *group, gsize limit, FoldFunc fold)
{
    const Event *first = first_of(group);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *counted = g_strdup_printf("%u nodes", group->len);
    g_autofree char *cause = text_clean(first->cause, limit);
    gboolean same_cause = TRUE;

    FOR_EACH (const Event, event, group) {
        g_ptr_array_add(names, event->node);
        same_cause &= g_str_equal(first->cause, event->cause);
    }
    g_autofree char *folded = fold(names);
    return g_strdup_printf("%s %s%s%s%s", strlen(folded) > limit ? counted : folded,
                           event_kind_label(first->kind), event_separator(first), cause,
                           same_cause ? "" : " and similar");
}

static char *compose_subject(const GPtrArray *groups, FoldFunc fold)
{
    gboolean urgent = has(first_of(groups->pdata[0]), URGENT);
    GString *subject = g_string_new(urgent ? "[gpu-checker] URGENT: " : "[gpu-checker] ");
    guint left_out = 0;

    for (guint i = 0; i < groups->len; i++) {
        const GPtrArray *group = groups->pdata[i];
        g_autofree char *part = headline(group, SUBJECT_PART_LIMIT, fold);

        if (i > 0 && (left_out || subject->len + strlen(part) > SUBJECT_LIMIT))
            left_out += group->len;
        else
            g_string_append_printf(subject, "%s%s", i > 0 ? "; " : "", part);
    }
    if (left_out)
        g_string_append_printf(subject, "; and %u more change%s", left_out, text_plural(left_out));
    return g_string_free(subject, FALSE);
}

/* For the nodes that share a paragraph. */
static void append_parts(GString *body, const GPtrArray *group)
{
    int count = 0;

    FOR_EACH (const Event, event, group) {
        g_autofree char *part = part_describe(&event->part);

        if (part && count++ < MAX_PARTS)
            g_string_append_printf(body, "%s    %s: %s\n", count == 1 ? "  Where:\n" : "",
                                   event->node, part);
    }
    if (count > MAX_PARTS)
        g_string_append_printf(body, "    and %d more\n", count - MAX_PARTS);
}

static void append_paragraphs(GString *body, const GPtrArray *group, guint most, FoldFunc fold)
{
    if (has(first_of(group), ONE_FOR_ALL)) {
        g_autofree char *heading = headline(group, G_MAXSIZE, fold);
        const char *text = first_of(group)->text;

        g_string_append_printf(body, "\n%s%s", heading, text + strcspn(text, "\n"));
        append_parts(body, group);
        return;
    }
    for (guint i = 0; i < MIN(group->len, most); i++)
        g_string_append_printf(body, "\n%s", ((const Event *)group->pdata[i])->text);
    if (group->len > most)
        g_string_append_printf(body, "\nAnd %u similar: see \"gpu-checker status\".\n",
                               group->len - most);
}

Message *notice_digest(const GPtrArray *events, const GPtrArray *nodes, const char *store_failure,
                       FoldFunc fold, gint64 now)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GPtrArray) groups = group_events(events);
    g_autofree char *subject = compose_subject(groups, fold);

    for (guint i = 0; i < groups->len && events->len > 1; i++) {
        g_autofree char *line = headline(groups->pdata[i], G_MAXSIZE, fold);

        g_string_append_printf(body, "%s\n", line);
    }
    FOR_EACH (const GPtrArray, group, groups)
        append_paragraphs(body, group,
                          events->len > MAX_PARAGRAPHS ? PARAGRAPHS_OF_A_GROUP : MAX_PARAGRAPHS,
                          fold);
    if (nodes || store_failure)
        g_string_append_c(body, '\n');
    if (nodes)
        append_out_of_service(body, nodes);
    if (store_failure)
        g_string_append_printf(body, STORE_FAILED, store_failure);
    return message_new(subject, body->str + (*body->str == '\n'), now);
}

Message *notice_store_failure(const char *failure, gint64 now)
{
    g_autofree char *body = g_strdup_printf(STORE_FAILED, failure);

    return message_new("[gpu-checker] the store has failed", body, now);
}
