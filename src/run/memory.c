/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "run/memory.h"

#include "cluster/slurm.h"
#include "health/rules.h"
#include "report/notice.h"
#include "report/results.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/state-dir.h"

#define NOTES_SECTION SECTION_CHECK_PREFIX "notes"

enum {
    WEEK_DAYS = 7,
    NOTES_WAIT_S = 5
};

void memory_open(Run *run)
{
    g_autoptr(GError) error = NULL;

    run->store = store_open(run->settings->misc.state_dir,
                            run->read_only ? STORE_READ : STORE_WRITE, &error);
    run->policy.remembers = TRUE;
    if (!run->store)
        memory_lose(run, error);
}

void memory_lose(Run *run, const GError *error)
{
    log_problem("%s; going on without the history", error->message);
    run->failed = TRUE;
    run->store_fault = g_strdup(error->message);
    run->policy.remembers = FALSE;
    g_clear_pointer(&run->store, store_close);
    for (guint i = 0; i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];

        if (c->decision.act == ACT_NONE || c->decision.act == ACT_DRAIN)
            continue;
        c->decision.act = ACT_NONE;
        case_set_action(c, ACTION_STILL_DRAINED, "the store has failed");
    }
}

void memory_recall(Run *run)
{
    g_autoptr(GError) error = NULL;

    run->policy.now = clock_now();
    if (run->store && !store_load_cases(run->store, run->cases, run->policy.now, &error)) {
        memory_lose(run, error);
        for (guint i = 0; i < run->cases->len; i++) {
            Case *c = run->cases->pdata[i];

            history_free(c->history);
            c->history = history_new(c->node->name);
        }
    }
    memory_read_silences(run);
    for (guint i = 0; i < run->cases->len; i++)
        policy_reconcile(&run->policy, run->cases->pdata[i]);
}

/* How far the hook's notes say that this boot's log had got under our drain, or -1. */
static double read_notes(const Section *section, const char *boot_id)
{
    static const char *const groups[] = { "seen", "settled" };
    g_autoptr(GKeyFile) file = g_key_file_new();
    double end_s = -1;

    if (!section || section->end != SECTION_DONE ||
        !g_key_file_load_from_data(file, section->text->str, section->text->len, 0, NULL))
        return -1;
    for (gsize i = 0; i < G_N_ELEMENTS(groups); i++) {
        g_autofree char *boot = g_key_file_get_string(file, groups[i], "boot_id", NULL);
        double noted_s = g_key_file_get_double(file, groups[i], "uptime_s", NULL);

        if (g_strcmp0(boot, boot_id) == 0 && noted_s > end_s)
            end_s = noted_s;
    }
    return end_s;
}

static void settle(const Run *run, Case *c, double end_s)
{
    g_autoptr(Criteria) criteria = site_criteria(run->site, c->node);

    log_position_set(&c->history->settled, c->snapshot->boot_id, end_s);
    verdict_free(c->verdict);
    c->verdict = rules_judge(c->snapshot, criteria, &c->history->settled);
    policy_review(c);
    c->confirmed = case_result(c) == RESULT_FAULTY;
    if (!c->confirmed)
        g_clear_pointer(&c->evidence, g_free);
}

static void take_notes(const ProbeRequest *request, Evidence *taken, gpointer data)
{
    g_autoptr(Evidence) evidence = taken;
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) node = NULL;
    Run *run = data;
    Case *c = request->context;
    const LogPosition *settled = &c->history->settled;
    double end_s = read_notes(evidence_section(evidence, NOTES_SECTION), c->snapshot->boot_id);

    if (end_s <= 0 || run->slurm_silent ||
        (g_strcmp0(settled->boot_id, c->snapshot->boot_id) == 0 && end_s <= settled->uptime_s))
        return;
    /* The hook drains before it writes, so a node that is in service after this was resumed. */
    node = cluster_load_node(c->node->name, run_slurm_deadline(run), &error);
    run->slurm_silent = error && error->code == CHECKER_ERROR_TIMEOUT;
    if (node && !(node->state & NODE_OUT))
        settle(run, c, MIN(end_s, c->snapshot->log_end_s));
}

static gboolean may_be_settled(const Case *c)
{
    return c->confirmed && !c->silenced && !(c->node->state & NODE_OUT) && c->snapshot->boot_id &&
           c->snapshot->events->len > 0;
}

static void check_free(gpointer check)
{
    g_free(((SiteCheck *)check)->command);
    g_free(check);
}

/* A list of the one SiteCheck that prints the notes. */
static GPtrArray *notes_checks(const Run *run, const char *node)
{
    GPtrArray *checks = g_ptr_array_new_with_free_func(check_free);
    SiteCheck *check = g_new0(SiteCheck, 1);
    g_autofree char *path = state_dir_node_file(run->settings->misc.state_dir, "hook", node);
    g_autofree char *quoted = g_shell_quote(path);

    check->code = (char *)NOTES_SECTION;
    check->command = g_strconcat("cat ", quoted, NULL);
    check->timeout_s = NOTES_WAIT_S;
    g_ptr_array_add(checks, check);
    return checks;
}

void memory_ask_hooks(Run *run)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(Prober) prober = NULL;

    for (guint i = 0; i < run->cases->len && run->transport != TRANSPORT_LOCAL; i++) {
        Case *c = run->cases->pdata[i];
        ProbeRequest request = { .node = c->node, .budget_s = 2 * NOTES_WAIT_S, .context = c };

        if (!may_be_settled(c))
            continue;
        if (!prober)
            prober = prober_new(run->settings, run->transport, NEW_KEYS_FORGET, NULL);
        if (!prober)
            return;
        g_ptr_array_add(lists, notes_checks(run, c->node->name));
        request.checks = lists->pdata[lists->len - 1];
        prober_add(prober, &request);
    }
    if (prober)
        prober_run(prober, take_notes, run);
}

void memory_read_silences(Run *run)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GHashTable) silences =
        run->store ? store_load_silences(run->store, clock_now(), &error) : NULL;

    if (error)
        memory_lose(run, error);
    for (guint i = 0; silences && i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];

        c->silenced = g_hash_table_contains(silences, c->node->name);
    }
}

void memory_describe_events(Run *run)
{
    for (guint i = 0; i < run->cases->len; i++) {
        const Case *c = run->cases->pdata[i];

        for (guint j = c->events_saved; j < c->events->len && !c->silenced; j++) {
            Event *event = c->events->pdata[j];

            if (!event->text && event_kind_is_told(event->kind))
                event->text = notice_text(c, event, notice_wants_jobs(event) ? run_jobs(run) : NULL,
                                          run->program);
        }
    }
}

void memory_save_facts(Run *run)
{
    g_autoptr(GError) error = NULL;

    if (!run->store || run->read_only)
        return;
    memory_describe_events(run);
    if (!store_save_cases(run->store, run->cases, run->policy.now, &error))
        memory_lose(run, error);
}

void memory_save(Run *run)
{
    for (guint i = 0; i < run->cases->len; i++) {
        const Case *c = run->cases->pdata[i];
        Incident *incident = c->history->incident;

        if (incident && c->decision.action != ACTION_NONE) {
            g_free(incident->standing);
            incident->standing = results_action(c);
        }
    }
    memory_save_facts(run);
}

void memory_forget_removed(Run *run)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GHashTable) index = NULL;
    g_autoptr(GPtrArray) open = NULL;
    g_autoptr(GPtrArray) gone = case_array_new();

    if (!run->store || run->read_only)
        return;
    index = run_index_cluster(run);
    open = store_open_incidents(run->store, &error);
    for (guint i = 0; open && i < open->len; i++) {
        const char *name = ((const Incident *)open->pdata[i])->node;

        if (!run_index_find(index, name))
            g_ptr_array_add(gone, case_new(node_new(name)));
    }
    if (gone->len > 0 && store_load_cases(run->store, gone, run->policy.now, &error)) {
        for (guint i = 0; i < gone->len; i++)
            policy_forget(&run->policy, gone->pdata[i]);
        store_save_cases(run->store, gone, run->policy.now, &error);
    }
    if (error)
        memory_lose(run, error);
}

void memory_prune(Run *run)
{
    g_autoptr(GError) error = NULL;
    /* max_per_week is counted from the history. */
    gint64 kept_s =
        MAX(run->settings->misc.history_days, WEEK_DAYS) * (G_TIME_SPAN_DAY / G_TIME_SPAN_SECOND);

    if (run->store && !run->read_only && !store_prune(run->store, clock_now() - kept_s, &error))
        memory_lose(run, error);
}
