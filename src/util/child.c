/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A child dies with us, and is killed at its deadline. What it prints is read up to a limit. */
#include "util/child.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/fd.h"
#include "util/text.h"

enum {
    MAX_ANSWER_BYTES = 256 << 20,
    MAX_STDERR_BYTES = 4096,
    REAP_WAIT_MS = 1000,
    EXIT_POLL_MS = 50,
};

/* A child with its three standard streams on pipes. A closed end is -1. */
typedef struct {
    pid_t pid;
    int fds[3];
    const char *input; /* what is still to be written */
    GString *answer;   /* its standard output */
    GString *errors;   /* its standard error */
    int status;
} Piped;

static void close_others(int keep_fd)
{
    DIR *dir = opendir("/proc/self/fd");
    const struct dirent *entry = NULL;

    if (!dir) {
        for (int fd = (int)MIN(sysconf(_SC_OPEN_MAX), 65536); fd > STDERR_FILENO; fd--) {
            if (fd != keep_fd)
                close(fd);
        }
        return;
    }
    while ((entry = readdir(dir))) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (fd > STDERR_FILENO && fd != keep_fd && fd != dirfd(dir))
            close(fd);
    }
    closedir(dir);
}

static pid_t fork_dependent(GError **error)
{
    pid_t parent = getpid();

    (void)fflush(NULL);
    pid_t pid = fork();
    if (pid < 0)
        error_set_errno(error, "cannot start a process");
    if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent))
        _exit(1);
    return pid;
}

pid_t child_fork(int keep_fd, GError **error)
{
    pid_t pid = fork_dependent(error);

    if (pid == 0)
        close_others(keep_fd);
    return pid;
}

static gboolean reap(pid_t pid, gint64 deadline_ms, int *status)
{
    for (gulong pause_us = 50; waitpid(pid, status, WNOHANG) == 0; pause_us *= 2) {
        if (clock_left_ms(deadline_ms) == 0)
            return FALSE;
        pause_us = MIN(pause_us, 10000);
        g_usleep(pause_us);
    }
    return TRUE;
}

int child_kill(pid_t pid)
{
    int status = SIGKILL;

    g_return_val_if_fail(pid > 0, status);
    kill(pid, SIGKILL);
    reap(pid, clock_ms() + REAP_WAIT_MS, &status);
    return status;
}

gboolean child_write_all(int fd, const void *bytes, gsize length)
{
    for (gsize done = 0; done < length;) {
        ssize_t count = write(fd, (const char *)bytes + done, length - done);

        if (count < 0 && errno != EINTR)
            return FALSE;
        done += (gsize)MAX(count, 0);
    }
    return TRUE;
}

static void piped_clear(Piped *child)
{
    for (int i = 0; i < 3; i++)
        fd_close(&child->fds[i]);
    g_string_free(child->answer, TRUE);
    g_string_free(child->errors, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Piped, piped_clear)

static Piped piped_new(const char *input)
{
    return (Piped){ .pid = -1,
                    .fds = { -1, -1, -1 },
                    .input = text_or_empty(input),
                    .answer = g_string_new(NULL),
                    .errors = g_string_new(NULL) };
}

static gboolean make_pipes(Piped *child, int theirs[3], GError **error)
{
    for (int i = 0; i < 3; i++) {
        int ends[2];

        if (pipe2(ends, O_CLOEXEC) < 0)
            return error_set_errno(error, "cannot make a pipe");
        child->fds[i] = ends[i == STDIN_FILENO];
        theirs[i] = ends[i != STDIN_FILENO];
        fcntl(child->fds[i], F_SETFL, O_NONBLOCK);
    }
    return TRUE;
}

/* Returns in both processes. The child leads a process group, so its children are killed too. */
static gboolean piped_start(Piped *child, GError **error)
{
    int theirs[3] = { -1, -1, -1 };

    if (make_pipes(child, theirs, error))
        child->pid = fork_dependent(error);
    if (child->pid == 0) {
        setpgid(0, 0);
        for (int i = 0; i < 3; i++)
            dup2(theirs[i], i);
        close_others(-1);
        return TRUE;
    }
    for (int i = 0; i < 3; i++)
        fd_close(&theirs[i]);
    return child->pid > 0;
}

static void write_input(Piped *child)
{
    ssize_t count = *child->input ? write(child->fds[0], child->input, strlen(child->input)) : 0;

    child->input += MAX(count, 0);
    if (!*child->input || (count < 0 && errno != EAGAIN && errno != EINTR))
        fd_close(&child->fds[0]);
}

static void read_output(int *fd, GString *into, gsize limit)
{
    char buffer[65536];
    ssize_t count = read(*fd, buffer, sizeof buffer);

    if (count > 0 && into->len <= limit)
        g_string_append_len(into, buffer, count);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        fd_close(fd);
}

/* Moves whatever is ready within the wait, and says whether anything was. */
static gboolean exchange(Piped *child, int wait_ms)
{
    struct pollfd polls[3] = { { child->fds[0], POLLOUT, 0 },
                               { child->fds[1], POLLIN, 0 },
                               { child->fds[2], POLLIN, 0 } };

    if (poll(polls, 3, wait_ms) <= 0)
        return FALSE;
    if (polls[0].revents)
        write_input(child);
    if (polls[1].revents)
        read_output(&child->fds[1], child->answer, MAX_ANSWER_BYTES);
    if (polls[2].revents)
        read_output(&child->fds[2], child->errors, MAX_STDERR_BYTES);
    return TRUE;
}

/*
 * TRUE if the child exits with 0. This does not wait for the end of its output, since a daemon that
 * it started may keep the pipes open.
 */
static gboolean piped_wait(Piped *child, gint64 deadline_ms, GError **error)
{
    gint64 allowed_s = (clock_left_ms(deadline_ms) + 500) / 1000;
    gboolean exited = FALSE;

    while (!exited && clock_left_ms(deadline_ms) > 0 && child->answer->len <= MAX_ANSWER_BYTES) {
        if (child->fds[1] < 0 && child->fds[2] < 0 && child->fds[0] < 0)
            exited = reap(child->pid, deadline_ms, &child->status);
        else if (!exchange(child, MIN(clock_left_ms(deadline_ms), EXIT_POLL_MS)))
            exited = reap(child->pid, 0, &child->status);
    }
    while (exited && clock_left_ms(deadline_ms) > 0 && exchange(child, 0))
        continue;
    if (!exited) {
        kill(-child->pid, SIGKILL);
        child_kill(child->pid);
    }
    if (child->answer->len > MAX_ANSWER_BYTES)
        return error_set(error, "the answer is over %d MiB", MAX_ANSWER_BYTES >> 20);
    if (!exited)
        return error_set_code(error, CHECKER_ERROR_TIMEOUT,
                              "no answer within %" G_GINT64_FORMAT " s", allowed_s);
    return child_check_status(child->status, error);
}

static void quote_output(const GString *output, GError **error)
{
    g_auto(GStrv) lines = text_split(output->str, "\r\n");
    g_autofree char *joined = g_strjoinv("; ", lines);
    g_autofree char *clean = text_clean(joined, 400);

    if (*clean)
        error_append(error, " (%s)", clean);
}

gboolean child_check_status(int status, GError **error)
{
    if (WIFSIGNALED(status))
        return error_set(error, "ended by signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
        return error_set(error, "exit status %d", WEXITSTATUS(status));
    return TRUE;
}

/* An answer is (error code, error message, value), with a code of -1 for success. */
#define ANSWER_TYPE "(iayv)"

static void G_GNUC_NORETURN answer_and_exit(ChildFunc func, gconstpointer data)
{
    int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    GError *error = NULL;
    GVariant *answer = NULL;

    /* What a library prints must not mix with the answer. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    GVariant *value = func(data, &error);
    if (value)
        answer = g_variant_new("(i^ayv)", -1, "", value);
    else
        answer =
            g_variant_new("(i^ayv)", (int)error_code(error), error->message, g_variant_new("()"));
    _exit(!child_write_all(fd, g_variant_get_data(answer), g_variant_get_size(answer)));
}

static GVariant *read_answer(const GString *text, GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new(text->str, text->len);
    g_autoptr(GVariant) answer =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(ANSWER_TYPE), bytes, TRUE));
    g_autoptr(GVariant) value = NULL;
    const char *message = NULL;
    int code = 0;

    if (text->len == 0)
        return error_set_null(error, "the process ended without an answer");
    g_variant_get(answer, "(i^&ayv)", &code, &message, &value);
    if (code < 0)
        return g_steal_pointer(&value);
    g_set_error_literal(error, CHECKER_ERROR, code, message);
    return NULL;
}

GVariant *child_call(ChildFunc func, gconstpointer data, gint64 deadline_ms, GError **error)
{
    g_auto(Piped) child = piped_new(NULL);
    GVariant *value = NULL;

    g_return_val_if_fail(func, NULL);
    if (!piped_start(&child, error))
        return NULL;
    if (child.pid == 0)
        answer_and_exit(func, data);
    if (piped_wait(&child, deadline_ms, error))
        value = read_answer(child.answer, error);
    if (!value)
        quote_output(child.errors, error);
    return value;
}

gboolean child_run(const char *const *argv, const char *input, gint64 deadline_ms, char **output,
                   GError **error)
{
    g_return_val_if_fail(argv && argv[0], FALSE);
    g_auto(Piped) child = piped_new(input);

    if (!piped_start(&child, error))
        return FALSE;
    if (child.pid == 0) {
        (void)signal(SIGPIPE, SIG_DFL);
        execvp(argv[0], (char *const *)argv);
        dprintf(STDERR_FILENO, "cannot run it: %s\n", g_strerror(errno));
        _exit(127);
    }
    if (!piped_wait(&child, deadline_ms, error)) {
        quote_output(child.errors->len ? child.errors : child.answer, error);
        g_prefix_error(error, "%s: ", argv[0]);
        return FALSE;
    }
    if (output)
        *output = g_strndup(child.answer->str, child.answer->len);
    return TRUE;
}
