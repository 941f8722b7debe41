/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/wire.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "util/error.h"

gboolean wire_open(int ends[2], GError **error)
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set_errno(error, "cannot start a worker");
    return TRUE;
}

gboolean wire_send(int fd, WireType type, const char *bytes, gssize length)
{
    gsize left = length < 0 ? strlen(bytes) : (gsize)length;
    guchar header = (guchar)type;

    do {
        struct iovec parts[] = { { &header, 1 }, { (char *)bytes, MIN(left, WIRE_MAX_PAYLOAD) } };
        struct msghdr message = { .msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts) };

        if (TEMP_FAILURE_RETRY(sendmsg(fd, &message, MSG_NOSIGNAL)) < 0)
            return FALSE;
        bytes += parts[1].iov_len;
        left -= parts[1].iov_len;
    } while (left > 0);
    return TRUE;
}

gboolean wire_receive(int fd, WirePacket *packet)
{
    guchar header = 0;
    struct iovec parts[] = { { &header, 1 }, { packet->payload, WIRE_MAX_PAYLOAD } };
    struct msghdr message = { .msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts) };
    ssize_t count = TEMP_FAILURE_RETRY(recvmsg(fd, &message, 0));

    if (count <= 0)
        return FALSE;
    packet->type = (WireType)header;
    packet->length = (gsize)count - 1;
    packet->payload[packet->length] = '\0';
    return TRUE;
}

gboolean wire_is_ready(int fd)
{
    return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0;
}
