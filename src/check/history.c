/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads what the store knows of the selected nodes. A store that fails does not stop the run. */
#include "check/check.h"

#include "policy/policy.h"
#include "util/clock.h"

void check_load_history(const Settings *settings, StoreHandle *store, const GPtrArray *cases)
{
    Policy policy = { .settings = settings, .now = clock_now() };
    g_autoptr(GError) error = NULL;

    g_return_if_fail(settings && store && cases);
    if (store->store && !store_load_cases(store->store, cases, policy.now, &error)) {
        store_handle_fail(store, error);
        FOR_EACH (Case, c, cases) {
            history_free(c->history);
            c->history = history_new(c->node->name);
        }
    }
    check_load_silences(store, cases);
    FOR_EACH (Case, c, cases)
        policy_reconcile(&policy, c);
}

void check_load_silences(StoreHandle *store, const GPtrArray *cases)
{
    g_return_if_fail(store && cases);
    g_autoptr(GError) error = NULL;

    if (!store->store)
        return;
    g_autoptr(GHashTable) silences = store_load_silences(store->store, clock_now(), &error);
    if (!silences) {
        store_handle_fail(store, error);
        return;
    }
    FOR_EACH (Case, c, cases)
        c->silenced = g_hash_table_contains(silences, c->node->name);
}
