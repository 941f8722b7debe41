/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides which owners of idle workloads get a mail, and puts it in the outbox. An owner gets one
 * in repeat_s at most, and ever fewer while nothing in them is new.
 */
#include "usage/private.h"

#include "util/error.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

enum { LOCK_WAIT_S = 30, MOST_DOUBLINGS = 20 };

gboolean reminder_lock(const Settings *settings, GError **error)
{
    g_autofree char *path = g_build_filename(settings->misc.state_dir, "idle.lock", NULL);
    GError *failure = NULL;

    if (state_dir_lock(path, clock_after_s(LOCK_WAIT_S), &failure) >= 0)
        return TRUE;
    if (failure)
        g_propagate_error(error, failure);
    else
        error_set(error, "another run is still mailing the owners of idle GPUs");
    return FALSE;
}

void reminder_set_mail(const GPtrArray *workloads, OwnerMail mail)
{
    FOR_EACH (Workload, workload, workloads)
        workload->mail = mail;
}

/* A mail that says for the first time when a job will be cancelled is new too. */
static gboolean has_news(const GPtrArray *workloads)
{
    FOR_EACH (const Workload, workload, workloads) {
        const Warnings *warnings = &workload->warnings;

        if (!warnings->notified || (warnings->announced && !warnings->warned))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_due(const Owner *owner, const GPtrArray *workloads, gint64 now)
{
    gint64 wait_s = G_MAXINT;
    gint64 last = owner->mailed;

    FOR_EACH (const Workload, workload, workloads) {
        wait_s = MIN(wait_s, workload->rules.repeat_s);
        last = MAX(last, workload->warnings.notified);
    }
    if (!has_news(workloads))
        wait_s = MAX(wait_s, MIN(wait_s << CLAMP(owner->repeats, 0, MOST_DOUBLINGS), WEEK_S));
    return !last || now - last >= wait_s;
}

gboolean reminder_load_owner(StoreHandle *store, Owner *owner)
{
    g_autoptr(GError) error = NULL;

    if (store->store && !store_load_owner(store->store, owner, &error))
        store_handle_fail(store, error);
    return !error;
}

gboolean reminder_post(Mailing *mailing, Message *taken, const Owner *owner,
                       const GPtrArray *workloads)
{
    StoreHandle *store = mailing->store;
    g_autoptr(Message) message = taken;
    g_autoptr(GError) error = NULL;

    if (!mailing->dry_run && !store_handle_can_write(store))
        return FALSE;
    message_add_origin(message, owner->is_namespace ? NULL : controller_cluster_name());
    if (!mailing->dry_run &&
        !store_queue_reminder(store->store, message, owner, workloads, &error)) {
        store_handle_fail(store, error);
        return FALSE;
    }
    g_ptr_array_add(mailing->messages, g_steal_pointer(&message));
    return TRUE;
}

static OwnerMail mail_owner(Mailing *mailing, const GPtrArray *workloads)
{
    const Workload *first = workloads->pdata[0];
    Owner owner = { .user = first->user, .is_namespace = workload_is_pod(first) };
    g_auto(GStrv) to = recipients_find(mailing->settings, mailing->reminder, first);

    if (!to)
        return OWNER_MAIL_NO_ADDRESS;
    if (!reminder_load_owner(mailing->store, &owner))
        return OWNER_MAIL_FAILED;
    warnings_announce(workloads, mailing->now);
    if (!is_due(&owner, workloads, mailing->now))
        return OWNER_MAIL_SENT_BEFORE;
    Message *message = idle_mail_compose(recipients_template(mailing->reminder, &first->rules),
                                         workloads, hostlist_fold, mailing->now);
    recipients_address(message, g_steal_pointer(&to), &first->rules);
    FOR_EACH (const Workload, workload, workloads)
        recipients_add_copies(message, &workload->rules);
    owner.repeats = has_news(workloads) ? 0 : owner.repeats + 1;
    owner.mailed = mailing->now;
    if (!reminder_post(mailing, message, &owner, workloads))
        return OWNER_MAIL_FAILED;
    return mailing->dry_run ? OWNER_MAIL_DRY_RUN : OWNER_MAIL_QUEUED;
}

GPtrArray *reminder_group_by_owner(const GPtrArray *workloads)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_user = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (Workload, workload, workloads) {
        if (!g_hash_table_contains(by_user, workload->user)) {
            g_ptr_array_add(groups, g_ptr_array_new());
            g_hash_table_insert(by_user, workload->user, groups->pdata[groups->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(by_user, workload->user), workload);
    }
    return groups;
}

void reminder_queue(Mailing *mailing, const GPtrArray *workloads)
{
    g_autoptr(GPtrArray) idle = g_ptr_array_new();

    FOR_EACH (Workload, workload, workloads) {
        if (workload->use == USE_IDLE && idle_is_exempt(workload))
            workload->mail = OWNER_MAIL_EXEMPT;
        if (workload->use == USE_IDLE && workload->mail == OWNER_MAIL_NONE)
            g_ptr_array_add(idle, workload);
    }
    g_autoptr(GPtrArray) groups = reminder_group_by_owner(idle);
    FOR_EACH (const GPtrArray, group, groups)
        reminder_set_mail(group, mail_owner(mailing, group));
}

void reminder_expire(StoreHandle *store, gint64 now)
{
    g_autoptr(GError) error = NULL;

    if (!store_handle_can_write(store))
        return;
    int count = store_drop_reminders(store->store, now - DAY_S, &error);
    if (error)
        store_handle_fail(store, error);
    if (count > 0)
        log_problem("gave up %d mail%s about idle GPUs, undelivered for a day", count,
                    text_plural(count));
}
