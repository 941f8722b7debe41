/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/script.h"

#include "model/evidence.h"

extern const char embedded_probe_sh[];
extern const char embedded_pods_sh[];
extern const char embedded_xml_awk[];
extern const char embedded_kernel_log_awk[];
extern const char embedded_processes_awk[];

/* What uses a GPU outside any job on a node that is in order. */
#define USUAL_DAEMONS                                                                              \
    "nv-hostengine,dcgm-exporter,dcgmi,nvvs,nvidia_gpu_exporter,nvidia-smi,nvidia-persistenced,"   \
    "nv-fabricmanager,nvidia-imex,nvidia-cuda-mps-server,nvidia-cuda-mps-control,Xorg,X,Xwayland," \
    "gnome-shell,gnome-remote-desktop-daemon"

enum {
    KERNEL_LOG_LIMIT_S = 30,
    PROCESS_LIMIT_S = 10,
    SPARE_S = 10,
    SMI_CALLS = 4,
    TAG_DIGITS = 9, /* a process name has 15 characters */
};

static void command_free(gpointer command)
{
    g_free(((ProbeCommand *)command)->line);
    g_free(command);
}

GPtrArray *probe_commands_new(void)
{
    return g_ptr_array_new_with_free_func(command_free);
}

void probe_commands_add(GPtrArray *commands, const char *section, int limit_s, const char *format,
                        ...)
{
    ProbeCommand *command = NULL;
    va_list args;

    g_return_if_fail(commands && section && !g_str_has_prefix(section, SECTION_CHECK_PREFIX));

    command = g_new(ProbeCommand, 1);
    va_start(args, format);
    *command = (ProbeCommand){ section, limit_s, g_strdup_vprintf(format, args) };
    va_end(args);
    g_ptr_array_add(commands, command);
}

static int smi_and_checks_s(const Settings *settings, const ProbeRequest *request)
{
    gint64 needed_s = (gint64)settings->misc.check_timeout_s * SMI_CALLS;

    for (guint i = 0; request->checks && i < request->checks->len; i++)
        needed_s += ((const SiteCheck *)request->checks->pdata[i])->timeout_s;
    for (guint i = 0; request->commands && i < request->commands->len; i++)
        needed_s += ((const ProbeCommand *)request->commands->pdata[i])->limit_s;
    return (int)MIN(needed_s, G_MAXINT / 2);
}

int script_budget_s(const Settings *settings, const ProbeRequest *request)
{
    int needed_s = smi_and_checks_s(settings, request) + KERNEL_LOG_LIMIT_S + SPARE_S;

    if (request->budget_s > 0)
        return request->budget_s;
    if (settings->misc.check_timeout_s == 0 || settings_origin(settings, "probe", "deadline_s"))
        return settings->probe.deadline_s;
    return MAX(settings->probe.deadline_s, needed_s);
}

static void append_quoted(GString *script, const char *before, const char *value)
{
    g_autofree char *quoted = g_shell_quote(value);

    g_string_append_printf(script, "%s%s\n", before, quoted);
}

static void append_command(GString *script, const char *section, int limit_s, const char *line)
{
    g_string_append_printf(script, "probe_command %s %d", section, limit_s);
    append_quoted(script, " ", line);
}

static void append_commands(GString *script, const ProbeRequest *request)
{
    for (guint i = 0; request->checks && i < request->checks->len; i++) {
        const SiteCheck *check = request->checks->pdata[i];

        append_command(script, check->code, check->timeout_s, check->command);
    }
    for (guint i = 0; request->commands && i < request->commands->len; i++) {
        const ProbeCommand *command = request->commands->pdata[i];

        append_command(script, command->section, command->limit_s, command->line);
    }
}

static void append_tracing(GString *script, const Settings *settings, gboolean wanted)
{
    g_autofree char *daemons = g_strjoin(",", USUAL_DAEMONS, settings->probe.daemons, NULL);

    append_quoted(script, "daemons=", wanted ? daemons : "");
    append_quoted(script, "process_awk=", wanted ? embedded_processes_awk : "");
}

static void append_pods(GString *script, const Settings *settings, ProbeParts parts)
{
    if (parts & (PROBE_POD_LOGS | PROBE_CHECKPOINT))
        g_string_append(script, embedded_pods_sh);
    if (parts & PROBE_POD_LOGS)
        g_string_append_printf(script, "probe_pod_logs %d\n", PROCESS_LIMIT_S);
    if (parts & PROBE_CHECKPOINT) {
        g_string_append_printf(script, "probe_checkpoint %d", PROCESS_LIMIT_S);
        append_quoted(script, " ", settings->kubernetes.checkpoint_file);
    }
}

/* bash, which is RHEL's sh, takes a script from a pipe with one system call for each byte. */
static void prepend_bulk_read(GString *script)
{
    g_autofree char *line = g_strdup_printf(
        "[ -z \"${BASH_VERSINFO-}\" ] || eval \"$(PATH=/usr/bin:/bin; exec head -c %zu)\"\n",
        script->len);

    g_string_prepend(script, line);
}

char *script_build(const Settings *settings, const ProbeRequest *request, const char *mark)
{
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, request->node->name, -1);
    const char *smi = settings->probe.nvidia_smi;
    /* The braces make the shell read it all first: a script cut short runs nothing. */
    GString *script = g_string_new("{\n");

    g_string_append_printf(script, "mark=%s tag=gpuck/%.*s smi_limit=%d budget=%d\n", mark,
                           TAG_DIGITS, digest, settings->misc.check_timeout_s,
                           script_budget_s(settings, request));
    append_quoted(script, "smi=", smi ? smi : "nvidia-smi");
    append_quoted(script, "xml_awk=", embedded_xml_awk);
    append_quoted(script, "kernel_awk=", embedded_kernel_log_awk);
    append_tracing(script, settings, request->parts & PROBE_PROCESSES);
    g_string_append(script, embedded_probe_sh);
    g_string_append(script, "start\nprobe_host\n");
    if (request->parts & PROBE_GPUS)
        g_string_append(script, "probe_gpus\n");
    if (request->parts & PROBE_KERNEL_LOG)
        g_string_append_printf(script, "probe_kernel_log %d\n", KERNEL_LOG_LIMIT_S);
    append_commands(script, request);
    if (request->parts & PROBE_PROCESSES)
        g_string_append_printf(script, "probe_processes %d\n", PROCESS_LIMIT_S);
    append_pods(script, settings, request->parts);
    if (request->parts & PROBE_DETAILS)
        g_string_append_printf(script, "probe_details %d\n", PROCESS_LIMIT_S);
    g_string_append(script, "finish\n} </dev/null\n");
    prepend_bulk_read(script);
    return g_string_free(script, FALSE);
}
