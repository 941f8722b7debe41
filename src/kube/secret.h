/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading secrets within a deadline and a cap on size, with errors that never quote them. */
#pragma once

#include "kube/json.h"

/* The file's text, as a new string. */
char *secret_from_file(const char *path, gint64 deadline_ms, GError **error);

/* The JSON that a program prints. It gets no input, and `environment` unless that is NULL. */
json_t *secret_from_program(const char *const *argv, char **environment, gint64 deadline_ms,
                            GError **error);
