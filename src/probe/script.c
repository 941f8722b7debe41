/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts together the shell script for one probe: probe.sh, each source's part, and the commands. */
#include "probe/script.h"

#include "health/health.h"
#include "probe/prober.h"

extern const char embedded_probe_sh[];

enum {
    SPARE_S = 10,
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

int script_budget_s(const Settings *settings, const ProbeRequest *request)
{
    gint64 needed_s = sources_probe_time_s(settings, request) + SPARE_S;

    if (request->budget_s > 0)
        return request->budget_s;
    if (settings->misc.check_timeout_s == 0 || settings_origin(settings, "probe", "deadline_s"))
        return settings->probe.deadline_s;
    for (guint i = 0; request->commands && i < request->commands->len; i++)
        needed_s += ((const ProbeCommand *)request->commands->pdata[i])->limit_s;
    return MAX(settings->probe.deadline_s, (int)MIN(needed_s, G_MAXINT / 2));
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
    /* The braces make the shell read it all first: a script cut short runs nothing. */
    GString *script = g_string_new("{\n");

    g_string_append_printf(script, "mark=%s tag=gpuck/%.*s budget=%d\n", mark, TAG_DIGITS, digest,
                           script_budget_s(settings, request));
    g_string_append(script, embedded_probe_sh);
    g_string_append(script, "start\nprobe_host\n");
    sources_write_probe(script, settings, request);
    for (guint i = 0; request->commands && i < request->commands->len; i++) {
        const ProbeCommand *command = request->commands->pdata[i];

        source_append_command(script, command->section, command->limit_s, command->line);
    }
    g_string_append(script, "finish\n} </dev/null\n");
    prepend_bulk_read(script);
    return g_string_free(script, FALSE);
}
