/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts a program with the script on its standard input, and forwards what it prints. */
#include "probe/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/error.h"

static char *replace(const char *text, const char *word, const char *value)
{
    g_auto(GStrv) parts = g_strsplit(text, word, -1);

    return g_strjoinv(value, parts);
}

static char **fill_in(const char *const *arguments, const WorkerTask *task)
{
    char **filled = g_new0(char *, g_strv_length((char **)arguments) + 1);

    for (guint i = 0; arguments[i]; i++) {
        g_autofree char *named = replace(arguments[i], "{node}", task->name);

        filled[i] = replace(named, "{address}", task->address);
    }
    return filled;
}

/* The command may pass the name and address to a shell, as ssh does, or read them as options. */
static gboolean is_plain(const char *word)
{
    return *word && *word != '-' &&
           !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-:%")];
}

static void restore_signals(G_GNUC_UNUSED gpointer data)
{
    (void)signal(SIGPIPE, SIG_DFL);
}

static void close_poll(struct pollfd *end)
{
    if (end->fd >= 0)
        close(end->fd);
    end->fd = -1;
}

static void forward(struct pollfd *from, int channel, PacketType type)
{
    char buffer[PACKET_MAX_PAYLOAD];
    ssize_t count = TEMP_FAILURE_RETRY(read(from->fd, buffer, sizeof buffer));

    if (count <= 0 || !worker_send(channel, type, buffer, count))
        close_poll(from);
}

static void relay(struct pollfd ends[3], const WorkerTask *task)
{
    const char *script = task->script;

    fcntl(ends[0].fd, F_SETFL, O_NONBLOCK);
    while ((ends[1].fd >= 0 || ends[2].fd >= 0) && TEMP_FAILURE_RETRY(poll(ends, 3, -1)) > 0) {
        if (ends[0].revents) {
            ssize_t count = write(ends[0].fd, script, strlen(script));

            script += MAX(count, 0);
            if (!*script || (count < 0 && errno != EAGAIN && errno != EINTR))
                close_poll(&ends[0]);
        }
        if (ends[1].revents)
            forward(&ends[1], task->channel, PACKET_STDOUT);
        if (ends[2].revents)
            forward(&ends[2], task->channel, PACKET_STDERR);
    }
    for (int i = 0; i < 3; i++)
        close_poll(&ends[i]);
}

void command_transport(gconstpointer arguments, const WorkerTask *task, GError **end)
{
    static const char *const local[] = { "/bin/sh", "-s", NULL };
    g_auto(GStrv) argv = fill_in(arguments ? arguments : local, task);
    struct pollfd ends[3] = { { -1, POLLOUT, 0 }, { -1, POLLIN, 0 }, { -1, POLLIN, 0 } };
    /* A worker's own descriptors all close on exec, which saves GLib a search for them. */
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    GPid pid = 0;
    int status = 0;

    if (arguments && (!is_plain(task->name) || !is_plain(task->address))) {
        error_set(end,
                  "the node's name or address has characters that are not safe on a command line");
        return;
    }
    if (!g_spawn_async_with_pipes(NULL, argv, NULL, flags, restore_signals, NULL, &pid, &ends[0].fd,
                                  &ends[1].fd, &ends[2].fd, end))
        return;
    worker_send(task->channel, PACKET_STARTED, "", 0);
    relay(ends, task);
    waitpid(pid, &status, 0);
    if (WIFSIGNALED(status))
        error_set(end, "%s was ended by signal %d", argv[0], WTERMSIG(status));
    else
        error_set(end, "%s exited with status %d before the probe finished", argv[0],
                  WEXITSTATUS(status));
}
