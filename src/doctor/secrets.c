/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tests who can read the passwords, tokens and keys, and who can change what root trusts. */
#include "doctor/private.h"

#include <sys/stat.h>

#include "util/file.h"

enum { MAX_KUBECONFIG_BYTES = 16 << 20 };

/* Fails a file if every user has one of those rights. Other tests report a missing file. */
static void test_mode(Checklist *list, const char *path, mode_t rights, const char *danger)
{
    struct stat status;

    if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & rights))
        return;
    g_autofree char *quoted = g_shell_quote(path);
    checklist_add(list, GRADE_FAILED, "%s %s, and its mode %04o lets every user %s it", path,
                  danger, status.st_mode & 07777,
                  status.st_mode & rights & S_IROTH ? "read" : "change");
    checklist_fix(list, "chmod o-rwx %s", quoted);
}

static gboolean holds_secret(const Settings *settings)
{
    const char *url = settings->prometheus.url;

    return settings->email.smtp_password || settings->prometheus.password ||
           settings->report.webhook_url ||
           (url && g_regex_match_simple("://[^/]*@", url, G_REGEX_RAW, 0));
}

/* A kubeconfig that only names a plugin or other files is not a secret. */
static gboolean holds_credentials(const char *kubeconfig)
{
    g_autoptr(GString) text = NULL;

    if (kubeconfig && g_file_test(kubeconfig, G_FILE_TEST_IS_REGULAR))
        text = file_read(kubeconfig, MAX_KUBECONFIG_BYTES, NULL);
    return text &&
           g_regex_match_simple("(token|password|client-key-data)\"?:", text->str, G_REGEX_RAW, 0);
}

void doctor_test_secrets(Checklist *list, const Settings *settings)
{
    const mode_t either = S_IROTH | S_IWOTH;

    checklist_begin(list, "secrets");
    if (holds_secret(settings))
        test_mode(list, settings->path, either, "holds a password or a secret URL");
    else
        test_mode(list, settings->path, S_IWOTH, "can run commands on every node");
    test_mode(list, settings->ssh.keyfile, either, "is a private key");
    test_mode(list, settings->ssh.known_hosts, S_IWOTH, "says which nodes are trusted");
    test_mode(list, settings->email.smtp_password_file, either, "holds a password");
    test_mode(list, settings->prometheus.password_file, either, "holds a password");
    test_mode(list, settings->prometheus.token_file, either, "holds a token");
    test_mode(list, settings->kubernetes.token_file, either, "holds a token");
    if (holds_credentials(settings->kubernetes.kubeconfig))
        test_mode(list, settings->kubernetes.kubeconfig, either, "holds credentials");
    else
        test_mode(list, settings->kubernetes.kubeconfig, S_IWOTH, "can name a program to run");
    if (!checklist_has_item(list))
        checklist_add(list, GRADE_OK, "no secret file is open to every user");
}
