/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The probe as text for a node's shell. */
#pragma once

#include "model/request.h"

/* A shell command to run on the node. No rule judges it: the caller reads its section. */
typedef struct {
    const char *section; /* static; lower-case letters, digits and dashes */
    int limit_s;
    char *line;
    gboolean is_whole; /* its text and its output may be long; otherwise only the last lines come */
} ProbeCommand;

/* An empty array that owns its commands. */
GPtrArray *probe_commands_new(void) G_GNUC_WARN_UNUSED_RESULT;
ProbeCommand *probe_commands_add(GPtrArray *commands, const char *section, int limit_s,
                                 const char *format, ...) G_GNUC_PRINTF(4, 5);

/* The seconds that the request may take on the node. */
int script_budget_s(const Settings *settings, const ProbeRequest *request);

/* The text for `/bin/sh -s`, which frames its output with `mark`. The caller frees it. */
char *script_build(const Settings *settings, const ProbeRequest *request,
                   const char *mark) G_GNUC_WARN_UNUSED_RESULT;

/* A file for any machine's sh, whose output evidence_parse() reads. The caller frees it. */
char *script_build_standalone(const Settings *settings) G_GNUC_WARN_UNUSED_RESULT;
