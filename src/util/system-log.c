/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each line has a socket of its own, since a forked child closes the descriptors that it finds. */
#include "util/system-log.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "util/error.h"

enum {
    /* A send that is quicker than this did not wait, and must not use up the time of a long run. */
    NO_WAIT_US = 1000
};

/* Gives -1 with errno set. Connecting and sending each give up after the wait. */
static int connect_as(int type, gint64 wait_us)
{
    const struct sockaddr_un address = { AF_UNIX, SYSTEM_LOG_SOCKET };
    const struct timeval limit = { wait_us / G_USEC_PER_SEC, wait_us % G_USEC_PER_SEC };
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | (wait_us > 0 ? 0 : SOCK_NONBLOCK), 0);
    int cause = 0;

    if (fd < 0 || (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
                   connect(fd, (const struct sockaddr *)&address, sizeof address) == 0))
        return fd;
    cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static int connect_to_daemon(gint64 wait_us, gboolean *is_stream)
{
    int fd = connect_as(SOCK_DGRAM, wait_us);

    *is_stream = fd < 0 && errno == EPROTOTYPE;
    return *is_stream ? connect_as(SOCK_STREAM, wait_us) : fd;
}

static gboolean set_socket_error(GError **error)
{
    return error_set(error, SYSTEM_LOG_SOCKET ": %s",
                     errno == EAGAIN ? "the daemon is not reading" : g_strerror(errno));
}

static char *format_message(gboolean is_error, const char *text)
{
    time_t now = time(NULL);
    struct tm local;
    char stamp[32] = "";

    if (localtime_r(&now, &local))
        (void)strftime(stamp, sizeof stamp, "%b %e %T ", &local);
    return g_strdup_printf("<%d>%s" PACKAGE_NAME "[%d]: %s",
                           LOG_DAEMON | (is_error ? LOG_ERR : LOG_INFO), stamp, getpid(), text);
}

gboolean system_log_send(gboolean is_error, const char *text, gint64 *wait_left_us, GError **error)
{
    g_autofree char *message = format_message(is_error, text);
    gint64 began_us = g_get_monotonic_time();
    gboolean is_stream = FALSE;
    int fd = connect_to_daemon(*wait_left_us, &is_stream);
    /* On a stream, the NUL ends the message. */
    gsize length = strlen(message) + (is_stream ? 1 : 0);
    gboolean sent = fd >= 0 && send(fd, message, length, MSG_NOSIGNAL) >= 0;
    gint64 waited_us = g_get_monotonic_time() - began_us;

    if (!sent)
        set_socket_error(error);
    if (fd >= 0)
        close(fd);
    if (waited_us > NO_WAIT_US)
        *wait_left_us = MAX(*wait_left_us - waited_us, 0);
    return sent;
}

gboolean system_log_check(GError **error)
{
    gboolean is_stream = FALSE;
    int fd = connect_to_daemon(G_USEC_PER_SEC, &is_stream);

    if (fd < 0)
        return set_socket_error(error);
    close(fd);
    return TRUE;
}

/* The variable is inherited through a redirection too, so systemd.exec(5) says to compare. */
gboolean system_log_reads(int fd)
{
    const char *stream = g_getenv("JOURNAL_STREAM");
    g_autofree char *ours = NULL;
    struct stat status;

    if (!stream || fstat(fd, &status) < 0)
        return FALSE;
    ours = g_strdup_printf("%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT, (guint64)status.st_dev,
                           (guint64)status.st_ino);
    return g_str_equal(stream, ours);
}
