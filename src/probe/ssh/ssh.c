/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Connects to a node, checks its host key, logs in, and runs the script in a shell there. */
#include "probe/ssh/private.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <libssh/callbacks.h>

#include "util/fd.h"

/* The post-quantum exchanges that newer libssh prefers cost twenty times the CPU. */
#define KEY_EXCHANGE                                                                               \
    "curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256,ecdh-sha2-nistp384,"        \
    "ecdh-sha2-nistp521,diffie-hellman-group14-sha256,diffie-hellman-group-exchange-sha256,"       \
    "diffie-hellman-group16-sha512"

/* libssh's own list, but AES first: it sets up ChaCha20 again for each small packet. */
#define CIPHERS                                                                                    \
    "aes256-gcm@openssh.com,aes128-gcm@openssh.com,chacha20-poly1305@openssh.com,aes256-ctr,"      \
    "aes192-ctr,aes128-ctr"

/* The one command line that means the same to every login shell, tcsh included. */
#define REMOTE_COMMAND "exec /bin/sh -s"

enum { QUIET_AFTER_EXIT_MS = 1000 };

/* The state of the shell on the node. */
typedef struct {
    int channel;
    gboolean eof;
    gboolean closed;
    gboolean exited;
    int status;
} Remote;

static int generate_key(ssh_key *key)
{
#if LIBSSH_VERSION_INT >= SSH_VERSION_INT(0, 12, 0)
    return ssh_pki_generate_key(SSH_KEYTYPE_ED25519, NULL, key);
#else
    return ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, key);
#endif
}

/* The library under libssh sets itself up at first use, which each worker would do again. */
static void warm_up(void)
{
    ssh_key key = NULL;
    guchar *hash = NULL;
    size_t length = 0;

    ssh_free(ssh_new());
    if (generate_key(&key) == SSH_OK &&
        ssh_get_publickey_hash(key, SSH_PUBLICKEY_HASH_SHA256, &hash, &length) == SSH_OK)
        ssh_clean_pubkey_hash(&hash);
    ssh_key_free(key);
}

SshTransport *ssh_transport_new(const Settings *settings, GError **error)
{
    SshTransport *transport = g_new0(SshTransport, 1);

    transport->settings = settings;
    warm_up();
    if (host_keys_load(transport, error))
        transport->login = login_new(&settings->ssh, error);
    if (!transport->login)
        g_clear_pointer(&transport, ssh_transport_free);
    return transport;
}

void ssh_transport_free(SshTransport *transport)
{
    known_hosts_free(transport->site);
    known_hosts_free(transport->remembered);
    g_free(transport->remembered_path);
    g_free(transport->cache_path);
    g_clear_pointer(&transport->login, login_free);
    g_free(transport);
}

/* Gives -1 with errno set. */
static int connect_to(const struct addrinfo *address, int timeout_s)
{
    /* An address that is not the last must leave time for the next. */
    struct timeval limit = { .tv_sec = address->ai_next ? MAX(timeout_s / 3, 1) : 0 };
    int fd = socket(address->ai_family, address->ai_socktype | SOCK_CLOEXEC, address->ai_protocol);
    int yes = 1;

    if (fd < 0)
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (connect(fd, address->ai_addr, address->ai_addrlen) < 0)
        fd_close(&fd);
    return fd;
}

/* libssh would try only a name's first address. */
static int open_socket(const SshSettings *settings, const WorkerTask *task, GError **error)
{
    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    g_autofree char *port = g_strdup_printf("%d", settings->port);
    struct addrinfo *addresses = NULL;
    int fd = -1;

    worker_report_stage(task->channel, CHECKER_ERROR_UNREACHABLE, "ssh: name lookup timed out");
    int code = getaddrinfo(task->address, port, &hints, &addresses);
    if (code != 0) {
        error_set_code(error, CHECKER_ERROR_UNREACHABLE, "cannot resolve %s: %s", task->address,
                       code == EAI_SYSTEM ? g_strerror(errno) : gai_strerror(code));
        return -1;
    }
    worker_report_stage(task->channel, CHECKER_ERROR_UNREACHABLE, "ssh: connection timed out");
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

/* Asks first for a kind of host key that we can check. */
static char *order_host_keys(const GPtrArray *expected)
{
    static const char *const kinds[][2] = {
        { "ssh-ed25519", "ssh-ed25519" },
        { "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256" },
        { "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384" },
        { "ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521" },
        { "ssh-rsa", "rsa-sha2-512,rsa-sha2-256" },
    };
    g_autoptr(GString) known = g_string_new(NULL);
    g_autoptr(GString) others = g_string_new(NULL);

    for (gsize kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
        GString *list = others;

        FOR_EACH (const KnownKey, key, expected) {
            if (g_str_equal(key->type, kinds[kind][0]))
                list = known;
        }
        g_string_append_printf(list, ",%s", kinds[kind][1]);
    }
    g_string_append(known, others->str);
    return g_strdup(known->str + 1);
}

static gboolean set_options(const SshSettings *settings, ssh_session session, int fd,
                            const GPtrArray *expected, GError **error)
{
    g_autofree char *host_keys = order_host_keys(expected);
    const char *exchange = settings->key_exchange ? settings->key_exchange : KEY_EXCHANGE;
    long timeout_s = login_timeout_s(settings);
    bool no = false;
    const struct {
        enum ssh_options_e option;
        const void *value;
    } options[] = {
        /* The socket is connected already; libssh only needs some name. */
        { SSH_OPTIONS_HOST, "node" },
        { SSH_OPTIONS_FD, &fd },
        { SSH_OPTIONS_USER, settings->user },
        { SSH_OPTIONS_TIMEOUT, &timeout_s },
        { SSH_OPTIONS_PROCESS_CONFIG, &no },
        /* Otherwise libssh asks the name service for our home, once for each node. */
        { SSH_OPTIONS_SSH_DIR, "/dev/null" },
        { SSH_OPTIONS_KNOWNHOSTS, "/dev/null" },
        { SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null" },
        { SSH_OPTIONS_KEY_EXCHANGE, exchange },
        { SSH_OPTIONS_CIPHERS_C_S, CIPHERS },
        { SSH_OPTIONS_CIPHERS_S_C, CIPHERS },
        { SSH_OPTIONS_HOSTKEYS, host_keys },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(options); i++) {
        if (ssh_options_set(session, options[i].option, options[i].value) < 0)
            return error_set_code(error, CHECKER_ERROR_UNREACHABLE, "%s", ssh_get_error(session));
    }
    return TRUE;
}

static gboolean check_host_key(SshTransport *transport, const WorkerTask *task, ssh_session session,
                               const GPtrArray *expected, GError **error)
{
    KnownKey shown = { 0 };
    ssh_key key = NULL;
    char *base64 = NULL;

    if (ssh_get_server_publickey(session, &key) != SSH_OK ||
        ssh_pki_export_pubkey_base64(key, &base64) != SSH_OK) {
        ssh_key_free(key);
        return error_set_code(error, CHECKER_ERROR_HOST_KEY_UNKNOWN, "cannot read the host key");
    }
    shown.type = ssh_key_type_to_char(ssh_key_type(key));
    shown.key = base64;
    gboolean ok = host_keys_verify(transport, task, expected, &shown, error);
    ssh_string_free_char(base64);
    ssh_key_free(key);
    return ok;
}

static gboolean log_in(SshTransport *transport, const WorkerTask *task, ssh_session session, int fd,
                       GError **error)
{
    g_autoptr(GPtrArray) expected = host_keys_expected(transport, task);

    if (!set_options(&transport->settings->ssh, session, fd, expected, error))
        return FALSE;
    worker_report_stage(task->channel, CHECKER_ERROR_UNREACHABLE,
                        "ssh: timed out: the port is open but does not answer");
    if (ssh_connect(session) != SSH_OK)
        return error_set_code(error, CHECKER_ERROR_UNREACHABLE, "handshake failed: %s",
                              ssh_get_error(session));
    if (!check_host_key(transport, task, session, expected, error))
        return FALSE;
    return login_authenticate(transport->login, task, session, error);
}

static int on_data(G_GNUC_UNUSED ssh_session session, G_GNUC_UNUSED ssh_channel channel,
                   void *bytes, uint32_t length, int is_stderr, void *data)
{
    Remote *remote = data;

    if (!worker_send(remote->channel, is_stderr ? PACKET_STDERR : PACKET_STDOUT, bytes, length))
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

static void run_script(ssh_session session, const WorkerTask *task, GError **end)
{
    Remote remote = { .channel = task->channel };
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
        worker_send(task->channel, PACKET_STARTED, "", 0);
        /* A refused login may have ended already. Its output still arrives. */
        if (ssh_channel_write(channel, task->script, (uint32_t)strlen(task->script)) >= 0)
            ssh_channel_send_eof(channel);
        relay(session, &remote);
        if (remote.exited)
            error_set_code(end, CHECKER_ERROR_NO_SHELL,
                           "login ended with status %d before the probe finished", remote.status);
        else
            error_set_code(end, CHECKER_ERROR_UNREACHABLE, "connection closed");
    }
    if (channel) {
        ssh_remove_channel_callbacks(channel, &callbacks);
        ssh_channel_free(channel);
    }
}

void ssh_transport(gpointer data, const WorkerTask *task, GError **end)
{
    SshTransport *transport = data;
    int fd = open_socket(&transport->settings->ssh, task, end);
    ssh_session session = fd < 0 ? NULL : ssh_new();

    if (fd >= 0 && !session)
        g_error("out of memory");
    if (session) {
        if (log_in(transport, task, session, fd, end))
            run_script(session, task, end);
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
