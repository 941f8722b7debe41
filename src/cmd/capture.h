/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Holds back what is written to standard error, for a command that must print something first. */
#pragma once

#include <glib.h>

typedef struct {
    int original; /* -1 if nothing is being held back */
    int held;
} Capture;

/* Never blocks a writer: what a pipe has no room for is lost. */
Capture capture_begin(void);

/* Gives standard error back, and returns what was written, as cleaned lines. The caller frees it.
 */
char *capture_end(const Capture *capture);
