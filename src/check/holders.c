/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Matches the processes that the probes found with Slurm's jobs and the site's users. Users are
 * looked up in a child process, since a directory server can stall.
 */
#include "check/check.h"

#include <pwd.h>
#include <string.h>

#include "process/process.h"
#include "util/child.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

enum { LOOKUP_S = 10, FIRST_PERSON_UID = 1000, NOBODY_UID = 65534, MAX_NAME = 64 };

GHashTable *holders_index(const GPtrArray *jobs)
{
    if (!jobs)
        return NULL;
    GHashTable *index =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH (Job, job, jobs) {
        for (char **node = job->nodes; *node; node++) {
            if (!g_hash_table_contains(index, *node))
                g_hash_table_insert(index, *node, g_ptr_array_new());
            g_ptr_array_add(g_hash_table_lookup(index, *node), job);
        }
    }
    return index;
}

void holders_assign(const Case *c, GHashTable *index)
{
    g_return_if_fail(c->snapshot);
    static const GPtrArray none = { NULL, 0 };
    const GPtrArray *jobs = index ? g_hash_table_lookup(index, c->node->name) : NULL;

    owners_assign(c->snapshot, index && !jobs ? &none : jobs);
}

GPtrArray *holders_recheck(Cluster *cluster, const GPtrArray *cases)
{
    GPtrArray *suspects = g_ptr_array_new();
    g_autoptr(GHashTable) index = NULL;

    FOR_EACH (Case, c, cases) {
        if (owners_has_leftovers(c->snapshot))
            g_ptr_array_add(suspects, c);
    }
    if (suspects->len > 0 && !controller_may_hide_jobs(cluster_deadline(cluster)))
        index = holders_index(cluster_reload_jobs(cluster));
    FOR_EACH (const Case, c, suspects)
        holders_assign(c, index);
    holders_identify(suspects);
    return suspects;
}

typedef struct {
    GHashTable *uids;
    GPtrArray *mounts;
} Questions;

static void note_home(GHashTable *homes, const struct passwd *user)
{
    if (user && user->pw_uid != NOBODY_UID &&
        (user->pw_uid >= FIRST_PERSON_UID || g_str_has_prefix(user->pw_dir, "/home/")))
        g_hash_table_insert(homes, g_strdup(user->pw_dir), g_strdup(user->pw_name));
}

/* A directory server may refuse to list its users, so each folder's name is tried as one too. */
static const char *home_owner(GHashTable *homes, const char *source)
{
    g_autofree char *path = g_strdup(source);

    for (char *slash = NULL; path && (slash = strrchr(path, '/')); *slash = '\0') {
        if (!g_hash_table_contains(homes, path))
            note_home(homes, getpwnam(slash + 1));
        if (g_hash_table_contains(homes, path))
            return g_hash_table_lookup(homes, path);
    }
    return "";
}

static GVariant *look_up(gconstpointer data, G_GNUC_UNUSED GError **error)
{
    const Questions *questions = data;
    g_autoptr(GHashTable) homes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const struct passwd *user = NULL;
    GVariantBuilder names;
    GVariantBuilder owners;
    GHashTableIter iter;
    gpointer uid = NULL;

    g_variant_builder_init(&names, G_VARIANT_TYPE("a(uay)"));
    g_hash_table_iter_init(&iter, questions->uids);
    while (g_hash_table_iter_next(&iter, &uid, NULL)) {
        user = getpwuid(GPOINTER_TO_UINT(uid));
        if (user)
            g_variant_builder_add(&names, "(u^ay)", GPOINTER_TO_UINT(uid), user->pw_name);
    }
    while (questions->mounts->len > 0 && (user = getpwent()))
        note_home(homes, user);
    g_variant_builder_init(&owners, G_VARIANT_TYPE_BYTESTRING_ARRAY);
    FOR_EACH (const Mount, mount, questions->mounts)
        g_variant_builder_add(&owners, "^ay", home_owner(homes, mount->source));
    return g_variant_new("(a(uay)aay)", &names, &owners);
}

static void take_answer(const Questions *questions, GVariant *answer)
{
    g_autoptr(GVariantIter) names = NULL;
    g_auto(GStrv) owners = NULL;
    const char *name = NULL;
    guint32 uid = 0;

    g_variant_get(answer, "(a(uay)^aay)", &names, &owners);
    while (g_variant_iter_next(names, "(u^&ay)", &uid, &name))
        g_hash_table_insert(questions->uids, GUINT_TO_POINTER(uid), text_clean(name, MAX_NAME));
    for (guint i = 0; i < questions->mounts->len && owners[i]; i++) {
        Mount *mount = questions->mounts->pdata[i];

        g_free(mount->owner);
        mount->owner = *owners[i] ? text_clean(owners[i], MAX_NAME) : NULL;
    }
}

/* A user is shown by number if there is no name, or if the lookup fails. */
static gboolean identify_users(const GPtrArray *processes, gint64 deadline_ms, GError **error)
{
    g_autoptr(GHashTable) uids = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) containers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) mounts = g_ptr_array_new();
    Questions questions = { uids, mounts };

    FOR_EACH (const Process, process, processes) {
        if (process->trace != TRACE_DONE)
            continue;
        g_hash_table_insert(uids, GUINT_TO_POINTER(process->uid),
                            g_strdup_printf("%u", (guint)process->uid));
        if (!process->container || !g_hash_table_add(containers, process->container))
            continue;
        FOR_EACH (Mount, mount, process->container->mounts)
            g_ptr_array_add(mounts, mount);
    }
    if (g_hash_table_size(uids) == 0)
        return TRUE;
    g_autoptr(GVariant) answer = child_call(look_up, &questions, deadline_ms, error);
    if (answer)
        take_answer(&questions, answer);
    else
        g_prefix_error(error, "cannot look up the users' names: ");
    FOR_EACH (Process, process, processes) {
        if (process->trace == TRACE_DONE)
            text_set(&process->user, g_hash_table_lookup(uids, GUINT_TO_POINTER(process->uid)));
    }
    return answer != NULL;
}

void holders_identify(const GPtrArray *cases)
{
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    g_autoptr(GError) error = NULL;

    FOR_EACH (const Case, c, cases) {
        if (!c->snapshot)
            continue;
        FOR_EACH (Process, process, c->snapshot->processes) {
            if (!process->user)
                g_ptr_array_add(processes, process);
        }
    }
    if (!identify_users(processes, clock_after_s(LOOKUP_S), &error))
        log_problem("%s", error->message);
}
