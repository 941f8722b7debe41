/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The transport that reaches a node through libssh, and the host keys that it trusts. */
#pragma once

#include "model/settings.h"
#include "probe/worker.h"

typedef struct SshTransport SshTransport;

/* Keeps `settings`. NULL sets the error, for a known_hosts or a login key that cannot be used. */
SshTransport *ssh_transport_new(const Settings *settings, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void ssh_transport_free(SshTransport *transport);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SshTransport, ssh_transport_free)

/* Adds the line of a PACKET_HOST_KEY to the file in state_dir, unless it has the node already. */
gboolean host_keys_remember(SshTransport *ssh, const char *line,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * If the site's files have a @cert-authority line for the node and no key, a sentence that says
 * so; else NULL. The caller frees it.
 */
char *host_keys_describe_authority(SshTransport *ssh, const char *node,
                                   const char *address) G_GNUC_WARN_UNUSED_RESULT;

/* Adds a PACKET_HOST_MATCHES to the cache of hashed names. */
void host_keys_add_matches(SshTransport *ssh, const char *matches);

/* Writes the cache to state_dir, if it has grown. A failure only costs the next run time. */
void host_keys_save_matches(SshTransport *ssh);

/*
 * A TransportFunc. The code of `end` is CHECKER_ERROR_HOST_KEY_CHANGED, HOST_KEY_UNKNOWN,
 * HOST_AUTHORITY, NO_LOGIN_KEY, LOGIN, LOGIN_CLOSED, NO_SHELL or else UNREACHABLE.
 */
void ssh_transport(gpointer data, const WorkerTask *task, GError **end);
