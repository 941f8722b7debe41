/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Through the hook's notes, the hook and the head node tell each other of people's work. */
#include "sweep/steps.h"

#include "model/handback.h"
#include "util/log.h"

#define SECTION_NOTES "hook-notes"

enum { LIMIT_S = 5 };

void remote_add_command(Prober *prober, const Node *node, const char *section, char *command,
                        gpointer context)
{
    g_autoptr(GPtrArray) commands = probe_commands_new();

    probe_commands_add(commands, section, LIMIT_S, "%s", command);
    g_free(command);
    prober_add(prober, &(ProbeRequest){ .node = node,
                                        .commands = commands,
                                        .budget_s = 2 * LIMIT_S,
                                        .context = context });
}

static void add_request(Prober *prober, Case *c, char *command)
{
    remote_add_command(prober, c->node, SECTION_NOTES, command, c);
}

/* How far into the case's log that is, or 0. Written so that a damaged file's NaN gives 0. */
static double find_in_log_s(const LogPosition *position, const Case *c)
{
    if (g_strcmp0(position->boot_id, c->snapshot->boot_id) != 0 || !(position->uptime_s > 0))
        return 0;
    return MIN(position->uptime_s, c->snapshot->log_end_s);
}

/* FALSE if the notes say nothing that the history lacks. */
static gboolean take_over(const HookNotes *notes, const Node *node, Case *c)
{
    History *history = c->history;
    g_autoptr(GKeyFile) memo = memo_load(history->memo);
    double known_s = find_in_log_s(&history->acknowledged, c);
    double seen_s = policy_find_drop(&notes->last_out, node) ? 0 : find_in_log_s(&notes->seen, c);
    double acknowledged_s = MAX(seen_s, find_in_log_s(&notes->acknowledged, c));
    double handed_s = find_in_log_s(&notes->handed_back, c);

    /* The hook has not run since the resume, so ours was the first probe after it. */
    if (seen_s > MAX(known_s, handback_get_end(memo)))
        handed_s = c->snapshot->log_end_s;
    /* The hook cannot tell who ended a drain, nor whether it was the first to probe after that. */
    gboolean is_news = notes->out_at > handback_get_return(history->memo);
    gboolean is_handed_back = is_news && handed_s > MAX(handback_get_end(memo), 0);
    if (is_handed_back) {
        handback_set_end(memo, handed_s);
        memo_save(memo, &history->memo);
    }
    if (acknowledged_s > known_s)
        log_position_set(&history->acknowledged, c->snapshot->boot_id, acknowledged_s);
    return is_handed_back || acknowledged_s > known_s;
}

static void take_notes(const ProbeRequest *request, Evidence *taken, gpointer data)
{
    g_autoptr(Evidence) evidence = taken;
    const Run *run = data;
    Case *c = request->context;
    const Section *section = evidence_section(evidence, SECTION_NOTES);
    g_autoptr(HookNotes) notes =
        section && section->end == SECTION_DONE ? hook_notes_parse(section->text) : NULL;

    if (!notes ||
        !(notes->seen.boot_id || notes->acknowledged.boot_id || notes->handed_back.boot_id))
        return;
    /* The hook drains before it writes, so a node that is in service after this was resumed. */
    g_autoptr(Node) node = cluster_read_node(run->cluster, c->node->name, NULL);
    if (!node || node->state & NODE_OUT)
        return;
    node_copy_controller(node, c->node);
    if (!take_over(notes, node, c))
        return;
    c->handed_back = TRUE;
    examine_judge_again(run->site, c);
}

static gboolean may_be_acknowledged(const Case *c)
{
    return case_confirmed_fault(c) && !c->silenced && !(c->node->state & NODE_OUT) &&
           !incident_has_our_drain(c->history->incident) && c->snapshot->boot_id &&
           c->snapshot->log_events > 0;
}

void remote_notes_read(const Run *run)
{
    const Settings *settings = run->site->settings;
    g_autoptr(Prober) prober = NULL;

    FOR_EACH (Case, c, run->cases) {
        if (settings->probe.transport == TRANSPORT_LOCAL || !may_be_acknowledged(c))
            continue;
        if (!prober)
            prober = prober_new(settings, NEW_KEYS_FORGET, NULL);
        if (!prober)
            return;
        add_request(prober, c, hook_notes_read_command(settings->misc.state_dir, c->node->name));
    }
    if (!prober)
        return;
    prober_set_deadline(prober, run->cluster->deadline_ms);
    prober_run(prober, take_notes, (gpointer)run);
}

static void check_added(const ProbeRequest *request, Evidence *taken, G_GNUC_UNUSED gpointer data)
{
    g_autoptr(Evidence) evidence = taken;
    const Section *section = evidence_section(evidence, SECTION_NOTES);
    gboolean has_ended = section && section->end == SECTION_DONE;

    if (has_ended && section->status == 0)
        return;
    g_autofree char *said = has_ended ? call_quote(section->text) : g_strdup(evidence->failure);
    log_problem("%s: the hook's notes were not changed, so the hook may drain it again: %s",
                request->node->name, said ? said : "no answer");
}

void remote_notes_acknowledge(const Settings *settings, const GPtrArray *cases)
{
    g_autoptr(Prober) prober = prober_new(settings, NEW_KEYS_FORGET, NULL);

    if (!prober)
        return;
    FOR_EACH (Case, c, cases) {
        LogPosition end = { 0 };

        snapshot_mark_log_end(c->snapshot, &end);
        if (end.boot_id)
            add_request(prober, c,
                        hook_notes_add_command(settings->misc.state_dir, c->node->name, &end));
        else
            log_problem("%s: its kernel log was not read, so its hook may drain it again",
                        c->node->name);
        g_free(end.boot_id);
    }
    prober_run(prober, check_added, NULL);
}

static gboolean has_news(const Case *c)
{
    const Incident *incident = c->history->incident;

    if (!c->reached)
        return FALSE;
    if (!incident_has_our_drain(incident))
        return case_result(c) == RESULT_FAULTY;
    return c->has_new_controller || find_in_log_s(&incident->seen, c) < c->snapshot->log_end_s;
}

GPtrArray *remote_notes_find_news(const GPtrArray *cases)
{
    GPtrArray *found = g_ptr_array_new();

    FOR_EACH (Case, c, cases) {
        if (has_news(c))
            g_ptr_array_add(found, c);
    }
    return found;
}

void remote_notes_tell_drains(const Run *run, const GPtrArray *cases)
{
    const Settings *settings = run->site->settings;
    g_autoptr(Prober) prober = cases->len ? prober_new(settings, NEW_KEYS_FORGET, NULL) : NULL;

    if (!prober)
        return;
    FOR_EACH (Case, c, cases) {
        const Incident *incident = c->history->incident;

        if (incident_has_our_drain(incident) && incident->seen.boot_id && !c->silenced)
            add_request(prober, c, hook_notes_drain_command(settings->misc.state_dir, c->history));
    }
    prober_set_deadline(prober, run->cluster->deadline_ms);
    prober_run(prober, check_added, NULL);
}
