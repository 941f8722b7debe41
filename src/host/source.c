/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The source's row. It has no find_gap: a node that lacks a file keeps the verdict of its GPUs. */
#include "host/private.h"

extern const char embedded_host_sh[];
extern const char embedded_host_awk[];

static void write_probe(GString *script, G_GNUC_UNUSED const Settings *settings,
                        const ProbeRequest *request)
{
    if (!(request->parts & PROBE_HARDWARE))
        return;
    source_append_program(script, "host_awk=", embedded_host_awk);
    g_string_append(script, embedded_host_sh);
    g_string_append(script, "quick_step " SECTION_HARDWARE " read_hardware\n");
}

static void update_memo(const Judge *judge, gconstpointer readings)
{
    const Host *host = readings;

    if (!host->has_parts)
        return;
    Look look = look_begin(judge);
    pci_update_memo(&look, host);
    memory_update_memo(&look, host);
    disks_update_memo(&look, host);
    mounts_update_memo(&look, host);
    look_end(&look);
}

#define FAULT SEVERITY_FAULT
#define WARNING SEVERITY_WARNING
#define NOTE SEVERITY_NOTE
#define NODE(function) 0, function, NULL
#define PCIE(kind) kind, rule_pcie_uncorrected, NULL
#define IN_LOG (RULE_NEEDS_BOOT | RULE_LOGGED | RULE_NO_BOARD)
#define RESEAT "reseat the card and its riser"

/* clang-format off */
static const Rule rules[] = {
    { "host-memory-uncorrected", FAULT, REMEDY_NONE, RULE_LOGGED | RULE_NO_PROOF,
      NODE(rule_memory_uncorrected), "have the memory module replaced" },
    { "pcie-fatal", FAULT, REMEDY_REBOOT, IN_LOG, PCIE(LINE_PCIE_FATAL),
      "reboot the node, and " RESEAT " if it comes again" },
    { "nvswitch-missing", FAULT, REMEDY_REBOOT, RULE_NO_BOARD, NODE(rule_nvswitch_missing),
      "reboot the node, and have it serviced if that does not help" },
    { "nvme-failed", FAULT, REMEDY_NONE, IN_LOG | RULE_NEEDS_PART, NODE(rule_nvme_lines),
      "have the drive checked or replaced, and reboot the node" },
    { "mount-missing", FAULT, REMEDY_NONE, RULE_BOOT_GRACE, NODE(rule_mount_missing),
      "mount it, or correct the setting mounts" },
    { "mount-read-only", FAULT, REMEDY_NONE, RULE_BOOT_GRACE, NODE(rule_mount_read_only),
      "read the kernel log, and check the file system" },

    { CODE_MEMORY_FAILING, WARNING, REMEDY_NONE, RULE_BY_CAUSE, NODE(rule_memory_failing),
      "have the memory tested" },
    { "pcie-nonfatal", WARNING, REMEDY_NONE, IN_LOG, PCIE(LINE_PCIE_NONFATAL), "watch for more" },
    { "pcie-errors-rising", WARNING, REMEDY_NONE, 0, NODE(rule_pcie_corrected), RESEAT },
    { "nvme-warning", WARNING, REMEDY_NONE, IN_LOG, NODE(rule_nvme_lines), "check the drive" },
    { "nvme-missing", WARNING, REMEDY_NONE, 0, NODE(rule_nvme_missing), "check the drives" },

    { "host-memory-corrected", NOTE, REMEDY_NONE, 0, NODE(rule_memory_corrected), NULL },
    { "pcie-corrected", NOTE, REMEDY_NONE, 0, NODE(rule_pcie_corrected), NULL },
    { "nvme-timeout", NOTE, REMEDY_NONE, IN_LOG, NODE(rule_nvme_lines), NULL },
    { 0 },
};
/* clang-format on */

static const char *const causes[] = {
    "uncorrected memory error",
    "memory failing",
    "corrected memory errors",
    "fatal PCIe error",
    "non-fatal PCIe error",
    "PCIe containment",
    "PCIe link down",
    "corrected PCIe errors",
    "NVSwitch lost",
    "# of # NVSwitches found",
    "NVMe drive failed",
    "NVMe drive reset",
    "NVMe drive error",
    "NVMe drive timeout",
    "NVMe drive gone",
    "mount missing",
    "mount read-only",
    NULL,
};

const Source host_source = {
    .name = "host",
    .write_probe = write_probe,
    .lines = host_lines,
    .parse = host_parse,
    .free_readings = host_free,
    .update_memo = update_memo,
    .rules = rules,
    .causes = causes,
};
