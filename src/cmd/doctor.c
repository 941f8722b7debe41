/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command "doctor": prints the results of the tests of the set-up. */
#include "cmd/commands.h"

#include "doctor/doctor.h"

static int doctor(Cli *cli)
{
    gboolean json = FALSE;
    gboolean send_test = FALSE;
    const GOptionEntry entries[] = {
        { "send-test", 0, 0, G_OPTION_ARG_NONE, &send_test, "Send a test by mail and webhook",
          NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(Checklist) checklist = NULL;
    g_autofree char *nodes = NULL;

    if (!cli_parse(cli, entries, 0, G_MAXUINT))
        return STATUS_TROUBLE;
    nodes = cli->operand_count > 0 ? cli_node_list(cli) : NULL;
    checklist = doctor_run(cli->config, nodes, send_test);
    if (json) {
        cli_print_json(checklist_json(checklist));
    } else {
        checklist_render(checklist, cli_wants_colour(), out);
        cli_print(out->str);
    }
    return checklist_has_failure(checklist) ? STATUS_TROUBLE : STATUS_OK;
}

const Command command_doctor = {
    .name = "doctor",
    .operands = "[NODELIST]",
    .summary = "Test the whole set-up, and say how to fix each problem",
    .description = "Run it as the user who runs the sweep. It probes the named nodes, or else a\n"
                   "few. It changes nothing, and sends nothing without --send-test. It exits 3\n"
                   "if a test failed, and 0 if there are only warnings.",
    .run = doctor,
};
