/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The part of a node's memo that has the problems which load tests have found, for as long as they
 * count. The rules report them at each probe, so they go the way of any other finding.
 */
#pragma once

#include "model/load-test.h"
#include "model/memo.h"

/* Each TestProblem in the memo, or in its text, which may be NULL. The caller owns the array. */
GPtrArray *test_memo_read(GKeyFile *memo) G_GNUC_WARN_UNUSED_RESULT;
GPtrArray *test_memo_load(const char *text) G_GNUC_WARN_UNUSED_RESULT;

/* This and the next may replace the text. */
void test_memo_save(const GPtrArray *problems, char **text);

/* Takes out the failures, or only those that were found under a drain. TRUE if there were any. */
gboolean test_memo_forget_failures(char **text, gboolean only_of_drain);
