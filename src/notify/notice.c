/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The text of a notice. Each event has a paragraph: what happened, the evidence, and the commands
 * to run next. Nothing here does I/O or reads a clock.
 */
#include "notify/private.h"

#include <string.h>

#include "health/health.h"
#include "util/text.h"

enum { MAX_FINDINGS = 8, MAX_JOBS = 24, SHORTEST_AGE_S = 60 };

/* What the paragraph holds, for each kind of event that has more than the usual lines. */
static const NoticeFlags contents[EVENT_KINDS] = {
    [EVENT_OVER_CAP] = SHOW_FINDINGS | SUGGEST_SILENCE | DRAIN_ALL | URGENT,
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

gboolean notice_has(const Event *event, NoticeFlags flag)
{
    return (contents[event->kind] & flag) != 0;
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

/* Our command needs a fault that shows. */
static void append_drain(GString *text, const Case *c, const Event *event, const char *program)
{
    if (case_result(c) == RESULT_FAULTY)
        g_string_append_printf(text, "    %s drain %s\n", program, c->node->name);
    else
        g_string_append_printf(text, "    scontrol update nodename=%s state=drain reason='%s'\n",
                               c->node->name, event->cause);
}

static void append_commands(GString *text, const Case *c, const Event *event, const char *program)
{
    const Incident *incident = incident_of(c, event);
    const char *node = c->node->name;

    g_string_append(text, NEXT_STEPS);
    if (notice_has(event, SUGGEST_POWER_UP))
        g_string_append_printf(text, "    scontrol update nodename=%s state=power_up\n", node);
    g_string_append_printf(text, "    %s check -v %s\n", program, node);
    if (notice_has(event, SUGGEST_SILENCE))
        g_string_append_printf(text, "    %s silence %s --for 4h  # if this is planned work\n",
                               program, node);
    if (!incident)
        return;
    if (notice_has(event, SUGGEST_DRAIN) && !(c->node->state & NODE_OUT))
        append_drain(text, c, event, program);
    if (notice_has(event, SUGGEST_REMEDY))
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
    g_autofree char *when = format_zoned(since);
    g_autofree char *span = format_span(event->time - since);

    g_string_append_printf(text, "  %s %s", event->since ? "First seen" : "As of", when);
    if (event->time - since >= SHORTEST_AGE_S)
        g_string_append_printf(text, ", %s ago", span);
    g_string_append_c(text, '\n');
}

char *notice_text(const Case *c, const Event *event, const GPtrArray *jobs, const char *program)
{
    GString *text = g_string_new(NULL);
    g_autofree char *headline = event_headline(event);
    g_autofree char *identity = verbose_identity(&event->gpu);

    g_string_append_printf(text, "%s\n", headline);
    if (event->note)
        g_string_append_printf(text, "  %s\n", event->note);
    append_time(text, event);
    if (notice_has(event, SHOW_FINDINGS)) {
        append_findings(text, c, event);
        append_jobs(text, c->node->name, jobs);
    } else if (*identity) {
        g_string_append_printf(text, "  GPU: %s\n", identity);
    } else if (event->part.name && !notice_has(event, ONE_FOR_ALL)) {
        g_string_append_printf(text, "  Part: %s\n", event->part.name);
    }
    if (notice_has(event, SUGGEST_DOCTOR))
        g_string_append_printf(text, NEXT_STEPS "    %s doctor\n", program);
    else if (!notice_has(event, SUGGEST_NOTHING))
        append_commands(text, c, event, program);
    return g_string_free(text, FALSE);
}

void notice_add_later(Event *event, const GPtrArray *impacts)
{
    const char *next = g_strrstr(event->text, NEXT_STEPS);
    gsize length = next ? (gsize)(next - event->text) : strlen(event->text);
    GString *text = g_string_new_len(event->text, (gssize)length);

    if (impacts)
        impacts_render_notice(impacts, text);
    verbose_notes(event->notes, text);
    g_string_append(text, event->text + length);
    g_free(event->text);
    event->text = g_string_free(text, FALSE);
}

char *notice_quote(const char *word)
{
    static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/._-";

    return word[strspn(word, plain)] ? g_shell_quote(word) : g_strdup(word);
}
