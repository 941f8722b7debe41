/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the numbers of Xids and SXids mean.
 *
 * The classes follow the immediate action in NVIDIA's Xid catalog of October 2025, for Ampere and
 * later. Xid 109 is only a warning, as in NVIDIA's own device plugin: jobs can cause it.
 */
#include "nvidia/private.h"

typedef struct {
    int first;
    int last;
    XidClass class;
    const char *meaning;
} Row;

#define APPLICATION XID_CLASS_APPLICATION
#define WARNING XID_CLASS_WARNING
#define RESET XID_CLASS_RESET

static const Row xids[] = {
    { 8, 8, APPLICATION, "work stalled until a timeout" },
    { 11, 11, APPLICATION, "bad command stream" },
    { 13, 13, APPLICATION, "exception in a program" },
    { 25, 25, APPLICATION, "bad command stream" },
    { 31, 31, APPLICATION, "bad memory address" },
    { 32, 32, APPLICATION, "corrupt command stream" },
    { 37, 38, WARNING, "firmware error" },
    { 39, 41, APPLICATION, "copy engine exception" },
    { 43, 43, APPLICATION, "stopped after a program's fault" },
    { 44, 44, WARNING, "fault during a context switch" },
    { 45, 45, APPLICATION, "clean-up after a kill or another error" },
    { 46, 46, RESET, "the GPU stopped working" },
    { 48, 48, RESET, "uncorrectable ECC error" },
    { 54, 54, XID_CLASS_REPLACE, "auxiliary power missing" },
    { 60, 60, APPLICATION, "video processor exception" },
    { 62, 62, RESET, "internal controller halted" },
    { 63, 63, WARNING, "memory marked for repair" },
    { 64, 64, XID_CLASS_REPLACE, "memory repair failed" },
    { 66, 67, WARNING, "illegal access by the driver" },
    { 68, 68, APPLICATION, "video decoder exception" },
    { 69, 69, APPLICATION, "graphics class error" },
    { 70, 72, APPLICATION, "copy engine exception" },
    { 74, 74, RESET, "NVLink error" },
    { 75, 77, APPLICATION, "copy engine exception" },
    { 78, 78, WARNING, "a vGPU failed to start" },
    { XID_OFF_BUS, XID_OFF_BUS, XID_CLASS_OFF_BUS, "fallen off the bus" },
    { 80, 80, APPLICATION, "corrupt data reached the GPU" },
    { 82, 84, APPLICATION, "video or image engine error" },
    { 85, 85, APPLICATION, "copy engine exception" },
    { 86, 86, APPLICATION, "video or image engine error" },
    { 88, 89, APPLICATION, "video or image engine error" },
    { 92, 92, WARNING, "many corrected ECC errors" },
    { 93, 93, WARNING, "infoROM written too often" },
    { 94, 94, APPLICATION, "memory error contained in one program" },
    { 95, 95, RESET, "uncontained memory error" },
    { 96, 105, APPLICATION, "video or image engine error" },
    { 106, 107, WARNING, "management bus test message" },
    { 109, 109, WARNING, "context switch timed out" },
    { 110, 110, RESET, "security fault" },
    { 119, 119, RESET, "GSP firmware did not answer" },
    { 120, 120, RESET, "GSP firmware error" },
    { 121, 121, WARNING, "corrected error on the link to the CPU" },
    { 126, 135, APPLICATION, "copy engine exception" },
    { 136, 136, RESET, "link training failed" },
    { 137, 137, APPLICATION, "NVLink access without privilege" },
    { 139, 139, APPLICATION, "video or image engine error" },
    { 140, 140, RESET, "ECC error that the driver could not handle" },
    { 141, 141, WARNING, "CUDA fast path error" },
    { 142, 142, WARNING, "video encoder error" },
    { 143, 143, RESET, "the GPU failed to initialise" },
    { 144, 150, WARNING, "non-fatal NVLink error" }, /* unless the line says Fatal */
    { 151, 151, XID_CLASS_REBOOT, "key rotation error" },
    { 152, 153, WARNING, "deep learning accelerator error" },
    { 155, 155, RESET, "NVLink error declared by software" },
    { 156, 156, RESET, "a resource was retired" },
    { 157, 157, WARNING, "a resource could not be retired" },
    { 158, 158, RESET, "fatal timeout" },
    { 159, 159, WARNING, "error on the coherent link to the CPU" },
    { 160, 160, WARNING, "a memory channel was retired" },
    { 161, 161, WARNING, "a memory channel could not be retired" },
    { 162, 165, WARNING, "power smoothing event" },
    { 166, 166, WARNING, "confidential computing error" },
    { 167, 167, RESET, "fatal PCIe timeout" },
    { 168, 168, WARNING, "protected region error" },
    { 169, 169, RESET, "internal controller halted" },
    { 170, 170, WARNING, "confidential computing error" },
    { 171, 171, WARNING, "an Xid 48 was in DRAM" },
    { 172, 172, WARNING, "an Xid 48 was in SRAM" },
    /* These are in newer drivers than the catalog. */
    { 173, 173, RESET, "an error that needs a reset" },
    { 174, 174, APPLICATION, "an error in a program" },
    { 175, 175, RESET, "an error that needs a reset" },
    { 176, 176, WARNING, "an error in the GPU" },
};

/* By the value that Xid 154 changes to. */
static const Row recovery_actions[] = {
    { 0, 0, XID_CLASS_HARMLESS, "the driver needs no recovery" },
    { 1, 1, RESET, "the driver asks for a reset" },
    { 2, 2, XID_CLASS_REBOOT, "the driver asks for a reboot" },
    { 3, 3, WARNING, "the driver asks to stop peer-to-peer traffic" },
    { 4, 4, RESET, "the driver asks for a drain and a reset" },
    { 5, 5, WARNING, "the driver asks to recover the IMEX domain" },
    { 6, 6, RESET, "the driver asks for a bus reset" },
    { 7, 7, XID_CLASS_REBOOT, "the driver asks for a reboot" },
};

/* These two kinds are fatal whatever their lines say. Any other SXid is fatal if it says so. */
static const int fatal_to_fabric[][2] = {
    { 12020, 12020 }, { 22003, 22003 }, { 22011, 22011 }, { 23001, 23017 }, { 0 },
};
static const int fatal_to_switch[][2] = {
    { 10007, 10007 }, { 26002, 26002 }, { 26006, 26006 }, { 0 }
};

static const int corrected[][2] = {
    { 11012, 11012 }, { 11021, 11023 }, { 12021, 12021 }, { 12023, 12023 },
    { 15008, 15008 }, { 15011, 15011 }, { 19049, 19049 }, { 19055, 19055 },
    { 19057, 19057 }, { 19059, 19059 }, { 19062, 19062 }, { 19065, 19065 },
    { 19068, 19068 }, { 19071, 19071 }, { 24001, 24003 }, { 0 },
};

#define SXID_AT_BOOT 22013

static XidInfo look_up(const Row *rows, gsize count, int number, const char *unknown)
{
    for (gsize i = 0; i < count; i++) {
        if (number >= rows[i].first && number <= rows[i].last)
            return (XidInfo){ .class = rows[i].class, .meaning = rows[i].meaning };
    }
    return (XidInfo){ .class = WARNING, .meaning = unknown };
}

static gboolean is_in(const int ranges[][2], int number)
{
    for (gsize i = 0; ranges[i][0]; i++) {
        if (number >= ranges[i][0] && number <= ranges[i][1])
            return TRUE;
    }
    return FALSE;
}

static XidInfo describe_sxid(const KernelEvent *event)
{
    if (is_in(fatal_to_fabric, event->number))
        return (XidInfo){ SXID_CLASS_FATAL, REMEDY_REBOOT, "fatal to the whole fabric", FALSE };
    if (event->detail || is_in(fatal_to_switch, event->number))
        return (XidInfo){ .class = SXID_CLASS_FATAL, .meaning = "fatal" };
    if (is_in(corrected, event->number))
        return (XidInfo){ .class = SXID_CLASS_CORRECTED, .meaning = "corrected ECC error" };
    if (event->number == SXID_AT_BOOT)
        return (XidInfo){ SXID_CLASS_NONFATAL, REMEDY_NONE, "usual while a node boots", TRUE };
    return (XidInfo){ .class = SXID_CLASS_NONFATAL, .meaning = "not fatal" };
}

XidInfo xid_describe(const KernelEvent *event)
{
    if (event->is_switch)
        return describe_sxid(event);
    if (event->number == XID_RECOVERY_ACTION)
        return look_up(recovery_actions, G_N_ELEMENTS(recovery_actions), event->detail,
                       "the driver asks for an unknown recovery action");
    if (event->detail)
        return (XidInfo){ .class = RESET, .meaning = "fatal NVLink error" };
    return look_up(xids, G_N_ELEMENTS(xids), event->number, "of unknown meaning");
}
