/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The worker process, and its channel: a socket pair on which each packet keeps its bounds. */
#include "probe/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/child.h"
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

static void serve(int channel, TransportFunc func, gconstpointer transport)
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

gboolean worker_start(Worker *worker, TransportFunc func, gconstpointer transport, GError **error)
{
    int ends[2];
    pid_t pid = 0;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set_errno(error, "cannot start a worker");
    pid = child_fork(ends[1], error);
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

void worker_stop(Worker *worker)
{
    if (!worker->pid)
        return;
    /* Not SIGKILL: a local probe still has its nvidia-smi to end. */
    kill(-worker->pid, SIGTERM);
    child_kill(worker->pid);
    close(worker->channel);
    *worker = (Worker){ 0, -1 };
}
