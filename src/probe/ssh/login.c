/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the keys to log in with, offers them to a node, and says why a login failed. */
#include "probe/ssh/private.h"

#include <unistd.h>

#include "util/text.h"

enum { MAX_BANNER_LINE = 120 };

struct Login {
    const char *user;
    long timeout_s;
    GPtrArray *keys; /* ssh_key; each is read once for all nodes */
    gboolean use_agent;
    GString *offered;  /* the files of those keys, and the agent */
    GString *unusable; /* the files that exist, and gave no key */
};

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

static void list_append(GString *list, const char *item)
{
    g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", item);
}

/* Adds a copy of the key with the certificate in PATH-cert.pub, if there is one. */
static void add_certified_key(Login *login, const char *path)
{
    g_autofree char *certificate_path = g_strconcat(path, "-cert.pub", NULL);
    ssh_key certificate = NULL;

    if (ssh_pki_import_cert_file(certificate_path, &certificate) != SSH_OK)
        return;
    ssh_key key = read_key(path);
    if (key && ssh_pki_copy_cert_to_privkey(certificate, key) == SSH_OK) {
        g_ptr_array_add(login->keys, key);
        list_append(login->offered, certificate_path);
    } else {
        ssh_key_free(key);
    }
    ssh_key_free(certificate);
}

static gboolean add_key(Login *login, const char *path)
{
    ssh_key key = read_key(path);

    if (!key) {
        if (access(path, F_OK) == 0)
            list_append(login->unusable, path);
        return FALSE;
    }
    add_certified_key(login, path);
    g_ptr_array_add(login->keys, key);
    list_append(login->offered, path);
    return TRUE;
}

static gboolean load_keys(Login *login, const char *keyfile, GError **error)
{
    static const char *const usual[] = { "id_ed25519", "id_ecdsa", "id_rsa" };
    const char *agent = g_getenv("SSH_AUTH_SOCK");

    if (keyfile && access(keyfile, R_OK) < 0)
        return error_set_errno(error, "[ssh] keyfilename: %s", keyfile);
    if (keyfile && add_key(login, keyfile))
        return TRUE;
    login->use_agent = agent && *agent;
    if (login->use_agent)
        g_string_printf(login->offered, "any keys of the SSH agent at %s", agent);
    else if (keyfile)
        return error_set(error,
                         "[ssh] keyfilename: %s is not a private key, or needs a passphrase and "
                         "no agent is running",
                         keyfile);
    for (gsize i = 0; !keyfile && i < G_N_ELEMENTS(usual); i++) {
        g_autofree char *path = g_build_filename(g_get_home_dir(), ".ssh", usual[i], NULL);

        add_key(login, path);
    }
    return TRUE;
}

long login_timeout_s(const SshSettings *settings)
{
    return (long)settings->connect_timeout_s + 5;
}

Login *login_new(const SshSettings *settings, GError **error)
{
    Login *login = g_new0(Login, 1);

    login->user = settings->user;
    login->timeout_s = login_timeout_s(settings);
    login->keys = g_ptr_array_new_with_free_func((GDestroyNotify)ssh_key_free);
    login->offered = g_string_new(NULL);
    login->unusable = g_string_new(NULL);
    if (!load_keys(login, settings->keyfile, error))
        g_clear_pointer(&login, login_free);
    return login;
}

void login_free(Login *login)
{
    g_ptr_array_unref(login->keys);
    g_string_free(login->offered, TRUE);
    g_string_free(login->unusable, TRUE);
    g_free(login);
}

static void append_keys(const Login *login, GError **error)
{
    if (login->offered->len > 0)
        error_append(error, "; offered %s", login->offered->str);
    if (login->unusable->len > 0)
        error_append(error, "; skipped %s (needs a passphrase, or is not a private key)",
                     login->unusable->str);
}

/* sshd passes on what a PAM module has to say as a banner, after the site's own. */
static void append_banner(ssh_session session, GError **error)
{
    char *banner = ssh_get_issue_banner(session);
    g_auto(GStrv) lines = text_split(banner, "\r\n");
    guint count = g_strv_length(lines);

    ssh_string_free_char(banner);
    if (count == 0)
        return;
    g_autofree char *last = text_clean(lines[count - 1], MAX_BANNER_LINE);
    error_append(error, "; its last message was \"%s\"", last);
}

/* When PAM refuses an account, sshd just closes. After MaxAuthTries keys, it gives a reason. */
static void explain(const Login *login, ssh_session session, int answer, GError **error)
{
    g_autofree char *failure = g_strdup(ssh_get_error(session));
    gboolean is_closed = !ssh_is_connected(session);

    /* Only then does libssh give the server's reason. */
    ssh_disconnect(session);
    const char *reason = ssh_get_disconnect_message(session);
    if (answer == SSH_AUTH_PARTIAL) {
        error_set_code(error, CHECKER_ERROR_NO_SHELL,
                       "login denied: the server requires more than a key from %s", login->user);
    } else if (answer == SSH_AUTH_DENIED || reason) {
        error_set_code(error, CHECKER_ERROR_LOGIN,
                       "authentication failed: key rejected or login denied for %s", login->user);
        append_keys(login, error);
        if (reason)
            error_append(error, "; the node disconnected: %s", reason);
    } else if (is_closed) {
        error_set_code(error, CHECKER_ERROR_LOGIN_CLOSED,
                       "login denied for %s: the node closed the connection, as it does when "
                       "pam_slurm_adopt or another PAM module refuses the account",
                       login->user);
        append_banner(session, error);
    } else {
        error_set_code(error, CHECKER_ERROR_NO_SHELL, "login denied for %s: %s", login->user,
                       failure);
        append_keys(login, error);
    }
}

/*
 * Offers the key, or with NULL those of the agent. libssh goes on waiting for an answer after the
 * server has disconnected, so it gets a second at a time. The prober keeps the deadline.
 */
static int offer(ssh_session session, ssh_key key)
{
    long turn_s = 1;
    int answer = SSH_AUTH_AGAIN;

    ssh_options_set(session, SSH_OPTIONS_TIMEOUT, &turn_s);
    while (answer == SSH_AUTH_AGAIN && ssh_is_connected(session)) {
        if (key)
            answer = ssh_userauth_publickey(session, NULL, key);
        else
            answer = ssh_userauth_agent(session, NULL);
    }
    return answer;
}

gboolean login_authenticate(const Login *login, const WorkerTask *task, ssh_session session,
                            GError **error)
{
    int answer = SSH_AUTH_DENIED;

    if (!login->use_agent && login->keys->len == 0) {
        error_set_code(error, CHECKER_ERROR_NO_LOGIN_KEY,
                       "no key to log in with; set [ssh] keyfilename or start an agent");
        append_keys(login, error);
        return FALSE;
    }
    if (login->use_agent) {
        worker_report_stage(task->channel, CHECKER_ERROR_NO_SHELL,
                            "ssh: login through the agent timed out");
        answer = offer(session, NULL);
    }
    worker_report_stage(task->channel, CHECKER_ERROR_NO_SHELL, "ssh: login timed out");
    FOR_EACH (struct ssh_key_struct, key, login->keys) {
        if (answer == SSH_AUTH_SUCCESS || !ssh_is_connected(session))
            break;
        answer = offer(session, key);
    }
    ssh_options_set(session, SSH_OPTIONS_TIMEOUT, &login->timeout_s);
    if (answer != SSH_AUTH_SUCCESS)
        explain(login, session, answer, error);
    return answer == SSH_AUTH_SUCCESS;
}
