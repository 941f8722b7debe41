/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides whether a node's host key is trusted. The site's known_hosts files decide for any node
 * that they name; the keys that we remembered in state_dir decide for the rest.
 */
#pragma once

#include "model/settings.h"
#include "probe/ssh/known-hosts.h"

typedef struct HostKeys HostKeys;

/* Keeps `settings`. A known_hosts that is there but cannot be read is an error. */
HostKeys *host_keys_load(const Settings *settings, GError **error);
void host_keys_free(HostKeys *keys);

/* The KnownKey entries that decide for a node. The caller unrefs the array. */
GPtrArray *host_keys_expected(const HostKeys *keys, const char *name, const char *address);

/* Whether to go on with the key that was shown. For a new one, `line` is what to remember. */
gboolean host_keys_verify(const HostKeys *keys, const GPtrArray *expected, const char *name,
                          const char *address, const KnownKey *shown, char **line, GError **error);

/* Adds such a line to the file in state_dir, unless it has the node already. */
gboolean host_keys_remember(HostKeys *keys, const char *line, GError **error);
