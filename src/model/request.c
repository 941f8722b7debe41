/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/request.h"

#include "model/evidence.h"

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
