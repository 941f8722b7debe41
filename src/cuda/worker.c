/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cuda/worker.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda/monotonic.h"
#include "cuda/say.h"

static void nap(void)
{
    nanosleep(&(struct timespec){ .tv_nsec = 5000000 }, NULL);
}

bool worker_fork(Worker *worker)
{
    pid_t parent = getpid();

    worker->steps_allowed = 1;
    /* If this was inherited as ignored, waitpid() would give no status. */
    (void)signal(SIGCHLD, SIG_DFL);

    pid_t pid = fork();
    if (pid < 0)
        say_error_and_exit("cannot start a process: %s", strerror(errno));
    if (pid > 0) {
        worker->pid = pid;
        return false;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(STATUS_UNKNOWN);
    return true;
}

void worker_await_turn(Worker *worker)
{
    worker->steps_done++;
    while (worker->steps_done == worker->steps_allowed)
        nap();
}

void worker_allow_step(Worker *worker)
{
    worker->steps_allowed++;
}

static void end_without_result(Worker *worker, const char *how)
{
    if (worker->pci[0])
        say_line("error %s its test ended early: %s", worker->pci, how);
    else
        say_line("error CUDA did not start: %s", how);
    worker->status = STATUS_UNKNOWN;
    worker->has_ended = true;
}

static void note_end(Worker *worker, int status)
{
    if (WIFSIGNALED(status)) {
        end_without_result(worker, strsignal(WTERMSIG(status)));
        return;
    }
    worker->status = WEXITSTATUS(status);
    worker->has_ended = true;
}

void worker_await_step(Worker *worker, double deadline)
{
    int status = 0;

    while (!worker->has_ended && worker->steps_done < worker->steps_allowed) {
        if (waitpid(worker->pid, &status, WNOHANG) == worker->pid) {
            note_end(worker, status);
        } else if (monotonic_s() > deadline) {
            /* It is not waited for, since a process that is stuck in the driver may never end. */
            kill(worker->pid, SIGKILL);
            end_without_result(worker, "it hung");
        } else {
            nap();
        }
    }
}
