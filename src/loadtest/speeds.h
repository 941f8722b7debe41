/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the GPUs that are slower than their like. It does no I/O. */
#pragma once

#include "model/load-test.h"

typedef struct Speeds Speeds;

/* Takes the speeds of each TestRun: the latest of each test on each node. */
Speeds *speeds_new(const GPtrArray *runs) G_GNUC_WARN_UNUSED_RESULT;
void speeds_free(Speeds *speeds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Speeds, speeds_free)

/* A TestProblem for each slow GPU of one of those runs. The caller owns the array. */
GPtrArray *speeds_find_slow(const Speeds *speeds, const TestRun *run) G_GNUC_WARN_UNUSED_RESULT;
