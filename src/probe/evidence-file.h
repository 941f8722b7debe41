/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Evidence as text that is safe on a terminal, and back. gpu-checker(8) describes the format. */
#pragma once

#include "model/evidence.h"

#define EVIDENCE_MAX_BYTES (64 << 20)

/* The standalone probe's output has a line of this, its mark and the node's name. */
#define EVIDENCE_RAW_START "gpu-checker-probe 1"

/* The caller frees it. */
char *evidence_format(const Evidence *evidence) G_GNUC_WARN_UNUSED_RESULT;

/* That text with a summary for people at its top, which every release reads as the same evidence.
 */
char *evidence_add_summary(const char *saved, GString *summary) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Reads that text, or the output of the standalone probe. The caller owns the result; NULL sets an
 * error that names the line.
 */
Evidence *evidence_parse(const char *text, gsize length, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The same from a file or, for "-", from standard input. */
Evidence *evidence_load(const char *path, GError **error) G_GNUC_WARN_UNUSED_RESULT;
