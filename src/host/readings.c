/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Parses what host.awk prints. Each group ends with a line that says so, since only then does a
 * missing line mean anything. Counters that are all 0 have no line.
 *
 *   path=gpu|switch|dead-switch|adapter|lent-KIND ADDRESS BRIDGE...    from the device upwards
 *   aer=ADDRESS CORRECTED NON-FATAL FATAL
 *   bus listed
 *   controller=CORRECTED UNCORRECTED NAME    module=CORRECTED UNCORRECTED LABEL    corrupted=KB
 *   drive=NAME STATE TRANSPORT
 *   above=LOWER UPPER    a block device that cannot work without that drive or device
 *   parts listed
 *   mount=DEVICE|- POINT TYPE ro|rw
 *   mounts listed
 */
#include "host/private.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

enum { MAX_ROWS = 256, MAX_MOUNTS = 4096, MAX_LINE = 800, MAX_LABEL = 80 };

static void pcie_errors_free(gpointer errors)
{
    g_free(((PcieErrors *)errors)->pci);
    g_free(errors);
}

static void memory_errors_free(gpointer errors)
{
    g_free(((MemoryErrors *)errors)->label);
    g_free(errors);
}

/* The next word as a number, or -1. */
static int next_count(const char **at)
{
    *at = scan_blanks(*at);
    int count = scan_number(at);
    *at += strcspn(*at, " ");
    return count;
}

static void read_pcie_errors(const Host *host, const char *at)
{
    char *pci = host->errors->len < MAX_ROWS ? scan_pci(&at) : NULL;

    if (!pci)
        return;
    PcieErrors *errors = g_new(PcieErrors, 1);
    errors->pci = pci;
    for (int i = 0; i < PCIE_COUNTERS; i++)
        errors->counts[i] = next_count(&at);
    g_ptr_array_add(host->errors, errors);
}

static void read_memory_errors(const Host *host, const char *at, gboolean is_module)
{
    if (host->memory->len == MAX_ROWS)
        return;
    MemoryErrors *errors = g_new(MemoryErrors, 1);
    errors->is_module = is_module;
    errors->corrected = next_count(&at);
    errors->uncorrected = next_count(&at);
    errors->label = text_clean(scan_blanks(at), MAX_LABEL);
    g_ptr_array_add(host->memory, errors);
}

static void add_row(GPtrArray *rows, guint most, const char *text, guint words)
{
    g_autofree char *clean = text_clean(text, MAX_LINE);
    g_auto(GStrv) row = g_strsplit(clean, " ", (int)words + 1);

    if (g_strv_length(row) == words && rows->len < most)
        g_ptr_array_add(rows, g_steal_pointer(&row));
}

static void read_line(Host *host, const char *line, gboolean wants_mounts)
{
    if (scan_literal(&line, "mount=")) {
        if (wants_mounts)
            add_row(host->mounts, MAX_MOUNTS, line, MOUNT_WORDS);
    } else if (scan_literal(&line, "path=")) {
        if (host->paths->len < MAX_ROWS)
            g_ptr_array_add(host->paths, g_strndup(line, MIN(strlen(line), MAX_LINE)));
    } else if (scan_literal(&line, "aer=")) {
        read_pcie_errors(host, line);
    } else if (scan_literal(&line, "controller=")) {
        read_memory_errors(host, line, FALSE);
    } else if (scan_literal(&line, "module=")) {
        read_memory_errors(host, line, TRUE);
    } else if (scan_literal(&line, "corrupted=")) {
        host->corrupted_kb = scan_number(&line);
    } else if (scan_literal(&line, "drive=")) {
        add_row(host->drives, MAX_ROWS, line, DRIVE_WORDS);
    } else if (scan_literal(&line, "above=")) {
        add_row(host->above, MAX_ROWS, line, ABOVE_WORDS);
    }
    host->has_bus |= g_str_equal(line, "bus listed");
    host->has_parts |= g_str_equal(line, "parts listed");
    host->has_mounts |= g_str_equal(line, "mounts listed");
}

gpointer host_parse(Snapshot *snapshot, const Evidence *evidence)
{
    const Section *section = evidence_section(evidence, SECTION_HARDWARE);
    Host *host = g_new(Host, 1);

    *host = (Host){ .log = kernel_log_read(snapshot, evidence, host_lines),
                    .paths = g_ptr_array_new_with_free_func(g_free),
                    .errors = g_ptr_array_new_with_free_func(pcie_errors_free),
                    .memory = g_ptr_array_new_with_free_func(memory_errors_free),
                    .corrupted_kb = -1,
                    .drives = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
                    .above = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
                    .mounts = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev) };
    if (!section || section->end != SECTION_DONE)
        return host;
    /* A node may have thousands of mounts, and mostly no rule asks about them. */
    gboolean wants_mounts = evidence->criteria->expect.mounts || host->log.lines->len > 0;
    g_auto(Lines) lines = lines_of(section->text);
    for (const char *line = NULL; (line = lines_next(&lines));)
        read_line(host, line, wants_mounts);
    return host;
}

void host_free(gpointer readings)
{
    Host *host = readings;

    kernel_log_clear(&host->log);
    g_ptr_array_unref(host->paths);
    g_ptr_array_unref(host->errors);
    g_ptr_array_unref(host->memory);
    g_ptr_array_unref(host->drives);
    g_ptr_array_unref(host->above);
    g_ptr_array_unref(host->mounts);
    g_free(host);
}

/* The address may be followed by the name of a service of the port, in older kernels. */
#define PCIE(text)                                                                                 \
    {                                                                                              \
        "[-_a-z0-9]+ " LINE_ADDRESS "(:pcie[0-9]+)?: " text, LINE_ADDRESS                          \
    }
#define AER(severity) PCIE("(AER: )?PCIe Bus Error: severity=" severity)
/* As lines.awk joins it. */
#define FIRMWARE(type)                                                                             \
    {                                                                                              \
        "[{][0-9]+[}]\\[Hardware Error\\]: [^:]*: " type ";.* section_type: memory error",         \
            "(fru_text|DIMM location): [^;]*"                                                      \
    }
#define EDAC(type)                                                                                 \
    {                                                                                              \
        "EDAC MC[0-9]+: [0-9]+ " type " ([^[(:]* )?on [^(]*[(]", " on [^(]*"                       \
    }
#define NVME(text)                                                                                 \
    {                                                                                              \
        "nvme nvme[0-9]+: " text, "nvme[0-9]+"                                                     \
    }

const LinePattern host_lines[LINE_KINDS + 1] = {
    [LINE_PCIE_CORRECTED] = AER("Correct"),
    [LINE_PCIE_NONFATAL] = AER("Uncorrect[a-z]+ [(]Non-Fatal"),
    [LINE_PCIE_FATAL] = AER("Uncorrect[a-z]+ [(]Fatal"),
    [LINE_PCIE_CONTAINED] = PCIE("DPC:? containment event"),
    [LINE_PCIE_LINK_DOWN] = PCIE("(pciehp: )?Slot[(][^)]*[)]: Link Down"),
    [LINE_PCIE_BURST] = PCIE("AER: Multiple Correct"),

    [LINE_EDAC_UNCORRECTED] = EDAC("UE"),
    [LINE_FIRMWARE_UNCORRECTED] = FIRMWARE("(recoverable|fatal)"),
    [LINE_MEMORY_CONSUMED] = { "mce: Uncorrected hardware memory error in user-access", NULL },
    [LINE_MEMORY_KILLED] = { "Memory failure: 0x[0-9a-f]+: Sending SIGBUS", NULL },
    [LINE_MEMORY_PAGE_LOST] = { "Memory failure: 0x[0-9a-f]+: recovery action for ", NULL },
    [LINE_EDAC_CORRECTED] = EDAC("CE"),
    [LINE_FIRMWARE_CORRECTED] = FIRMWARE("corrected"),

    [LINE_NVME_DISABLED] = NVME("(Disabling device after reset|Removing after probe) failure"),
    [LINE_NVME_RESET] = NVME("(controller is down|I\\/O (tag )?[0-9].* timeout, reset controller)"),
    [LINE_NVME_IO_ERROR] = { "((blk_update_request|print_req_error): )?I\\/O error, dev nvme[0-9]",
                             "nvme[0-9]+" },
    [LINE_NVME_TIMEOUT] = NVME("I\\/O (tag )?[0-9].* timeout, (aborting|completion polled)"),
};
