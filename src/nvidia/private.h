/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the parsers read from nvidia-smi and the kernel log, and the rules judge. Every string is
 * cleaned, and NULL if not known. A missing reading is -1 or FLAG_UNKNOWN, never zero.
 */
#pragma once

#include "nvidia/nvidia.h"

/* What the driver itself says must be done. */
typedef enum {
    RECOVERY_UNKNOWN,
    RECOVERY_NONE,
    RECOVERY_OTHER, /* something short of a reset, or newer than we are */
    RECOVERY_RESET,
    RECOVERY_REBOOT,
} Recovery;

typedef enum {
    FABRIC_UNKNOWN,
    FABRIC_READY,       /* or not needed, as in MIG mode */
    FABRIC_UNSUPPORTED, /* registration has completed, with that status */
    FABRIC_DEGRADED,
    FABRIC_NOT_READY,
    FABRIC_FAILED,
} Fabric;

/* The readings that are a finding when they are set. */
typedef enum {
    ALARM_SRAM_THRESHOLD,
    ALARM_UNREPAIRABLE,
    ALARM_REMAP_FAILED,
    ALARM_REMAP_PENDING,
    ALARM_RETIREMENT_PENDING,
    ALARM_REPAIR_PENDING, /* of a memory channel or a TPC */
    ALARM_POWER_BRAKE,
    ALARM_THERMAL_SLOWDOWN,
    ALARM_COUNT
} Alarm;

/* Each Gpu in the snapshot is one of these. */
typedef struct {
    Gpu gpu;
    int listed_units;     /* its share of the count from -L */
    char *complaint;      /* nvidia-smi's words for any state past GPU_READ */
    gboolean until_reset; /* those words say that an unreachable GPU needs a reset */
    gboolean answers;     /* at least one core reading has a value */
    Recovery recovery;
    char *recovery_words;
    Fabric fabric;
    char *fabric_words;
    gboolean has_fabric_state;
    gboolean is_vgpu;
    char *licence_words; /* if it runs without the licence that it needs */

    int uncorrectable_errors; /* since the driver loaded */
    int corrected_errors;     /* likewise */
    int retired_pages;
    int pcie_width;
    int pcie_max_width;
    int pcie_generation;
    int pcie_max_generation;
    int nvlinks_down;          /* 0 when nvidia-smi says only that all are inactive */
    guint64 nvlinks_down_mask; /* by the links' numbers */
    gboolean nvlinks_all_inactive;

    Flag persistence;
    Flag ecc;
    Flag hw_slowdown;
    Flag hw_thermal_slowdown;
    Flag alarms[ALARM_COUNT];
} NvidiaGpu;

static inline NvidiaGpu *nvidia_gpu(const Gpu *gpu)
{
    return (NvidiaGpu *)gpu;
}

/* What a call of nvidia-smi said about itself, by its words first and its exit status second. */
typedef enum {
    SMI_NO_ANSWER, /* it did not run to its end */
    SMI_OK,
    SMI_REFUSED, /* bad usage, no permission, killed, a wrapper's error: nothing about the GPUs */
    SMI_NO_DRIVER,
    SMI_MISMATCH,
    SMI_NO_LIBRARY,
    SMI_NO_DEVICES,
    SMI_GPU_LOST,
    SMI_FAILED,      /* it names a failure of the driver or the hardware */
    SMI_UNEXPLAINED, /* status 255, with no words that we know */
} SmiAnswer;

typedef enum { CALL_LIST, CALL_XML, CALL_NVLINK, CALL_SURVIVORS, CALL_TABLE, CALL_COUNT } SmiCall;

#define STATUS_INFOROM 14 /* nvidia-smi's, for a corrupt one */

#define XID_OFF_BUS 79
#define XID_RECOVERY_ACTION 154

/* All the kernel log lines with one device, number and detail. */
typedef struct {
    gboolean is_switch; /* an SXid */
    char *pci;
    int number; /* XID_OFF_BUS also for the reports that have no number */
    /* For Xid 154 the new action, or -1. For NVLink 5 Xids and for SXids, 1 if fatal. Else 0. */
    int detail;
    gboolean numbered;
    gint64 count;
    double stamp_s; /* the latest; -1 if a line has none */
    guint position; /* of the latest line: greater is later */
    char *first_line;
    char *latest_line;
    char *process; /* "python3, pid 4242" from the latest line that names one */
} KernelEvent;

/* What the PCI bus and the kernel log show of one of NVIDIA's GPUs, listed by nvidia-smi or not. */
typedef struct {
    GpuId id;
    gboolean on_bus;
    gboolean is_dead;      /* still in sysfs, but its configuration space reads all ones */
    gboolean is_bound;     /* to NVIDIA's driver */
    gboolean is_elsewhere; /* bound to another driver, or a virtual function */
    char *start_failure;   /* the kernel's line on RmInitAdapter */
} Slot;

/* The source's readings. */
typedef struct {
    Snapshot *snapshot;
    GPtrArray *gpus; /* the snapshot's */
    Call smi[CALL_COUNT];
    SmiAnswer answers[CALL_COUNT];
    int listed_gpus;   /* physical GPUs that -L showed; -1 without a list to go by */
    int listed_units;  /* the same with MIG devices in place of their GPUs, as Slurm counts */
    int attached_gpus; /* what -q -x claims */
    gboolean survivors_whole;
    gboolean earlier_call; /* -L was not started, since an earlier run's call is still running */
    GPtrArray *corrupt;    /* the address of each GPU whose infoROM is so; "" for one not named */

    GPtrArray *slots;        /* Slot */
    int bus_devices;         /* of any kind; -1 if the bus was not looked at */
    int other_gpus;          /* on the bus, and not NVIDIA's */
    const char *other_maker; /* static: whose they are */
    gboolean has_switches;
    gboolean sees_host; /* its processes, which a container or hidepid hides */
    gboolean has_fabric_manager;
    gboolean has_subnet_manager;

    gboolean log_whole; /* dmesg worked, and no event was left out */
    GPtrArray *events;  /* KernelEvent */
    KernelLog uvm_log;
} Nvidia;

/* One list of GPUs from what all calls say (gpu-list.c) */

/* With nothing known. */
Gpu *nvidia_gpu_new(void);
void nvidia_gpu_free(gpointer gpu);

/* Far more than a node can hold; it bounds the work that garbage can cause. */
#define GPU_LIST_MAX 256

/* Appends a GPU of which nothing is known. NULL when the list is full, and so no count. */
Gpu *gpu_list_add(Nvidia *nvidia);

/* Records an error line about a GPU that may be listed already. `index` may be -1. */
void gpu_list_mark_unreachable(Nvidia *nvidia, int index, const char *pci, const char *words);

/*
 * Pairs each Gpu of `read` with one that is listed, and moves its readings there. Those that were
 * read before are passed over. What is left in `read` is only fit to be freed.
 */
void gpu_list_merge(Nvidia *nvidia, GPtrArray *read);

/* Fills in what a GPU's id lacks from the kernel log's record of the same address. */
void gpu_list_identify(Nvidia *nvidia, const GpuId *id);

/* The slot at that address, or NULL. */
Slot *gpu_list_find_slot(const Nvidia *nvidia, const char *pci);

/* The same, but an empty one is added if there is room. */
Slot *gpu_list_slot(Nvidia *nvidia, const char *pci);
void gpu_list_free_slot(gpointer slot);

/* What Slurm counts it as: its MIG devices if it is in MIG mode, even none, and else one. */
int gpu_list_units(const Gpu *gpu);

/* The PCI bus and NVIDIA's services (bus.c) */

/* Reads its section, and what bus.awk has added to the XML. Either may be NULL. */
void bus_parse(Nvidia *nvidia, const Section *bus, const Section *xml);

/* Whether the node has another maker's GPUs, and none of NVIDIA's that is not ignored. */
gboolean bus_has_only_others(const Nvidia *nvidia);

/* Whether a GPU that the bus does not show is off it. */
gboolean bus_is_believable(const Nvidia *nvidia);

/* Whether the bus shows that the GPU at that address is not on it, or no longer answers there. */
gboolean bus_has_lost(const Nvidia *nvidia, const char *pci);

/* The site's ignore_gpus (ignore.c) */

/* Moves those GPUs to the snapshot's `ignored`, and takes out of the readings all about them. */
void ignore_apply(Nvidia *nvidia, const Criteria *criteria);
void ignore_update_memo(const Judge *judge, const Nvidia *nvidia);
gboolean ignore_has(const Snapshot *snapshot, const char *pci);

/* What nvidia-smi prints as plain text (smi-text.c) */

/* The command behind one of the calls, for messages. */
const char *smi_command(SmiCall which);

/* Adds the GPUs of -L, the lost ones too, to an empty list, and counts them. */
void smi_parse_list(Nvidia *nvidia, const GString *text);

/* Gives the listed GPUs their links. The call must be recorded first. */
void smi_parse_nvlink(Nvidia *nvidia, const GString *text);

/*
 * Sets the answer and the words of a call that is done, and marks the GPUs that it could not
 * reach. `text` must hold nothing that a user can choose, so no XML.
 */
void smi_parse_errors(Nvidia *nvidia, SmiCall which, const GString *text);

/* Reads the default table's warnings. */
void smi_parse_table(Nvidia *nvidia, const GString *text);

/* The output of nvidia-smi -q -x (smi-xml.c, process-list.c) */

/*
 * Reads any number of documents into the snapshot's GPUs; of a damaged one, the gpu elements that
 * ended before the damage. The text between documents and between GPUs is appended to `errors`.
 * TRUE if there was a document, and none was damaged.
 */
gboolean smi_parse_xml(Nvidia *nvidia, const GString *text, GString *errors);

/* Adds the processes of the GPUs that the snapshot already has. */
void process_list_parse(Snapshot *snapshot, const GString *xml);

/* The output of dmesg, as it is or as kernel-log.awk condenses it (kernel-log.c) */

/* Adds the events. Call it once the GPUs are known. */
void kernel_log_parse(Nvidia *nvidia, const GString *text);

void kernel_event_free(gpointer data);

/* The table of rules (rules.c). The functions of its rows follow. */

#define CODE_GPU_LOST "gpu-lost"
#define NVIDIA_SERVICE "nvidia-fabricmanager"

extern const Rule nvidia_rules[];
extern const char *const nvidia_causes[];

/* The driver and nvidia-smi itself (rules-driver.c) */

/* Whether nvidia-smi gave a list of GPUs. If not, the rule is unknown. */
gboolean rules_require_list(Judge *judge);

void rule_driver(Judge *judge); /* the variant is an SmiAnswer */
void rule_driver_version(Judge *judge);
void rule_gpu_lost(Judge *judge);
void rule_smi_hang(Judge *judge);
void rule_smi_failed(Judge *judge);
void rule_smi_slow(Judge *judge);
void rule_inforom_corrupt(Judge *judge);
GpuAnswer rule_vbios_version(Judge *judge, const Gpu *gpu);
GpuAnswer rule_vgpu_unlicensed(Judge *judge, const Gpu *gpu);
void inforom_update_memo(const Judge *judge, const Nvidia *nvidia);

/* Whether the node has all its GPUs (rules-count.c) */

void rule_gpu_missing(Judge *judge);
void rule_gpu_type_missing(Judge *judge);
void rule_gpu_gone(Judge *judge);
void rule_gpu_extra(Judge *judge);
void rule_attached_count(Judge *judge);
GpuAnswer rule_mig_empty(Judge *judge, const Gpu *gpu);
void count_update_memo(const Judge *judge, const Nvidia *nvidia);

/* A type in the node's GRES, of which nvidia-smi lists some GPUs but too few (gres-types.c) */
typedef struct {
    char name[64];
    gboolean is_mig; /* it stands for all the types that are MIG profiles */
    int found;
    int expected;
} ShortType;

/* FALSE if there is none. */
gboolean gres_types_find_short(const Judge *judge, ShortType *type);

/* How many MIG devices the GRES names by their profiles. */
int gres_types_count_profiled(const Criteria *criteria);

/* How many GPUs it has of types whose names are AMD's or Intel's. */
int gres_types_count_foreign(const Criteria *criteria);

/* What was not read (gaps.c) */

/* Whether -L succeeded with words that are neither GPUs nor an error. */
gboolean gaps_list_is_unreadable(const Nvidia *nvidia);

/* The source's find_gap(). */
char *gaps_find(gconstpointer readings, Gap *gap);

/* Notes the optional readings that a node which was checked did not give. */
void rule_reading_missing(Judge *judge);

/* Each GPU's memory, power and temperature (rules-gpu.c) */

/* Whether the GPU answers, and none of its own readings is a fault. */
gboolean rules_gpu_reads_clean(const Gpu *gpu);

GpuAnswer rule_alarm(Judge *judge, const Gpu *gpu); /* the variant is an Alarm */
GpuAnswer rule_gpu_needs_reset(Judge *judge, const Gpu *gpu);
GpuAnswer rule_recovery_action(Judge *judge, const Gpu *gpu);
GpuAnswer rule_recovery_advised(Judge *judge, const Gpu *gpu);
GpuAnswer rule_ecc_uncorrectable(Judge *judge, const Gpu *gpu);
GpuAnswer rule_ecc_corrected(Judge *judge, const Gpu *gpu);
GpuAnswer rule_ecc_disabled(Judge *judge, const Gpu *gpu);
GpuAnswer rule_retired_pages(Judge *judge, const Gpu *gpu);
GpuAnswer rule_hw_slowdown(Judge *judge, const Gpu *gpu);
GpuAnswer rule_too_hot(Judge *judge, const Gpu *gpu);
GpuAnswer rule_persistence_off(Judge *judge, const Gpu *gpu);

/* The fabric, NVLinks and PCIe links (rules-links.c) */

/* Whether the GPU is of a model without NVLink, such as a display adapter among others. */
gboolean rules_links_has_none(const Nvidia *nvidia, const Gpu *gpu);

void rule_fabric_manager(Judge *judge);
GpuAnswer rule_fabric_absent(Judge *judge, const Gpu *gpu);
GpuAnswer rule_fabric_failed(Judge *judge, const Gpu *gpu);
GpuAnswer rule_fabric_not_ready(Judge *judge, const Gpu *gpu);
GpuAnswer rule_fabric_degraded(Judge *judge, const Gpu *gpu);
GpuAnswer rule_nvlink_missing(Judge *judge, const Gpu *gpu);
GpuAnswer rule_nvlink_down(Judge *judge, const Gpu *gpu);
GpuAnswer rule_pcie_narrow(Judge *judge, const Gpu *gpu);
GpuAnswer rule_pcie_slow(Judge *judge, const Gpu *gpu);

/* What the numbers of Xids and SXids mean (xid.c) */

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
    gboolean is_usual; /* healthy nodes log it, so it is a note whatever its class is set to */
} XidInfo;

XidInfo xid_describe(const KernelEvent *event);

/* Proof that a GPU was reset (reset.c) */

/* Also adds to the verdict's `resets`. */
void reset_update_memo(const Judge *judge, const Nvidia *nvidia);

/* Whether the event called for a reset that has been done since. */
gboolean reset_has_ended(const Judge *judge, const KernelEvent *event);

/* Whether there was a reset that may have come after the event, or before it. */
gboolean reset_may_have_ended(const Judge *judge, const KernelEvent *event);

/* Boards that were swapped without a reboot (swap.c) */

void swap_update_memo(const Judge *judge, const Nvidia *nvidia);

/* Whether the event called for a new board, and its slot has one. */
gboolean swap_has_ended(const Judge *judge, const KernelEvent *event);

/* The kernel log (rules-log.c) */

/* Reports the kernel log's events of the XidClass that is the rule's variant. */
void rule_xid(Judge *judge);

extern const LinePattern uvm_lines[];
void rule_uvm_fatal(Judge *judge);
