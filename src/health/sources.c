/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of sources, and what is done with each row. */
#include "health/health.h"

#include "host/host.h"
#include "kernel/kernel.h"
#include "network/network.h"
#include "nvidia/nvidia.h"
#include "process/process.h"
#include "util/scan.h"
#include "util/text.h"

enum { MAX_FAILURE = 400 };

/*
 * A read of a port can block, so that source is the last that the node's health depends on. Jobs
 * control what the one after it reads.
 */
const Source *const sources[] = {
    &nvidia_source, &site_checks_source, &intermittent_source, &load_tests_source,
    &host_source,   &network_source,     &process_source,      NULL,
};

void sources_write_probe(GString *script, const Settings *settings, const ProbeRequest *request)
{
    g_return_if_fail(script && settings && request);
    if (request->parts & PROBE_KERNEL_LOG)
        kernel_write_filter(script, sources);
    for (const Source *const *source = sources; *source; source++) {
        if ((*source)->write_probe)
            (*source)->write_probe(script, settings, request);
    }
}

gint64 sources_probe_time_s(const Settings *settings, const ProbeRequest *request)
{
    gint64 total_s = 0;

    g_return_val_if_fail(settings && request, 0);
    for (const Source *const *source = sources; *source; source++) {
        if ((*source)->probe_time_s)
            total_s += (*source)->probe_time_s(settings, request);
    }
    return total_s;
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

Snapshot *sources_parse(const Evidence *evidence)
{
    g_return_val_if_fail(evidence, NULL);
    Snapshot *snapshot = snapshot_new();
    snapshot->taken = evidence->taken;
    snapshot->began = evidence->began ? evidence->began : evidence->taken;
    if (evidence->failure) {
        snapshot->failure = text_clean(evidence->failure, MAX_FAILURE);
        snapshot->failure_code = evidence->failure_code;
    }
    const Section *host = evidence_section(evidence, SECTION_HOST);
    if (host && host->end == SECTION_DONE)
        parse_host(snapshot, host);
    for (const Source *const *source = sources; *source; source++) {
        if ((*source)->parse)
            g_datalist_set_data_full(&snapshot->readings, (*source)->name,
                                     (*source)->parse(snapshot, evidence),
                                     (*source)->free_readings);
    }
    return snapshot;
}

gconstpointer sources_readings(const Snapshot *snapshot, const Source *source)
{
    return g_datalist_get_data((GData **)&snapshot->readings, source->name);
}

GPtrArray *sources_compare(const GPtrArray *cases, gint64 now)
{
    g_return_val_if_fail(cases, NULL);
    g_autofree Peer *peers = g_new0(Peer, cases->len);
    GPtrArray *changed = g_ptr_array_new();

    for (const Source *const *source = sources; *source; source++) {
        if (!(*source)->compare)
            continue;
        for (guint i = 0; i < cases->len; i++) {
            Case *c = peers[i].c = cases->pdata[i];

            if (c->verdict)
                peers[i].readings = (gpointer)sources_readings(c->snapshot, *source);
        }
        (*source)->compare(peers, cases->len, now);
    }
    for (guint i = 0; i < cases->len; i++) {
        if (peers[i].changed)
            g_ptr_array_add(changed, peers[i].c);
    }
    return changed;
}

char *sources_find_gap(const Snapshot *snapshot, GPtrArray *excused, Gap *gap)
{
    char *why = NULL;

    g_return_val_if_fail(snapshot && gap, NULL);
    if (snapshot->in_job) {
        *gap = (Gap){ GAP_IN_JOB,
                      "allow [ssh] user before pam_slurm_adopt runs, for example with pam_access" };
        return g_strdup("the probe ran in a Slurm job's cgroup, which may hide GPUs; "
                        "exempt its user from pam_slurm_adopt, or unset PrologFlags=RunInJob");
    }
    for (const Source *const *source = sources; *source && !why; source++) {
        if ((*source)->find_gap && !(excused && g_ptr_array_find(excused, *source, NULL)))
            why = (*source)->find_gap(sources_readings(snapshot, *source), gap);
    }
    return why;
}
