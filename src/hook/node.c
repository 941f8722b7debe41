/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * gpu-checker-node: the hook command alone, without libssh and libcurl. To load those, with the
 * libraries that they need, would be most of the hook's start-up.
 */
#include "cmd/commands.h"
#include "hook/sibling.h"

static char **arguments;

/* The main program goes by this name to the same command. */
static void hand_over(void)
{
    static char name[] = PACKAGE_NAME "-hook";

    arguments[0] = name;
    sibling_exec(PACKAGE_NAME, arguments);
}

static int run_hook(int argc, char **argv)
{
    arguments = argv;
    return program_run(&(Cli){ .command = &command_hook, .hand_over = hand_over }, argc, argv, -1);
}

int main(int argc, char **argv)
{
    return program_main(argc, argv, run_hook);
}
