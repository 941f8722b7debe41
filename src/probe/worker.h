/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A process that starts probes, one after another, and passes their output on. It keeps no
 * deadline and judges nothing: the prober kills one that overstays.
 */
#pragma once

#include <sys/types.h>

#include "model/settings.h"

/* One probe, as a transport gets it. */
typedef struct {
    int wire; /* for what the transport has to say; see wire.h */
    const char *name;
    const char *address;
    const char *script;
} Errand;

/* Runs the errand to its end, and always sets `end` to how it ended. */
typedef void (*TransportFunc)(gconstpointer transport, const Errand *errand, GError **end);

typedef struct {
    pid_t pid; /* 0 when there is no process */
    int wire;
} Worker;

gboolean worker_start(Worker *worker, TransportFunc func, gconstpointer transport, GError **error);

/* FALSE if the worker has gone. */
gboolean worker_send(const Worker *worker, const char *name, const char *address,
                     const char *script);

/* Ends it, and whatever it started. */
void worker_stop(Worker *worker);
