/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the PCI bus and the list of processes show, without the driver. The section has lines of
 *
 *   device=ADDRESS VENDOR DEVICE CLASS ours|other|none    for each display, accelerator and bridge
 *   devices=COUNT    nvswitch=ADDRESS    running=NAME
 */
#include "nvidia/private.h"

#include "util/scan.h"

enum { WORD_ADDRESS, WORD_VENDOR, WORD_DEVICE, WORD_CLASS, WORD_DRIVER, WORD_COUNT };

#define NVIDIA_VENDOR "0x10de"

static const struct {
    const char *vendor;
    const char *class; /* its start */
    const char *maker;
} other_gpus[] = {
    { "0x1002", "0x03", "AMD" },
    { "0x1002", "0x1200", "AMD" },
    { "0x8086", "0x03", "Intel" },
    { "0x1da3", "0x1200", "Intel" }, /* Gaudi */
};

/* Most are by makers that have no GPUs. These are Intel's own, and ATI's in old servers. */
static gboolean is_console_chip(char **words)
{
    if (g_str_equal(words[WORD_VENDOR], "0x8086"))
        return g_str_equal(words[WORD_ADDRESS], "0000:00:02.0");
    return g_str_equal(words[WORD_DEVICE], "0x515e") || g_str_equal(words[WORD_DEVICE], "0x4752");
}

static void read_nvidia_device(Nvidia *nvidia, char **words)
{
    const char *address = words[WORD_ADDRESS];
    g_autofree char *pci = scan_pci(&address);
    gboolean is_elsewhere = g_str_equal(words[WORD_DRIVER], "other");
    Slot *slot = g_str_has_prefix(words[WORD_CLASS], "0x03") ? gpu_list_slot(nvidia, pci) : NULL;

    if (g_str_has_prefix(words[WORD_CLASS], "0x0680") && !is_elsewhere)
        nvidia->has_switches = TRUE;
    if (!slot)
        return;
    slot->on_bus = TRUE;
    slot->is_bound = g_str_equal(words[WORD_DRIVER], "ours");
    slot->is_elsewhere = is_elsewhere;
}

static void read_device(Nvidia *nvidia, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", WORD_COUNT + 1);

    if (g_strv_length(words) != WORD_COUNT)
        return;
    if (g_str_equal(words[WORD_VENDOR], NVIDIA_VENDOR))
        read_nvidia_device(nvidia, words);
    for (gsize i = 0; i < G_N_ELEMENTS(other_gpus); i++) {
        if (g_str_equal(words[WORD_VENDOR], other_gpus[i].vendor) &&
            g_str_has_prefix(words[WORD_CLASS], other_gpus[i].class) && !is_console_chip(words)) {
            nvidia->other_gpus++;
            nvidia->other_maker = other_gpus[i].maker;
        }
    }
}

static void read_section(Nvidia *nvidia, const GString *text)
{
    g_auto(Lines) lines = lines_of(text);
    const char *line = NULL;

    while ((line = lines_next(&lines))) {
        if (scan_literal(&line, "device="))
            read_device(nvidia, line);
        else if (scan_literal(&line, "devices="))
            nvidia->bus_devices = scan_number(&line);
        else if (scan_literal(&line, "nvswitch="))
            nvidia->has_switches = TRUE;
        else if (g_str_equal(line, "running=kthreadd"))
            nvidia->sees_host = TRUE;
        else if (g_str_equal(line, "running=nv-fabricmanage"))
            nvidia->has_fabric_manager = TRUE;
        else if (g_str_equal(line, "running=nvlsm"))
            nvidia->has_subnet_manager = TRUE;
    }
}

/* bus.awk prints these after the document, where no process's name can be. */
static void read_answers(Nvidia *nvidia, const GString *xml)
{
    g_auto(Lines) lines = lines_of(xml);
    const char *line = NULL;

    while ((line = lines_next(&lines))) {
        g_autofree char *pci = scan_literal(&line, "<dead_on_bus>") ? scan_pci(&line) : NULL;
        Slot *slot = pci ? gpu_list_find_slot(nvidia, pci) : NULL;

        if (slot)
            slot->is_dead = TRUE;
        else if (g_str_equal(line, "<nvswitch_bridge/>"))
            nvidia->has_switches = TRUE;
    }
}

static gboolean shows_gpus(const Nvidia *nvidia)
{
    FOR_EACH (const Slot, slot, nvidia->slots) {
        if (slot->on_bus)
            return TRUE;
    }
    return FALSE;
}

void bus_parse(Nvidia *nvidia, const Section *bus, const Section *xml)
{
    if (!bus || bus->end != SECTION_DONE)
        return;
    read_section(nvidia, bus->text);
    if (xml && xml->end == SECTION_DONE)
        read_answers(nvidia, xml->text);
}

gboolean bus_has_only_others(const Nvidia *nvidia)
{
    FOR_EACH (const Slot, slot, nvidia->slots) {
        if (slot->on_bus && !ignore_has(nvidia->snapshot, slot->id.pci))
            return FALSE;
    }
    return nvidia->other_gpus > 0 && nvidia->gpus->len == 0;
}

/* A container or a guest can have a bus that lacks GPUs which work, and that is no evidence. */
gboolean bus_is_believable(const Nvidia *nvidia)
{
    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        const Slot *slot = gpu_list_find_slot(nvidia, gpu->id.pci);

        if (gpu->state == GPU_READ && !(slot && slot->on_bus))
            return FALSE;
    }
    return shows_gpus(nvidia) || (nvidia->bus_devices > 0 && nvidia->listed_gpus == 0);
}

gboolean bus_has_lost(const Nvidia *nvidia, const char *pci)
{
    const Slot *slot = gpu_list_find_slot(nvidia, pci);

    return slot && slot->on_bus ? slot->is_dead : bus_is_believable(nvidia);
}
