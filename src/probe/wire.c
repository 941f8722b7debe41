/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/wire.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

gboolean wire_open(int ends[2], GError **error)
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set_errno(error, "cannot start a worker");
    return TRUE;
}

static gboolean send_packets(int fd, WireType type, CheckerError code, const char *bytes,
                             gssize length)
{
    gsize left = length < 0 ? strlen(bytes) : (gsize)length;
    guchar header[] = { (guchar)type, (guchar)code };

    do {
        struct iovec parts[] = { { header, sizeof header },
                                 { (char *)bytes, MIN(left, WIRE_MAX_PAYLOAD) } };
        struct msghdr message = { .msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts) };

        if (TEMP_FAILURE_RETRY(sendmsg(fd, &message, MSG_NOSIGNAL)) < 0)
            return FALSE;
        bytes += parts[1].iov_len;
        left -= parts[1].iov_len;
    } while (left > 0);
    return TRUE;
}

gboolean wire_send(int fd, WireType type, const char *bytes, gssize length)
{
    return send_packets(fd, type, CHECKER_ERROR_FAILED, bytes, length);
}

void wire_send_failure(int fd, WireType type, CheckerError code, const char *message)
{
    send_packets(fd, type, code, message, -1);
}

gboolean wire_receive(int fd, WirePacket *packet)
{
    guchar header[2] = { 0 };
    struct iovec parts[] = { { header, sizeof header }, { packet->payload, WIRE_MAX_PAYLOAD } };
    struct msghdr message = { .msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts) };
    ssize_t count = TEMP_FAILURE_RETRY(recvmsg(fd, &message, 0));

    if (count < (ssize_t)sizeof header)
        return FALSE;
    packet->type = (WireType)header[0];
    packet->code = (CheckerError)header[1];
    packet->length = (gsize)count - sizeof header;
    packet->payload[packet->length] = '\0';
    return TRUE;
}

gboolean wire_is_ready(int fd)
{
    return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0;
}
