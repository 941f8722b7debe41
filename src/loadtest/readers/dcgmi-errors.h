/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each of DCGM's errors says about the hardware. */
#pragma once

#include "model/load-test.h"

/* The numbers are 0 where the output has none, as before DCGM 3.2. */
typedef struct {
    const char *text; /* never NULL */
    int id;
    int category;
    int severity;
} DcgmError;

typedef enum {
    DCGM_PROBLEM,       /* it has a ProblemKind */
    DCGM_COULD_NOT_RUN, /* the GPU was busy, or DCGM itself failed */
    DCGM_UNRECOGNIZED,
} DcgmMeaning;

/* Sets `kind` for DCGM_PROBLEM. */
DcgmMeaning dcgm_error_classify(const DcgmError *error, ProblemKind *kind);

/* Whether DCGM is known to go on to its load tests after this set-up error. */
gboolean dcgm_error_is_harmless(const DcgmError *error);
