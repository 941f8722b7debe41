/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the hook agrees with its guard, hook/guard.c, which uses only the C library. */
#pragma once

/* Slurm sets it for each of a job's scripts, and not for the HealthCheckProgram. */
#define JOB_SCRIPT_VARIABLE "SLURM_SCRIPT_CONTEXT"

/* The guard ends the hook after this long. */
#define JOB_SCRIPT_LIMIT_S 50

/* The one exit status that the guard passes on. libslurm and the dynamic linker have others. */
#define JOB_SCRIPT_FAILS 2
