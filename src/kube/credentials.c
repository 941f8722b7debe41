/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Chooses the source of the credentials, in the order that kube.h gives, and reads and renews them.
 * A secret is only ever sent over HTTPS.
 */
#include "kube/private.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/child.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

#define SERVICE_ACCOUNT_DIR "/var/run/secrets/kubernetes.io/serviceaccount"

enum { MAX_BYTES = 4 << 20 };

/*
 * Secrets from files and programs are read in a child, within a deadline. No error quotes them,
 * which rules out child_run(): its errors quote the output.
 */

typedef struct {
    const char *const *argv;
    char **environment;
} Program;

static GVariant *read_in_child(gconstpointer path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        error_set_errno(error, "cannot read it");
        return NULL;
    }
    g_autoptr(GString) text = file_read_fd(fd, MAX_BYTES, CLOCK_NEVER, error);
    return text ? g_variant_new_bytestring(text->str) : NULL;
}

/* The file's text, as a new string. */
static char *secret_from_file(const char *path, gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) text = child_call(read_in_child, path, deadline_ms, error);

    if (!text) {
        g_prefix_error(error, "%s: ", path);
        error_change_code(error, CHECKER_ERROR_SECRET_FILE);
        return NULL;
    }
    return g_variant_dup_bytestring(text, NULL);
}

static GVariant *run_in_child(gconstpointer data, GError **error)
{
    const Program *program = data;
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    GPid pid = 0;
    int output = -1;
    int status = 0;

    (void)signal(SIGPIPE, SIG_DFL);
    if (!g_spawn_async_with_pipes(NULL, (char **)program->argv, program->environment, flags, NULL,
                                  NULL, &pid, NULL, &output, NULL, error))
        return NULL;
    g_autoptr(GString) text = file_read_fd(output, MAX_BYTES, CLOCK_NEVER, error);
    if (!text) {
        child_kill(pid);
        return NULL;
    }
    waitpid(pid, &status, 0);
    if (!child_check_status(status, error))
        return NULL;
    return g_variant_new_bytestring(text->str);
}

/* A program's error output may quote a token, so this hides long words that have digits. */
static void hide_tokens(GError *error)
{
    g_autoptr(GRegex) token = g_regex_new("(?=[\\w+=-]*[0-9])[\\w+=-]{16,}", G_REGEX_RAW, 0, NULL);
    g_autofree char *message =
        g_regex_replace_literal(token, error->message, -1, 0, "[hidden]", 0, NULL);

    text_set(&error->message, message ? message : "failed");
}

/* The JSON that a program prints. It gets no input, and `environment` unless that is NULL. */
static json_t *secret_from_program(const char *const *argv, char **environment, gint64 deadline_ms,
                                   GError **error)
{
    Program program = { argv, environment };
    GError *failure = NULL;
    g_autoptr(GVariant) text = child_call(run_in_child, &program, deadline_ms, &failure);
    g_autofree char *name = text_clean(argv[0], 200);

    if (!text) {
        hide_tokens(failure);
        g_propagate_prefixed_error(error, failure, "%s: ", name);
        return NULL;
    }
    json_t *answer = json_loads(g_variant_get_bytestring(text), 0, NULL);
    if (!answer)
        error_set(error, "%s: its output is not JSON", name);
    return answer;
}

/* A kubeconfig. kubectl reads and merges the files for us. */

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

    if (!file && list && *list)
        return text_split(list, ":");
    char **files = g_new0(char *, 2);
    files[0] = file ? g_strdup(file) : g_build_filename(g_get_home_dir(), ".kube", "config", NULL);
    return files;
}

/* Whether kubectl would use a kubeconfig by default. */
static gboolean kubeconfig_exists(void)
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
    json_auto_t *config = view(file, NULL, FALSE, context->deadline_ms, NULL);

    return kube_json_find(json_object_get(config, "users"), "name", context->user_name) != NULL;
}

/* kubectl prints a path as it was written, but it is relative to the file that defines the user. */
static char *resolve(const char *path, const Context *context)
{
    char **file = context->files;

    if (g_path_is_absolute(path) || !*file)
        return g_strdup(path);
    while (file[1] && !defines_user(*file, context))
        file++;
    g_autofree char *folder = g_path_get_dirname(*file);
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
    json_auto_t *info = json_pack("{s:s, s:s?, s:{s:b}}", "kind", "ExecCredential", "apiVersion",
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

    if (!command)
        return error_set(error, "the plugin of %s has no command", credentials->origin);
    if (kube_json_is(exec, "interactiveMode", "Always"))
        return error_set(error, "the plugin of %s needs a terminal (interactiveMode: Always)",
                         credentials->origin);
    credentials->plugin = g_new0(char *, json_array_size(arguments) + 2);
    credentials->plugin[0] = strchr(command, '/') ? resolve(command, context) : g_strdup(command);
    for (gsize i = 0; i < json_array_size(arguments); i++) {
        const char *argument = json_string_value(json_array_get(arguments, i));

        credentials->plugin[i + 1] = g_strdup(text_or_empty(argument));
    }
    char **environment = g_get_environ();
    for (gsize i = 0; i < json_array_size(variables); i++) {
        const char *name = kube_json_text(json_array_get(variables, i), "name");
        const char *value = kube_json_text(json_array_get(variables, i), "value");

        if (name && !strchr(name, '='))
            environment = g_environ_setenv(environment, name, text_or_empty(value), TRUE);
    }
    char *exec_info = make_exec_info(exec, context->cluster);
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

/* With a NULL `file` or `context`, kubectl chooses it. */
static gboolean kubeconfig_read(Credentials *credentials, const char *file, const char *context,
                                gint64 deadline_ms, GError **error)
{
    g_auto(GStrv) files = files_in_use(file);
    Context chosen = { .files = files, .deadline_ms = deadline_ms };

    /* kubectl treats a missing file as an empty one. */
    if (g_strv_length(files) == 1 && access(files[0], R_OK) != 0)
        return error_set_code(error, CHECKER_ERROR_SECRET_FILE, "cannot read the kubeconfig %s: %s",
                              files[0], g_strerror(errno));
    json_auto_t *config = view(file, context, TRUE, deadline_ms, error);
    if (!config) {
        g_prefix_error(error, "cannot read the kubeconfig: ");
        return FALSE;
    }
    g_autofree char *name = text_clean(kube_json_text(first(config, "contexts"), "name"), 200);
    credentials->origin = g_strdup_printf("kubeconfig context \"%s\"", name);
    chosen.user_name = kube_json_text(first(config, "users"), "name");
    chosen.user = json_object_get(first(config, "users"), "user");
    chosen.cluster = json_object_get(first(config, "clusters"), "cluster");
    return check_supported(credentials, &chosen, error) &&
           read_context(credentials, &chosen, error);
}

/* The other sources, and the choice */

static gboolean is_set(const char *text)
{
    return text && *text;
}

static gboolean read_ca(Credentials *credentials, const char *path, gint64 deadline_ms,
                        GError **error)
{
    credentials->ca_pem = secret_from_file(path, deadline_ms, error);
    if (!credentials->ca_pem) {
        error_change_code(error, CHECKER_ERROR_CERTIFICATE);
        return FALSE;
    }
    if (!strstr(credentials->ca_pem, "CERTIFICATE-----"))
        return error_set_code(error, CHECKER_ERROR_CERTIFICATE,
                              "%s contains no certificate in PEM form", path);
    return TRUE;
}

static gboolean from_settings(Credentials *credentials, const KubeOptions *options,
                              gint64 deadline_ms, GError **error)
{
    credentials->server = g_strdup(options->server);
    if (is_set(options->token_file))
        credentials->token_file = g_strdup(options->token_file);
    credentials->origin = g_strdup(credentials->token_file ? credentials->token_file
                                                           : "the settings, with no token_file");
    if (!is_set(options->ca_file))
        return TRUE;
    return read_ca(credentials, options->ca_file, deadline_ms, error);
}

static gboolean from_service_account(Credentials *credentials, const KubeOptions *options,
                                     gint64 deadline_ms, GError **error)
{
    const char *host = g_getenv("KUBERNETES_SERVICE_HOST");
    const char *port = g_getenv("KUBERNETES_SERVICE_PORT");
    const char *dir =
        is_set(options->service_account_dir) ? options->service_account_dir : SERVICE_ACCOUNT_DIR;
    g_autofree char *ca_file = g_build_filename(dir, "ca.crt", NULL);

    if (!is_set(host))
        return error_set(error, "no cluster is known: this is not a pod, and there is no "
                                "kubeconfig and no server in [kubernetes]");
    credentials->origin = g_strdup("the pod's service account");
    credentials->server = g_strdup_printf(strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s",
                                          host, is_set(port) ? port : "443");
    credentials->token_file = g_build_filename(dir, "token", NULL);
    return read_ca(credentials, ca_file, deadline_ms, error);
}

static gboolean from_first_source(Credentials *credentials, const KubeOptions *options,
                                  gint64 deadline_ms, GError **error)
{
    const char *file = is_set(options->kubeconfig) ? options->kubeconfig : NULL;
    const char *context = is_set(options->context) ? options->context : NULL;

    if (file || context)
        return kubeconfig_read(credentials, file, context, deadline_ms, error);
    if (is_set(options->server))
        return from_settings(credentials, options, deadline_ms, error);
    if (is_set(options->token_file) || is_set(options->ca_file))
        return error_set(error, "token_file and ca_file need a server");
    if (kubeconfig_exists())
        return kubeconfig_read(credentials, NULL, NULL, deadline_ms, error);
    return from_service_account(credentials, options, deadline_ms, error);
}

/* Plain HTTP is allowed for `kubectl proxy`, which needs no credentials. */
static gboolean check_server(Credentials *credentials, GError **error)
{
    char *server = credentials->server;
    gboolean has_secret = credentials->token || credentials->token_file || credentials->plugin ||
                          credentials->key_pem;

    if (!server)
        return error_set(error, "%s has no server", credentials->origin);
    if (!strstr(server, "://")) {
        credentials->server = g_strconcat("https://", server, NULL);
        g_free(server);
        server = credentials->server;
    }
    while (g_str_has_suffix(server, "/"))
        server[strlen(server) - 1] = '\0';
    if (!g_regex_match_simple("^https?://[^/?#@\\s]+(/[^?#\\s]*)?$", server,
                              G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return error_set(error, "the server must be a URL such as https://HOST:6443");
    if (has_secret && g_ascii_strncasecmp(server, "https:", strlen("https:")) != 0)
        return error_set(error, "the server's URL must start with https://, to keep the "
                                "credentials secret");
    return TRUE;
}

gboolean credentials_find(Credentials *credentials, const KubeOptions *options, gint64 deadline_ms,
                          GError **error)
{
    return from_first_source(credentials, options, deadline_ms, error) &&
           check_server(credentials, error) && credentials_renew(credentials, deadline_ms, error);
}

static gboolean run_plugin(Credentials *credentials, gint64 deadline_ms, GError **error)
{
    json_auto_t *answer = secret_from_program((const char *const *)credentials->plugin,
                                              credentials->plugin_environment, deadline_ms, error);
    const char *cert = kube_json_text(answer, "status.clientCertificateData");
    const char *key = kube_json_text(answer, "status.clientKeyData");

    if (!answer)
        return FALSE;
    text_set(&credentials->token, kube_json_text(answer, "status.token"));
    if (cert && key) {
        text_set(&credentials->cert_pem, cert);
        text_set(&credentials->key_pem, key);
    } else if (!credentials->token) {
        return error_set(error, "the plugin of %s gave neither a token nor a certificate and key",
                         credentials->origin);
    }
    return TRUE;
}

static gboolean is_token(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (!g_ascii_isgraph(*at))
            return FALSE;
    }
    return *text != '\0';
}

gboolean credentials_renew(Credentials *credentials, gint64 deadline_ms, GError **error)
{
    if (credentials->token_file) {
        g_free(credentials->token);
        credentials->token = secret_from_file(credentials->token_file, deadline_ms, error);
        if (!credentials->token)
            return FALSE;
    } else if (credentials->plugin && !run_plugin(credentials, deadline_ms, error)) {
        return FALSE;
    }
    if (credentials->token && !is_token(g_strstrip(credentials->token)))
        return error_set(error, "the token from %s is empty, or is not one word",
                         credentials->origin);
    return TRUE;
}

void credentials_clear(Credentials *credentials)
{
    g_free(credentials->origin);
    g_free(credentials->server);
    g_free(credentials->server_name);
    g_free(credentials->proxy);
    g_free(credentials->ca_pem);
    g_free(credentials->cert_pem);
    g_free(credentials->key_pem);
    g_free(credentials->token);
    g_free(credentials->token_file);
    g_strfreev(credentials->plugin);
    g_strfreev(credentials->plugin_environment);
}
