/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What CUDA_STAND_IN_FAULTS can do to a GPU. */
#include "stand-in.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[] = {
    [FAULT_PRODUCT] = "product",       /* a bit of an operand flips, in the second product only */
    [FAULT_SWAP] = "swap",             /* two columns of the second product change places */
    [FAULT_MEMORY_0] = "memory-0",     /* a bit high in its memory is stuck at 0 */
    [FAULT_MEMORY_1] = "memory-1",     /* the same bit is stuck at 1 */
    [FAULT_TO_GPU] = "to-gpu",         /* a bit flips in large copies from the host */
    [FAULT_FROM_GPU] = "from-gpu",     /* and to the host */
    [FAULT_PEER] = "peer",             /* and to another GPU */
    [FAULT_PEER_LOST] = "peer-lost",   /* its copies to another GPU never arrive */
    [FAULT_SLOW] = "slow",             /* it works at 70% of the speed */
    [FAULT_FAIL] = "fail",             /* a product gives a CUDA error */
    [FAULT_CRASH] = "crash",           /* a product kills the process */
    [FAULT_HANG] = "hang",             /* a product never ends */
    [FAULT_BUSY] = "busy",             /* most of its memory is in use */
    [FAULT_FULL] = "full",             /* no memory can be allocated */
    [FAULT_NO_PEER] = "no-peer",       /* it has no peer access */
    [FAULT_INTEGRATED] = "integrated", /* taking half of its memory kills the process */
};

static bool is_listed(const char *gpu, Fault fault)
{
    const char *faults = getenv("CUDA_STAND_IN_FAULTS");
    char list[1024];
    char entry[64];

    snprintf(list, sizeof list, ",%s,", faults ? faults : "");
    snprintf(entry, sizeof entry, ",%s=%s,", gpu, names[fault]);
    return strstr(list, entry);
}

bool gpu_has(const Gpu *gpu, Fault fault)
{
    char index[16];

    snprintf(index, sizeof index, "%d", gpu->index);
    return is_listed(index, fault) || is_listed("all", fault);
}

void gpu_spend(Gpu *gpu, double amount, double per_second)
{
    gpu->clock_s += amount / per_second / (gpu_has(gpu, FAULT_SLOW) ? 0.7 : 1);
}
