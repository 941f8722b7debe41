/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kubeconfig files, which kubectl reads and merges for us. */
#pragma once

#include "kube/credentials.h"

/* Whether kubectl would look for one without being told. */
gboolean kubeconfig_exists(void);

/* Fills in empty credentials. With a NULL `file` or `context`, kubectl chooses it. */
gboolean kubeconfig_read(Credentials *credentials, const char *file, const char *context,
                         gint64 deadline_ms, GError **error);
