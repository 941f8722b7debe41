/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/ssh/login.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "probe/wire.h"
#include "util/error.h"

/* The post-quantum exchanges that newer libssh prefers cost twenty times the CPU. */
#define KEY_EXCHANGE                                                                               \
    "curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256,ecdh-sha2-nistp384,"        \
    "ecdh-sha2-nistp521,diffie-hellman-group14-sha256,diffie-hellman-group-exchange-sha256,"       \
    "diffie-hellman-group16-sha512"

/* libssh's own, but with AES first: it sets up ChaCha20 anew for each of a probe's small packets.
 */
#define CIPHERS                                                                                    \
    "aes256-gcm@openssh.com,aes128-gcm@openssh.com,chacha20-poly1305@openssh.com,aes256-ctr,"      \
    "aes192-ctr,aes128-ctr"

static int no_passphrase(G_GNUC_UNUSED const char *prompt, G_GNUC_UNUSED char *buffer,
                         G_GNUC_UNUSED size_t length, G_GNUC_UNUSED int echo,
                         G_GNUC_UNUSED int verify, G_GNUC_UNUSED void *data)
{
    return -1;
}

static ssh_key read_key(const char *path)
{
    ssh_key key = NULL;

    return ssh_pki_import_privkey_file(path, NULL, no_passphrase, NULL, &key) == SSH_OK ? key
                                                                                        : NULL;
}

/* Adds the key, after a copy with the certificate that lies beside it, if one does. */
static gboolean add_key(GPtrArray *keys, const char *path)
{
    g_autofree char *certificate_path = g_strconcat(path, "-cert.pub", NULL);
    ssh_key key = read_key(path);
    ssh_key certificate = NULL;

    if (!key)
        return FALSE;
    if (ssh_pki_import_cert_file(certificate_path, &certificate) == SSH_OK) {
        ssh_key certified = read_key(path);

        if (certified && ssh_pki_copy_cert_to_privkey(certificate, certified) == SSH_OK)
            g_ptr_array_add(keys, certified);
        else
            ssh_key_free(certified);
        ssh_key_free(certificate);
    }
    g_ptr_array_add(keys, key);
    return TRUE;
}

gboolean ssh_login_load_keys(struct SshTransport *transport, GError **error)
{
    static const char *const usual[] = { "id_ed25519", "id_ecdsa", "id_rsa" };
    const char *keyfile = transport->settings->keyfile;
    const char *agent = g_getenv("SSH_AUTH_SOCK");

    transport->keys = g_ptr_array_new_with_free_func((GDestroyNotify)ssh_key_free);
    if (keyfile && access(keyfile, R_OK) < 0)
        return error_set_errno(error, "[ssh] keyfilename: %s", keyfile);
    if (keyfile && add_key(transport->keys, keyfile))
        return TRUE;
    transport->use_agent = agent && *agent;
    if (keyfile && !transport->use_agent)
        return error_set(error,
                         "[ssh] keyfilename: %s is not a private key, or needs a passphrase and "
                         "no agent is running",
                         keyfile);
    for (gsize i = 0; !keyfile && i < G_N_ELEMENTS(usual); i++) {
        g_autofree char *path = g_build_filename(g_get_home_dir(), ".ssh", usual[i], NULL);

        add_key(transport->keys, path);
    }
    return TRUE;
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

        for (guint i = 0; i < expected->len; i++) {
            if (g_str_equal(((const KnownKey *)expected->pdata[i])->type, kinds[kind][0]))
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
    /* The prober's deadline is to come first, since it knows what stage we were at. */
    long timeout_s = (long)settings->connect_timeout_s + 5;
    bool no = false;
    const struct {
        enum ssh_options_e option;
        const void *value;
    } options[] = {
        /* The socket is connected already; libssh only insists on having a name. */
        { SSH_OPTIONS_HOST, "node" },
        { SSH_OPTIONS_FD, &fd },
        { SSH_OPTIONS_USER, settings->user },
        { SSH_OPTIONS_TIMEOUT, &timeout_s },
        { SSH_OPTIONS_PROCESS_CONFIG, &no },
        /* Or libssh asks the name service for our home, once for each node. */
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

static gboolean check_host_key(const struct SshTransport *transport, const Errand *errand,
                               ssh_session session, const GPtrArray *expected, GError **error)
{
    g_autofree char *line = NULL;
    KnownKey shown = { 0 };
    ssh_key key = NULL;
    char *base64 = NULL;
    gboolean ok = FALSE;

    if (ssh_get_server_publickey(session, &key) != SSH_OK ||
        ssh_pki_export_pubkey_base64(key, &base64) != SSH_OK) {
        ssh_key_free(key);
        return error_set_code(error, CHECKER_ERROR_HOST_KEY_UNKNOWN, "cannot read the host key");
    }
    shown.type = ssh_key_type_to_char(ssh_key_type(key));
    shown.key = base64;
    ok = host_keys_verify(transport->host_keys, expected, errand->name, errand->address, &shown,
                          &line, error);
    if (line)
        wire_send(errand->wire, WIRE_HOST_KEY, line, -1);
    ssh_string_free_char(base64);
    ssh_key_free(key);
    return ok;
}

static gboolean authenticate(const struct SshTransport *transport, const Errand *errand,
                             ssh_session session, GError **error)
{
    const char *user = transport->settings->user;
    int answer = SSH_AUTH_DENIED;

    if (!transport->use_agent && transport->keys->len == 0)
        return error_set_code(error, CHECKER_ERROR_NO_LOGIN_KEY,
                              "no key to log in with; set [ssh] keyfilename or start an agent");
    if (transport->use_agent) {
        wire_send_failure(errand->wire, WIRE_STAGE, CHECKER_ERROR_NO_SHELL,
                          "ssh: login through the agent timed out");
        answer = ssh_userauth_agent(session, NULL);
    }
    wire_send_failure(errand->wire, WIRE_STAGE, CHECKER_ERROR_NO_SHELL, "ssh: login timed out");
    for (guint i = 0; i < transport->keys->len && answer != SSH_AUTH_SUCCESS; i++)
        answer = ssh_userauth_publickey(session, NULL, transport->keys->pdata[i]);
    if (answer == SSH_AUTH_SUCCESS)
        return TRUE;
    if (answer == SSH_AUTH_PARTIAL)
        return error_set_code(error, CHECKER_ERROR_NO_SHELL,
                              "login denied: the server wants more than a key from %s", user);
    if (answer == SSH_AUTH_DENIED)
        return error_set_code(error, CHECKER_ERROR_LOGIN,
                              "authentication failed: key rejected or login denied for %s", user);
    return error_set_code(error, CHECKER_ERROR_NO_SHELL, "login denied for %s: %s", user,
                          ssh_get_error(session));
}

gboolean ssh_login(const struct SshTransport *transport, const Errand *errand, ssh_session session,
                   int fd, GError **error)
{
    g_autoptr(GPtrArray) expected =
        host_keys_expected(transport->host_keys, errand->name, errand->address);

    if (!set_options(transport->settings, session, fd, expected, error))
        return FALSE;
    wire_send_failure(errand->wire, WIRE_STAGE, CHECKER_ERROR_UNREACHABLE,
                      "ssh: timed out: the port is open but does not answer");
    if (ssh_connect(session) != SSH_OK)
        return error_set_code(error, CHECKER_ERROR_UNREACHABLE, "handshake failed: %s",
                              ssh_get_error(session));
    return check_host_key(transport, errand, session, expected, error) &&
           authenticate(transport, errand, session, error);
}
