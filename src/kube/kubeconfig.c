/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes the credentials from a kubeconfig. kubectl reads and merges the files for us. */
#include "kube/private.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"
#include "util/text.h"

/* The context in use, and where it came from. */
typedef struct {
    char **files;
    const char *user_name;
    json_t *user;
    json_t *cluster;
    gint64 deadline_ms;
} Context;

static char **files_in_use(const char *file)
{
    const char *list = g_getenv("KUBECONFIG");
    char **files = NULL;

    if (!file && list && *list)
        return text_split(list, ":");
    files = g_new0(char *, 2);
    files[0] = file ? g_strdup(file) : g_build_filename(g_get_home_dir(), ".kube", "config", NULL);
    return files;
}

gboolean kubeconfig_exists(void)
{
    const char *list = g_getenv("KUBECONFIG");
    g_auto(GStrv) files = files_in_use(NULL);

    return (list && *list) || g_file_test(files[0], G_FILE_TEST_EXISTS);
}

/* With `in_use`, only one context, with its secrets. Otherwise all, with secrets left out. */
static json_t *view(const char *file, const char *context, gboolean in_use, gint64 deadline_ms,
                    GError **error)
{
    const char *argv[12] = { "kubectl", "config", "view", "--output=json" };
    guint count = 4;

    if (in_use) {
        argv[count++] = "--minify";
        argv[count++] = "--flatten";
    }
    if (file) {
        argv[count++] = "--kubeconfig";
        argv[count++] = file;
    }
    if (context) {
        argv[count++] = "--context";
        argv[count++] = context;
    }
    return secret_from_program(argv, NULL, deadline_ms, error);
}

static gboolean defines_user(const char *file, const Context *context)
{
    g_autoptr(json_t) config = view(file, NULL, FALSE, context->deadline_ms, NULL);

    return kube_json_find(json_object_get(config, "users"), "name", context->user_name) != NULL;
}

/* kubectl prints a path as it was written, but it is relative to the file that defines the user. */
static char *resolve(const char *path, const Context *context)
{
    char **file = context->files;
    g_autofree char *folder = NULL;

    if (g_path_is_absolute(path) || !*file)
        return g_strdup(path);
    while (file[1] && !defines_user(*file, context))
        file++;
    folder = g_path_get_dirname(*file);
    return g_build_filename(folder, path, NULL);
}

static char *decoded(json_t *object, const char *key)
{
    const char *text = kube_json_text(object, key);
    gsize length = 0;
    g_autofree guchar *bytes = text ? g_base64_decode(text, &length) : NULL;

    return bytes ? g_strndup((const char *)bytes, length) : NULL;
}

/* What a plugin finds in KUBERNETES_EXEC_INFO. */
static char *make_exec_info(json_t *exec, json_t *cluster)
{
    g_autoptr(json_t) info =
        json_pack("{s:s, s:s?, s:{s:b}}", "kind", "ExecCredential", "apiVersion",
                  kube_json_text(exec, "apiVersion"), "spec", "interactive", FALSE);
    json_t *extension = kube_json_find(json_object_get(cluster, "extensions"), "name",
                                       "client.authentication.k8s.io/exec");

    if (json_is_true(json_object_get(exec, "provideClusterInfo"))) {
        json_t *copy = json_copy(cluster);

        if (extension)
            json_object_set(copy, "config", json_object_get(extension, "extension"));
        json_object_del(copy, "extensions");
        json_object_set_new(json_object_get(info, "spec"), "cluster", copy);
    }
    return json_dumps(info, JSON_COMPACT);
}

static gboolean read_plugin(Credentials *credentials, json_t *exec, const Context *context,
                            GError **error)
{
    const char *command = kube_json_text(exec, "command");
    json_t *arguments = json_object_get(exec, "args");
    json_t *variables = json_object_get(exec, "env");
    char **environment = NULL;
    char *exec_info = NULL;

    if (!command)
        return error_set(error, "the plugin of %s has no command", credentials->origin);
    if (kube_json_is(exec, "interactiveMode", "Always"))
        return error_set(error, "the plugin of %s needs a terminal (interactiveMode: Always)",
                         credentials->origin);
    credentials->plugin = g_new0(char *, json_array_size(arguments) + 2);
    credentials->plugin[0] = strchr(command, '/') ? resolve(command, context) : g_strdup(command);
    for (gsize i = 0; i < json_array_size(arguments); i++) {
        const char *argument = json_string_value(json_array_get(arguments, i));

        credentials->plugin[i + 1] = g_strdup(argument ? argument : "");
    }
    environment = g_get_environ();
    for (gsize i = 0; i < json_array_size(variables); i++) {
        const char *name = kube_json_text(json_array_get(variables, i), "name");
        const char *value = kube_json_text(json_array_get(variables, i), "value");

        if (name && !strchr(name, '='))
            environment = g_environ_setenv(environment, name, value ? value : "", TRUE);
    }
    exec_info = make_exec_info(exec, context->cluster);
    credentials->plugin_environment =
        g_environ_setenv(environment, "KUBERNETES_EXEC_INFO", exec_info, TRUE);
    free(exec_info);
    return TRUE;
}

/* If we ignored one of these fields, we would act as another user, or trust any server. */
static gboolean check_supported(const Credentials *credentials, const Context *context,
                                GError **error)
{
    static const char *const refused[] = { "auth-provider", "username",  "password",      "as",
                                           "as-uid",        "as-groups", "as-user-extra", NULL };

    if (json_is_true(json_object_get(context->cluster, "insecure-skip-tls-verify")))
        return error_set_code(
            error, CHECKER_ERROR_CERTIFICATE,
            "%s has insecure-skip-tls-verify, but TLS is always verified: give it a "
            "certificate-authority",
            credentials->origin);
    for (guint i = 0; refused[i]; i++) {
        if (json_object_get(context->user, refused[i]))
            return error_set(error, "%s has \"%s\", which is not supported", credentials->origin,
                             refused[i]);
    }
    return TRUE;
}

static gboolean read_context(Credentials *credentials, const Context *context, GError **error)
{
    const char *token_file = kube_json_text(context->user, "tokenFile");
    json_t *exec = json_object_get(context->user, "exec");

    credentials->server = g_strdup(kube_json_text(context->cluster, "server"));
    credentials->server_name = g_strdup(kube_json_text(context->cluster, "tls-server-name"));
    credentials->proxy = g_strdup(kube_json_text(context->cluster, "proxy-url"));
    credentials->ca_pem = decoded(context->cluster, "certificate-authority-data");
    credentials->cert_pem = decoded(context->user, "client-certificate-data");
    credentials->key_pem = decoded(context->user, "client-key-data");
    credentials->token = g_strdup(kube_json_text(context->user, "token"));
    credentials->token_file = token_file ? resolve(token_file, context) : NULL;
    if (credentials->cert_pem && !credentials->key_pem)
        return error_set(error, "%s has a client certificate but no key", credentials->origin);
    /* As in kubectl, a plugin is the last resort. */
    if (!json_is_object(exec) || credentials->token || token_file || credentials->cert_pem)
        return TRUE;
    return read_plugin(credentials, exec, context, error);
}

static json_t *first(json_t *config, const char *list)
{
    return json_array_get(json_object_get(config, list), 0);
}

gboolean kubeconfig_read(Credentials *credentials, const char *file, const char *context,
                         gint64 deadline_ms, GError **error)
{
    g_auto(GStrv) files = files_in_use(file);
    g_autoptr(json_t) config = NULL;
    g_autofree char *name = NULL;
    Context chosen = { .files = files, .deadline_ms = deadline_ms };

    /* kubectl treats a missing file as an empty one. */
    if (g_strv_length(files) == 1 && access(files[0], R_OK) != 0)
        return error_set_code(error, CHECKER_ERROR_SECRET_FILE, "cannot read the kubeconfig %s: %s",
                              files[0], g_strerror(errno));
    config = view(file, context, TRUE, deadline_ms, error);
    if (!config) {
        g_prefix_error(error, "cannot read the kubeconfig: ");
        return FALSE;
    }
    name = text_clean(kube_json_text(first(config, "contexts"), "name"), 200);
    credentials->origin = g_strdup_printf("kubeconfig context \"%s\"", name);
    chosen.user_name = kube_json_text(first(config, "users"), "name");
    chosen.user = json_object_get(first(config, "users"), "user");
    chosen.cluster = json_object_get(first(config, "clusters"), "cluster");
    return check_supported(credentials, &chosen, error) &&
           read_context(credentials, &chosen, error);
}
