/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The weekly mail to a user whose jobs have made little use of many GPU-hours. */
#include "usage/private.h"

#include "util/text.h"

enum { MANY_GPU_HOURS = 50 };

typedef struct {
    const char *user;
    IdleSettings rules; /* of the first of their sums */
    Mean use;
    Mean limit; /* low_percent, which may differ among their partitions */
} Week;

static void add_sum(GPtrArray *weeks, GHashTable *by_user, const Waste *waste,
                    const IdleSettings *rules)
{
    Week *week = g_hash_table_lookup(by_user, waste->user);

    if (!week) {
        week = g_new(Week, 1);
        *week = (Week){ .user = waste->user, .rules = *rules };
        g_hash_table_insert(by_user, waste->user, week);
        g_ptr_array_add(weeks, week);
    }
    mean_add(&week->use, (Mean){ waste->measured_s, waste->sum.use.sum }, 1);
    mean_add(&week->limit, (Mean){ 1, rules->low_percent }, waste->measured_s);
}

/* Each Week of a user who has been seen for that long, of the jobs that low_percent applies to. */
static GPtrArray *sum_weeks(const Mailing *mailing, const GPtrArray *sums, const char *users)
{
    g_autoptr(GHashTable) by_user = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *weeks = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (const Waste, waste, sums) {
        IdleSettings rules = workloads_find_rules(mailing->settings, waste->partition, waste->qos,
                                                  waste->interactive);

        if (rules.low_percent > 0 && !waste->is_namespace && !waste->spared &&
            mailing->now - waste->since >= WEEK_S &&
            (!users || text_list_has(users, waste->user)) &&
            !idle_exempts(&rules, waste->user, waste->account, waste->qos, waste->partition))
            add_sum(weeks, by_user, waste, &rules);
    }
    return weeks;
}

static void mail_user(Mailing *mailing, const Week *week)
{
    Owner owner = { .user = week->user };

    if (!reminder_load_owner(mailing->store, &owner) ||
        (owner.low_mailed && mailing->now - owner.low_mailed < WEEK_S))
        return;
    char **to = recipients_of_user(mailing->reminder, &week->rules, week->user);
    if (!to)
        return;
    Message *message =
        idle_mail_low_use(week->user, week->use, mean_percent(week->limit), mailing->now);
    recipients_address(message, to, &week->rules);
    owner.low_mailed = mailing->now;
    reminder_post(mailing, message, &owner, NULL);
}

static gboolean is_set(const Settings *settings)
{
    FOR_EACH (const IdleGroup, group, settings->idle_groups) {
        if (group->values.low_percent > 0)
            return TRUE;
    }
    return settings->idle.low_percent > 0;
}

void low_use_queue(Mailing *mailing, const char *users)
{
    StoreHandle *store = mailing->store;
    g_autoptr(GError) error = NULL;

    if (!is_set(mailing->settings) || !store->store)
        return;
    g_autoptr(GPtrArray) sums =
        store_load_waste(store->store, mailing->now - WEEK_S, mailing->now + HOUR_S, &error);
    if (!sums) {
        store_handle_fail(store, error);
        return;
    }
    g_autoptr(GPtrArray) weeks = sum_weeks(mailing, sums, users);
    FOR_EACH (const Week, week, weeks) {
        if (week->use.seconds >= MANY_GPU_HOURS * HOUR_S &&
            mean_percent(week->use) < mean_percent(week->limit))
            mail_user(mailing, week);
    }
}
