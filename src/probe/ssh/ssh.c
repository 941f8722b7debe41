/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/ssh/ssh.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "probe/ssh/login.h"
#include "probe/wire.h"
#include "util/error.h"

#include <libssh/callbacks.h>

/* The one command line that means the same to every login shell, tcsh included. */
#define REMOTE_COMMAND "exec /bin/sh -s"

enum {
    QUIET_AFTER_EXIT_MS = 1000
};

typedef struct {
    int wire;
    gboolean eof;
    gboolean closed;
    gboolean exited;
    int status; /* -1 for a signal */
} Remote;

/* The library under libssh sets itself up at first use, which each worker would do again. */
static void warm_up(void)
{
    ssh_key key = NULL;
    guchar *hash = NULL;
    size_t length = 0;

    ssh_free(ssh_new());
    if (ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, &key) == SSH_OK &&
        ssh_get_publickey_hash(key, SSH_PUBLICKEY_HASH_SHA256, &hash, &length) == SSH_OK)
        ssh_clean_pubkey_hash(&hash);
    ssh_key_free(key);
}

SshTransport *ssh_transport_new(const SshSettings *settings, const HostKeys *host_keys,
                                GError **error)
{
    SshTransport *transport = g_new0(SshTransport, 1);

    transport->settings = settings;
    transport->host_keys = host_keys;
    warm_up();
    if (!ssh_login_load_keys(transport, error))
        g_clear_pointer(&transport, ssh_transport_free);
    return transport;
}

void ssh_transport_free(SshTransport *transport)
{
    if (!transport)
        return;
    g_ptr_array_unref(transport->keys);
    g_free(transport);
}

/* Gives -1 with errno set. */
static int connect_to(const struct addrinfo *address, int timeout_s)
{
    /* An address that is not the last must leave time for the next. */
    struct timeval limit = { .tv_sec = address->ai_next ? MAX(timeout_s / 3, 1) : 0 };
    int fd = socket(address->ai_family, address->ai_socktype | SOCK_CLOEXEC, address->ai_protocol);
    int yes = 1;
    int cause = 0;

    if (fd < 0)
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (connect(fd, address->ai_addr, address->ai_addrlen) == 0)
        return fd;
    cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* libssh would try only a name's first address. */
static int open_socket(const SshSettings *settings, const Errand *errand, GError **error)
{
    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    g_autofree char *port = g_strdup_printf("%d", settings->port);
    struct addrinfo *addresses = NULL;
    int fd = -1;
    int code = 0;

    wire_send_failure(errand->wire, WIRE_STAGE, CHECKER_ERROR_UNREACHABLE,
                      "ssh: name lookup timed out");
    code = getaddrinfo(errand->address, port, &hints, &addresses);
    if (code != 0) {
        error_set_code(error, CHECKER_ERROR_UNREACHABLE, "cannot resolve %s: %s", errand->address,
                       code == EAI_SYSTEM ? g_strerror(errno) : gai_strerror(code));
        return -1;
    }
    wire_send_failure(errand->wire, WIRE_STAGE, CHECKER_ERROR_UNREACHABLE,
                      "ssh: connection timed out");
    for (const struct addrinfo *address = addresses; address && fd < 0; address = address->ai_next)
        fd = connect_to(address, settings->connect_timeout_s);
    if (fd < 0) {
        const char *cause = g_strerror(errno);

        error_set_code(error, CHECKER_ERROR_UNREACHABLE, "%c%s", g_ascii_tolower(*cause),
                       cause + 1);
    }
    freeaddrinfo(addresses);
    return fd;
}

static int on_data(G_GNUC_UNUSED ssh_session session, G_GNUC_UNUSED ssh_channel channel,
                   void *bytes, uint32_t length, int is_stderr, void *data)
{
    Remote *remote = data;

    if (!wire_send(remote->wire, is_stderr ? WIRE_NOISE : WIRE_OUTPUT, bytes, length))
        remote->closed = TRUE;
    return (int)length;
}

static void on_eof(G_GNUC_UNUSED ssh_session session, G_GNUC_UNUSED ssh_channel channel, void *data)
{
    ((Remote *)data)->eof = TRUE;
}

static void on_close(G_GNUC_UNUSED ssh_session session, G_GNUC_UNUSED ssh_channel channel,
                     void *data)
{
    ((Remote *)data)->closed = TRUE;
}

static void on_exit_status(G_GNUC_UNUSED ssh_session session, G_GNUC_UNUSED ssh_channel channel,
                           int status, void *data)
{
    ((Remote *)data)->exited = TRUE;
    ((Remote *)data)->status = status;
}

/* The exit status and the end of output come in either order, and the second may never come. */
static void relay(ssh_session session, const Remote *remote)
{
    ssh_event event = ssh_event_new();

    if (event && ssh_event_add_session(event, session) == SSH_OK) {
        while (!remote->closed && !(remote->exited && remote->eof) && ssh_is_connected(session)) {
            int answer = ssh_event_dopoll(event, remote->exited ? QUIET_AFTER_EXIT_MS : -1);

            if (answer == SSH_ERROR || (answer == SSH_AGAIN && remote->exited))
                break;
        }
        ssh_event_remove_session(event, session);
    }
    ssh_event_free(event);
}

static void run_script(ssh_session session, const Errand *errand, GError **end)
{
    Remote remote = { .wire = errand->wire };
    struct ssh_channel_callbacks_struct callbacks = {
        .userdata = &remote,
        .channel_data_function = on_data,
        .channel_eof_function = on_eof,
        .channel_close_function = on_close,
        .channel_exit_status_function = on_exit_status,
    };
    ssh_channel channel = ssh_channel_new(session);

    ssh_callbacks_init(&callbacks);
    if (!channel || ssh_set_channel_callbacks(channel, &callbacks) != SSH_OK ||
        ssh_channel_open_session(channel) != SSH_OK ||
        ssh_channel_request_exec(channel, REMOTE_COMMAND) != SSH_OK) {
        error_set_code(end, CHECKER_ERROR_NO_SHELL, "login denied: no session: %s",
                       ssh_get_error(session));
    } else {
        wire_send(errand->wire, WIRE_STARTED, "", 0);
        /* A login that is turned away may be gone before this. What it said still arrives. */
        if (ssh_channel_write(channel, errand->script, (uint32_t)strlen(errand->script)) >= 0)
            ssh_channel_send_eof(channel);
        relay(session, &remote);
        if (remote.exited)
            error_set_code(end, CHECKER_ERROR_NO_SHELL,
                           "login ended with status %d and no whole probe", remote.status);
        else
            error_set_code(end, CHECKER_ERROR_UNREACHABLE, "connection closed");
    }
    if (channel) {
        ssh_remove_channel_callbacks(channel, &callbacks);
        ssh_channel_free(channel);
    }
}

void ssh_transport(gconstpointer data, const Errand *errand, GError **end)
{
    const SshTransport *transport = data;
    int fd = open_socket(transport->settings, errand, end);
    ssh_session session = fd < 0 ? NULL : ssh_new();

    if (fd >= 0 && !session)
        g_error("out of memory");
    if (session) {
        if (ssh_login(transport, errand, session, fd, end))
            run_script(session, errand, end);
        ssh_disconnect(session);
        ssh_free(session);
        /*
         * Whether libssh has closed it depends on its version and on the error. A second close is
         * harmless here, since a worker has one thread and has opened nothing in between.
         */
        close(fd);
    }
    g_prefix_error(end, "ssh: ");
}
