/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A child process that works in steps, each when its parent allows it, and dies with its parent. A
 * Worker must lie in memory that the two share.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    char pci[32]; /* of its GPU; empty if it has none */
    pid_t pid;
    atomic_int steps_allowed;
    atomic_int steps_done;
    atomic_bool has_ended;
    atomic_int status; /* one of say.h; STATUS_PASSED while it lives */
} Worker;

/* As fork(): true in the child, whose first step is allowed at once. */
bool worker_fork(Worker *worker);

/* In the child: ends a step, and waits until the next is allowed. */
void worker_await_turn(Worker *worker);

/* In the parent. */
void worker_allow_step(Worker *worker);

/*
 * In the parent: waits until the child has done what it was allowed, or has ended. It is killed at
 * the deadline, which is by monotonic_s(). This prints an error for a child that could not.
 */
void worker_await_step(Worker *worker, double deadline);
