/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets a run continue when the store fails: with what it can still read, or else without it. */
#include "store/store.h"

#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"

static Store *open_sound_to_read(const char *state_dir)
{
    g_autoptr(Store) store = store_open(state_dir, STORE_READ, NULL);

    return store && store_check_integrity(store, NULL) ? g_steal_pointer(&store) : NULL;
}

void store_handle_open(StoreHandle *handle, const char *state_dir, StoreMode mode)
{
    g_return_if_fail(handle && !handle->store);
    g_autoptr(GError) error = NULL;

    handle->mode = mode;
    handle->store = store_open(state_dir, mode, &error);
    if (handle->store)
        return;
    if (mode == STORE_WRITE && error_code(error) == CHECKER_ERROR_FAILED)
        handle->store = open_sound_to_read(state_dir);
    store_handle_fail(handle, error);
}

void store_handle_fail(StoreHandle *handle, const GError *error)
{
    g_return_if_fail(handle && error);
    if (!store_handle_can_write(handle) || error_code(error) == CHECKER_ERROR_LOCKED)
        g_clear_pointer(&handle->store, store_close);
    log_failure("%s; continuing without %sthe history", error->message,
                handle->store ? "adding to " : "");
    if (!handle->failure)
        handle->failure = g_strdup(error->message);
}

void store_handle_check(StoreHandle *handle)
{
    /* To close it would wait for the file system too. */
    static G_GNUC_UNUSED Store *volatile abandoned;
    g_autoptr(GError) error = NULL;

    if (!handle->store || store_answers(handle->store, &error))
        return;
    abandoned = g_steal_pointer(&handle->store);
    store_handle_fail(handle, error);
}

gboolean store_handle_works(const StoreHandle *handle)
{
    return handle->store && !handle->failure;
}

gboolean store_handle_can_write(const StoreHandle *handle)
{
    return store_handle_works(handle) && handle->mode == STORE_WRITE;
}

void store_handle_clear(StoreHandle *handle)
{
    g_clear_pointer(&handle->store, store_close);
    g_clear_pointer(&handle->failure, g_free);
}

gint64 store_oldest_kept(int history_days, gint64 now)
{
    /* max_per_week is counted from the history. */
    return now - MAX((gint64)history_days * DAY_S, WEEK_S);
}

void store_handle_prune(StoreHandle *handle, int history_days)
{
    g_autoptr(GError) error = NULL;
    gint64 before = store_oldest_kept(history_days, clock_now());

    if (store_handle_can_write(handle) && !store_prune(handle->store, before, &error))
        store_handle_fail(handle, error);
}
