/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets a run go on when its store fails. */
#include "store/store.h"

#include "util/log.h"

void store_handle_open(StoreHandle *handle, const char *state_dir, StoreMode mode)
{
    g_autoptr(GError) error = NULL;

    g_return_if_fail(handle && !handle->store);

    handle->mode = mode;
    handle->store = store_open(state_dir, mode, &error);
    if (!handle->store)
        store_handle_fail(handle, error);
}

void store_handle_fail(StoreHandle *handle, const GError *error)
{
    g_return_if_fail(handle && error);

    log_failure("%s; going on without the history", error->message);
    store_handle_clear(handle);
    handle->failure = g_strdup(error->message);
}

gboolean store_handle_can_write(const StoreHandle *handle)
{
    return handle->store && handle->mode == STORE_WRITE;
}

void store_handle_clear(StoreHandle *handle)
{
    g_clear_pointer(&handle->store, store_close);
    g_clear_pointer(&handle->failure, g_free);
}
