/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This machine's name, as other machines know it. */
#pragma once

/*
 * With its domain, as "hostname -f" finds it; without, if the resolver knows none or is slow. Only
 * the first call asks.
 */
const char *host_full_name(void);
