/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An index of known_hosts files. libssh reads the whole file twice for each connection and takes
 * no notice of @revoked, so the files are read once here.
 */
#pragma once

#include <glib.h>

typedef struct KnownHosts KnownHosts;

typedef struct {
    const char *type;
    const char *key; /* base64 */
    const char *path;
    guint line;
} KnownKey;

KnownHosts *known_hosts_new(void);
void known_hosts_free(KnownHosts *hosts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KnownHosts, known_hosts_free)

/* Adds a file's entries, and passes over lines that make no sense, as OpenSSH does. */
void known_hosts_add(KnownHosts *hosts, const char *path, const char *text);

/* How the files spell a host: "name" for port 22, else "[name]:port". The caller frees it. */
char *known_hosts_spell(const char *host, int port);

/* Appends the KnownKey of each entry for a host, so spelled. They belong to `hosts`. */
void known_hosts_find(const KnownHosts *hosts, const char *spelled, GPtrArray *keys);

/* The @revoked entry for this key, or NULL. */
const KnownKey *known_hosts_revoked(const KnownHosts *hosts, const char *key);
