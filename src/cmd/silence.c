/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/commands.h"

#include "slurm/hostlist.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/format.h"
#include "util/log.h"
#include "util/text.h"

enum {
    SLURM_WAIT_S = 10,
    REASON_LIMIT = 500
};

/* Spells the names as Slurm does. Planned work may be on Slurm itself, so it need not answer. */
static gboolean respell(const Settings *settings, char **names, gboolean must_exist, GError **error)
{
    g_autoptr(GError) silent = NULL;
    g_autoptr(Cluster) cluster =
        cluster_new(settings->misc.slurm_timeout_s, clock_after_s(SLURM_WAIT_S));

    if (!cluster_load(cluster, &silent)) {
        log_problem("the names are taken as they are typed: %s", silent->message);
        return TRUE;
    }
    for (char **name = names; *name; name++) {
        const Node *node = cluster_find(cluster, *name);

        if (node)
            text_set(name, node->name);
        else if (must_exist)
            return error_set(error, "Slurm has no node '%s'", *name);
    }
    return TRUE;
}

static void confirm(char **names, const Silence *silence)
{
    g_autoptr(GPtrArray) array = g_ptr_array_new();
    g_autofree char *until = silence ? format_time(silence->until) : NULL;
    g_autofree char *folded = NULL;
    g_autofree char *list = NULL;
    g_autofree char *line = NULL;

    for (char **name = names; *name; name++)
        g_ptr_array_add(array, *name);
    folded = hostlist_fold(array);
    list = text_clean(folded, G_MAXSIZE);
    line = silence ? g_strdup_printf("%s: silenced until %s", list, until)
                   : g_strdup_printf("%s: not silenced", list);
    log_info("%s, by %s", line, g_get_user_name());
    g_print("%s\n", line);
}

/* NULL lifts. */
static gboolean apply(const Cli *cli, const Silence *silence, GError **error)
{
    g_autofree char *list = cli_node_list(cli);
    g_auto(GStrv) names = hostlist_expand(list, error);
    g_autoptr(Store) store = NULL;

    if (names && !*names)
        return error_set(error, "the list of nodes is empty");
    if (!names || !respell(cli->settings, names, silence != NULL, error))
        return FALSE;
    store = store_open(cli->settings->misc.state_dir, STORE_WRITE, error);
    if (!store || !store_set_silence(store, names, silence, error))
        return FALSE;
    log_open(&cli->settings->logger);
    confirm(names, silence);
    return TRUE;
}

static int silence(Cli *cli)
{
    g_autofree char *span = NULL;
    g_autofree char *reason = NULL;
    gboolean lift = FALSE;
    const GOptionEntry entries[] = {
        { "for", 0, 0, G_OPTION_ARG_FILENAME, &span, "How long, such as 30m, 4h or 2d", "SPAN" },
        { "reason", 0, 0, G_OPTION_ARG_FILENAME, &reason, "What 'status' shows", "TEXT" },
        { "lift", 0, 0, G_OPTION_ARG_NONE, &lift, "End the silence now", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autofree char *why = NULL;
    g_autofree char *by = text_clean(g_get_user_name(), REASON_LIMIT);
    gint64 span_s = 0;
    Silence wanted = { .by = by };

    if (!cli_parse(cli, entries, 1, G_MAXUINT))
        return STATUS_TROUBLE;
    if (lift == (span != NULL))
        return cli_misuse(cli, "silence needs either --for or --lift");
    if (span && !format_parse_span(span, &span_s, &error))
        return cli_misuse(cli, "--for: %s", error->message);
    if (!cli_load_site(cli, CONFIG_REQUIRED))
        return STATUS_TROUBLE;
    wanted.until = clock_now() + span_s;
    wanted.reason = why = reason ? text_clean(reason, REASON_LIMIT) : NULL;
    return apply(cli, lift ? NULL : &wanted, &error) ? STATUS_OK : cli_fail(error);
}

const Command command_silence = {
    .name = "silence",
    .operands = "NODELIST",
    .summary = "Neither drain nor tell about nodes for a while",
    .description = "For planned work. The sweep still checks the nodes. The hook reads its own\n"
                   "state_dir, so to quiet it too, run the same command on the node.",
    .run = silence,
};
