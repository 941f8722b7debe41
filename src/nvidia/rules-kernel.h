/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rules about the kernel log: one for each class of Xid and SXid. */
#pragma once

#include "health/judge.h"

void rule_gpu_off_bus(Judge *judge);
void rule_xid_replace(Judge *judge);
void rule_xid_reboot(Judge *judge);
void rule_xid_reset(Judge *judge);
void rule_xid_warning(Judge *judge);
void rule_xid_application(Judge *judge);
void rule_sxid_fatal(Judge *judge);
void rule_sxid_nonfatal(Judge *judge);
void rule_sxid_corrected(Judge *judge);
