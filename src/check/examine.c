/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From a node to its verdict: probe, parse, judge and confirm. A fault is confirmed here and
 * nowhere else: when two probes show one. The first of them may have been an earlier run's.
 */
#include "check/check.h"

#include <stdio.h>

#include "health/health.h"
#include "policy/policy.h"
#include "probe/evidence-file.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

enum {
    SHORTEST_PROBE_S = 3,
    /* A call that was cut sooner than this may just have started late. */
    SUSPECT_CUT_MS = 15000,
};

typedef struct {
    const Site *site;
    const ExamineOptions *options;
    Prober *prober;
    GHashTable *jobs; /* by node; NULL if they are not known */
    guint total;
    guint done;
} Examination;

static void judge(Case *c, const Evidence *evidence, GHashTable *jobs)
{
    g_clear_pointer(&c->snapshot, snapshot_free);
    g_clear_pointer(&c->verdict, verdict_free);
    g_clear_pointer(&c->evidence, g_free);
    c->reached |= evidence->sections->len > 0;
    c->snapshot = sources_parse(evidence);
    holders_assign(c, jobs);
    c->verdict = rules_judge(c->snapshot, evidence->criteria);
    /* Evidence with command lines is never kept. */
    if (c->verdict->result == RESULT_FAULTY && !c->silenced &&
        !evidence_section(evidence, SECTION_COMMANDS))
        c->evidence = evidence_format(evidence);
}

void examine_judge(Case *c, const Evidence *evidence)
{
    g_return_if_fail(c && evidence);
    judge(c, evidence, NULL);
}

void examine_judge_again(const Site *site, Case *c)
{
    g_return_if_fail(site && c && c->verdict);
    g_autoptr(Criteria) criteria = site_criteria(site, c);
    verdict_free(c->verdict);
    c->verdict = rules_judge(c->snapshot, criteria);
    if (c->verdict->result != RESULT_FAULTY) {
        c->confirmed = FALSE;
        g_clear_pointer(&c->evidence, g_free);
    }
}

/* A call that two consecutive runs of one boot had to cut short counts as a hang. */
static void confirm_by_last_run(Case *c, Evidence *evidence, GHashTable *jobs, Unconfirmed *last)
{
    Section *cut = sources_find_cut_call(evidence, SUSPECT_CUT_MS);

    if (g_strcmp0(last->boot_id, c->snapshot->boot_id) == 0) {
        gboolean hangs = cut && last->cut;

        if (hangs) {
            cut->end = SECTION_TIMEOUT;
            judge(c, evidence, jobs);
        }
        c->confirmed = case_result(c) == RESULT_FAULTY && (last->fault || hangs);
    }
    last->cut = cut != NULL;
}

static void confirm_by_second_probe(Case *c, const Evidence *evidence, GHashTable *jobs)
{
    g_autofree char *suspected = g_strdup(verdict_first(c->verdict, SEVERITY_FAULT)->cause);

    judge(c, evidence, jobs);
    c->confirmed = case_result(c) == RESULT_FAULTY;
    if (!c->confirmed)
        text_set(&c->doubt, suspected);
}

static void leave_to_next_run(const Case *c, Unconfirmed *next)
{
    gboolean undecided = c->doubt && case_result(c) == RESULT_UNKNOWN;

    text_set(&next->boot_id, c->snapshot->boot_id);
    next->fault = !c->confirmed && (policy_wants_confirmation(c) || undecided);
}

/* The limit for a probe that starts after that delay. 0 leaves it to the settings. */
static int budget_s(const ExamineOptions *options, int delay_s)
{
    if (!options->deadline_ms)
        return 0;
    return MAX(clock_left_ms(options->deadline_ms) / 1000 - delay_s, 1);
}

/* FALSE if no second probe is needed, or if there is no time for one. */
static gboolean request_second_probe(const Examination *examination, const ProbeRequest *first)
{
    const Case *c = first->context;
    ProbeRequest request = *first;

    if (!examination->options->confirm || c->confirmed || !policy_wants_confirmation(c))
        return FALSE;
    request.delay_s = examination->site->settings->drain.confirm_delay_s;
    request.budget_s = budget_s(examination->options, request.delay_s);
    if (request.budget_s > 0 && request.budget_s < SHORTEST_PROBE_S)
        return FALSE;
    prober_add(examination->prober, &request);
    return TRUE;
}

/* The cursor goes back to the line's start, so that whatever is printed next covers it. */
static void show_progress(const Examination *examination)
{
    if (!examination->options->show_progress)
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
    Unconfirmed *unconfirmed = examination->options->unconfirmed;
    Case *c = request->context;

    site_attach_criteria(examination->site, c, evidence);
    if (c->skipped) {
        c->snapshot = sources_parse(evidence);
    } else if (c->verdict) {
        confirm_by_second_probe(c, evidence, examination->jobs);
    } else {
        judge(c, evidence, examination->jobs);
        if (unconfirmed)
            confirm_by_last_run(c, evidence, examination->jobs, unconfirmed);
        if (request_second_probe(examination, request))
            return;
    }
    if (unconfirmed)
        leave_to_next_run(c, unconfirmed);
    examination->done++;
    show_progress(examination);
}

static gboolean is_reachable_drain(const Case *c)
{
    return incident_was_drained(c->history->incident) && !select_why_no_probe(c->node) &&
           !(c->node->state & NODE_NOT_RESPONDING);
}

static void request_first_probe(Examination *examination, Case *c)
{
    const ExamineOptions *options = examination->options;
    g_autoptr(GPtrArray) checks = NULL;
    ProbeRequest request = { .node = c->node, .budget_s = budget_s(options, 0), .context = c };

    if (!c->skipped)
        request.parts = options->parts | (examination->jobs ? PROBE_PROCESSES : 0);
    else if (options->watch_drains && is_reachable_drain(c))
        request.parts = PROBE_KERNEL_LOG;
    else
        return;
    if (!c->skipped && options->site_checks)
        checks = site_checks(examination->site, c->node);
    request.checks = checks;
    prober_add(examination->prober, &request);
    examination->total++;
}

gboolean examine_cases(const Site *site, Cluster *cluster, const ExamineOptions *options,
                       const GPtrArray *cases, GError **error)
{
    g_return_val_if_fail(site && options && cases, FALSE);
    g_return_val_if_fail(!options->unconfirmed || cases->len == 1, FALSE);
    g_autoptr(Prober) prober = prober_new(site->settings, options->new_keys, error);
    if (!prober)
        return FALSE;
    g_autoptr(GHashTable) jobs = holders_index(cluster ? cluster_jobs(cluster) : NULL);
    Examination examination = { site, options, prober, jobs, 0, 0 };
    FOR_EACH (Case, c, cases)
        request_first_probe(&examination, c);
    show_progress(&examination);
    prober_run(prober, take_evidence, &examination);
    if (!jobs)
        return TRUE;
    g_autoptr(GPtrArray) with_leftovers = holders_recheck(cluster, cases);
    FOR_EACH (Case, c, with_leftovers)
        examine_judge_again(site, c);
    return TRUE;
}

gboolean examine_reached_any(const GPtrArray *cases, GError **error)
{
    g_return_val_if_fail(cases, FALSE);
    const Case *missed = NULL;

    FOR_EACH (const Case, c, cases) {
        if (c->reached)
            return TRUE;
        if (c->verdict && !missed)
            missed = c;
    }
    if (!missed)
        return TRUE;
    return error_set(error, "no node was reached; %s: %s", missed->node->name,
                     missed->snapshot->failure);
}
