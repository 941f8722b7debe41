/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The first fault in this table names a drain's reason. So a cause stands before its symptoms, and
 * a fault that needs new hardware before one that a reset would hide for a while.
 */
#include "health/rules.h"

#include "health/rules-site.h"
#include "nvidia/coverage.h"
#include "nvidia/rules-driver.h"
#include "nvidia/rules-gpu.h"
#include "nvidia/rules-kernel.h"
#include "nvidia/rules-link.h"
#include "process/rules.h"

#define FAULT SEVERITY_FAULT
#define WARNING SEVERITY_WARNING
#define NOTE SEVERITY_NOTE
#define DRIVER (RULE_BOOT_GRACE | RULE_BLINDS)
#define NODE(function) function, NULL
#define EACH_GPU(function) NULL, function

#define RESET_LATER "reset the GPU or reboot the node when it is free"
#define COOLING "check the node's cooling"

/* clang-format off */
static const Rule rules[] = {
    { "driver-not-loaded", FAULT, REMEDY_REBOOT, DRIVER, NODE(rule_driver_not_loaded),
      "see that it is built for this kernel, then load it or reboot the node" },
    { "driver-mismatch", FAULT, REMEDY_REBOOT, DRIVER, NODE(rule_driver_mismatch), NULL },
    { "driver-library-missing", FAULT, REMEDY_NONE, DRIVER, NODE(rule_driver_library_missing),
      "reinstall the driver's packages" },
    { CODE_GPU_LOST, FAULT, REMEDY_REBOOT, RULE_BLINDS, NODE(rule_gpu_lost), NULL },
    { CODE_GPU_MISSING, FAULT, REMEDY_REBOOT, DRIVER, NODE(rule_gpu_missing),
      "reboot the node, and have it serviced if that does not help" },
    { CODE_SMI_HANG, FAULT, REMEDY_REBOOT, DRIVER, NODE(rule_smi_hang), NULL },
    { "smi-failed", FAULT, REMEDY_REBOOT, DRIVER, NODE(rule_smi_failed), NULL },
    { "gpu-off-bus", FAULT, REMEDY_REBOOT, RULE_NEEDS_BOOT, NODE(rule_gpu_off_bus), NULL },
    { "remap-failed", FAULT, REMEDY_REPLACE, RULE_NEEDS_BOOT, EACH_GPU(rule_remap_failed), NULL },
    { "sram-threshold", FAULT, REMEDY_REPLACE, RULE_NEEDS_BOOT, EACH_GPU(rule_sram_threshold),
      NULL },
    { "memory-unrepairable", FAULT, REMEDY_REPLACE, RULE_NEEDS_BOOT,
      EACH_GPU(rule_memory_unrepairable), NULL },
    { "retired-pages", FAULT, REMEDY_REPLACE, RULE_NEEDS_BOOT, EACH_GPU(rule_retired_pages), NULL },
    { "xid-replace", FAULT, REMEDY_REPLACE, RULE_NEEDS_BOOT, NODE(rule_xid_replace), NULL },
    { "ecc-uncorrectable", FAULT, REMEDY_RESET, RULE_NEEDS_BOOT, EACH_GPU(rule_ecc_uncorrectable),
      NULL },
    { "xid-reboot", FAULT, REMEDY_REBOOT, RULE_NEEDS_BOOT, NODE(rule_xid_reboot), NULL },
    { "xid-reset", FAULT, REMEDY_RESET, RULE_NEEDS_BOOT, NODE(rule_xid_reset), NULL },
    { "sxid-fatal", FAULT, REMEDY_RESET, RULE_NEEDS_BOOT, NODE(rule_sxid_fatal),
      "reset all GPUs and NVSwitches, or reboot the node" },
    { "gpu-needs-reset", FAULT, REMEDY_RESET, RULE_BLINDS, EACH_GPU(rule_gpu_needs_reset), NULL },
    { "recovery-action", FAULT, REMEDY_RESET, 0, EACH_GPU(rule_recovery_action), NULL },
    { "fabric-failed", FAULT, REMEDY_RESTART_SERVICE, RULE_BOOT_GRACE,
      EACH_GPU(rule_fabric_failed), NULL },
    { "fabric-not-ready", FAULT, REMEDY_RESTART_SERVICE, RULE_BOOT_GRACE,
      EACH_GPU(rule_fabric_not_ready), NULL },
    { "nvlink-missing", FAULT, REMEDY_RESET, RULE_BOOT_GRACE, EACH_GPU(rule_nvlink_missing), NULL },

    { "power-brake", WARNING, REMEDY_NONE, RULE_ESCALATES, EACH_GPU(rule_power_brake),
      "check the node's power supplies" },
    { "hw-slowdown", WARNING, REMEDY_NONE, RULE_ESCALATES, EACH_GPU(rule_hw_slowdown),
      "check the node's cooling and power" },
    { "thermal-slowdown", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_thermal_slowdown), COOLING },
    { "too-hot", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_too_hot), COOLING },
    { "remap-pending", WARNING, REMEDY_RESET, 0, EACH_GPU(rule_remap_pending), RESET_LATER },
    { "retirement-pending", WARNING, REMEDY_RESET, 0, EACH_GPU(rule_retirement_pending),
      RESET_LATER },
    { "repair-pending", WARNING, REMEDY_RESET, 0, EACH_GPU(rule_repair_pending), RESET_LATER },
    { "recovery-advised", WARNING, REMEDY_RESET, 0, EACH_GPU(rule_recovery_advised), RESET_LATER },
    { "ecc-disabled", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_ecc_disabled),
      "turn it on with nvidia-smi -e 1, and reboot the node" },
    { "fabric-degraded", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_fabric_degraded),
      "read the fabric manager's log" },
    { "nvlink-down", WARNING, REMEDY_RESET, 0, EACH_GPU(rule_nvlink_down), RESET_LATER },
    { "pcie-narrow", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_pcie_narrow),
      "reseat the GPU and its riser" },
    { "xid-warning", WARNING, REMEDY_NONE, RULE_NEEDS_BOOT, NODE(rule_xid_warning),
      "watch for more" },
    { "sxid-nonfatal", WARNING, REMEDY_NONE, RULE_NEEDS_BOOT, NODE(rule_sxid_nonfatal),
      "watch for more" },
    { "inforom-corrupt", WARNING, REMEDY_NONE, 0, NODE(rule_inforom_corrupt),
      "ask the vendor to reflash it" },
    { "smi-slow", WARNING, REMEDY_NONE, 0, NODE(rule_smi_slow),
      "see that persistence mode is on, and read the kernel log" },
    { "driver-version", WARNING, REMEDY_NONE, 0, NODE(rule_driver_version),
      "install an accepted version" },
    { "vbios-version", WARNING, REMEDY_NONE, 0, EACH_GPU(rule_vbios_version),
      "install an accepted version" },
    { CODE_LEFTOVER, WARNING, REMEDY_NONE, 0, NODE(rule_leftover_process),
      "see \"gpu-checker ps\", and end it if nobody needs it" },

    { "xid-application", NOTE, REMEDY_NONE, RULE_NEEDS_BOOT, NODE(rule_xid_application),
      "this is usually the job's own problem" },
    { "sxid-corrected", NOTE, REMEDY_NONE, RULE_NEEDS_BOOT, NODE(rule_sxid_corrected), NULL },
    { "gpu-extra", NOTE, REMEDY_NONE, 0, NODE(rule_gpu_extra),
      "add them to the node's GRES if jobs should use them" },
    { "attached-count", NOTE, REMEDY_NONE, 0, NODE(rule_attached_count), NULL },
    { "persistence-off", NOTE, REMEDY_NONE, 0, EACH_GPU(rule_persistence_off),
      "run nvidia-persistenced to make GPU calls start faster" },
    { "reading-missing", NOTE, REMEDY_NONE, 0, NODE(rule_reading_missing), NULL },
};
/* clang-format on */

Verdict *rules_judge(const Snapshot *snapshot, const Criteria *criteria, const LogPosition *settled)
{
    Verdict *verdict = verdict_new();
    Judge judge = {
        .snapshot = snapshot, .criteria = criteria, .settled = settled, .verdict = verdict
    };

    verdict->expected = criteria->gpus;
    verdict->found = coverage_count(snapshot);
    for (guint i = 0; i < G_N_ELEMENTS(rules); i++)
        judge_rule(&judge, &rules[i]);
    rules_site_judge(&judge);

    /* Whatever the site ignores, a node whose GPUs were not read is never called healthy. */
    if (!verdict->unknown && !judge.blinded)
        verdict->unknown = coverage_gap(snapshot);
    verdict_conclude(verdict);
    return verdict;
}

const char *const *rules_codes(void)
{
    static const char *codes[G_N_ELEMENTS(rules) + 1];

    for (guint i = 0; i < G_N_ELEMENTS(rules); i++)
        codes[i] = rules[i].code;
    return codes;
}

static const Rule *find_rule(const char *code)
{
    for (guint i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (g_strcmp0(rules[i].code, code) == 0)
            return &rules[i];
    }
    return NULL;
}

gboolean rules_needs_boot(const char *code)
{
    const Rule *rule = find_rule(code);

    return rule && (rule->traits & RULE_NEEDS_BOOT);
}

Remedy rules_remedy(const char *code)
{
    const Rule *rule = find_rule(code);

    return rule ? rule->remedy : REMEDY_NONE;
}

Severity rules_severity(const char *code)
{
    const Rule *rule = find_rule(code);

    return rule ? rule->severity : SEVERITY_IGNORE;
}
