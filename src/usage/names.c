/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The jobs and pods that --job names: which they are, their records, and the names that fit none.
 */
#include "usage/private.h"

#include <string.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

enum { MAX_SHOWN = 100, MOST_UNKNOWN = 10 };

char **names_parse(const UsageFilter *filter, GError **error)
{
    if (filter->kubernetes || !strchr(filter->jobs, '['))
        return text_split(filter->jobs, ", ");
    char **names = hostlist_expand(filter->jobs, NULL);
    if (!names)
        error_set(error, "--job takes ids such as 88, 88_3, 88_[1-4] or 88+1");
    return names;
}

static const char *after_slash(const char *text)
{
    const char *slash = text ? strrchr(text, '/') : NULL;

    return slash ? slash + 1 : text;
}

/* A pod goes by its name or an owner's, alone or after its namespace or the owner's kind. */
static gboolean is_name_of_pod(const Workload *pod, const char *name)
{
    static const char *const kinds[] = { "deployment", "deploy", "cronjob", NULL };
    const char *bare = after_slash(name);
    g_autofree char *before = bare > name ? g_strndup(name, bare - name - 1) : NULL;
    gboolean is_here = !before || g_str_equal(before, pod->user);

    if (g_strcmp0(bare, pod->parent) == 0 && (is_here || text_index(kinds, before) >= 0))
        return TRUE;
    if (pod->owner && g_ascii_strcasecmp(name, pod->owner) == 0)
        return TRUE;
    return is_here && (g_str_equal(bare, after_slash(pod->id)) ||
                       g_strcmp0(bare, after_slash(pod->owner)) == 0);
}

static gboolean is_name_of(const Workload *workload, const char *name)
{
    if (workload_is_pod(workload))
        return is_name_of_pod(workload, name);
    return g_str_equal(name, workload->id) || g_str_equal(name, workload->handle) ||
           g_strcmp0(name, workload->parent) == 0;
}

gboolean names_have(char *const *names, const Workload *workload)
{
    for (char *const *name = names; name && *name; name++) {
        if (is_name_of(workload, *name))
            return TRUE;
    }
    return !names;
}

static gboolean is_known(const GPtrArray *workloads, const char *name)
{
    FOR_EACH (const Workload, workload, workloads) {
        if (is_name_of(workload, name))
            return TRUE;
    }
    return FALSE;
}

void names_log_unknown(char *const *names, const GPtrArray *known, const char *noun,
                       const char *why)
{
    int unknown = 0;

    if (names && !*names)
        log_problem("--job names no %s", noun);
    for (char *const *name = names; name && *name; name++) {
        g_autofree char *shown = text_clean(*name, MAX_SHOWN);

        if (!is_known(known, *name) && ++unknown <= MOST_UNKNOWN)
            log_problem("%s %s is unknown: %s", noun, shown, why);
    }
    if (unknown > MOST_UNKNOWN)
        log_problem("so %s %d more", unknown - MOST_UNKNOWN == 1 ? "is" : "are",
                    unknown - MOST_UNKNOWN);
}

gboolean names_is_same_run(gconstpointer one, gconstpointer other)
{
    const Workload *first = one;
    const Workload *second = other;

    return g_str_equal(first->id, second->id) && first->launched == second->launched;
}

static int compare_runs(gconstpointer one, gconstpointer other)
{
    const Workload *first = *(Workload *const *)one;
    const Workload *second = *(Workload *const *)other;
    int order = (int)strlen(first->id) - (int)strlen(second->id);

    if (order == 0)
        order = strcmp(first->id, second->id);
    if (order == 0)
        order = (first->launched < second->launched) - (first->launched > second->launched);
    if (order == 0)
        order = (first->ended < second->ended) - (first->ended > second->ended);
    return order;
}

void names_sort_runs(GPtrArray *runs)
{
    g_ptr_array_sort(runs, compare_runs);
    for (guint i = runs->len; i-- > 1;) {
        if (compare_runs(&runs->pdata[i - 1], &runs->pdata[i]) == 0)
            g_ptr_array_remove_index(runs, i);
    }
}

static gboolean load_named(Store *store, const char *name, gboolean of_pods, GPtrArray *records,
                           GError **error)
{
    g_autofree char *id =
        of_pods ? g_strdup(after_slash(name)) : g_strndup(name, strcspn(name, "_+"));
    const char *handle = !of_pods && name[strlen(id)] ? name : NULL;
    g_autoptr(GPtrArray) found = store_load_records(store, id, handle, error);

    if (!found)
        return FALSE;
    g_ptr_array_set_free_func(found, NULL);
    FOR_EACH (Workload, record, found) {
        if (workload_is_pod(record) == of_pods && is_name_of(record, name))
            g_ptr_array_add(records, record);
        else
            workload_free(record);
    }
    return TRUE;
}

void names_load_records(StoreHandle *store, char *const *names, gboolean of_pods,
                        const GPtrArray *present, GPtrArray *records)
{
    g_autoptr(GError) error = NULL;

    for (char *const *name = names; store->store && name && *name && !error; name++) {
        if (!load_named(store->store, *name, of_pods, records, &error))
            store_handle_fail(store, error);
    }
    names_sort_runs(records);
    for (guint i = records->len; i-- > 0;) {
        Workload *record = records->pdata[i];
        guint place = 0;

        record->advice = account_advise(record);
        if (!g_ptr_array_find_with_equal_func((GPtrArray *)present, record, names_is_same_run,
                                              &place))
            continue;
        record->state = ((const Workload *)present->pdata[place])->state;
        if (record->state == WORKLOAD_RUNNING)
            g_ptr_array_remove_index(records, i);
    }
}

void names_add_unrecorded(const Settings *settings, const GPtrArray *jobs, char *const *names,
                          GPtrArray *records)
{
    gint64 oldest = clock_now() - (gint64)settings->misc.history_days * DAY_S;
    g_autoptr(GPtrArray) found = g_ptr_array_new();

    if (names)
        workloads_add_jobs(settings, jobs, found);
    FOR_EACH (Workload, workload, found) {
        if (workload->ended > oldest && names_have(names, workload) &&
            !g_ptr_array_find_with_equal_func(records, workload, names_is_same_run, NULL)) {
            account_count(workload, workload->ended);
            g_ptr_array_add(records, workload);
        } else {
            workload_free(workload);
        }
    }
    names_sort_runs(records);
}
