/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Connects to a node, checks its host key and logs in. For the SSH transport's own use. */
#pragma once

#include <libssh/libssh.h>

#include "probe/ssh/host-keys.h"
#include "probe/worker.h"

struct SshTransport {
    const SshSettings *settings;
    const HostKeys *host_keys;
    GPtrArray *keys; /* ssh_key, each read once for all nodes */
    gboolean use_agent;
};

/* Reads the keys that the settings name, or the usual ones. */
gboolean ssh_login_load_keys(struct SshTransport *transport, GError **error);

/* Logs the new session in over `fd`, a connected socket. */
gboolean ssh_login(const struct SshTransport *transport, const Errand *errand, ssh_session session,
                   int fd, GError **error);
