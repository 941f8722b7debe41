/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A fault happened when the kernel logged it, or else between the last probe that did not show it
 * and the first that did. One fault often has several findings, which then make one Impact.
 */
#include "policy/impact.h"

#include <math.h>
#include <string.h>

#include "health/health.h"
#include "model/test-memo.h"
#include "policy/private.h"
#include "util/text.h"

typedef struct {
    const Case *c;
    const Incident *incident;
    const GPtrArray *known;
    gint64 probed;
    GPtrArray *found;
} Search;

static gboolean has_key(const Impact *impact, const char *key)
{
    g_auto(GStrv) keys = text_split(impact->keys, " ");

    return g_strv_contains((const char **)keys, key);
}

static const Impact *find_known(const Search *search, const Finding *finding)
{
    g_autofree char *key = incident_fault_key(finding);

    FOR_EACH (const Impact, impact, search->known) {
        if (has_key(impact, key) || has_key(impact, finding->code))
            return impact;
    }
    return NULL;
}

/* The finding that names the incident names its Impact too, as it does the drain. */
static void add_sign(const Search *search, Impact *impact, const Finding *finding)
{
    g_autofree char *key = incident_fault_key(finding);
    g_autofree char *before = impact->keys;

    impact->keys = before ? g_strconcat(before, " ", key, NULL) : g_strdup(key);
    if (!before || g_str_equal(finding->code, search->incident->finding->code)) {
        text_set(&impact->code, finding->code);
        text_set(&impact->cause, finding->cause);
    }
}

static Impact *add_impact(const Search *search, const Finding *finding)
{
    Impact *impact = impact_array_add(search->found);

    impact->incident = search->incident->id;
    impact->node = g_strdup(search->c->node->name);
    gpu_id_copy(&impact->gpu, &finding->gpu);
    impact->is_further = search->known->len > 0;
    if (search->c->snapshot)
        impact->boot_id = g_strdup(search->c->snapshot->boot_id);
    add_sign(search, impact, finding);
    return impact;
}

/* A node that is out of service may get no second probe, and its jobs are hit all the same. */
static gboolean counts(const Case *c, const Finding *finding)
{
    return finding->severity == SEVERITY_FAULT &&
           (case_confirms(c, finding) || !policy_wants_confirmation(c));
}

/* Faults with kernel lines */

static gboolean has_lines(const Case *c, const Finding *finding)
{
    return finding->logged.count > 0 && c->snapshot->uptime_s >= 0;
}

/* The kernel's clock can drift from the uptime, but no line is later than its probe. */
static gint64 time_of_line(const Snapshot *snapshot, double stamp_s)
{
    double age_s = fmin(snapshot->uptime_s - stamp_s, (double)snapshot->began - 1);
    double least_s = (double)(snapshot->began - snapshot->taken);

    return snapshot->began - (gint64)round(fmax(age_s, least_s));
}

/* The probe keeps at most the first and the last of many lines. */
static Impact time_lines(const Search *search, LineTimes lines)
{
    gint64 probed = search->probed;
    const Snapshot *snapshot = search->c->snapshot;
    gint64 last = time_of_line(snapshot, lines.last_s);
    gint64 first = lines.first_s < 0 ? 0 : time_of_line(snapshot, lines.first_s);
    Impact times = { .since = first, .until = last, .only_ends = lines.count <= 2 };

    /* An earlier probe has seen the first line, and it was no new fault then. */
    if (!first || (first < probed - IMPACT_SLACK_S && last >= probed - IMPACT_SLACK_S))
        times.since = times.only_ends || !probed ? last : MIN(probed, last);
    return times;
}

/* No job starts on a drained node, and those that run there have been hit already. */
static gboolean is_logged_again(const Search *search, const Impact *known, const Finding *finding)
{
    const LogPosition *line = &known->last_line;

    if (incident_has_our_drain(search->incident) && search->incident->drained <= known->until)
        return FALSE;
    if (!known->by_line)
        return time_of_line(search->c->snapshot, finding->logged.last_s) >
               known->until + IMPACT_SLACK_S;
    return g_strcmp0(line->boot_id, search->c->snapshot->boot_id) != 0 ||
           finding->logged.last_s > line->uptime_s;
}

static Impact *find_same_lines(const Search *search, const Finding *finding, const Impact *times)
{
    FOR_EACH (Impact, impact, search->found) {
        if (impact->id == times->id &&
            (impact->id || (gpu_id_matches(&impact->gpu, &finding->gpu) &&
                            times->since <= impact->until + IMPACT_SLACK_S &&
                            impact->since <= times->until + IMPACT_SLACK_S)))
            return impact;
    }
    return NULL;
}

static void add_logged(const Search *search, const Finding *finding)
{
    const Impact *known = find_known(search, finding);

    if (known && !is_logged_again(search, known, finding))
        return;
    Impact times = time_lines(search, finding->logged);
    times.id = known ? known->id : 0;
    Impact *impact = find_same_lines(search, finding, &times);
    if (impact) {
        add_sign(search, impact, finding);
        impact->only_ends = FALSE;
    } else {
        impact = add_impact(search, finding);
        impact->id = times.id;
        impact->by_line = TRUE;
        impact->only_ends = times.only_ends;
        impact->since = times.since;
    }
    impact->since = MIN(impact->since, times.since);
    impact->until = MAX(impact->until, times.until);
    log_position_set(&impact->last_line, search->c->snapshot->boot_id,
                     MAX(impact->last_line.uptime_s, finding->logged.last_s));
}

/* Faults without */

/* A finding such as "3 of 4 GPUs found" names no GPU, and goes with one that does. */
static gboolean is_sign_of(const Search *search, const Impact *impact, const Finding *finding)
{
    if (impact->id || (impact->by_line && impact->until < search->probed - IMPACT_SLACK_S))
        return FALSE;
    if (gpu_id_is_known(&finding->gpu))
        return gpu_id_matches(&impact->gpu, &finding->gpu);
    return gpu_id_is_known(&impact->gpu) && !finding->part.name &&
           !g_str_has_prefix(finding->code, SECTION_CHECK_PREFIX);
}

/* No probe shows what a load test does, so a clean one clears no job. */
static void widen_to_last_pass(const Case *c, Impact *impact)
{
    g_autoptr(GPtrArray) problems = test_memo_load(c->history->memo);

    impact->hook_sees = FALSE;
    FOR_EACH (const TestProblem, problem, problems) {
        if (problem->passed && g_strcmp0(problem->gpu.pci, impact->gpu.pci) == 0)
            impact->since = impact->since ? MIN(impact->since, problem->passed) : problem->passed;
    }
}

static Impact *add_probed(const Search *search, const Finding *finding)
{
    const Incident *incident = search->incident;
    Impact *impact = add_impact(search, finding);

    impact->until = search->c->faulty_since ? search->c->faulty_since : incident->opened;
    /* The hook may have found it long before this sweep. */
    if (!impact->is_further && g_str_equal(finding->code, incident->finding->code))
        impact->until = MIN(impact->until, incident->opened);
    impact->since = MIN(search->probed, impact->until);
    /* The hook neither compares nodes nor counts sweeps. */
    impact->hook_sees = !finding->may_be_outage && !finding->escalates;
    if (rules_has_trait(finding->code, RULE_TESTED))
        widen_to_last_pass(search->c, impact);
    return impact;
}

static void add_unlogged(const Search *search, const Finding *finding)
{
    if (find_known(search, finding))
        return;
    FOR_EACH (Impact, impact, search->found) {
        if (is_sign_of(search, impact, finding)) {
            add_sign(search, impact, finding);
            return;
        }
    }
    add_probed(search, finding);
}

static void add_findings(const Search *search)
{
    const Case *c = search->c;

    /* The most exact come first, since the others may be signs of them. */
    FOR_EACH (const Finding, finding, c->verdict->findings) {
        if (counts(c, finding) && has_lines(c, finding))
            add_logged(search, finding);
    }
    FOR_EACH (const Finding, finding, c->verdict->findings) {
        if (counts(c, finding) && !has_lines(c, finding) && gpu_id_is_known(&finding->gpu))
            add_unlogged(search, finding);
    }
    FOR_EACH (const Finding, finding, c->verdict->findings) {
        if (counts(c, finding) && !has_lines(c, finding) && !gpu_id_is_known(&finding->gpu))
            add_unlogged(search, finding);
    }
}

/* A line that came after the hook's drain is not what the hook found. */
static gboolean has_first_fault(const Search *search)
{
    const Incident *incident = search->incident;

    FOR_EACH (const Impact, impact, search->found) {
        if (g_str_equal(impact->code, incident->finding->code) &&
            impact->since <= incident->opened + IMPACT_SLACK_S)
            return TRUE;
    }
    return FALSE;
}

/* Of the hook's drain, the reason may be all that is known. */
static void add_from_reason(const Search *search)
{
    const Finding *named = search->incident->finding;
    Impact *impact = add_probed(search, named);
    const char *place = strstr(named->cause, " at ");
    const GpuId *board =
        place ? gpu_id_array_find(search->c->history->boards, place + strlen(" at ")) : NULL;

    text_set(&impact->keys, named->code);
    if (board && !gpu_id_is_known(&impact->gpu))
        gpu_id_copy(&impact->gpu, board);
}

/* The node's job log could not be read when these were recorded. */
static void add_unread(const Search *search)
{
    FOR_EACH (const Impact, known, search->known) {
        if (!known->is_log_unread)
            continue;
        Impact *impact = impact_array_add(search->found);
        impact->id = known->id;
        impact->incident = known->incident;
        impact->node = g_strdup(known->node);
        impact->since = known->since;
        impact->until = known->until;
        impact->by_line = known->by_line;
        impact->only_ends = known->only_ends;
        impact->hook_sees = known->hook_sees;
        impact->is_further = TRUE;
        gpu_id_copy(&impact->gpu, &known->gpu);
    }
}

GPtrArray *impacts_find(const Case *c, const GPtrArray *known, gint64 probed)
{
    g_return_val_if_fail(c && c->history->incident && known, NULL);
    Search search = { c, c->history->incident, known, probed, impact_array_new() };

    if (c->verdict && c->snapshot && !c->silenced)
        add_findings(&search);
    if (known->len == 0 && !has_first_fault(&search))
        add_from_reason(&search);
    /* One search at a time, so that no job is added twice. */
    if (c->reached && search.found->len == 0)
        add_unread(&search);
    return search.found;
}

static void narrow_by_clean(Impact *impact, const GArray *lines)
{
    for (guint i = 0; i < lines->len; i++) {
        const JobLine *line = &g_array_index(lines, JobLine, i);

        /* An Epilog's own job had ended before that probe. */
        if (line->health == HEALTH_CLEAN && line->began <= impact->until)
            impact->since = MAX(impact->since, MIN(line->began + line->is_epilog, impact->until));
    }
}

static void narrow_by_faulty(Impact *impact, const GArray *lines)
{
    for (guint i = 0; i < lines->len; i++) {
        const JobLine *line = &g_array_index(lines, JobLine, i);

        if (line->health != HEALTH_FAULTY || line->written < impact->since ||
            line->began > impact->until)
            continue;
        impact->until = MIN(impact->until, line->written);
        impact->since = impact->since ? MIN(impact->since, line->began) : line->began;
        return;
    }
}

void impact_narrow(Impact *impact, const GArray *lines)
{
    if (impact->hook_sees)
        narrow_by_clean(impact, lines);
    if (impact->hook_sees && !impact->is_further)
        narrow_by_faulty(impact, lines);
    /* It may be of any age, which is no reason to blame every job that ever ran there. */
    if (!impact->since)
        impact->since = impact->until;
}
