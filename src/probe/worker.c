/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The worker process, and its channel: a socket pair on which each packet keeps its bounds. */
#include "probe/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "util/child.h"
#include "util/fd.h"
#include "util/text.h"

static gboolean send_packets(int channel, PacketType type, CheckerError code, const char *bytes,
                             gssize length)
{
    gsize left = length < 0 ? strlen(bytes) : (gsize)length;
    guchar header[] = { (guchar)type, (guchar)code };

    do {
        struct iovec parts[] = { { header, sizeof header },
                                 { (char *)bytes, MIN(left, PACKET_MAX_PAYLOAD) } };
        struct msghdr message = { .msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts) };

        if (TEMP_FAILURE_RETRY(sendmsg(channel, &message, MSG_NOSIGNAL)) < 0)
            return FALSE;
        bytes += parts[1].iov_len;
        left -= parts[1].iov_len;
    } while (left > 0);
    return TRUE;
}

gboolean worker_send(int channel, PacketType type, const char *bytes, gssize length)
{
    return send_packets(channel, type, CHECKER_ERROR_FAILED, bytes, length);
}

void worker_report_stage(int channel, CheckerError code, const char *message)
{
    send_packets(channel, PACKET_STAGE, code, message, -1);
}

gboolean worker_receive(int channel, Packet *packet)
{
    guchar header[2] = { 0 };
    struct iovec parts[] = { { header, sizeof header }, { packet->payload, PACKET_MAX_PAYLOAD } };
    struct msghdr message = { .msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts) };
    ssize_t count = TEMP_FAILURE_RETRY(recvmsg(channel, &message, 0));

    if (count < (ssize_t)sizeof header)
        return FALSE;
    packet->type = (PacketType)header[0];
    packet->code = (CheckerError)header[1];
    packet->length = (gsize)count - sizeof header;
    packet->payload[packet->length] = '\0';
    return TRUE;
}

static void end_group(int number)
{
    (void)signal(number, SIG_DFL);
    kill(0, number);
}

/*
 * A session of its own keeps a site's ssh command from prompting on our terminal, and makes a
 * process group whose processes end together, also when the prober gets SIGKILL.
 */
static void detach(void)
{
    int null = open("/dev/null", O_RDWR);
    sigset_t none;

    if (setsid() < 0)
        _exit(1);
    (void)signal(SIGTERM, end_group);
    /* Whoever started us may have blocked SIGTERM. */
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (null > STDERR_FILENO) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
        close(null);
    }
}

static void serve(int channel, TransportFunc func, gpointer transport)
{
    g_autofree Packet *packet = g_new(Packet, 1);
    g_autoptr(GString) script = g_string_new(NULL);
    g_autofree char *name = NULL;
    g_autofree char *address = NULL;

    while (worker_receive(channel, packet)) {
        g_autoptr(GError) end = NULL;

        if (packet->type == PACKET_NAME)
            text_set(&name, packet->payload);
        if (packet->type == PACKET_ADDRESS)
            text_set(&address, packet->payload);
        if (packet->type == PACKET_SCRIPT)
            g_string_append(script, packet->payload);
        if (packet->type != PACKET_GO)
            continue;
        func(transport, &(WorkerTask){ channel, name, address, script->str }, &end);
        send_packets(channel, PACKET_END, error_code(end), end->message, -1);
        g_string_truncate(script, 0);
    }
}

gboolean worker_start(Worker *worker, TransportFunc func, gpointer transport, GError **error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set_errno(error, "cannot start a worker");
    pid_t pid = child_fork(ends[1], error);
    if (pid == 0) {
        detach();
        serve(ends[1], func, transport);
        _exit(0);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return FALSE;
    }
    *worker = (Worker){ pid, ends[0] };
    return TRUE;
}

gboolean worker_assign(const Worker *worker, const char *name, const char *address,
                       const char *script)
{
    return worker_send(worker->channel, PACKET_NAME, name, -1) &&
           worker_send(worker->channel, PACKET_ADDRESS, address, -1) &&
           worker_send(worker->channel, PACKET_SCRIPT, script, -1) &&
           worker_send(worker->channel, PACKET_GO, "", 0);
}

void worker_leave(Worker *worker)
{
    if (!worker->pid)
        return;
    child_kill(worker->pid);
    close(worker->channel);
    *worker = (Worker){ 0, -1 };
}

void worker_stop(Worker *worker)
{
    /* Not SIGKILL: a local probe still has its nvidia-smi to end. */
    if (worker->pid)
        kill(-worker->pid, SIGTERM);
    worker_leave(worker);
}

/* The transport that starts a program here */

static char **fill_in(const char *const *arguments, const WorkerTask *task)
{
    char **filled = g_new0(char *, g_strv_length((char **)arguments) + 1);

    for (guint i = 0; arguments[i]; i++) {
        g_autofree char *named = text_replace(arguments[i], "{node}", task->name);

        filled[i] = text_replace(named, "{address}", task->address);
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

static void forward(struct pollfd *from, int channel, PacketType type)
{
    char buffer[PACKET_MAX_PAYLOAD];
    ssize_t count = TEMP_FAILURE_RETRY(read(from->fd, buffer, sizeof buffer));

    if (count <= 0 || !worker_send(channel, type, buffer, count))
        fd_close(&from->fd);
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
                fd_close(&ends[0].fd);
        }
        if (ends[1].revents)
            forward(&ends[1], task->channel, PACKET_STDOUT);
        if (ends[2].revents)
            forward(&ends[2], task->channel, PACKET_STDERR);
    }
    for (int i = 0; i < 3; i++)
        fd_close(&ends[i].fd);
}

void worker_run_command(gpointer arguments, const WorkerTask *task, GError **end)
{
    static const char *const local[] = { "/bin/sh", "-s", NULL };
    g_auto(GStrv) argv = fill_in(arguments ? (const char *const *)arguments : local, task);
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
