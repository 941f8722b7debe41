/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rule/source.h"

void source_append_quoted(GString *script, const char *start, const char *value)
{
    g_autofree char *quoted = g_shell_quote(value);

    g_string_append_printf(script, "%s%s\n", start, quoted);
}

void source_append_command(GString *script, const char *section, int limit_s, const char *line)
{
    g_string_append_printf(script, "probe_command %s %d", section, limit_s);
    source_append_quoted(script, " ", line);
}
