/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Adds up GPU time. Time that the store has no record of counts neither as available nor as lost,
 * and an incident counts only for its part of the period.
 */
#include "model/availability.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "util/array.h"
#include "util/span.h"

/* The facts */

static void node_free(gpointer node)
{
    g_free(((PastNode *)node)->name);
    g_free(node);
}

static void past_incident_free(gpointer data)
{
    PastIncident *incident = data;

    g_free(incident->code);
    g_free(incident->cause);
    gpu_id_clear(&incident->gpu);
    g_free(incident);
}

static void job_free(gpointer data)
{
    JobHit *job = data;

    g_free(job->handle);
    g_free(job->user);
    g_free(job->node);
    g_free(job->cause);
    g_free(job);
}

Past *past_new(void)
{
    Past *past = g_new0(Past, 1);

    past->nodes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, node_free);
    past->incidents = g_ptr_array_new_with_free_func(past_incident_free);
    past->jobs = g_ptr_array_new_with_free_func(job_free);
    return past;
}

void past_free(Past *past)
{
    if (!past)
        return;
    g_hash_table_unref(past->nodes);
    g_ptr_array_unref(past->incidents);
    g_ptr_array_unref(past->jobs);
    g_free(past);
}

PastNode *past_node(Past *past, const char *name)
{
    PastNode *node = g_hash_table_lookup(past->nodes, name);

    if (!node) {
        node = g_new0(PastNode, 1);
        node->name = g_strdup(name);
        g_hash_table_insert(past->nodes, node->name, node);
    }
    return node;
}

PastIncident *past_add_incident(Past *past, const char *node)
{
    PastIncident *incident = g_new0(PastIncident, 1);

    incident->node = past_node(past, node);
    incident->gpu.index = -1;
    incident->ending = ENDING_OTHER;
    g_ptr_array_add(past->incidents, incident);
    return incident;
}

/* The period and its steps */

/* So many GPUs from one time to another. */
typedef struct {
    gint64 since;
    gint64 until;
    int gpus;
} Stretch;

enum { MOST_STEPS = 100, MONDAY_TO_EPOCH_S = 3 * DAY_S };

static double gpu_seconds(Stretch stretch, gint64 since, gint64 until)
{
    gint64 seconds = MIN(stretch.until, until) - MAX(stretch.since, since);

    return (double)MAX(seconds, 0) * stretch.gpus;
}

static double in_period(const Availability *sums, Stretch stretch)
{
    return gpu_seconds(stretch, sums->since, sums->until);
}

static gboolean is_by_the_end(const Availability *sums, gint64 time)
{
    return time && time <= sums->asked.now && (!sums->asked.until || time < sums->asked.until);
}

static gboolean has_drain_in_period(const Availability *sums)
{
    FOR_EACH (const PastIncident, incident, sums->past->incidents) {
        if (is_by_the_end(sums, incident->drained))
            return TRUE;
    }
    return FALSE;
}

static void limit_to_record(Availability *sums)
{
    const Period *asked = &sums->asked;
    const Past *past = sums->past;
    /* A first sweep in this very second is a record too. */
    gint64 began = past->began == asked->now ? asked->now - 1 : past->began;

    sums->until = asked->until ? MIN(asked->until, asked->now) : asked->now;
    sums->since = MAX(asked->since, MAX(began, asked->oldest_kept));
    if (!began || sums->since > sums->until ||
        (past->last_sweep + STALE_S < sums->since && !has_drain_in_period(sums)))
        sums->since = sums->until;
}

static gint64 zone_offset_s(gint64 time)
{
    time_t seconds = (time_t)time;
    struct tm local;

    return localtime_r(&seconds, &local) ? local.tm_gmtoff : 0;
}

/* The next full hour, midnight or start of Monday, by the local clock. */
static gint64 next_boundary(gint64 time, gint64 step_s)
{
    gint64 offset_s = zone_offset_s(time);
    gint64 next = time + step_s - (time + offset_s + MONDAY_TO_EPOCH_S) % step_s;
    gint64 adjusted = next + offset_s - zone_offset_s(next);

    /* The clocks may change on the way. Where they skip midnight, the day begins at the change. */
    return step_s > HOUR_S && zone_offset_s(adjusted) == zone_offset_s(next) && adjusted > time
               ? adjusted
               : next;
}

static void make_steps(Availability *sums)
{
    gint64 length_s = sums->until - sums->since;

    sums->step_s = HOUR_S;
    if (length_s > MOST_STEPS * sums->step_s)
        sums->step_s = DAY_S;
    if (length_s > MOST_STEPS * sums->step_s)
        sums->step_s = WEEK_S;
    for (gint64 since = sums->since; since < sums->until;) {
        gint64 next = next_boundary(since, sums->step_s);
        Step step = { .since = since, .until = MIN(next, sums->until) };

        g_array_append_val(sums->steps, step);
        since = next;
    }
}

static void add_to_steps(Availability *sums, Stretch stretch, gboolean is_lost)
{
    for (guint i = 0; i < sums->steps->len; i++) {
        Step *step = &g_array_index(sums->steps, Step, i);
        double *sum = is_lost ? &step->time.lost : &step->time.total;

        *sum += gpu_seconds(stretch, step->since, step->until);
    }
}

/* What was lost */

/* Slurm's count, as in "history", unless that is known not to be the number of the node's GPUs. */
static int count_gpus(const PastIncident *incident)
{
    const PastNode *node = incident->node;

    if (node->has_mig && node->gpus > 0)
        return node->gpus;
    if (incident->lacks_gpus || incident->gpus <= 0)
        return MAX(incident->gpus, node->gpus);
    return incident->gpus;
}

/* From that time to the incident's end; nothing for 0. */
static Stretch rest_of(const PastIncident *incident, gint64 since)
{
    if (!since)
        return (Stretch){ 0 };
    return (Stretch){ since, incident->closed ? incident->closed : G_MAXINT64,
                      count_gpus(incident) };
}

static void add_incident(Availability *sums, const PastIncident *incident)
{
    Stretch drain = rest_of(incident, incident->drained);
    Stretch before = rest_of(incident, incident->opened);

    if (incident->drained)
        before.until = incident->drained;
    sums->time.lost += in_period(sums, drain);
    sums->handed_over_s += in_period(sums, rest_of(incident, incident->handed_over));
    sums->not_drained_s += in_period(sums, before);
    add_to_steps(sums, drain, TRUE);

    sums->incidents++;
    sums->drained += is_by_the_end(sums, incident->drained);
    if (is_by_the_end(sums, incident->closed))
        sums->endings[incident->ending]++;
    else
        sums->still_open++;
}

/* The rankings */

/* These three give what the incidents of one row have in common, or NULL for no row. */
static char *cause_key(const PastIncident *incident)
{
    return g_strconcat(incident->code, " ", incident->cause, NULL);
}

static char *node_key(const PastIncident *incident)
{
    return g_strdup(incident->node->name);
}

static char *board_key(const PastIncident *incident)
{
    return g_strdup(incident->gpu.serial ? incident->gpu.serial : incident->gpu.uuid);
}

static int by_time_lost(gconstpointer a, gconstpointer b)
{
    const Loss *left = *(Loss *const *)a;
    const Loss *right = *(Loss *const *)b;
    int order = (left->time.lost < right->time.lost) - (left->time.lost > right->time.lost);

    if (order == 0)
        order = right->incidents - left->incidents;
    return order ? order : strverscmp(left->latest->node->name, right->latest->node->name);
}

static int by_incidents(gconstpointer a, gconstpointer b)
{
    int order = (*(Loss *const *)b)->incidents - (*(Loss *const *)a)->incidents;

    return order ? order : by_time_lost(a, b);
}

static GPtrArray *rank(const Availability *sums, const GPtrArray *incidents,
                       char *(*key_of)(const PastIncident *))
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *losses = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (const PastIncident, incident, incidents) {
        g_autofree char *key = key_of(incident);

        if (!key)
            continue;
        Loss *loss = g_hash_table_lookup(by_key, key);
        if (!loss) {
            loss = g_new0(Loss, 1);
            g_ptr_array_add(losses, loss);
            g_hash_table_insert(by_key, g_steal_pointer(&key), loss);
        }
        loss->latest = incident;
        loss->incidents++;
        loss->time.lost += in_period(sums, rest_of(incident, incident->drained));
    }
    g_ptr_array_sort(losses, by_time_lost);
    return losses;
}

static GPtrArray *find_repeats(const GPtrArray *losses)
{
    GPtrArray *repeats = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (const Loss, loss, losses) {
        if (loss->incidents < 2)
            continue;
        Loss *copy = g_new(Loss, 1);
        *copy = *loss;
        g_ptr_array_add(repeats, copy);
    }
    g_ptr_array_sort(repeats, by_incidents);
    return repeats;
}

/* The total */

/* When the node is known to have been in the cluster, its incidents aside. */
static Stretch find_stay(const Past *past, const PastNode *node)
{
    Stretch stay = { node->first_read, node->is_listed ? G_MAXINT64 : node->last_seen, node->gpus };

    if (node->first_read ? node->first_read <= past->first_read : node->is_judged)
        stay.since = past->began - 1;
    else if (!node->first_read)
        stay.since = G_MAXINT64;
    return stay;
}

/* Gives a table from each PastNode to its Stretch, which covers all its incidents. */
static GHashTable *find_stays(const Past *past, const GPtrArray *incidents)
{
    GHashTable *stays = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GHashTableIter iter;
    gpointer node = NULL;

    g_hash_table_iter_init(&iter, past->nodes);
    while (g_hash_table_iter_next(&iter, NULL, &node)) {
        Stretch *stay = g_new(Stretch, 1);

        *stay = find_stay(past, node);
        g_hash_table_insert(stays, node, stay);
    }
    FOR_EACH (const PastIncident, incident, incidents) {
        Stretch *stay = g_hash_table_lookup(stays, incident->node);
        Stretch open = rest_of(incident, incident->opened);

        stay->since = MIN(stay->since, incident->opened);
        if (incident->drained)
            stay->since = MIN(stay->since, incident->drained);
        stay->until = MAX(stay->until, open.until);
        stay->gpus = MAX(stay->gpus, open.gpus);
    }
    return stays;
}

static void add_nodes(Availability *sums, const GPtrArray *incidents)
{
    g_autoptr(GHashTable) stays = find_stays(sums->past, incidents);
    GHashTableIter iter;
    gpointer key = NULL;
    gpointer value = NULL;

    g_hash_table_iter_init(&iter, stays);
    while (g_hash_table_iter_next(&iter, &key, &value)) {
        const PastNode *node = key;
        const Stretch *stay = value;
        double total = in_period(sums, *stay);

        sums->nodes_unread += node->is_listed && stay->gpus > 0 && stay->since == G_MAXINT64;
        if (total <= 0)
            continue;
        sums->nodes++;
        sums->gpus += stay->gpus;
        sums->nodes_gone += stay->until < sums->until;
        sums->time.total += total;
        add_to_steps(sums, *stay, FALSE);
    }
    FOR_EACH (Loss, loss, sums->by_node) {
        const Stretch *stay = g_hash_table_lookup(stays, loss->latest->node);

        loss->time.total = in_period(sums, *stay);
    }
}

/* Repairs and jobs */

const gint64 repair_limits_s[REPAIR_CLASSES - 1] = { HOUR_S, 4 * HOUR_S, DAY_S, 3 * DAY_S, WEEK_S };

static int by_length(gconstpointer a, gconstpointer b)
{
    gint64 left = *(const gint64 *)a;
    gint64 right = *(const gint64 *)b;

    return (left > right) - (left < right);
}

static void time_repairs(Availability *sums, const GPtrArray *incidents)
{
    g_autoptr(GArray) lengths = g_array_new(FALSE, FALSE, sizeof(gint64));
    Repairs *repairs = &sums->repairs;
    gint64 sum_s = 0;

    FOR_EACH (const PastIncident, incident, incidents) {
        gint64 length_s = MAX(incident->closed - incident->drained, 0);
        int kind = 0;

        if (!incident->drained || !is_by_the_end(sums, incident->closed) ||
            incident->ending == ENDING_OTHER)
            continue;
        while (kind < REPAIR_CLASSES - 1 && length_s >= repair_limits_s[kind])
            kind++;
        repairs->of_length[kind]++;
        sum_s += length_s;
        g_array_append_val(lengths, length_s);
    }
    if (lengths->len == 0)
        return;
    g_array_sort(lengths, by_length);
    repairs->count = (int)lengths->len;
    repairs->median_s = (g_array_index(lengths, gint64, (lengths->len - 1) / 2) +
                         g_array_index(lengths, gint64, lengths->len / 2)) /
                        2;
    repairs->mean_s = sum_s / repairs->count;
    repairs->longest_s = g_array_index(lengths, gint64, lengths->len - 1);
}

static void count_jobs(Availability *sums)
{
    g_autoptr(GHashTable) users = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (const JobHit, job, sums->past->jobs) {
        sums->jobs_certain += job->is_certain;
        sums->users += g_hash_table_add(users, job->user);
    }
}

/* Those that were open in the part of the period that is on record. */
static GPtrArray *select_incidents(const Availability *sums)
{
    GPtrArray *incidents = g_ptr_array_new();

    FOR_EACH (PastIncident, incident, sums->past->incidents) {
        if (sums->since < sums->until && is_by_the_end(sums, incident->opened) &&
            (!incident->closed || incident->closed >= sums->since))
            g_ptr_array_add(incidents, incident);
    }
    return incidents;
}

Availability *availability_new(const Past *past, const Period *period)
{
    g_return_val_if_fail(past && period, NULL);
    Availability *sums = g_new0(Availability, 1);

    sums->past = past;
    sums->asked = *period;
    sums->steps = g_array_new(FALSE, FALSE, sizeof(Step));
    limit_to_record(sums);
    make_steps(sums);

    g_autoptr(GPtrArray) incidents = select_incidents(sums);
    FOR_EACH (const PastIncident, incident, incidents)
        add_incident(sums, incident);
    sums->by_cause = rank(sums, incidents, cause_key);
    sums->by_node = rank(sums, incidents, node_key);
    add_nodes(sums, incidents);

    g_autoptr(GPtrArray) by_board = rank(sums, incidents, board_key);
    sums->repeat_nodes = find_repeats(sums->by_node);
    sums->repeat_boards = find_repeats(by_board);
    time_repairs(sums, incidents);
    count_jobs(sums);
    return sums;
}

void availability_free(Availability *sums)
{
    if (!sums)
        return;
    g_ptr_array_unref(sums->by_cause);
    g_ptr_array_unref(sums->by_node);
    g_ptr_array_unref(sums->repeat_nodes);
    g_ptr_array_unref(sums->repeat_boards);
    g_array_unref(sums->steps);
    g_free(sums);
}

double gpu_time_percent(GpuTime time)
{
    if (time.total <= 0)
        return NAN;
    return 100 * MAX(time.total - time.lost, 0) / time.total;
}
