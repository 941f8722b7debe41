/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the command among the arguments, and runs it. */
#include <stdio.h>

#include "cmd/commands.h"
#include "util/log.h"

static const Command *const commands[] = {
    &command_sweep,  &command_check,   &command_hook, &command_probe,
    &command_status, &command_history, &command_note, &command_silence,
    &command_drain,  &command_resume,  &command_test, &command_ps,
    &command_jobs,   &command_report,  &command_init, &command_doctor,
};

static int print_help(void)
{
    printf("Usage: " PACKAGE_NAME " [-c FILE] [COMMAND] [OPTION...]\n\n"
           "Finds faulty GPUs on a Slurm cluster, drains their nodes, reports each\n"
           "change once, and resumes repaired nodes.\n\nCommands:\n");
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
        printf("  %-9s%s\n", commands[i]->name, commands[i]->summary);
    printf("\nThe default command is sweep. 'COMMAND --help' shows a command's options.\n\n"
           "  -c, --config FILE  the configuration; otherwise $GPU_CHECKER_CONFIG,\n"
           "                     ./gpu_checker_config.ini or " SYSCONFDIR "/gpu-checker.ini\n"
           "  -V, --version      show the version, and the libslurm that it was built for\n\n"
           "See gpu-checker(8), gpu-checker.ini(5) and the pages that they name.\n");
    return STATUS_OK;
}

static int print_version(void)
{
    g_autofree char *slurm = controller_library_version();

    printf(PACKAGE_NAME " " PACKAGE_VERSION ", built for libslurm %s\n", slurm);
    return STATUS_OK;
}

static const Command *find_command(const char *name)
{
    const char *names[G_N_ELEMENTS(commands) + 1] = { NULL };

    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(commands[i]->name, name))
            return commands[i];
        names[i] = commands[i]->name;
    }
    g_autofree char *hint = spelling_hint(name, names);
    log_problem("there is no command '%s'; %s", name, hint);
    return NULL;
}

static gboolean is_either(const char *word, const char *one, const char *other)
{
    return g_strcmp0(word, one) == 0 || g_strcmp0(word, other) == 0;
}

static int run_command(const Command *command, int argc, char **argv, int skip)
{
    return command ? program_run(&(Cli){ .command = command }, argc, argv, skip) : STATUS_TROUBLE;
}

static int dispatch(int argc, char **argv)
{
    char help[] = "--help";

    if (g_str_has_suffix(argv[0], PACKAGE_NAME "-hook"))
        return run_command(&command_hook, argc, argv, -1);
    for (int i = 1; i < argc; i++) {
        if (is_either(argv[i], "-V", "--version"))
            return print_version();
        if (g_str_equal(argv[i], "help") && i + 1 < argc)
            return run_command(find_command(argv[i + 1]), 2, (char *[]){ argv[0], help }, -1);
        if (is_either(argv[i], "-h", "--help") || g_str_equal(argv[i], "help"))
            return print_help();
        if (argv[i][0] != '-')
            return run_command(find_command(argv[i]), argc, argv, i);
        i += is_either(argv[i], "-c", "--config");
    }
    return run_command(&command_sweep, argc, argv, -1);
}

int main(int argc, char **argv)
{
    return program_main(argc, argv, dispatch);
}
