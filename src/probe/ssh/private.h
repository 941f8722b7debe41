/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of probe/ssh/ share. */
#pragma once

#include <libssh/libssh.h>

#include "probe/ssh/ssh.h"

/* An index of known_hosts files. */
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

/* Adds a file's entries, and skips lines that make no sense, as OpenSSH does. */
void known_hosts_add(KnownHosts *hosts, const char *path, const char *text);

/* A host's name in the files: "host" for port 22, else "[host]:port". The caller frees it. */
char *known_hosts_name(const char *host, int port);

/* Appends the KnownKey of each entry for such a name. They belong to `hosts`. */
void known_hosts_find(KnownHosts *hosts, const char *name, GPtrArray *keys);

/* The @revoked entry for this key, or NULL. */
const KnownKey *known_hosts_revoked(const KnownHosts *hosts, const char *key);

/* The first @cert-authority entry for such a name, or NULL. known_hosts_find() gives none. */
const KnownKey *known_hosts_find_authority(const KnownHosts *hosts, const char *name);

/* The first @cert-authority entry, if the files have no host's own key at all; else NULL. */
const KnownKey *known_hosts_only_authority(const KnownHosts *hosts);

/* The cache lines that known_hosts_find() has made since the last call. The caller frees them. */
char *known_hosts_take_matches(KnownHosts *hosts);

/* Adds such lines, which must be complete and from an index of the same hashed names. */
void known_hosts_add_matches(KnownHosts *hosts, const char *matches);

/* The whole cache as the text of a file. The caller frees it. */
GString *known_hosts_export_cache(const KnownHosts *hosts);

/* Adds such a text. FALSE, and nothing is added, if it is damaged or for other hashed names. */
gboolean known_hosts_import_cache(KnownHosts *hosts, const GString *text);

/* The user and the keys to log in with. */
typedef struct Login Login;

/* Keeps `settings`. NULL sets the error, for an [ssh] keyfilename that cannot be used. */
Login *login_new(const SshSettings *settings, GError **error);
void login_free(Login *login);

/* libssh's limit for each wait. The prober's deadline comes first, since it reports the stage. */
long login_timeout_s(const SshSettings *settings);

/* FALSE may have disconnected. The code is CHECKER_ERROR_NO_LOGIN_KEY, LOGIN, LOGIN_CLOSED or
 * NO_SHELL. */
gboolean login_authenticate(const Login *login, const WorkerTask *task, ssh_session session,
                            GError **error);

struct SshTransport {
    const Settings *settings;
    Login *login;
    /* The host keys */
    KnownHosts *site;
    KnownHosts *remembered;
    char *remembered_path;
    char *cache_path; /* of the hashed names in `site` */
    gboolean cache_changed;
};

/* FALSE sets the error, for an [ssh] known_hosts that cannot be read. */
gboolean host_keys_load(SshTransport *ssh, GError **error);

/* The KnownKey entries that decide for a node. The caller unrefs the array. */
GPtrArray *host_keys_expected(SshTransport *ssh, const WorkerTask *task);

/* Whether to trust the key that the node showed. A new one is sent to the prober. */
gboolean host_keys_verify(SshTransport *ssh, const WorkerTask *task, const GPtrArray *expected,
                          const KnownKey *shown, GError **error);
