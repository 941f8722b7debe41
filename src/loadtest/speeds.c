/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Like GPUs are of one model, and ran one test with one command and version. A GPU is slow if it is
 * a tenth or more below the median of four or more of them, in its node or on all nodes.
 */
#include "loadtest/speeds.h"

#include "util/text.h"

#define SLOW_SHARE 0.9

enum { LEAST_GPUS = 4 };

/* In the order in which they are asked. */
typedef enum { AMONG_SLOT, AMONG_NODE, AMONG_ALL, AMONG_COUNT } Among;

static const char *const among_words[] = { "in the same slot of other nodes", "in the node",
                                           "on all nodes" };

struct Speeds {
    GHashTable *groups; /* from a key to its speeds, as a sorted GArray of double */
};

static char *key_of(const TestRun *run, const TestedGpu *gpu, Measure measure, Among among)
{
    const char *places[] = { text_or_empty(gpu->id.pci), run->node, "" };

    return g_strdup_printf("%s %s %d %d %s %s", run->test, text_or_empty(run->setup), measure,
                           among, places[among], gpu->model);
}

static gboolean is_comparable(const TestedGpu *gpu, Measure measure)
{
    return gpu->model && !gpu->ignored && gpu->speeds[measure] > 0;
}

/* The speed of a copy depends on where the slot is, among the CPUs and the switches. */
static Among first_among(Measure measure)
{
    return measure == MEASURE_COMPUTE || measure == MEASURE_BUS ? AMONG_NODE : AMONG_SLOT;
}

static void add_speed(Speeds *speeds, const TestRun *run, const TestedGpu *gpu, Measure measure)
{
    for (Among among = first_among(measure); among < AMONG_COUNT; among++) {
        g_autofree char *key = key_of(run, gpu, measure, among);
        GArray *group = g_hash_table_lookup(speeds->groups, key);

        if (!group) {
            group = g_array_new(FALSE, FALSE, sizeof(double));
            g_hash_table_insert(speeds->groups, g_steal_pointer(&key), group);
        }
        g_array_append_val(group, gpu->speeds[measure]);
    }
}

static int slowest_first(gconstpointer a, gconstpointer b)
{
    double left = *(const double *)a;
    double right = *(const double *)b;

    return (left > right) - (left < right);
}

static void sort_group(G_GNUC_UNUSED gpointer key, gpointer group, G_GNUC_UNUSED gpointer data)
{
    g_array_sort(group, slowest_first);
}

Speeds *speeds_new(const GPtrArray *runs)
{
    Speeds *speeds = g_new(Speeds, 1);

    speeds->groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    FOR_EACH (const TestRun, run, runs) {
        FOR_EACH (const TestedGpu, gpu, run->gpus) {
            for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
                if (is_comparable(gpu, measure))
                    add_speed(speeds, run, gpu, measure);
            }
        }
    }
    g_hash_table_foreach(speeds->groups, sort_group, NULL);
    return speeds;
}

void speeds_free(Speeds *speeds)
{
    g_hash_table_unref(speeds->groups);
    g_free(speeds);
}

static double median_of(const GArray *group)
{
    return (g_array_index(group, double, (group->len - 1) / 2) +
            g_array_index(group, double, group->len / 2)) /
           2;
}

/* Both figures in words, for the caller to free; NULL if the GPU is not slow by that measure. */
static char *compare(const Speeds *speeds, const TestRun *run, const TestedGpu *gpu,
                     Measure measure)
{
    const MeasureInfo *info = &measures[measure];
    double own = gpu->speeds[measure];

    for (Among among = first_among(measure); among < AMONG_COUNT; among++) {
        g_autofree char *key = key_of(run, gpu, measure, among);
        const GArray *group = g_hash_table_lookup(speeds->groups, key);

        if (!group || group->len < LEAST_GPUS)
            continue;
        double median = median_of(group);
        int digits = median < 1000;
        if (own / median <= SLOW_SHARE + 1e-9)
            return g_strdup_printf("%s at %.*f %s, %.0f%% below the median of %.*f for %u like "
                                   "GPUs %s",
                                   info->label, digits, own, info->unit, 100 * (1 - own / median),
                                   digits, median, group->len, among_words[among]);
        if (among == AMONG_SLOT)
            break;
    }
    return NULL;
}

GPtrArray *speeds_find_slow(const Speeds *speeds, const TestRun *run)
{
    GPtrArray *problems = test_problems_new();

    FOR_EACH (const TestedGpu, gpu, run->gpus) {
        g_autofree char *text = NULL;
        Measure measure = 0;

        while (measure < MEASURE_COUNT &&
               !(is_comparable(gpu, measure) && (text = compare(speeds, run, gpu, measure))))
            measure++;
        if (text)
            test_problems_add(problems, PROBLEM_SLOW, measure == MEASURE_BUS ? NULL : &gpu->id,
                              text);
        /* That figure is the whole node's. */
        if (measure == MEASURE_BUS)
            break;
    }
    return problems;
}
