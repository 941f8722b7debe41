/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tests who can read the passwords, tokens and keys, and who can change what root trusts. Every
 * user should be able to read the configuration, so each secret belongs in a file of its own.
 */
#include "doctor/private.h"

#include <sys/stat.h>
#include <unistd.h>

#include "notify/notify.h"
#include "util/file.h"
#include "util/mount.h"

enum { MAX_KUBECONFIG_BYTES = 16 << 20, READ_OR_WRITE = S_IROTH | S_IWOTH };

/* 0 for anything but a regular file. */
static mode_t mode_of(const char *path)
{
    struct stat status;

    if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    return status.st_mode & 07777;
}

/* Fails a file if every user has one of those rights. The fix takes only those away. */
static void test_mode(Checklist *list, const char *path, mode_t rights, const char *danger)
{
    mode_t mode = mode_of(path);

    if (!(mode & rights))
        return;
    g_autofree char *quoted = g_shell_quote(path);
    checklist_add(list, GRADE_FAILED, "%s %s, and its mode %04o lets every user %s it", path,
                  danger, mode, mode & rights & S_IROTH ? "read" : "change");
    checklist_fix(list, "chmod o-%s %s", rights & S_IROTH ? "rwx" : "w", quoted);
}

/* The configuration */

/* The settings that should replace the secrets in it, for the caller to free; NULL for none. */
static char *list_replacements(const Settings *settings)
{
    const char *url = settings->prometheus.url;
    const struct {
        gboolean is_set;
        const char *replacement;
    } secrets[] = {
        { settings->email.smtp_password != NULL, "[email] smtp_password with smtp_password_file" },
        { settings->report.webhook_url != NULL, "[report] webhook_url with webhook_url_file" },
        { settings->prometheus.password != NULL, "[prometheus] password with password_file" },
        { url && g_regex_match_simple("://[^/]*@", url, G_REGEX_RAW, 0),
          "the login in [prometheus] url with user and password_file" },
    };
    GString *text = g_string_new(NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(secrets); i++) {
        if (secrets[i].is_set)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", secrets[i].replacement);
    }
    return g_string_free(text, text->len == 0);
}

/* The fix is a command with a comment, so that it can be pasted whole. */
static void test_configuration(Checklist *list, const char *path, const char *replacements)
{
    g_autofree char *quoted = g_shell_quote(path);
    mode_t mode = mode_of(path);

    if (!replacements || !(mode & S_IROTH)) {
        test_mode(list, path, S_IWOTH, "can run commands on every node");
        return;
    }
    checklist_add(list, GRADE_FAILED,
                  "%s holds a password or a secret URL, and its mode %04o lets every user read it",
                  path, mode);
    checklist_fix(list, "chmod o-rwx %s # then replace %s, and let users read this file again",
                  quoted, replacements);
}

/* A site may want a file that users cannot read, so that is only a remark. */
static void report_safe(Checklist *list, const char *path, const char *replacements)
{
    g_autoptr(GString) text = g_string_new("no secret file is open to every user");

    if (!(mode_of(path) & S_IROTH)) {
        g_string_append(text, "; to let users run ps and jobs, ");
        if (replacements)
            g_string_append_printf(text, "replace %s, and ", replacements);
        g_string_append(text, "give the configuration the mode 644");
    }
    checklist_add(list, GRADE_OK, "%s", text->str);
}

/* The files of secrets */

typedef struct {
    const char *setting;
    const char *path;
    const char *content;
    enum { FORM_LINE, FORM_WHOLE, FORM_KUBECONFIG } form;
    gboolean is_used; /* if not, the test of unused settings reports it */
} SecretFile;

/* A kubeconfig that only names a plugin or other files is not a secret. */
static gboolean holds_credentials(const char *kubeconfig)
{
    g_autoptr(GString) text = NULL;

    if (g_file_test(kubeconfig, G_FILE_TEST_IS_REGULAR))
        text = file_read(kubeconfig, MAX_KUBECONFIG_BYTES, NULL);
    return text &&
           g_regex_match_simple("(token|password|client-key-data)\"?:", text->str, G_REGEX_RAW, 0);
}

/* A FIFO is not read, since that would take the secret from a sweep. */
static gboolean check_content(const SecretFile *file, GError **error)
{
    const char *user = g_get_user_name(); /* Its first call changes errno. */
    struct stat status;

    if (stat(file->path, &status) < 0 || access(file->path, R_OK) < 0)
        return error_set_errno(error, "%s cannot read %s", user, file->path);
    if (S_ISFIFO(status.st_mode))
        return TRUE;
    if (!S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file", file->path);
    if (status.st_size == 0)
        return error_set(error, "%s is empty", file->path);
    if (file->form != FORM_LINE)
        return TRUE;
    g_autofree char *secret = file_read_secret(file->path, error);
    return secret != NULL;
}

static void test_secret_file(Checklist *list, const SecretFile *file)
{
    g_autofree char *danger = g_strconcat("holds ", file->content, NULL);
    g_autoptr(GError) error = NULL;

    if (!file->path)
        return;
    if (!mount_answers(file->path, &error)) {
        checklist_add(list, GRADE_FAILED, "%s: %s: %s", file->setting, file->path, error->message);
        checklist_fix(list, "repair that mount, or move the file to a local disk");
        return;
    }
    if (file->is_used && !check_content(file, &error)) {
        checklist_add(list, GRADE_FAILED, "%s: %s", file->setting, error->message);
        checklist_fix(list, "put %s %s that file, with the owner %s and the mode 600",
                      file->content, file->form == FORM_LINE ? "on the first line of" : "in",
                      g_get_user_name());
    }
    if (file->form == FORM_KUBECONFIG && !holds_credentials(file->path))
        test_mode(list, file->path, S_IWOTH, "can name a program to run");
    else
        test_mode(list, file->path, READ_OR_WRITE, danger);
}

void doctor_test_secrets(Checklist *list, const Settings *settings)
{
    const EmailSettings *email = &settings->email;
    const PrometheusSettings *server = &settings->prometheus;
    const KubernetesSettings *cluster = &settings->kubernetes;
    g_autofree char *sendmail = mail_program(email);
    const SecretFile files[] = {
        { "[email] smtp_password_file", email->smtp_password_file, "a password", FORM_LINE,
          email->enabled && !sendmail },
        { "[report] webhook_url_file", settings->report.webhook_url_file, "a secret URL", FORM_LINE,
          TRUE },
        { "[prometheus] password_file", server->password_file, "a password", FORM_LINE,
          server->url != NULL },
        { "[prometheus] token_file", server->token_file, "a token", FORM_LINE,
          server->url != NULL },
        { "[kubernetes] token_file", cluster->token_file, "a token", FORM_WHOLE, TRUE },
        { "[kubernetes] kubeconfig", cluster->kubeconfig, "credentials", FORM_KUBECONFIG, TRUE },
    };
    g_autofree char *replacements = list_replacements(settings);

    checklist_begin(list, "secrets");
    test_configuration(list, settings->path, replacements);
    test_mode(list, settings->ssh.keyfile, READ_OR_WRITE, "is a private key");
    test_mode(list, settings->ssh.known_hosts, S_IWOTH, "says which nodes are trusted");
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++)
        test_secret_file(list, &files[i]);
    if (!checklist_has_item(list))
        report_safe(list, settings->path, replacements);
}
