/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts the probe's script together: probe.sh, each source's part, and the request's commands. */
#include "probe/script.h"

#include "health/health.h"
#include "probe/evidence-file.h"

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

ProbeCommand *probe_commands_add(GPtrArray *commands, const char *section, int limit_s,
                                 const char *format, ...)
{
    g_return_val_if_fail(commands && section && !g_str_has_prefix(section, SECTION_CHECK_PREFIX),
                         NULL);
    va_list args;

    ProbeCommand *command = g_new(ProbeCommand, 1);
    va_start(args, format);
    *command = (ProbeCommand){ section, limit_s, g_strdup_vprintf(format, args), FALSE };
    va_end(args);
    g_ptr_array_add(commands, command);
    return command;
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

/* `opening` is shell code that sets the mark. */
static void append_script(GString *script, const Settings *settings, const ProbeRequest *request,
                          const char *opening)
{
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, request->node->name, -1);

    /* The braces make the shell read it all first: a script cut short runs nothing. */
    g_string_append_printf(script, "{\n%s\ntag=gpuck/%.*s budget=%d leave=%s\n", opening,
                           TAG_DIGITS, digest, script_budget_s(settings, request),
                           request->leave_calls ? "yes" : "");
    g_string_append(script, embedded_probe_sh);
    g_string_append(script, "start\nquick_step " SECTION_HOST " read_host\n");
    sources_write_probe(script, settings, request);
    for (guint i = 0; request->commands && i < request->commands->len; i++) {
        const ProbeCommand *command = request->commands->pdata[i];

        if (command->is_whole)
            source_append_code(script, command->section, command->limit_s, command->line);
        else
            source_append_command(script, command->section, command->limit_s, command->line);
    }
    g_string_append(script, "finish\n} </dev/null\n");
}

char *script_build(const Settings *settings, const ProbeRequest *request, const char *mark)
{
    g_return_val_if_fail(settings && request && mark, NULL);
    /* An exported variable of that name would stay exported. */
    g_autofree char *opening = g_strconcat("unset mark\nmark=", mark, NULL);
    GString *script = g_string_new(NULL);

    append_script(script, settings, request, opening);
    prepend_bulk_read(script);
    return g_string_free(script, FALSE);
}

char *script_build_standalone(const Settings *settings)
{
    static const char heading[] =
        "#!/bin/sh\n"
        "# The probe of " PACKAGE_STRING ". It reads /sys, /proc, nvidia-smi and the kernel log,\n"
        "# and changes nothing. Root can always read that log, and other users often cannot.\n"
        "#\n"
        "#     sh THIS-FILE >evidence\n"
        "#     " PACKAGE_NAME " check --from evidence\n";
    /* Anyone may be able to read this script, so each run draws its own mark. */
    static const char opening[] =
        "unset mark\n"
        "read -r mark </proc/sys/kernel/random/uuid || exit\n"
        "read -r name </proc/sys/kernel/hostname\n"
        "printf '\\n%s %s %s\\n' '" EVIDENCE_RAW_START "' \"$mark\" \"${name%%.*}\"";
    g_autoptr(Node) node = node_new("localhost");
    GString *script = g_string_new(heading);

    append_script(script, settings, &(ProbeRequest){ .node = node, .parts = PROBE_HEALTH },
                  opening);
    return g_string_free(script, FALSE);
}
