/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each of these is defined in the file of its name, but ps and jobs share usage.c. */
#pragma once

#include "cmd/cli.h"

extern const Command command_check;
extern const Command command_doctor;
extern const Command command_history;
extern const Command command_hook;
extern const Command command_init;
extern const Command command_jobs;
extern const Command command_probe;
extern const Command command_ps;
extern const Command command_resume;
extern const Command command_silence;
extern const Command command_status;
extern const Command command_sweep;
