/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The lock under which one run at a time changes nodes and their histories. A sweep that finds it
 * taken does nothing, since another is doing its work. A turn of the test command does not do that
 * work, so it holds a second lock, for which a sweep waits.
 */
#include "sweep/sweep.h"

#include "util/clock.h"
#include "util/fd.h"
#include "util/file.h"
#include "util/log.h"

enum { TURN_WAIT_PERCENT = 10 }; /* of sweep_timeout_s */

static int lock = -1;
static int turn_lock = -1;

gboolean sweep_lock(const Settings *settings, int wait_s)
{
    g_autofree char *path = g_build_filename(settings->misc.state_dir, "sweep.lock", NULL);
    g_autoptr(GError) error = NULL;

    lock = state_dir_lock(path, clock_after_s(wait_s), &error);
    if (lock >= 0)
        return TRUE;
    if (error)
        log_failure("%s", error->message);
    return error != NULL;
}

/* It only orders the waiting, so a run goes on without it. */
static void lock_turn(const Settings *settings, int wait_s)
{
    g_autofree char *path = g_build_filename(settings->misc.state_dir, "test.lock", NULL);

    turn_lock = state_dir_lock(path, clock_after_s(wait_s), NULL);
}

gboolean sweep_lock_after_turn(const Settings *settings)
{
    if (settings->tests->len > 0)
        lock_turn(settings, settings->misc.sweep_timeout_s * TURN_WAIT_PERCENT / 100);
    gboolean is_ours = sweep_lock(settings, 0);
    fd_close(&turn_lock);
    return is_ours;
}

gboolean sweep_lock_for_turn(const Settings *settings)
{
    lock_turn(settings, settings->misc.sweep_timeout_s);
    return sweep_lock(settings, settings->misc.sweep_timeout_s);
}

void sweep_unlock(void)
{
    fd_close(&lock);
    fd_close(&turn_lock);
}
