/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The arithmetic of "report". Times are hours after the first sweep. */
#include "report/availability.h"

#include <math.h>
#include <time.h>

#include "util/span.h"

#include "scratch.h"

/* 2026-03-23 00:00 UTC, a Monday. Europe's clocks change on the next Sunday. */
#define START G_GINT64_CONSTANT(1774224000)
#define NEVER (-1)

static gint64 at(int hour)
{
    return hour == NEVER ? 0 : START + (gint64)hour * HOUR_S;
}

static void set_zone(const char *zone)
{
    g_setenv("TZ", zone, TRUE);
    tzset();
}

static PastNode *add_node(Past *past, const char *name, int first_read)
{
    PastNode *node = past_node(past, name);

    node->gpus = 8;
    node->is_listed = TRUE;
    node->first_read = node->last_seen = at(first_read);
    return node;
}

/* Two nodes of 8 GPUs, "a" and "b". */
static Past *new_cluster(int last_sweep)
{
    Past *past = past_new();

    past->began = past->first_read = at(0);
    past->last_sweep = at(last_sweep);
    add_node(past, "a", 0);
    add_node(past, "b", 0);
    return past;
}

static PastIncident *add_drain(Past *past, const char *node, int drained, int closed)
{
    PastIncident *incident = past_add_incident(past, node);

    incident->code = g_strdup("gpu-lost");
    incident->cause = g_strdup("GPU lost");
    incident->gpus = 8;
    incident->opened = incident->drained = at(drained);
    incident->closed = at(closed);
    incident->ending = ENDING_SWEEP;
    return incident;
}

static Availability *sum(const Past *past, int since, int until, int now)
{
    return availability_new(past, &(Period){ at(since), at(until), at(now), 0 });
}

#define assert_hours(seconds, hours) g_assert_cmpint(llround(seconds), ==, (gint64)(hours)*HOUR_S)

static void test_incidents_count_for_their_part(void)
{
    g_autoptr(Past) past = new_cluster(100);

    add_drain(past, "a", 1, 5);
    add_drain(past, "a", 8, 12);
    add_drain(past, "a", 19, 30);
    add_drain(past, "b", 5, NEVER);
    add_drain(past, "a", 40, 41);
    g_autoptr(Availability) sums = sum(past, 10, 20, 100);
    assert_hours(sums->time.total, 160);
    assert_hours(sums->time.lost, 8 * (2 + 1 + 10));
    g_assert_cmpint(sums->incidents, ==, 3);
    g_assert_cmpint(sums->still_open, ==, 2);
    /* A repair has its whole length, in the period in which it ended. */
    g_assert_cmpint(sums->repairs.count, ==, 1);
    assert_hours(sums->repairs.longest_s, 4);
    const Loss *worst = sums->by_node->pdata[0];
    g_assert_cmpstr(worst->latest->node->name, ==, "b");
    g_assert_cmpfloat(gpu_time_percent(worst->time), ==, 0);
}

static void test_periods_add_up(void)
{
    g_autoptr(Past) past = new_cluster(300);

    for (int hour = 0; hour < 290; hour += 10)
        add_drain(past, hour % 20 ? "a" : "b", hour, hour + 1 + hour % 17);
    add_node(past, "late", 77);
    g_autoptr(Availability) whole = sum(past, 0, 300, 300);
    for (int cut = 1; cut < 300; cut++) {
        g_autoptr(Availability) first = sum(past, 0, cut, 300);
        g_autoptr(Availability) second = sum(past, cut, 300, 300);
        GpuTime steps = { 0 };

        g_assert_cmpfloat(first->time.lost + second->time.lost, ==, whole->time.lost);
        g_assert_cmpfloat(first->time.total + second->time.total, ==, whole->time.total);
        g_assert_cmpint(first->repairs.count + second->repairs.count, ==, whole->repairs.count);
        for (guint i = 0; i < second->steps->len; i++) {
            steps.lost += g_array_index(second->steps, Step, i).time.lost;
            steps.total += g_array_index(second->steps, Step, i).time.total;
        }
        g_assert_cmpfloat(steps.lost, ==, second->time.lost);
        g_assert_cmpfloat(steps.total, ==, second->time.total);
    }
}

static void test_nodes_come_and_go(void)
{
    g_autoptr(Past) past = new_cluster(10);

    add_node(past, "late", 6);
    add_node(past, "never read", NEVER);
    add_node(past, "removed", 0)->is_listed = FALSE;
    add_drain(past, "removed", 2, 3)->ending = ENDING_OTHER;
    g_autoptr(Availability) sums = sum(past, 0, NEVER, 10);
    assert_hours(sums->time.total, 8 * (10 + 10 + 4 + 3));
    g_assert_cmpint(sums->nodes, ==, 4);
    g_assert_cmpint(sums->nodes_gone, ==, 1);
    g_assert_cmpint(sums->nodes_unread, ==, 1);
    g_assert_cmpint(sums->repairs.count, ==, 0);
}

static void test_whole_gpus(void)
{
    static const struct {
        int in_slurm;
        gboolean has_mig;
        gboolean lacks_gpus;
        int lost;
    } rows[] = { { 56, TRUE, FALSE, 8 },
                 { 7, FALSE, TRUE, 8 },
                 { 0, FALSE, FALSE, 8 },
                 { 4, FALSE, FALSE, 4 } };

    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Past) past = new_cluster(1);
        PastIncident *incident = add_drain(past, "a", 0, NEVER);

        incident->gpus = rows[i].in_slurm;
        incident->lacks_gpus = rows[i].lacks_gpus;
        incident->node->has_mig = rows[i].has_mig;
        g_autoptr(Availability) sums = sum(past, 0, NEVER, 1);
        assert_hours(sums->time.lost, rows[i].lost);
        assert_hours(sums->time.total, 16);
    }
}

static void test_held_by_the_cap(void)
{
    g_autoptr(Past) past = new_cluster(10);

    add_drain(past, "a", 5, 7)->opened = at(2);
    g_autoptr(Availability) all = sum(past, 0, NEVER, 10);
    assert_hours(all->time.lost, 16);
    assert_hours(all->not_drained_s, 24);
    assert_hours(all->repairs.median_s, 2);
    g_autoptr(Availability) early = sum(past, 0, 4, 10);
    g_assert_cmpint(early->incidents, ==, 1);
    g_assert_cmpint(early->drained, ==, 0);
}

static void test_repairs(void)
{
    static const int lengths[] = { 200, 1, 4, 3 };
    static const int of_length[REPAIR_CLASSES] = { 0, 2, 1, 0, 0, 1 };
    g_autoptr(Past) past = new_cluster(2000);

    for (int i = 0; i < 4; i++)
        add_drain(past, "a", 300 * i, 300 * i + lengths[i]);
    g_autoptr(Availability) sums = sum(past, 0, NEVER, 2000);
    g_autofree char *text = availability_describe_repairs(sums);
    g_assert_cmpstr(text, ==, "4 repairs: median 3h 30m, mean 2d 4h, longest 8d 8h.");
    g_assert_cmpmem(sums->repairs.of_length, sizeof of_length, of_length, sizeof of_length);
}

static void test_board_is_followed(void)
{
    g_autoptr(Past) past = new_cluster(10);

    add_drain(past, "a", 1, 2)->gpu.serial = g_strdup("165");
    add_drain(past, "b", 3, 5)->gpu.serial = g_strdup("165");
    add_drain(past, "c", 3, 5);
    add_drain(past, "d", 3, 5);
    g_autoptr(Availability) sums = sum(past, 0, NEVER, 10);
    g_assert_cmpuint(sums->repeat_nodes->len, ==, 0);
    g_assert_cmpuint(sums->repeat_boards->len, ==, 1);
    const Loss *board = sums->repeat_boards->pdata[0];
    g_assert_cmpstr(board->latest->node->name, ==, "b");
    assert_hours(board->time.lost, 24);
}

static void test_sweeps_have_stopped(void)
{
    g_autoptr(Past) past = new_cluster(10);
    g_autoptr(Availability) healthy = sum(past, 20, NEVER, 30);

    g_assert_true(isnan(gpu_time_percent(healthy->time)));
    add_drain(past, "a", 5, NEVER);
    g_autoptr(Availability) drained = sum(past, 20, NEVER, 30);
    g_autoptr(GPtrArray) limits = availability_limits(drained);
    assert_hours(drained->time.lost, 80);
    g_assert_cmpuint(limits->len, ==, 1);
    assert_contains((char *)limits->pdata[0], "For the last 10h, the nodes count as");
}

static void assert_days_begin_at_midnight(const char *zone, int short_days)
{
    g_autoptr(Past) past = new_cluster(400);

    set_zone(zone);
    g_autoptr(Availability) sums = sum(past, 0, NEVER, 400);
    g_assert_cmpint(sums->step_s, ==, DAY_S);
    for (guint i = 1; i + 1 < sums->steps->len; i++) {
        const Step *step = &g_array_index(sums->steps, Step, i);
        time_t since = (time_t)step->since;
        struct tm local;

        g_assert_nonnull(localtime_r(&since, &local));
        g_assert_cmpint(local.tm_hour * 60 + local.tm_min, ==, 0);
        short_days -= step->until - step->since < DAY_S;
    }
    g_assert_cmpint(short_days, ==, 0);
    set_zone("UTC0");
}

static void test_steps(void)
{
    g_autoptr(Past) past = new_cluster(9000);
    g_autoptr(Availability) year = sum(past, 30, NEVER, 9000);

    g_assert_cmpint(g_array_index(year->steps, Step, 1).since, ==, START + WEEK_S);
    assert_days_begin_at_midnight("CET-1CEST,M3.5.0,M10.5.0/3", 1);
    assert_days_begin_at_midnight("AEST-10AEDT,M10.1.0,M4.1.0/3", 0);
    assert_days_begin_at_midnight("IST-5:30", 0);
}

static void test_a_loss_is_never_100_percent(void)
{
    g_autoptr(Past) past = new_cluster(9000);
    g_autofree char *exact = availability_percent((GpuTime){ 1000, 1 });

    g_assert_cmpstr(exact, ==, "99.90%");
    add_drain(past, "a", 1, 1)->closed++;
    g_autoptr(Availability) sums = sum(past, 0, NEVER, 9000);
    g_autofree char *percent = availability_percent(sums->time);
    g_assert_cmpstr(percent, ==, "99.99%");
    json_t *document = availability_json(sums);
    g_assert_cmpfloat(json_real_value(json_object_get(document, "availability_percent")), <=,
                      99.9999);
    json_decref(document);
}

static void test_long_lists_are_summed_up(void)
{
    g_autoptr(Past) past = new_cluster(100);
    g_autoptr(GString) out = g_string_new(NULL);

    for (int i = 1; i <= AVAILABILITY_ROWS + 3; i++) {
        g_autofree char *name = g_strdup_printf("gpu%d", i);

        add_drain(past, name, 0, i);
    }
    g_autoptr(Availability) sums = sum(past, 0, NEVER, 100);
    availability_render(sums, out);
    g_assert_true(g_regex_match_simple("\ngpu4 .*\n3 more +3 +48.0\n", out->str, 0, 0));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    set_zone("UTC0");
    g_test_add_func("/availability/parts", test_incidents_count_for_their_part);
    g_test_add_func("/availability/periods-add-up", test_periods_add_up);
    g_test_add_func("/availability/nodes-come-and-go", test_nodes_come_and_go);
    g_test_add_func("/availability/whole-gpus", test_whole_gpus);
    g_test_add_func("/availability/cap", test_held_by_the_cap);
    g_test_add_func("/availability/repairs", test_repairs);
    g_test_add_func("/availability/board", test_board_is_followed);
    g_test_add_func("/availability/sweeps-stopped", test_sweeps_have_stopped);
    g_test_add_func("/availability/steps", test_steps);
    g_test_add_func("/availability/never-100", test_a_loss_is_never_100_percent);
    g_test_add_func("/availability/long-lists", test_long_lists_are_summed_up);
    return g_test_run();
}
