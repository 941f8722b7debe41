/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The transport that reaches a node through libssh. */
#pragma once

#include "probe/ssh/host-keys.h"
#include "probe/worker.h"

typedef struct SshTransport SshTransport;

/* Keeps both arguments. NULL sets the error, for a key that cannot be used. */
SshTransport *ssh_transport_new(const SshSettings *settings, const HostKeys *host_keys,
                                GError **error);
void ssh_transport_free(SshTransport *transport);

/* A TransportFunc. */
void ssh_transport(gconstpointer data, const Errand *errand, GError **end);
