/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the numbers of Xids and SXids mean. */
#pragma once

#include "model/snapshot.h"

typedef enum {
    XID_CLASS_HARMLESS, /* nothing to report */
    XID_CLASS_APPLICATION,
    XID_CLASS_WARNING, /* unknown numbers too */
    XID_CLASS_RESET,
    XID_CLASS_REBOOT,
    XID_CLASS_REPLACE,
    XID_CLASS_OFF_BUS,
    SXID_CLASS_CORRECTED,
    SXID_CLASS_NONFATAL,
    SXID_CLASS_FATAL,
} XidClass;

typedef struct {
    XidClass class;
    Remedy remedy; /* none: that of the class */
    const char *meaning;
} XidInfo;

XidInfo xid_describe(const KernelEvent *event);
