/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command "silence", for planned work on nodes. */
#include "cmd/commands.h"

#include "sweep/sweep.h"
#include "util/clock.h"
#include "util/format.h"
#include "util/log.h"
#include "util/text.h"

enum {
    REASON_LIMIT = 500
};

/* NULL removes the silence. */
static int apply(const Cli *cli, const Silence *silence)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *typed = cli_node_list(cli);
    g_autofree char *list = silence_run(cli->settings, typed, silence, &error);
    g_autoptr(GString) line = g_string_new(NULL);

    if (!list)
        return cli_fail(error);
    text_append_clean(line, list, -1);
    if (silence) {
        g_autofree char *until = format_time(silence->until);

        g_string_append_printf(line, ": silenced until %s", until);
    } else {
        g_string_append(line, ": not silenced");
    }
    log_open(&cli->settings->logger);
    log_info("%s, by %s", line->str, g_get_user_name());
    g_print("%s\n", line->str);
    return STATUS_OK;
}

static int silence(Cli *cli)
{
    g_autofree char *span = NULL;
    g_autofree char *reason = NULL;
    gboolean lift = FALSE;
    const GOptionEntry entries[] = {
        { "for", 0, 0, G_OPTION_ARG_FILENAME, &span, "How long, such as 30m, 4h or 2d", "SPAN" },
        { "reason", 0, 0, G_OPTION_ARG_FILENAME, &reason, "The reason, which 'status' shows",
          "TEXT" },
        { "lift", 0, 0, G_OPTION_ARG_NONE, &lift, "End the silence now", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autofree char *why = NULL;
    g_autofree char *by = text_clean(g_get_user_name(), REASON_LIMIT);
    gint64 span_s = 0;

    if (!cli_parse(cli, entries, 1, G_MAXUINT))
        return STATUS_TROUBLE;
    if (lift == (span != NULL))
        return cli_misuse(cli, "silence needs either --for or --lift");
    if (span && !format_parse_span(span, &span_s, &error))
        return cli_misuse(cli, "--for: %s", error->message);
    if (!cli_load_site(cli, CONFIG_REQUIRED))
        return STATUS_TROUBLE;
    if (lift)
        return apply(cli, NULL);
    if (reason)
        why = text_clean(reason, REASON_LIMIT);
    return apply(cli, &(Silence){ .until = clock_now() + span_s, .reason = why, .by = by });
}

const Command command_silence = {
    .name = "silence",
    .operands = "NODELIST",
    .summary = "Stop draining and reporting nodes for a time",
    .description = "Use it for planned work. The sweep still checks the nodes. The hook reads its\n"
                   "own state_dir, so to silence it too, run the same command on the node.",
    .run = silence,
};
