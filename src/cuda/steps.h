/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the child processes do. Only they start CUDA, which does not survive a fork. */
#pragma once

#include "cuda/worker.h"

enum {
    MAX_GPUS = 64,
    COPY_STEPS = 2, /* that follow the load, in the test of each GPU */
};

/* All the processes share this. */
typedef struct {
    Worker lister;
    int count;
    Worker gpus[MAX_GPUS]; /* in CUDA's order */
} Crew;

/* The first step fills in the count and the addresses. The second only ends the process. */
_Noreturn void steps_list_gpus(Crew *crew);

/* The load, and then COPY_STEPS steps during which no other GPU may be at work. */
_Noreturn void steps_test_gpu(Crew *crew, int ordinal, int seconds);
