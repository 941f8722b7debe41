/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets and removes silences. The planned work may be on Slurm itself, so Slurm need not answer. */
#include "sweep/sweep.h"

#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

enum { SLURM_WAIT_S = 10 };

/* Gives each name the letter case that it has in Slurm. */
static gboolean match_names(const Settings *settings, char **names, gboolean must_exist,
                            GError **error)
{
    g_autoptr(GError) slurm_error = NULL;
    g_autoptr(Cluster) cluster =
        cluster_new(settings->misc.slurm_timeout_s, clock_after_s(SLURM_WAIT_S));

    if (!cluster_load(cluster, &slurm_error)) {
        log_problem("the names are used as typed, without a check: %s", slurm_error->message);
        return TRUE;
    }
    for (char **name = names; *name; name++) {
        const Node *node = cluster_find(cluster, *name);

        if (node)
            text_set(name, node->name);
        else if (must_exist)
            return error_set(error, "Slurm has no node '%s'", *name);
    }
    return TRUE;
}

gboolean silence_run(const Settings *settings, const char *list, const Silence *silence,
                     GPtrArray *changed, GPtrArray *unchanged, GError **error)
{
    g_return_val_if_fail(settings && changed && unchanged, FALSE);
    g_auto(GStrv) names = hostlist_expand(list, error);

    if (!names)
        return FALSE;
    if (!*names)
        return error_set(error, "the list of nodes is empty");
    if (!match_names(settings, names, silence != NULL, error))
        return FALSE;
    g_autoptr(Store) store = store_open(settings->misc.state_dir, STORE_WRITE, error);
    g_autoptr(GHashTable) before = store ? store_load_silences(store, clock_now(), error) : NULL;
    if (!before || !store_set_silence(store, names, silence, clock_now(), error))
        return FALSE;
    for (char **name = names; *name; name++)
        g_ptr_array_add(silence || g_hash_table_contains(before, *name) ? changed : unchanged,
                        g_strdup(*name));
    return TRUE;
}
