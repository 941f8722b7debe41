/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Probes many nodes at once. One poll loop gives requests to at most `fanout` workers, and keeps
 * every deadline and the limit on output on this side, whatever a node or a library does.
 */
#pragma once

#include "model/evidence.h"
#include "probe/script.h"

#define PROBER_MAX_OUTPUT_BYTES (8 << 20)

typedef struct Prober Prober;

/*
 * What to do with the host key of a node that is seen for the first time. NEW_KEYS_KEEP also saves
 * the cache of hashed known_hosts lines.
 */
typedef enum { NEW_KEYS_KEEP_IF_ABLE, NEW_KEYS_FORGET, NEW_KEYS_KEEP } NewKeys;

/* Called once for each request, and owns the evidence. It may add requests. */
typedef void (*ProbeDone)(const ProbeRequest *request, Evidence *evidence, gpointer data);

/* Keeps `settings`. NULL sets the error, for keys that cannot be read. */
Prober *prober_new(const Settings *settings, NewKeys new_keys,
                   GError **error) G_GNUC_WARN_UNUSED_RESULT;
void prober_free(Prober *prober);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prober, prober_free)

/* At that time, every probe that is running or waiting fails. */
void prober_set_deadline(Prober *prober, gint64 deadline_ms);

/* Queues a copy of the request, with references of its own to `checks` and `commands`. */
void prober_add(Prober *prober, const ProbeRequest *request);

/* Returns when every request is done and every worker has ended. */
void prober_run(Prober *prober, ProbeDone done, gpointer data);

/* Runs just this request. The caller owns the evidence. */
Evidence *prober_run_one(Prober *prober, const ProbeRequest *request) G_GNUC_WARN_UNUSED_RESULT;
