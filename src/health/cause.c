/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "health/cause.h"

#include <string.h>

#include "health/rules.h"
#include "util/text.h"

/* '#' stands for a number. Nodes stay drained across upgrades, so no form is ever taken out. */
static const char *const forms[] = {
    "driver not loaded",    "driver mismatch",
    "NVML library missing", "wrong driver version",
    "wrong VBIOS version",  "GPU lost",
    "no GPU found",         "# of # GPU found",
    "# of # GPUs found",    "more GPUs than GRES",
    "GPU counts disagree",  "nvidia-smi hangs",
    "nvidia-smi fails",     "nvidia-smi is slow",
    "infoROM corrupt",      "GPU needs reset",
    "GPU needs reboot",     "recovery advised",
    "uncorrectable ECC",    "ECC off",
    "SRAM error threshold", "unrepairable memory",
    "row remap failed",     "row remap pending",
    "# retired pages",      "retirement pending",
    "repair pending",       "power brake",
    "hardware slowdown",    "thermal slowdown",
    "GPU too hot",          "persistence off",
    "NVSwitch SXid #",      "Xid #, GPU off bus",
    "GPU off the bus",      "Xid #",
    "fabric failed",        "fabric not ready",
    "fabric degraded",      "# of # NVLinks up",
    "NVLink down",          "PCIe x# of x#",
    "reading missing",      "leftover process",
};

static gboolean is_place(const char *text)
{
    static const char at[] = " at ";
    const char *address = g_str_has_prefix(text, at) ? text + strlen(at) : "";

    return strchr(address, ':') && !address[strspn(address, G_CSET_DIGITS "abcdef:.")];
}

static gboolean has_form(const char *cause, const char *form)
{
    for (; *form; form++) {
        gsize length = *form == '#' ? strspn(cause, G_CSET_DIGITS) : *form == *cause;

        if (length == 0)
            return FALSE;
        cause += length;
    }
    return !*cause || is_place(cause);
}

gboolean cause_is_ours(const char *code, const char *cause)
{
    if (g_str_has_prefix(code, SECTION_CHECK_PREFIX)) {
        g_autofree char *failed =
            g_strdup_printf("%.40s check failed", code + strlen(SECTION_CHECK_PREFIX));

        return g_str_equal(cause, failed);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (has_form(cause, forms[i]))
            return text_index(rules_codes(), code) >= 0;
    }
    return FALSE;
}
