/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sweep/persist.h"

#include "notify/notice.h"
#include "report/results.h"
#include "util/clock.h"
#include "util/log.h"

enum {
    WEEK_DAYS = 7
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

        if (incident && (c->decision.action != ACTION_NONE || !incident_is_followed(incident))) {
            g_free(incident->standing);
            incident->standing = results_action(c);
        }
    }
    memory_save_facts(run);
}

/* A case for each node that has an open incident, and no case in this run. */
static GPtrArray *load_passed_by(const Run *run, GError **error)
{
    g_autoptr(GHashTable) selected = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) open = store_open_incidents(run->store, error);
    g_autoptr(GPtrArray) cases = case_array_new();

    for (guint i = 0; i < run->cases->len; i++)
        g_hash_table_add(selected, ((const Case *)run->cases->pdata[i])->node->name);
    for (guint i = 0; open && i < open->len; i++) {
        const char *name = ((const Incident *)open->pdata[i])->node;

        if (!g_hash_table_contains(selected, name))
            g_ptr_array_add(cases, case_new(node_new(name)));
    }
    if (!open || !store_load_cases(run->store, cases, run->policy.now, error))
        return NULL;
    return g_steal_pointer(&cases);
}

static void mark_unselected(Incident *incident, const Node *node)
{
    g_autofree char *state = node_state_text(node->state);

    g_free(incident->standing);
    incident->standing = g_strdup_printf(STANDING_UNSELECTED ", which is %s", state);
}

void memory_review_passed_by(Run *run)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) cases = run->store && !run->read_only ? load_passed_by(run, &error) : NULL;

    if (cases && cases->len > 0) {
        g_autoptr(GHashTable) index = run_index_cluster(run);

        for (guint i = 0; i < cases->len; i++) {
            Case *c = cases->pdata[i];
            const Node *node = run_index_find(index, c->node->name);

            if (c->history->incident && node)
                mark_unselected(c->history->incident, node);
            else if (c->history->incident)
                policy_forget(&run->policy, c);
        }
        store_save_cases(run->store, cases, run->policy.now, &error);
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
