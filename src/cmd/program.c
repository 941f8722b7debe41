/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The start and the end of the process that runs a command. */
#include "cmd/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/log.h"

enum { KILL_AFTER_S = 3 };

/* slurmd may start us with these closed, and the store must never become standard error. */
static void open_standard_streams(void)
{
    int fd = -1;

    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

int program_main(int argc, char **argv, int (*dispatch)(int argc, char **argv))
{
    int status = STATUS_TROUBLE;

    open_standard_streams();
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGCHLD, SIG_DFL);
    /* No locale is set, since what we parse and write must not depend on one. */
    g_set_print_handler(cli_print);
    if (argc > 0)
        status = dispatch(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        log_problem("cannot write the output: %s", g_strerror(errno));
        return STATUS_TROUBLE;
    }
    return status;
}

int program_run(Cli *cli, int argc, char **argv, int skip)
{
    cli->started_ms = clock_ms();
    cli->arguments = g_new0(char *, argc + 1);
    for (int from = 0, to = 0; from < argc; from++) {
        if (from != skip)
            cli->arguments[to++] = g_strdup(argv[from]);
    }
    int status = cli->command->run(cli);
    cli_clear(cli);
    return status;
}

static volatile sig_atomic_t late_status;

static void give_up(G_GNUC_UNUSED int number)
{
    static const char message[] = PACKAGE_NAME ": this run ran out of time\n";

    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);

    _exit(late_status);
}

void program_end_after(int seconds, int status)
{
    struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
    timer_t timer = NULL;

    late_status = status;
    (void)signal(SIGALRM, give_up);
    alarm((unsigned)seconds);
    /* A signal that has a handler does not end a wait for NFS. */
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_sec = seconds + KILL_AFTER_S },
                      NULL);
}
