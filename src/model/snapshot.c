/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/snapshot.h"

#include "model/process.h"
#include "util/scan.h"
#include "util/text.h"

enum {
    MAX_QUOTE = 400
};

void snapshot_mark_log_end(const Snapshot *snapshot, LogPosition *position)
{
    if (snapshot && snapshot->boot_id && snapshot->log_end_s >= 0)
        log_position_set(position, snapshot->boot_id, snapshot->log_end_s);
}

Snapshot *snapshot_new(void)
{
    Snapshot *snapshot = g_new0(Snapshot, 1);

    snapshot->uptime_s = -1;
    snapshot->gpus = g_ptr_array_new();
    snapshot->gpus_found = -1;
    snapshot->log_end_s = -1;
    snapshot->processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
    snapshot->containers = g_ptr_array_new_with_free_func((GDestroyNotify)container_free);
    snapshot->trace_problems = g_ptr_array_new_with_free_func(g_free);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    if (!snapshot)
        return;
    g_datalist_clear(&snapshot->readings);
    call_clear(&snapshot->kernel_log);
    g_free(snapshot->failure);
    g_free(snapshot->boot_id);
    g_free(snapshot->driver_version);
    g_ptr_array_unref(snapshot->gpus);
    g_ptr_array_unref(snapshot->processes);
    g_ptr_array_unref(snapshot->containers);
    g_ptr_array_unref(snapshot->trace_problems);
    g_free(snapshot);
}

Gpu *snapshot_gpu_at(const Snapshot *snapshot, const char *pci)
{
    for (guint i = 0; pci && i < snapshot->gpus->len; i++) {
        Gpu *gpu = snapshot->gpus->pdata[i];

        if (g_strcmp0(gpu->id.pci, pci) == 0)
            return gpu;
    }
    return NULL;
}

const GString *call_record(Call *call, const Section *section)
{
    if (!section)
        return NULL;
    call->name = g_strdup(section->name);
    call->end = section->end;
    call->status = section->status;
    call->elapsed_ms = section->elapsed_ms;
    return call_is_done(call) ? section->text : NULL;
}

gboolean call_is_done(const Call *call)
{
    return call->name && call->end == SECTION_DONE;
}

char *call_describe(const char *command, const Call *call)
{
    static const char *const endings[] = {
        [SECTION_TIMEOUT] = "timed out",
        [SECTION_STUCK] = "was not started, since an earlier one is stuck",
        [SECTION_CUT] = "was cut short when the probe ran out of time",
        [SECTION_ABSENT] = "was not found on the node",
        [SECTION_BROKEN] = "gave no complete answer",
    };

    if (!call->name)
        return g_strdup_printf("%s was not run", command);
    if (call->end != SECTION_DONE)
        return g_strdup_printf("%s %s", command, endings[call->end]);
    if (call->status == 0 && call->words)
        return g_strdup_printf("%s said: %s", command, call->words);
    return g_strdup_printf("%s exited with status %d%s%s", command, call->status,
                           call->words ? ": " : "", call->words ? call->words : "");
}

char *call_quote(const GString *text)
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

void call_clear(Call *call)
{
    g_free(call->name);
    g_free(call->words);
}
