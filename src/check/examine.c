/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From a node to its verdict: probe, parse, judge and confirm. A fault is confirmed here and
 * nowhere else: when two probes show its code, or faults of its GPU. The first of them may have
 * been an earlier run's. Two probes that show different faults call for a third.
 */
#include "check/check.h"

#include <stdio.h>
#include <string.h>

#include "health/health.h"
#include "policy/policy.h"
#include "probe/evidence-file.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

enum { SHORTEST_PROBE_S = 3, MOST_PROBES = 3 };

typedef struct {
    const Site *site;
    const ExamineOptions *options;
    Prober *prober;
    GHashTable *jobs;   /* by node; NULL if they are not known */
    GHashTable *probes; /* from a Case to how many it has had */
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

/* So that the saved evidence gets the new verdict too. */
static void update_saved_criteria(const Site *site, Case *c)
{
    g_autoptr(Evidence) evidence = evidence_parse(c->evidence, strlen(c->evidence), NULL);

    if (!evidence)
        return;
    site_attach_criteria(site, c, evidence);
    g_free(c->evidence);
    c->evidence = evidence_format(evidence);
}

void examine_judge_again(const Site *site, Case *c)
{
    g_return_if_fail(site && c && c->verdict);
    g_autoptr(Criteria) criteria = site_criteria(site, c);
    verdict_free(c->verdict);
    c->verdict = rules_judge(c->snapshot, criteria);
    if (c->verdict->result != RESULT_FAULTY)
        g_clear_pointer(&c->evidence, g_free);
    if (c->evidence)
        update_saved_criteria(site, c);
}

static void suspect_faults(const Case *c, GPtrArray *suspects)
{
    FOR_EACH (const Finding, finding, c->verdict->findings) {
        if (finding->severity != SEVERITY_FAULT)
            continue;
        g_ptr_array_add(suspects, g_strdup(finding->code));
        if (finding->gpu.pci)
            g_ptr_array_add(suspects, g_strdup(finding->gpu.pci));
    }
}

static void take_from_last_run(Case *c, const Unconfirmed *last)
{
    if (!last->suspects || g_strcmp0(last->boot_id, c->snapshot->boot_id) != 0)
        return;
    for (char **suspect = last->suspects; *suspect; suspect++)
        g_ptr_array_add(c->suspects, g_strdup(*suspect));
}

/* What the earlier probes showed still stands if the last one could not tell. */
static void leave_to_next_run(const Case *c, Unconfirmed *next)
{
    GPtrArray *suspects = g_ptr_array_new();

    if (c->doubt && case_result(c) == RESULT_UNKNOWN) {
        FOR_EACH (const char, suspect, c->suspects) {
            if (!g_ptr_array_find_with_equal_func(suspects, suspect, g_str_equal, NULL))
                g_ptr_array_add(suspects, g_strdup(suspect));
        }
    } else if (!case_confirmed_fault(c) && policy_wants_confirmation(c)) {
        suspect_faults(c, suspects);
    }
    g_ptr_array_add(suspects, NULL);
    text_set(&next->boot_id, c->snapshot->boot_id);
    g_strfreev(next->suspects);
    next->suspects = (char **)g_ptr_array_free(suspects, FALSE);
}

/* The limit for a probe that starts after that delay. 0 leaves it to the settings. */
static int budget_s(const ExamineOptions *options, int delay_s)
{
    if (!options->deadline_ms)
        return 0;
    return MAX(clock_left_ms(options->deadline_ms) / 1000 - delay_s, 1);
}

/* FALSE if no further probe is needed, or if there is no time for one. */
static gboolean request_confirmation(const Examination *examination, const ProbeRequest *last)
{
    Case *c = last->context;
    ProbeRequest request = *last;

    if (!examination->options->confirm || case_confirmed_fault(c) || !policy_wants_confirmation(c))
        return FALSE;
    request.delay_s = examination->site->settings->drain.confirm_delay_s;
    request.budget_s = budget_s(examination->options, request.delay_s);
    if (request.budget_s > 0 && request.budget_s < SHORTEST_PROBE_S)
        return FALSE;
    text_set(&c->doubt, verdict_first(c->verdict, SEVERITY_FAULT)->cause);
    suspect_faults(c, c->suspects);
    prober_add(examination->prober, &request);
    return TRUE;
}

static void conclude(const Examination *examination, Case *c)
{
    if (case_confirmed_fault(c)) {
        g_clear_pointer(&c->doubt, g_free);
        intermittent_forget(&c->history->memo);
    } else if (c->doubt) {
        intermittent_note(&c->history->memo, c->doubt, c->snapshot->taken);
        examine_judge_again(examination->site, c);
    }
    if (examination->options->unconfirmed)
        leave_to_next_run(c, examination->options->unconfirmed);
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

static void weigh_evidence(Examination *examination, const ProbeRequest *request,
                           Evidence *evidence)
{
    Unconfirmed *unconfirmed = examination->options->unconfirmed;
    Case *c = request->context;
    guint probes = GPOINTER_TO_UINT(g_hash_table_lookup(examination->probes, c)) + 1;

    g_hash_table_insert(examination->probes, c, GUINT_TO_POINTER(probes));
    site_attach_criteria(examination->site, c, evidence);
    if (c->skipped) {
        c->snapshot = sources_parse(evidence);
    } else {
        judge(c, evidence, examination->jobs);
        policy_note_verdict(c);
        if (unconfirmed && probes == 1)
            take_from_last_run(c, unconfirmed);
        if (probes < MOST_PROBES && request_confirmation(examination, request))
            return;
        conclude(examination, c);
    }
    examination->done++;
    show_progress(examination);
}

static void take_evidence(const ProbeRequest *request, Evidence *taken, gpointer data)
{
    g_autoptr(Evidence) evidence = taken;
    Examination *examination = data;
    Evidence **last = examination->options->last;

    weigh_evidence(examination, request, evidence);
    if (last) {
        evidence_free(*last);
        *last = g_steal_pointer(&evidence);
    }
}

static gboolean is_reachable_incident(const Case *c)
{
    return c->history->incident && !select_why_no_probe(c->node) &&
           !(c->node->state & NODE_NOT_RESPONDING);
}

static void request_first_probe(Examination *examination, Case *c)
{
    const ExamineOptions *options = examination->options;
    g_autoptr(GPtrArray) checks = NULL;
    ProbeRequest request = { .node = c->node,
                             .budget_s = budget_s(options, 0),
                             .leave_calls = options->leave_calls,
                             .context = c };

    if (!c->skipped)
        request.parts = options->parts | (examination->jobs ? PROBE_PROCESSES : 0);
    else if (options->read_logs && is_reachable_incident(c))
        request.parts = PROBE_KERNEL_LOG;
    else
        return;
    if (!examination->jobs || !g_hash_table_contains(examination->jobs, c->node->name))
        request.parts &= ~PROBE_CPU;
    if (options->daily && !c->skipped && memo_is_daily_due(c->history->memo, clock_now()))
        request.parts |= PROBE_DAILY;
    if (!c->skipped && options->site_checks)
        checks = site_checks(examination->site, c->node);
    request.checks = checks;
    examination->total++;
    if (options->first)
        weigh_evidence(examination, &request, options->first);
    else
        prober_add(examination->prober, &request);
}

gboolean examine_cases(const Site *site, Cluster *cluster, const ExamineOptions *options,
                       const GPtrArray *cases, GError **error)
{
    g_return_val_if_fail(site && options && cases, FALSE);
    g_return_val_if_fail(
        cases->len == 1 || !(options->unconfirmed || options->first || options->last), FALSE);
    g_autoptr(Prober) prober = prober_new(site->settings, options->new_keys, error);
    if (!prober)
        return FALSE;
    if (options->give_up_ms)
        prober_set_deadline(prober, options->give_up_ms);
    g_autoptr(GHashTable) jobs = holders_index(cluster ? cluster_jobs(cluster) : NULL);
    g_autoptr(GHashTable) probes = g_hash_table_new(NULL, NULL);
    Examination examination = { site, options, prober, jobs, probes, 0, 0 };
    FOR_EACH (Case, c, cases)
        request_first_probe(&examination, c);
    show_progress(&examination);
    prober_run(prober, take_evidence, &examination);
    if (options->compare) {
        g_autoptr(GPtrArray) changed = sources_compare(cases, clock_now());

        FOR_EACH (Case, c, changed)
            examine_judge_again(site, c);
    }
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
        if (c->verdict && !missed && !(c->node->state & NODE_OUT))
            missed = c;
    }
    if (!missed)
        return TRUE;
    return error_set(error, "no node was reached; %s: %s", missed->node->name,
                     missed->snapshot->failure);
}
