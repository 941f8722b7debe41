/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "check/examine.h"

#include <stdio.h>

#include "check/holders.h"
#include "check/select.h"
#include "health/parse.h"
#include "health/rules.h"
#include "probe/evidence-file.h"
#include "util/error.h"
#include "util/text.h"

typedef struct {
    const Run *run;
    Prober *prober;
    gboolean confirm;
    GPtrArray *check_lists; /* what the requests point to */
    GHashTable *jobs;       /* by node; NULL if they are not known */
    guint total;
    guint done;
} Examination;

static void attach_criteria(const Run *run, const Node *node, Evidence *evidence)
{
    criteria_free(evidence->criteria);
    evidence->criteria = site_criteria(run->site, node);
}

static void judge(Case *c, const Evidence *evidence, GHashTable *jobs)
{
    g_autoptr(Verdict) first = g_steal_pointer(&c->verdict);
    const Finding *suspected = first ? verdict_first(first, SEVERITY_FAULT) : NULL;
    gboolean faulty = FALSE;

    g_clear_pointer(&c->snapshot, snapshot_free);
    c->snapshot = snapshot_parse(evidence);
    holders_assign(c, jobs);
    c->verdict = rules_judge(c->snapshot, evidence->criteria, &c->history->settled);
    c->reached |= evidence->sections->len > 0;
    policy_review(c);
    faulty = c->verdict->result == RESULT_FAULTY;
    c->confirmed = suspected && faulty;
    text_set(&c->doubt, suspected && !faulty ? suspected->cause : NULL);
    g_free(c->evidence);
    /* Evidence with command lines is never kept. */
    c->evidence = faulty && !c->silenced && !evidence_section(evidence, SECTION_COMMANDS)
                      ? evidence_format(evidence)
                      : NULL;
}

void examine_judge(Case *c, const Evidence *evidence)
{
    judge(c, evidence, NULL);
}

void examine_judge_again(const Run *run, Case *c)
{
    g_autoptr(Criteria) criteria = site_criteria(run->site, c->node);

    verdict_free(c->verdict);
    c->verdict = rules_judge(c->snapshot, criteria, &c->history->settled);
    policy_review(c);
    if (c->verdict->result != RESULT_FAULTY) {
        c->confirmed = FALSE;
        g_clear_pointer(&c->evidence, g_free);
    }
}

static void reconsider_leftovers(Run *run)
{
    g_autoptr(GPtrArray) cases = holders_recheck(run);

    for (guint i = 0; i < cases->len; i++)
        examine_judge_again(run, cases->pdata[i]);
}

/* The cursor goes back to the line's start, so that whatever is printed next covers it. */
static void show_progress(const Examination *examination)
{
    if (!examination->run->show_progress)
        return;
    if (examination->done < examination->total)
        (void)fprintf(stderr, "\033[K%u of %u nodes checked\r", examination->done,
                      examination->total);
    else
        (void)fputs("\033[K", stderr);
}

static void take_evidence(const ProbeRequest *request, Evidence *taken, gpointer data)
{
    g_autoptr(Evidence) evidence = taken;
    Examination *examination = data;
    Case *c = request->context;
    gboolean first = !c->verdict;

    if (c->skipped) {
        c->snapshot = snapshot_parse(evidence);
    } else {
        attach_criteria(examination->run, c->node, evidence);
        judge(c, evidence, examination->jobs);
    }
    if (examination->confirm && first && policy_wants_confirmation(c)) {
        ProbeRequest again = *request;

        again.delay_s = examination->run->settings->drain.confirm_delay_s;
        prober_add(examination->prober, &again);
        return;
    }
    examination->done++;
    show_progress(examination);
}

static gboolean is_watched(const Run *run, const Case *c)
{
    return !run->read_only && c->history->incident && c->history->incident->drained &&
           !select_find_bar(c->node) && !(c->node->state & NODE_NOT_RESPONDING);
}

static void request_probe(Examination *examination, Case *c)
{
    ProbeRequest request = { .node = c->node, .parts = PROBE_KERNEL_LOG, .context = c };

    if (!c->skipped) {
        GPtrArray *checks = site_checks(examination->run->site, c->node);

        g_ptr_array_add(examination->check_lists, checks);
        request.checks = examination->run->skips_checks ? NULL : checks;
        request.parts = examination->run->parts | (examination->jobs ? PROBE_PROCESSES : 0);
    }
    prober_add(examination->prober, &request);
    examination->total++;
}

gboolean examine_cases(Run *run, gboolean confirm, GError **error)
{
    g_autoptr(Prober) prober = prober_new(run->settings, run->transport, run->new_keys, error);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) jobs = holders_index(prober && run->cluster ? run_jobs(run) : run->jobs);
    Examination examination = { run, prober, confirm, lists, jobs, 0, 0 };

    if (!prober)
        return FALSE;
    for (guint i = 0; i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];

        if (!c->skipped || is_watched(run, c))
            request_probe(&examination, c);
    }
    show_progress(&examination);
    prober_run(prober, take_evidence, &examination);
    reconsider_leftovers(run);
    return TRUE;
}

Evidence *examine_probe(const Run *run, const Node *node, int budget_s, GError **error)
{
    g_autoptr(Prober) prober = prober_new(run->settings, run->transport, run->new_keys, error);
    g_autoptr(GPtrArray) checks = site_checks(run->site, node);
    ProbeRequest request = {
        .node = node, .parts = PROBE_HEALTH, .checks = checks, .budget_s = budget_s
    };
    Evidence *evidence = prober ? prober_run_one(prober, &request) : NULL;

    if (evidence)
        attach_criteria(run, node, evidence);
    return evidence;
}

gboolean examine_reached_any(const Run *run, GError **error)
{
    const Case *missed = NULL;

    for (guint i = 0; i < run->cases->len; i++) {
        const Case *c = run->cases->pdata[i];

        if (c->reached)
            return TRUE;
        if (c->verdict && !missed)
            missed = c;
    }
    return !missed || error_set(error, "no node was reached; %s: %s", missed->node->name,
                                missed->snapshot->failure);
}
