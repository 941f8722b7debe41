/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of rules, and the verdict that they reach on a snapshot. */
#pragma once

#include "model/criteria.h"
#include "model/snapshot.h"
#include "model/verdict.h"

#define CODE_GPU_MISSING "gpu-missing"
#define CODE_GPU_LOST "gpu-lost"
#define CODE_SMI_HANG "smi-hang"
#define CODE_LEFTOVER "leftover-process"

/* Kernel log lines up to `settled`, which may be NULL, do not count. The caller owns the result. */
Verdict *rules_judge(const Snapshot *snapshot, const Criteria *criteria,
                     const LogPosition *settled);

/* Every built-in code, in the table's order, ended by NULL. */
const char *const *rules_codes(void);

/* Whether a fault with this code needs a reboot to count as repaired, as Xid and ECC faults do. */
gboolean rules_needs_boot(const char *code);

/* The usual remedy for this code; none for a code that is not built in. */
Remedy rules_remedy(const char *code);

/* The default severity for this code; SEVERITY_IGNORE for a code that is not built in. */
Severity rules_severity(const char *code);
