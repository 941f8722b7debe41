/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The texts of one gpu element, on their way from smi-xml.c, which finds them, to readings.c. */
#pragma once

#include "nvidia/private.h"

typedef enum {
    FIELD_NONE,
    /* The core readings: "Unknown Error" means a dead GPU here, and is harmless elsewhere. */
    FIELD_TEMPERATURE,
    FIELD_PERFORMANCE_STATE,
    FIELD_ECC_MODE,
    FIELD_MEMORY_TOTAL,
    FIELD_MEMORY_USED,
    FIELD_LAST_CORE = FIELD_MEMORY_USED,

    FIELD_COLLAPSED, /* an error that stands in place of an element's children */
    FIELD_ADDRESS,
    FIELD_MODEL,
    FIELD_UUID,
    FIELD_SERIAL,
    FIELD_VBIOS,
    FIELD_PERSISTENCE,
    FIELD_MIG_MODE,
    FIELD_VIRTUALIZATION,
    FIELD_LICENCE,
    FIELD_UTILIZATION,
    FIELD_CONTROLLER,
    FIELD_ENCODER,
    FIELD_DECODER,
    FIELD_JPEG,
    FIELD_OPTICAL_FLOW,
    FIELD_RECOVERY_ACTION,
    FIELD_RESET_REQUIRED,
    FIELD_DRAIN_AND_RESET,
    FIELD_PCIE_WIDTH,
    FIELD_PCIE_MAX_WIDTH,
    FIELD_PCIE_GENERATION,
    FIELD_PCIE_MAX_GENERATION,
    FIELD_HW_SLOWDOWN,
    FIELD_HW_THERMAL,
    FIELD_SW_THERMAL,
    FIELD_POWER_BRAKE,
    FIELD_SRAM_THRESHOLD,
    FIELD_UNREPAIRABLE,
    FIELD_CHANNEL_REPAIR,
    FIELD_TPC_REPAIR,
    FIELD_RETIREMENT_PENDING,
    FIELD_BLACKLIST_PENDING,
    FIELD_REMAP_PENDING,
    FIELD_REMAP_FAILURE,
    FIELD_FABRIC_STATE,
    FIELD_FABRIC_STATUS,
    FIELD_FABRIC_SUMMARY,
    FIELD_FABRIC_BANDWIDTH,
    /* Each of these is the sum of several elements. */
    FIELD_UNCORRECTABLE,
    FIELD_MIG_UNCORRECTABLE,
    FIELD_CORRECTED,
    FIELD_RETIRED_PAGES,
    FIELD_COUNT
} Field;

#define READING_SIZE 80

/* Starts as all zeros. */
typedef struct {
    char texts[FIELD_COUNT][READING_SIZE];
    int mig_devices;
} Readings;

/* Records the text of an element: printable ASCII, without white space around it. */
void readings_set(Readings *readings, Field field, const char *text);

/* What they mean. The caller owns the GPU. */
Gpu *readings_to_gpu(const Readings *readings) G_GNUC_WARN_UNUSED_RESULT;
