/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands each section to its parser. Only a section whose command ran to its end is read. */
#include "health/parse.h"

#include <string.h>

#include "nvidia/kernel-log.h"
#include "nvidia/process-list.h"
#include "nvidia/smi-text.h"
#include "nvidia/smi-xml.h"
#include "process/cgroup.h"
#include "process/trace.h"
#include "util/scan.h"
#include "util/text.h"

#define MAX_QUOTE 400

/* The first lines that are not blank, joined into one; NULL if there are none. */
static char *quote(const GString *text)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    g_auto(Lines) lines = lines_of(text);
    const char *line = NULL;

    while (joined->len <= MAX_QUOTE && (line = lines_next(&lines))) {
        g_auto(GStrv) words = text_split(line, " \t");

        for (guint i = 0; words[i]; i++) {
            if (joined->len > 0)
                g_string_append(joined, i == 0 ? " / " : " ");
            g_string_append(joined, words[i]);
        }
    }
    return joined->len > 0 ? text_clean(joined->str, MAX_QUOTE) : NULL;
}

/* Notes how the command ended, and gives its text if that can be relied on. */
static const GString *record_call(Call *call, const Section *section)
{
    if (!section)
        return NULL;
    call->name = g_strdup(section->name);
    call->end = section->end;
    call->status = section->status;
    call->elapsed_ms = section->elapsed_ms;
    return call_is_done(call) ? section->text : NULL;
}

static void parse_host(Snapshot *snapshot, const Section *section)
{
    g_auto(Lines) lines = lines_of(section->text);
    const char *line = NULL;

    while ((line = lines_next(&lines))) {
        if (scan_literal(&line, "uptime=")) {
            snapshot->uptime_s = scan_seconds(&line);
        } else if (scan_literal(&line, "boot_id=")) {
            g_free(snapshot->boot_id);
            snapshot->boot_id = *line ? text_clean(line, 64) : NULL;
        } else if (scan_literal(&line, "cgroup=")) {
            g_autofree char *job = cgroup_slurm_job(line);

            snapshot->in_job = snapshot->in_job || job;
        }
    }
}

static void parse_list(Snapshot *snapshot, const Section *section)
{
    Call *call = &snapshot->smi[CALL_LIST];
    const GString *text = record_call(call, section);

    if (!text)
        return;
    smi_parse_list(snapshot, text);
    smi_parse_errors(snapshot, call, text);
    if (call->answer != SMI_OK && call->answer != SMI_GPU_LOST && call->answer != SMI_NO_DEVICES)
        snapshot->listed_gpus = snapshot->listed_units = -1;
}

static gboolean parse_xml(Snapshot *snapshot, Call *call, const Section *section, GString *errors)
{
    const GString *text = record_call(call, section);
    gboolean whole = text && smi_parse_xml(snapshot, text, errors);

    if (text)
        process_list_parse(snapshot, text);
    return whole;
}

static void parse_details(Snapshot *snapshot, const Evidence *evidence)
{
    g_autoptr(GString) xml_errors = g_string_new(NULL);
    g_autoptr(GString) survivor_errors = g_string_new(NULL);
    Call *calls = snapshot->smi;
    const GString *links =
        record_call(&calls[CALL_NVLINK], evidence_section(evidence, SECTION_NVLINK));
    const GString *errors[CALL_COUNT] = {
        [CALL_XML] = xml_errors, [CALL_NVLINK] = links, [CALL_SURVIVORS] = survivor_errors
    };

    if (links)
        smi_parse_nvlink(snapshot, links);
    snapshot->xml_whole =
        parse_xml(snapshot, &calls[CALL_XML], evidence_section(evidence, SECTION_XML), xml_errors);
    parse_xml(snapshot, &calls[CALL_SURVIVORS], evidence_section(evidence, SECTION_SURVIVORS),
              survivor_errors);

    /* Last, when the addresses of the other GPUs tell which one an error is about. */
    for (int i = CALL_XML; i < CALL_COUNT; i++) {
        if (call_is_done(&calls[i]))
            smi_parse_errors(snapshot, &calls[i], errors[i]);
    }
}

static void parse_kernel(Snapshot *snapshot, const Section *section)
{
    const GString *text = record_call(&snapshot->kernel, section);

    if (!text)
        return;
    if (section->status != 0)
        snapshot->kernel.words = quote(text);
    kernel_log_parse(snapshot, text);
}

static void parse_check(Snapshot *snapshot, const Section *section)
{
    Call call = { .words = quote(section->text) };

    record_call(&call, section);
    /* The name becomes a code, and saved evidence can hold anything. */
    g_strcanon(call.name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '-');
    g_array_append_val(snapshot->checks, call);
}

Snapshot *snapshot_parse(const Evidence *evidence)
{
    Snapshot *snapshot = snapshot_new();
    const Section *host = evidence_section(evidence, SECTION_HOST);

    /* Processes come last, and losing them says nothing about the node's health. */
    if (evidence->failure && !evidence_section(evidence, SECTION_PROCESSES))
        snapshot->failure = text_clean(evidence->failure, MAX_QUOTE);
    if (host && host->end == SECTION_DONE)
        parse_host(snapshot, host);
    parse_list(snapshot, evidence_section(evidence, SECTION_LIST));
    parse_details(snapshot, evidence);
    parse_kernel(snapshot, evidence_section(evidence, SECTION_KERNEL));
    for (guint i = 0; i < evidence->sections->len; i++) {
        const Section *section = evidence->sections->pdata[i];

        if (g_str_has_prefix(section->name, SECTION_CHECK_PREFIX))
            parse_check(snapshot, section);
    }
    trace_parse(snapshot, evidence);
    return snapshot;
}
