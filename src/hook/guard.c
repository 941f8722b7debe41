/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * gpu-checker-hook, the program that slurm.conf names. Slurm drains a node whose Prolog or Epilog
 * fails, past any cap, so a crash, a hang or a missing library could drain every node that runs a
 * job. This needs only the C library, runs the check in a child, and fails only if that asks it to.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "cmd/job-script.h"
#include "hook/sibling.h"

#define CHECKER PACKAGE_NAME "-node"
#define SKIPPED "the check between jobs did not finish, since " CHECKER " "

enum {
    CANNOT_RUN = 3,
    LOGGING_S = 3, /* syslog and our own output can block */
};

static volatile sig_atomic_t own_status;

static void leave(__attribute__((unused)) int number)
{
    _exit(own_status);
}

static void set_signals(void)
{
    static const int fatal[] = { SIGABRT, SIGALRM, SIGBUS,  SIGFPE, SIGHUP,
                                 SIGILL,  SIGINT,  SIGSEGV, SIGTERM };
    sigset_t only_child;

    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        (void)signal(fatal[i], leave);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGCHLD, SIG_DFL);
    sigemptyset(&only_child);
    sigaddset(&only_child, SIGCHLD);
    sigprocmask(SIG_SETMASK, &only_child, NULL);
    alarm(JOB_SCRIPT_LIMIT_S + LOGGING_S);
}

/*
 * The child prints into this, since slurmd waits until its own pipe is closed, which a process that
 * is stuck in the kernel never does. It is above the standard streams, which may be closed.
 */
static int make_buffer(void)
{
    int low = memfd_create("output", 0);
    int fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    close(low);
    return fd;
}

static pid_t start_check(char **argv, int output, int errors)
{
    pid_t pid = fork();
    sigset_t none;

    if (pid != 0)
        return pid;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    sibling_exec(CHECKER, argv);
    _exit(CANNOT_RUN);
}

/* 0 if it has ended in time. Otherwise it is killed, and not waited for. */
static int await_check(pid_t pid, int *status)
{
    struct timespec now = { 0 };
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    clock_gettime(CLOCK_MONOTONIC, &now);
    for (time_t end = now.tv_sec + JOB_SCRIPT_LIMIT_S; now.tv_sec < end;) {
        sigtimedwait(&child, NULL, &(struct timespec){ .tv_sec = end - now.tv_sec });
        if (waitpid(pid, status, WNOHANG) == pid)
            return 0;
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
    kill(pid, SIGKILL);
    return -1;
}

static void pass_on(int buffer, int to)
{
    char bytes[4096];
    ssize_t count = 0;

    lseek(buffer, 0, SEEK_SET);
    while ((count = read(buffer, bytes, sizeof bytes)) > 0 && write(to, bytes, (size_t)count) > 0)
        continue;
}

/* The last line on standard error names the cause, as the dynamic linker's does. */
static void log_status(int status, int errors)
{
    char tail[512] = "";
    off_t size = lseek(errors, 0, SEEK_END);
    off_t from = size < (off_t)sizeof tail ? 0 : size - (off_t)sizeof tail + 1;
    ssize_t count = pread(errors, tail, sizeof tail - 1, from);

    if (count > 0 && tail[count - 1] == '\n')
        tail[count - 1] = '\0';
    const char *line = strrchr(tail, '\n');
    syslog(LOG_ERR, SKIPPED "exited with status %d: %s", status, line ? line + 1 : tail);
}

static void guard(char **argv)
{
    int output = make_buffer();
    int errors = make_buffer();
    pid_t pid = output < 0 || errors < 0 ? -1 : start_check(argv, output, errors);
    int status = 0;
    int is_late = pid > 0 && await_check(pid, &status) < 0;

    alarm(LOGGING_S);
    if (pid < 0)
        syslog(LOG_ERR, SKIPPED "cannot be started: %m");
    else if (is_late)
        syslog(LOG_ERR, SKIPPED "did not end within %d s", JOB_SCRIPT_LIMIT_S);
    else if (WIFSIGNALED(status))
        syslog(LOG_ERR, SKIPPED "was ended by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status) == JOB_SCRIPT_FAILS)
        own_status = JOB_SCRIPT_FAILS;
    else if (WEXITSTATUS(status) != 0)
        log_status(WEXITSTATUS(status), errors);
    pass_on(output, STDOUT_FILENO);
    pass_on(errors, STDERR_FILENO);
}

int main(__attribute__((unused)) int argc, char **argv)
{
    const char *context = getenv(JOB_SCRIPT_VARIABLE);

    /* The exit status of a HealthCheckProgram changes no node. */
    if (!context || !*context) {
        sibling_exec(CHECKER, argv);
        return CANNOT_RUN;
    }
    set_signals();
    openlog(PACKAGE_NAME, LOG_PID | LOG_PERROR, LOG_DAEMON);
    guard(argv);
    return own_status;
}
