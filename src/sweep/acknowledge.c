/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sweep/acknowledge.h"

#include "check/examine.h"
#include "slurm/controller.h"
#include "util/error.h"
#include "util/state-dir.h"

#define NOTES_SECTION SECTION_CHECK_PREFIX "notes"

enum {
    NOTES_WAIT_S = 5
};

/* How far the hook's notes say that this boot's log had got under our drain, or -1. */
static double read_notes(const Section *section, const char *boot_id)
{
    static const char *const groups[] = { "seen", "settled" };
    g_autoptr(GKeyFile) file = g_key_file_new();
    double end_s = -1;

    if (!section || section->end != SECTION_DONE ||
        !g_key_file_load_from_data(file, section->text->str, section->text->len, 0, NULL))
        return -1;
    for (gsize i = 0; i < G_N_ELEMENTS(groups); i++) {
        g_autofree char *boot = g_key_file_get_string(file, groups[i], "boot_id", NULL);
        double noted_s = g_key_file_get_double(file, groups[i], "uptime_s", NULL);

        if (g_strcmp0(boot, boot_id) == 0 && noted_s > end_s)
            end_s = noted_s;
    }
    return end_s;
}

static void take_notes(const ProbeRequest *request, Evidence *taken, gpointer data)
{
    g_autoptr(Evidence) evidence = taken;
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) node = NULL;
    Run *run = data;
    Case *c = request->context;
    const LogPosition *settled = &c->history->settled;
    double end_s = read_notes(evidence_section(evidence, NOTES_SECTION), c->snapshot->boot_id);

    if (end_s <= 0 || run->slurm_silent ||
        (g_strcmp0(settled->boot_id, c->snapshot->boot_id) == 0 && end_s <= settled->uptime_s))
        return;
    /* The hook drains before it writes, so a node that is in service after this was resumed. */
    node = cluster_load_node(c->node->name, run_slurm_deadline(run), &error);
    run->slurm_silent = error && error->code == CHECKER_ERROR_TIMEOUT;
    if (!node || node->state & NODE_OUT)
        return;
    log_position_set(&c->history->settled, c->snapshot->boot_id,
                     MIN(end_s, c->snapshot->log_end_s));
    examine_judge_again(run, c);
}

static gboolean may_be_settled(const Case *c)
{
    return c->confirmed && !c->silenced && !(c->node->state & NODE_OUT) && c->snapshot->boot_id &&
           c->snapshot->events->len > 0;
}

static void check_free(gpointer check)
{
    g_free(((SiteCheck *)check)->command);
    g_free(check);
}

/* A list of the one SiteCheck that prints the notes. */
static GPtrArray *notes_checks(const Run *run, const char *node)
{
    GPtrArray *checks = g_ptr_array_new_with_free_func(check_free);
    SiteCheck *check = g_new0(SiteCheck, 1);
    g_autofree char *path = state_dir_node_file(run->settings->misc.state_dir, "hook", node);
    g_autofree char *quoted = g_shell_quote(path);

    check->code = (char *)NOTES_SECTION;
    check->command = g_strconcat("cat ", quoted, NULL);
    check->timeout_s = NOTES_WAIT_S;
    g_ptr_array_add(checks, check);
    return checks;
}

void settle_by_hook_notes(Run *run)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(Prober) prober = NULL;

    for (guint i = 0; i < run->cases->len && run->transport != TRANSPORT_LOCAL; i++) {
        Case *c = run->cases->pdata[i];
        ProbeRequest request = { .node = c->node, .budget_s = 2 * NOTES_WAIT_S, .context = c };

        if (!may_be_settled(c))
            continue;
        if (!prober)
            prober = prober_new(run->settings, run->transport, NEW_KEYS_FORGET, NULL);
        if (!prober)
            return;
        g_ptr_array_add(lists, notes_checks(run, c->node->name));
        request.checks = lists->pdata[lists->len - 1];
        prober_add(prober, &request);
    }
    if (prober)
        prober_run(prober, take_notes, run);
}
