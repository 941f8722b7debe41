/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A check as a plugin of Nagios or Icinga prints it. */
#pragma once

#include <glib.h>

typedef struct {
    int status;             /* the exit status, from 0 to 3 */
    const GPtrArray *cases; /* NULL if the check failed */
    const char *problems;   /* cleaned lines that would have gone to standard error */
    const char *details;    /* cleaned lines for people */
    double duration_s;
} PluginReport;

/* One line with the summary and the performance data, then the problems and the details. */
void nagios_render(const PluginReport *report, GString *out);
