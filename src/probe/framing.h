/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Splits a probe's output into sections. Only lines that start with the probe's random mark count:
 *
 *   MARK begin NAME LIMIT    MARK status NAME N [BEGAN ENDED]    MARK end NAME HOW    MARK finish
 *
 * so a banner or a process name is never read as a result, nor partial output as complete. BEGAN
 * and ENDED are the node's uptime, which times a command however late its output is read.
 */
#pragma once

#include "model/evidence.h"

typedef struct {
    char *mark;
    Evidence *evidence;
    GString *line;     /* the unfinished last line */
    GString *unframed; /* the end of what came outside any section */
    Section *open;     /* NULL between sections */
    int open_limit_s;
    gboolean open_is_timed; /* by the node */
    gint64 began_ms;        /* when the first section did; 0 until then */
    gint64 changed_ms;      /* when the last section began or ended */
    gboolean finished;
} Framing;

Framing *framing_new(const char *node, const char *mark);
void framing_free(Framing *framing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Framing, framing_free)

/* Takes standard output, which arrived at `now_ms`. */
void framing_feed(Framing *framing, const char *bytes, gsize length, gint64 now_ms);

/* Takes standard error, which can only explain a failure. */
void framing_add_unframed(Framing *framing, const char *bytes, gsize length);

/* The caller owns the evidence. Unless the probe had finished, the arguments become its failure. */
Evidence *framing_close(Framing *framing, CheckerError code,
                        const char *cause) G_GNUC_WARN_UNUSED_RESULT;
