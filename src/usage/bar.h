/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cells that the tables of processes and of workloads share. */
#pragma once

#include "report/table.h"

/* As in "0", or "0/2" for a MIG device; "-" for an index of -1. */
void gauge_add_gpu(Table *table, int index, int mig_index);

/* "-" for NaN and for less than 0. */
void gauge_add_percent(Table *table, double percent);

/* Two cells: MiB used of the total, and a bar. */
void gauge_add_memory(Table *table, int used_mib, int total_mib);

/* "-" for NULL. */
void gauge_add_text(Table *table, const char *text);

/* "-" for less than 0. */
void gauge_add_number(Table *table, int number);
