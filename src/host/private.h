/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "host/host.h"
#include "kernel/kernel.h"
#include "model/handback.h"

#define CODE_MEMORY_FAILING "host-memory-failing"

typedef enum {
    /* The first three are also the counters of a device. */
    LINE_PCIE_CORRECTED,
    LINE_PCIE_NONFATAL,
    LINE_PCIE_FATAL,
    LINE_PCIE_CONTAINED,
    LINE_PCIE_LINK_DOWN,
    LINE_PCIE_BURST,

    LINE_EDAC_UNCORRECTED,
    LINE_FIRMWARE_UNCORRECTED,
    LINE_MEMORY_CONSUMED,
    LINE_MEMORY_KILLED,
    LINE_MEMORY_PAGE_LOST,
    LINE_EDAC_CORRECTED,
    LINE_FIRMWARE_CORRECTED,

    LINE_NVME_DISABLED,
    LINE_NVME_RESET,
    LINE_NVME_IO_ERROR,
    LINE_NVME_TIMEOUT,
    LINE_KINDS
} LineKind;

enum { PCIE_COUNTERS = LINE_PCIE_FATAL + 1 };

typedef struct {
    char *pci;
    int counts[PCIE_COUNTERS];
} PcieErrors;

/* A memory controller or module that has counted errors. */
typedef struct {
    char *label;
    gboolean is_module;
    int corrected;
    int uncorrected;
} MemoryErrors;

/* Each array of rows holds the lines of one key, each split into its words; see readings.c. */
typedef struct {
    KernelLog log;
    gboolean has_bus;
    gboolean has_parts; /* memory and drives were looked for */
    gboolean has_mounts;

    GPtrArray *paths;  /* text: a kind, the device's address, and those of the bridges above it */
    GPtrArray *errors; /* PcieErrors */
    GPtrArray *memory; /* MemoryErrors */
    int corrupted_kb;
    GPtrArray *drives; /* rows */
    GPtrArray *above;  /* rows */
    GPtrArray *mounts; /* rows */
} Host;

enum { DRIVE_NAME, DRIVE_STATE, DRIVE_TRANSPORT, DRIVE_WORDS };
enum { ABOVE_LOWER, ABOVE_UPPER, ABOVE_WORDS };
enum { MOUNT_DEVICE, MOUNT_POINT, MOUNT_TYPE, MOUNT_MODE, MOUNT_WORDS };

/* The probe's section, and the kernel log (readings.c) */

extern const LinePattern host_lines[];

gpointer host_parse(Snapshot *snapshot, const Evidence *evidence);
void host_free(gpointer readings);

/* What the memo has (look.c) */

/* One probe, as it is added to the memo. */
typedef struct {
    const Judge *judge;
    gboolean is_first;         /* of the node */
    gboolean is_first_of_boot; /* of this boot */
    Resumed resumed;
} Look;

/* A total that the kernel counts from the boot. The memo has these numbers in this order. */
typedef struct {
    double total;
    double known;    /* so many are at most a warning, as they were there at first sight */
    double accepted; /* so many no longer count */
    double rose;     /* when it last did; 0 if before first sight */
    double burst;    /* by how much it has risen, with no pause of an hour */
    double rises;    /* in how many probes */
} Total;

Look look_begin(const Judge *judge);
void look_end(const Look *look);

/* `place` is an address, or any word. A total that was never above 0 has no entry. */
void look_add_total(const Look *look, const char *name, const char *place, gint64 count);
Total look_get_total(const Judge *judge, const char *name, const char *place);

/* Raises those two of the total's numbers to at least these. */
void look_discount(const Look *look, const char *name, const char *place, gint64 known,
                   gint64 accepted);

/* Whether it has risen within the last hour. */
gboolean look_is_rising(const Judge *judge, const Total *total);

/* Remembers a list of devices, unless it has got shorter and no person has accepted that. */
void look_add_devices(const Look *look, const char *name, const GPtrArray *devices);

/* The remembered ones that are not among them, if there are fewer; for the caller to free. */
GPtrArray *look_find_missing(const Judge *judge, const char *name, const GPtrArray *devices,
                             guint *before) G_GNUC_WARN_UNUSED_RESULT;

/* The PCI bus (pci.c) */

void pci_update_memo(const Look *look, const Host *host);
void rule_pcie_uncorrected(Judge *judge); /* fatal or non-fatal, as the rule's variant says */
void rule_pcie_corrected(Judge *judge);   /* those that have the rule's severity */
void rule_nvswitch_missing(Judge *judge);

/* Host memory (memory.c) */

void memory_update_memo(const Look *look, const Host *host);
void rule_memory_uncorrected(Judge *judge);
void rule_memory_failing(Judge *judge);
void rule_memory_corrected(Judge *judge);

/* NVMe drives (disks.c) */

void disks_update_memo(const Look *look, const Host *host);
void rule_nvme_lines(Judge *judge); /* those that have the rule's severity */
void rule_nvme_missing(Judge *judge);

/* Mounts (mounts.c) */

void mounts_update_memo(const Look *look, const Host *host);
void rule_mount_missing(Judge *judge);
void rule_mount_read_only(Judge *judge);
