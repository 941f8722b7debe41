/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The first fault in this table names a drain's reason. So a cause stands before its symptoms, and
 * a fault that needs new hardware before one that a reset would hide for a while.
 */
#include "nvidia/private.h"

#define FAULT SEVERITY_FAULT
#define WARNING SEVERITY_WARNING
#define NOTE SEVERITY_NOTE
#define DRIVER (RULE_BOOT_GRACE | RULE_BLINDS)
#define NODE(function) 0, function, NULL
#define EACH_GPU(function) 0, NULL, function
#define ANSWER(answer) answer, rule_driver, NULL
#define ALARM(alarm) alarm, NULL, rule_alarm
#define XIDS(class) class, rule_xid, NULL
#define SOFTWARE (DRIVER | RULE_NO_BOARD)
#define IN_LOG (RULE_NEEDS_BOOT | RULE_LOGGED)
#define LOGGED (IN_LOG | RULE_BY_CAUSE)

#define RESET_LATER "reset the GPU or reboot the node when it is free"
#define RESTART "check and restart " NVIDIA_SERVICE
#define COOLING "check the node's cooling"

/* clang-format off */
const Rule nvidia_rules[] = {
    { "driver-not-loaded", FAULT, REMEDY_REBOOT, SOFTWARE, ANSWER(SMI_NO_DRIVER),
      "check that it is built for this kernel, then load it or reboot the node" },
    { "driver-mismatch", FAULT, REMEDY_REBOOT, SOFTWARE, ANSWER(SMI_MISMATCH), NULL },
    { "driver-library-missing", FAULT, REMEDY_NONE, SOFTWARE, ANSWER(SMI_NO_LIBRARY),
      "reinstall the driver's packages" },
    { CODE_GPU_LOST, FAULT, REMEDY_REBOOT, RULE_BLINDS, NODE(rule_gpu_lost), NULL },
    { CODE_GPU_MISSING, FAULT, REMEDY_REBOOT, DRIVER, NODE(rule_gpu_missing),
      "reboot the node, and have it serviced if that does not help" },
    { "smi-hang", FAULT, REMEDY_REBOOT, DRIVER, NODE(rule_smi_hang), NULL },
    { "smi-failed", FAULT, REMEDY_REBOOT, SOFTWARE, NODE(rule_smi_failed), NULL },
    { "gpu-off-bus", FAULT, REMEDY_REBOOT, IN_LOG, XIDS(XID_CLASS_OFF_BUS), NULL },
    { "remap-failed", FAULT, REMEDY_REPLACE, RULE_NEEDS_BOOT, ALARM(ALARM_REMAP_FAILED), NULL },
    { "sram-threshold", FAULT, REMEDY_REPLACE, RULE_NEEDS_BOOT, ALARM(ALARM_SRAM_THRESHOLD), NULL },
    { "memory-unrepairable", FAULT, REMEDY_REPLACE, RULE_NEEDS_BOOT,
      ALARM(ALARM_UNREPAIRABLE), NULL },
    { "retired-pages", FAULT, REMEDY_REPLACE, RULE_NEEDS_BOOT, EACH_GPU(rule_retired_pages), NULL },
    { "xid-replace", FAULT, REMEDY_REPLACE, LOGGED, XIDS(XID_CLASS_REPLACE), NULL },
    { "ecc-uncorrectable", FAULT, REMEDY_RESET, RULE_NEEDS_BOOT, EACH_GPU(rule_ecc_uncorrectable),
      NULL },
    { "xid-reboot", FAULT, REMEDY_REBOOT, LOGGED, XIDS(XID_CLASS_REBOOT), NULL },
    { "uvm-fatal", FAULT, REMEDY_REBOOT, IN_LOG | RULE_NO_BOARD, NODE(rule_uvm_fatal), NULL },
    { "xid-reset", FAULT, REMEDY_RESET, LOGGED, XIDS(XID_CLASS_RESET), NULL },
    { "sxid-fatal", FAULT, REMEDY_RESET, LOGGED, XIDS(SXID_CLASS_FATAL),
      "reset all GPUs and NVSwitches, or reboot the node" },
    { "gpu-needs-reset", FAULT, REMEDY_RESET, RULE_BLINDS, EACH_GPU(rule_gpu_needs_reset), NULL },
    { "recovery-action", FAULT, REMEDY_RESET, 0, EACH_GPU(rule_recovery_action), NULL },
    { "fabric-failed", FAULT, REMEDY_RESTART_SERVICE, RULE_BOOT_GRACE,
      EACH_GPU(rule_fabric_failed), RESTART },
    { "fabric-not-ready", FAULT, REMEDY_RESTART_SERVICE, RULE_BOOT_GRACE,
      EACH_GPU(rule_fabric_not_ready), RESTART },
    { "fabric-manager-down", FAULT, REMEDY_RESTART_SERVICE, RULE_BOOT_GRACE,
      NODE(rule_fabric_manager), RESTART },
    { "nvlink-missing", FAULT, REMEDY_RESET, RULE_BOOT_GRACE, EACH_GPU(rule_nvlink_missing), NULL },

    { "gpu-type-missing", WARNING, REMEDY_NONE, 0, NODE(rule_gpu_type_missing),
      "look for the missing GPU, or correct the node's GRES" },
    { CODE_GPU_GONE, WARNING, REMEDY_NONE, 0, NODE(rule_gpu_gone),
      "have the node serviced, or name the GPU in ignore_gpus" },
    { "power-brake", WARNING, REMEDY_NONE, RULE_ESCALATES | RULE_HEAT, ALARM(ALARM_POWER_BRAKE),
      "check the node's power supplies" },
    { "hw-slowdown", WARNING, REMEDY_NONE, RULE_ESCALATES | RULE_HEAT, EACH_GPU(rule_hw_slowdown),
      "check the node's cooling and power" },
    { "thermal-slowdown", WARNING, REMEDY_NONE, RULE_HEAT, ALARM(ALARM_THERMAL_SLOWDOWN), COOLING },
    { "too-hot", WARNING, REMEDY_NONE, RULE_HEAT, EACH_GPU(rule_too_hot), COOLING },
    { "remap-pending", WARNING, REMEDY_RESET, 0, ALARM(ALARM_REMAP_PENDING), RESET_LATER },
    { "retirement-pending", WARNING, REMEDY_RESET, 0, ALARM(ALARM_RETIREMENT_PENDING),
      RESET_LATER },
    { "repair-pending", WARNING, REMEDY_RESET, 0, ALARM(ALARM_REPAIR_PENDING), RESET_LATER },
    { "recovery-advised", WARNING, REMEDY_RESET, 0, EACH_GPU(rule_recovery_advised), RESET_LATER },
    { "ecc-corrected", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_ecc_corrected),
      "its memory may be failing, so have it tested" },
    { "ecc-disabled", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_ecc_disabled),
      "turn it on with nvidia-smi -e 1, and reboot the node" },
    { "fabric-degraded", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_fabric_degraded),
      "read the fabric manager's log" },
    { "fabric-absent", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_fabric_absent),
      "read the fabric manager's log" },
    { "nvlink-down", WARNING, REMEDY_RESET, 0, EACH_GPU(rule_nvlink_down), RESET_LATER },
    { "pcie-narrow", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_pcie_narrow),
      "reseat the GPU and its riser" },
    { "pcie-slow", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_pcie_slow),
      "reseat the GPU and its riser" },
    { "vgpu-unlicensed", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_vgpu_unlicensed),
      "check nvidia-gridd and the licence server" },
    { "xid-warning", WARNING, REMEDY_NONE, LOGGED, XIDS(XID_CLASS_WARNING), "watch for more" },
    { "sxid-nonfatal", WARNING, REMEDY_NONE, LOGGED, XIDS(SXID_CLASS_NONFATAL), "watch for more" },
    { "inforom-corrupt", WARNING, REMEDY_NONE, 0, NODE(rule_inforom_corrupt),
      "ask the vendor to reflash it" },
    { "smi-slow", WARNING, REMEDY_NONE, 0, NODE(rule_smi_slow),
      "check that persistence mode is on, and read the kernel log" },
    { "driver-version", WARNING, REMEDY_NONE, 0, NODE(rule_driver_version),
      "install an accepted version" },
    { "vbios-version", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_vbios_version),
      "install an accepted version" },

    { "xid-application", NOTE, REMEDY_NONE, LOGGED, XIDS(XID_CLASS_APPLICATION),
      "this is usually the job's own problem" },
    { "sxid-corrected", NOTE, REMEDY_NONE, LOGGED, XIDS(SXID_CLASS_CORRECTED), NULL },
    { "gpu-extra", NOTE, REMEDY_NONE, 0, NODE(rule_gpu_extra),
      "add them to the node's GRES if jobs should use them" },
    { "mig-empty", NOTE, REMEDY_NONE, 0, EACH_GPU(rule_mig_empty), NULL },
    { "attached-count", NOTE, REMEDY_NONE, 0, NODE(rule_attached_count), NULL },
    { "persistence-off", NOTE, REMEDY_NONE, 0, EACH_GPU(rule_persistence_off),
      "run nvidia-persistenced to make GPU calls start faster" },
    { "reading-missing", NOTE, REMEDY_NONE, 0, NODE(rule_reading_missing), NULL },
    { 0 },
};
/* clang-format on */

const char *const nvidia_causes[] = {
    "driver not loaded",
    "driver mismatch",
    "NVML library missing",
    "wrong driver version",
    "wrong VBIOS version",
    "GPU lost",
    "no GPU found",
    "# of # GPU found",
    "# of # GPUs found",
    "more GPUs than GRES",
    "GPU counts disagree",
    "nvidia-smi hangs",
    "nvidia-smi fails",
    "nvidia-smi is slow",
    "infoROM corrupt",
    "GPU needs reset",
    "GPU needs reboot",
    "recovery advised",
    "uncorrectable ECC",
    "ECC off",
    "SRAM error threshold",
    "unrepairable memory",
    "row remap failed",
    "row remap pending",
    "# retired pages",
    "retirement pending",
    "repair pending",
    "power brake",
    "hardware slowdown",
    "thermal slowdown",
    "GPU too hot",
    "persistence off",
    "NVSwitch SXid #",
    "Xid #, GPU off bus",
    "GPU off the bus",
    "Xid #",
    "fabric failed",
    "fabric not ready",
    "fabric degraded",
    "# of # NVLinks up",
    "NVLink down",
    "PCIe x# of x#",
    "reading missing",
    "fabric manager down",
    "no fabric",
    "GPU gone",
    "no MIG instances",
    "many corrected ECC errors",
    "PCIe gen # of #",
    "vGPU unlicensed",
    "fatal UVM error",
    NULL,
};
