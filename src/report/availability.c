/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sums of a period in words, as tables and as JSON. */
#include "report/availability.h"

#include <math.h>

#include "report/json.h"
#include "report/table.h"
#include "util/span.h"
#include "util/text.h"

static const struct {
    const char *key;
    const char *label;
} endings[ENDING_KINDS] = {
    [ENDING_SWEEP] = { "resumed_by_sweep", "resumed by the sweep" },
    [ENDING_RECOVERED] = { "recovered", "recovered while in service" },
    [ENDING_PERSON] = { "resumed_by_person", "resumed by a person" },
    [ENDING_ELSEWHERE] = { "recovered_out_of_service",
                           "recovered under a drain that was not ours" },
    [ENDING_OTHER] = { "node_gone", "node removed or powered down" },
};

/* Words */

const char *availability_ending_label(Ending ending)
{
    return endings[ending].label;
}

static gboolean has_record(const Availability *sums)
{
    return sums->since < sums->until;
}

static int count_by_itself(const Availability *sums)
{
    return sums->endings[ENDING_SWEEP] + sums->endings[ENDING_RECOVERED];
}

char *availability_percent(GpuTime time)
{
    /* The small addition keeps an exact 99.9 from becoming 99.89. */
    double hundredths = floor(gpu_time_percent(time) * 100 + 1e-9);

    return isnan(hundredths) ? g_strdup("-") : g_strdup_printf("%.2f%%", hundredths / 100);
}

char *availability_scope(const Availability *sums)
{
    gint64 end = sums->asked.until ? sums->asked.until : sums->asked.now;
    g_autofree char *since = format_zoned(has_record(sums) ? sums->since : sums->asked.since);
    g_autofree char *until = format_zoned(has_record(sums) ? sums->until : end);

    if (!has_record(sums))
        return g_strdup_printf("Nothing is on record from %s to %s.", since, until);
    return g_strdup_printf("From %s to %s, on %d node%s with %d GPU%s.", since, until, sums->nodes,
                           text_plural(sums->nodes), sums->gpus, text_plural(sums->gpus));
}

static char *describe_start(const Availability *sums)
{
    gint64 began = sums->past->began;
    gint64 start = MAX(began, sums->asked.oldest_kept);
    g_autofree char *time = format_zoned(start);

    if (!began)
        return g_strdup("No sweep has completed yet.");
    if (sums->asked.since >= start)
        return NULL;
    if (start == began)
        return g_strdup_printf(
            "The first sweep on record was at %s. The time before it is left out.", time);
    return g_strdup_printf("history_days keeps nothing from before %s. That time is left out.",
                           time);
}

static char *describe_silence(const Availability *sums)
{
    gint64 last = sums->past->last_sweep;
    g_autofree char *time = format_zoned(last);
    g_autofree char *span = format_span(sums->until - MAX(last, sums->since));

    if (!last || last + STALE_S >= sums->until)
        return NULL;
    if (!has_record(sums))
        return g_strdup_printf("No sweep has completed since %s.", time);
    return g_strdup_printf("No sweep has completed since %s. For the last %s, the nodes count as "
                           "that sweep left them.",
                           time, span);
}

static void add_limit(GPtrArray *limits, char *sentence)
{
    if (sentence)
        g_ptr_array_add(limits, sentence);
}

GPtrArray *availability_limits(const Availability *sums)
{
    GPtrArray *limits = g_ptr_array_new_with_free_func(g_free);

    add_limit(limits, describe_start(sums));
    add_limit(limits, describe_silence(sums));
    if (sums->asked.until > sums->asked.now)
        add_limit(limits, g_strdup("The period reaches into the future. That time is left out."));
    if (sums->nodes_unread > 0)
        add_limit(limits,
                  g_strdup_printf("No sweep has read the GPUs of %d node%s. They are left out.",
                                  sums->nodes_unread, text_plural(sums->nodes_unread)));
    if (sums->nodes_gone > 0)
        add_limit(limits, g_strdup_printf("The sweep no longer checks %d node%s. Such a node "
                                          "counts only up to its last event.",
                                          sums->nodes_gone, text_plural(sums->nodes_gone)));
    return limits;
}

char *availability_describe_incidents(const Availability *sums)
{
    if (sums->incidents == 0)
        return g_strdup("No incidents.");
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%d incident%s: %d drained, %d not drained, %d still open at the end.",
                    sums->incidents, text_plural(sums->incidents), sums->drained,
                    sums->incidents - sums->drained, sums->still_open);
    if (sums->handed_over_s > 0)
        g_string_append_printf(
            text, "\n%.1f of the GPU-hours lost came after someone had changed our reason.",
            sums->handed_over_s / HOUR_S);
    if (sums->drained < sums->incidents || sums->not_drained_s >= HOUR_S)
        g_string_append_printf(
            text,
            "\nFaulty nodes had no drain of ours for %.1f GPU-hours, which count as available.",
            sums->not_drained_s / HOUR_S);
    return g_string_free(text, FALSE);
}

char *availability_describe_repairs(const Availability *sums)
{
    const Repairs *repairs = &sums->repairs;
    g_autofree char *median = format_span(repairs->median_s);
    g_autofree char *mean = format_span(repairs->mean_s);
    g_autofree char *longest = format_span(repairs->longest_s);

    if (repairs->count == 0)
        return g_strdup("No drained node returned.");
    return g_strdup_printf("%d repair%s: median %s, mean %s, longest %s.", repairs->count,
                           text_plural(repairs->count), median, mean, longest);
}

char *availability_describe_endings(const Availability *sums)
{
    int ended = sums->incidents - sums->still_open;

    if (ended == 0)
        return g_strdup("No incident ended.");
    return g_strdup_printf("%d of %d incident%s that ended.", count_by_itself(sums), ended,
                           text_plural(ended));
}

char *availability_describe_jobs(const Availability *sums)
{
    int jobs = (int)sums->past->jobs->len;

    if (jobs == 0)
        return g_strdup("None known.");
    return g_strdup_printf("%d job%s of %d user%s: %d certainly, %d perhaps.", jobs,
                           text_plural(jobs), sums->users, text_plural(sums->users),
                           sums->jobs_certain, jobs - sums->jobs_certain);
}

Loss availability_rest(const GPtrArray *losses)
{
    Loss rest = { 0 };

    for (guint i = AVAILABILITY_ROWS; i < losses->len; i++) {
        const Loss *loss = losses->pdata[i];

        rest.incidents += loss->incidents;
        rest.time.lost += loss->time.lost;
    }
    return rest;
}

/* Tables */

static void add_cost(Table *table, const Loss *loss)
{
    table_addf(table, "%d", loss->incidents);
    table_addf(table, "%.1f", loss->time.lost / HOUR_S);
}

static void add_cause(Table *table, const Loss *loss)
{
    table_add(table, loss->latest->cause);
    add_cost(table, loss);
    table_add(table, loss->latest->code);
}

static void add_node(Table *table, const Loss *loss)
{
    table_add(table, loss->latest->node->name);
    add_cost(table, loss);
    table_take(table, availability_percent(loss->time));
}

static void add_repeat_node(Table *table, const Loss *loss)
{
    table_add(table, loss->latest->node->name);
    add_cost(table, loss);
    table_add(table, loss->latest->cause);
}

static void add_repeat_board(Table *table, const Loss *loss)
{
    const GpuId *gpu = &loss->latest->gpu;

    table_add(table, gpu->serial ? gpu->serial : gpu->uuid);
    add_cost(table, loss);
    table_addf(table, "%s, in %s", loss->latest->cause, loss->latest->node->name);
}

/* Each of these tables has a name, the two numbers, and one more column. */
static void render_losses(const GPtrArray *losses, const char *headings,
                          void (*add_row)(Table *, const Loss *), GString *out)
{
    g_autoptr(Table) table = table_new(headings);
    Loss rest = availability_rest(losses);

    for (guint i = 0; i < MIN(losses->len, AVAILABILITY_ROWS); i++)
        add_row(table, losses->pdata[i]);
    if (rest.incidents > 0) {
        table_addf(table, "%u more", losses->len - AVAILABILITY_ROWS);
        add_cost(table, &rest);
        table_add(table, NULL);
    }
    table_render_below(table, FALSE, out);
}

static void render_endings(const Availability *sums, GString *out)
{
    g_autoptr(Table) table = table_new("ENDED AS\t>INCIDENTS");

    for (Ending ending = 0; ending < ENDING_KINDS; ending++) {
        if (sums->endings[ending] == 0)
            continue;
        table_add(table, endings[ending].label);
        table_addf(table, "%d", sums->endings[ending]);
    }
    table_render_below(table, FALSE, out);
}

static void render_jobs(const GPtrArray *jobs, GString *out)
{
    g_autoptr(Table) table = table_new("JOB\tUSER\tHIT\tNODE\t>INCIDENT\tFAULT\tWHEN");

    for (guint i = 0; i < MIN(jobs->len, AVAILABILITY_ROWS); i++) {
        const JobHit *job = jobs->pdata[i];

        table_add(table, job->handle);
        table_add(table, job->user);
        table_add(table, job->is_certain ? "yes" : "perhaps");
        table_add(table, job->node);
        table_addf(table, "%" G_GINT64_FORMAT, job->incident);
        table_add(table, job->cause);
        table_take(table, format_time(job->time));
    }
    table_render_below(table, FALSE, out);
    if (jobs->len > AVAILABILITY_ROWS)
        g_string_append_printf(out, "and %u earlier; --json has them all\n",
                               jobs->len - AVAILABILITY_ROWS);
}

static void render_summary(const Availability *sums, GString *out)
{
    g_autofree char *incidents = availability_describe_incidents(sums);
    g_autofree char *repairs = availability_describe_repairs(sums);
    g_autofree char *ended = availability_describe_endings(sums);
    g_autofree char *jobs = availability_describe_jobs(sums);

    g_string_append_printf(out, "\n%s\n", incidents);
    if (sums->incidents > 0 || sums->past->jobs->len > 0)
        g_string_append_printf(out,
                               "\nTime to repair      %s\nReturned by itself  %s\n"
                               "Jobs hit            %s\n",
                               repairs, ended, jobs);
}

void availability_render(const Availability *sums, GString *out)
{
    g_return_if_fail(sums && out);
    g_autofree char *percent = availability_percent(sums->time);
    g_autofree char *scope = availability_scope(sums);
    g_autoptr(GPtrArray) limits = availability_limits(sums);

    if (sums->time.total > 0)
        g_string_append_printf(out, "Availability %s: %.1f of %.1f GPU-hours lost to our drains.\n",
                               percent, sums->time.lost / HOUR_S, sums->time.total / HOUR_S);
    else
        g_string_append(out, "Availability is not known.\n");
    g_string_append_printf(out, "%s\n", scope);
    FOR_EACH (const char, limit, limits)
        g_string_append_printf(out, "%s\n", limit);
    if (!has_record(sums))
        return;
    render_summary(sums, out);
    render_losses(sums->by_cause, "CAUSE\t>INCIDENTS\t>GPU-HOURS LOST\tCODE", add_cause, out);
    render_losses(sums->by_node, "NODE\t>INCIDENTS\t>GPU-HOURS LOST\t>AVAILABILITY", add_node, out);
    render_endings(sums, out);
    render_losses(sums->repeat_nodes, "REPEAT NODE\t>INCIDENTS\t>GPU-HOURS LOST\tLAST FAULT",
                  add_repeat_node, out);
    render_losses(sums->repeat_boards, "REPEAT BOARD\t>INCIDENTS\t>GPU-HOURS LOST\tLAST FAULT",
                  add_repeat_board, out);
    render_jobs(sums->past->jobs, out);
}

/* JSON */

static void set_hours(json_t *object, const char *key, double seconds)
{
    json_object_set_new(object, key, json_real(seconds / HOUR_S));
}

/* Numbers are printed with six digits, which must not turn a loss into 100. */
static json_t *with_time(json_t *object, GpuTime time)
{
    double percent = gpu_time_percent(time);

    json_object_set_new(
        object, "availability_percent",
        isnan(percent) ? json_null() : json_real(time.lost > 0 ? MIN(percent, 99.9999) : percent));
    set_hours(object, "gpu_hours", time.total);
    set_hours(object, "gpu_hours_lost", time.lost);
    return object;
}

static json_t *cause_json(const Loss *loss)
{
    return json_pack("{so so}", "cause", json_text(loss->latest->cause), "code",
                     json_text(loss->latest->code));
}

static json_t *node_json(const Loss *loss)
{
    return with_time(json_pack("{so so}", "node", json_text(loss->latest->node->name), "last_cause",
                               json_text(loss->latest->cause)),
                     loss->time);
}

static json_t *board_json(const Loss *loss)
{
    const PastIncident *latest = loss->latest;

    return json_pack("{so so so so}", "serial", json_text(latest->gpu.serial), "uuid",
                     json_text(latest->gpu.uuid), "node", json_text(latest->node->name),
                     "last_cause", json_text(latest->cause));
}

static json_t *losses_json(const GPtrArray *losses, json_t *(*describe)(const Loss *))
{
    json_t *list = json_array();

    FOR_EACH (const Loss, loss, losses) {
        json_t *row = describe(loss);

        set_hours(row, "gpu_hours_lost", loss->time.lost);
        json_object_set_new(row, "incidents", json_integer(loss->incidents));
        json_array_append_new(list, row);
    }
    return list;
}

static json_t *repairs_json(const Repairs *repairs)
{
    gboolean any = repairs->count > 0;

    return json_pack("{si so so so}", "count", repairs->count, "median_s",
                     json_reading(any ? repairs->median_s : -1), "mean_s",
                     json_reading(any ? repairs->mean_s : -1), "longest_s",
                     json_reading(any ? repairs->longest_s : -1));
}

static json_t *incidents_json(const Availability *sums)
{
    json_t *counts =
        json_pack("{si si si si}", "count", sums->incidents, "drained", sums->drained, "still_open",
                  sums->still_open, "returned_by_itself", count_by_itself(sums));

    for (Ending ending = 0; ending < ENDING_KINDS; ending++)
        json_object_set_new(counts, endings[ending].key, json_integer(sums->endings[ending]));
    return counts;
}

static json_t *jobs_json(const GPtrArray *jobs)
{
    json_t *list = json_array();

    FOR_EACH (const JobHit, job, jobs)
        json_array_append_new(
            list, json_pack("{so so sb so sI so so}", "handle", json_text(job->handle), "user",
                            json_text(job->user), "certain", job->is_certain, "node",
                            json_text(job->node), "incident", (json_int_t)job->incident, "cause",
                            json_text(job->cause), "time", json_time(job->time)));
    return list;
}

static json_t *steps_json(const GArray *steps)
{
    json_t *list = json_array();

    for (guint i = 0; i < steps->len; i++) {
        const Step *step = &g_array_index(steps, Step, i);

        json_array_append_new(list, with_time(json_pack("{so so}", "since", json_time(step->since),
                                                        "until", json_time(step->until)),
                                              step->time));
    }
    return list;
}

static json_t *limits_json(const Availability *sums)
{
    g_autoptr(GPtrArray) limits = availability_limits(sums);
    json_t *list = json_array();

    FOR_EACH (const char, limit, limits)
        json_array_append_new(list, json_text(limit));
    return list;
}

json_t *availability_json(const Availability *sums)
{
    g_return_val_if_fail(sums, NULL);
    json_t *document = json_document("since", json_time(has_record(sums) ? sums->since : 0));

    json_object_set_new(document, "until", json_time(has_record(sums) ? sums->until : 0));
    with_time(document, sums->time);
    set_hours(document, "gpu_hours_handed_over", sums->handed_over_s);
    set_hours(document, "gpu_hours_not_drained", sums->not_drained_s);
    json_object_set_new(document, "node_count", json_integer(sums->nodes));
    json_object_set_new(document, "gpu_count", json_integer(sums->gpus));
    json_object_set_new(document, "last_sweep", json_time(sums->past->last_sweep));
    json_object_set_new(document, "limits", limits_json(sums));
    json_object_set_new(document, "incidents", incidents_json(sums));
    json_object_set_new(document, "time_to_repair", repairs_json(&sums->repairs));
    json_object_set_new(document, "causes", losses_json(sums->by_cause, cause_json));
    json_object_set_new(document, "nodes", losses_json(sums->by_node, node_json));
    json_object_set_new(document, "repeat_nodes", losses_json(sums->repeat_nodes, node_json));
    json_object_set_new(document, "repeat_boards", losses_json(sums->repeat_boards, board_json));
    json_object_set_new(document, "jobs_hit", jobs_json(sums->past->jobs));
    json_object_set_new(document, "timeline", steps_json(sums->steps));
    return document;
}
