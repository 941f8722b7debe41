/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Requests to the API server: one object, a list in pages, or a request through a Service's proxy.
 * It decides when to try again, and keeps the token out of every error.
 */
#include "kube/private.h"

#include <string.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

enum {
    MAX_PAGE_BYTES = 64 << 20,
    MAX_ITEMS = 500000,
    MAX_RESTARTS = 3,
    MAX_TRIES_WHEN_BUSY = 4,
    BUSY_PAUSE_MS = 1000,
};

enum {
    STATUS_OK = 200,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_GONE = 410,
    STATUS_BUSY = 429,
};

struct Kube {
    Credentials credentials;
    int timeout_s;
    int page_size;
};

/* One request. In `request`, the URL is only what follows the target's own path. */
typedef struct {
    Kube *kube;
    const ApiTarget *target;
    HttpRequest request;
    gint64 deadline_ms;
} Call;

Kube *kube_open(const KubeOptions *options, GError **error)
{
    g_return_val_if_fail(options->timeout_s > 0 && options->page_size > 0, NULL);
    g_autoptr(Kube) kube = g_new0(Kube, 1);

    kube->timeout_s = options->timeout_s;
    kube->page_size = options->page_size;
    if (!credentials_find(&kube->credentials, options, api_deadline(kube), error)) {
        g_prefix_error(error, "Kubernetes: ");
        return NULL;
    }
    return g_steal_pointer(&kube);
}

void kube_free(Kube *kube)
{
    credentials_clear(&kube->credentials);
    g_free(kube);
}

gint64 api_deadline(const Kube *kube)
{
    return clock_after_s(kube->timeout_s);
}

/* As in "Kubernetes: cannot list pods cluster-wide: ". */
static void prefix_call(const Call *call, GError **error)
{
    const ApiTarget *target = call->target;
    g_autoptr(GString) text = g_string_new(target->name ? "get" : "list");

    if (call->request.body)
        g_string_assign(text, "create");
    g_string_append_printf(text, " %s", target->resource);
    if (target->subresource)
        g_string_append_printf(text, "/%s", target->subresource);
    if (target->name)
        g_string_append_printf(text, " \"%s\"", target->name);
    if (target->ns)
        g_string_append_printf(text, " in namespace \"%s\"", target->ns);
    else
        g_string_append(text, " cluster-wide");
    g_autofree char *clean = text_clean(text->str, 700);
    g_prefix_error(error, "Kubernetes: cannot %s: ", clean);
}

/* The server's own rule for names, which keeps them from leading to another path. */
static gboolean append_name(GString *url, const char *name, GError **error)
{
    if (!*name || strpbrk(name, "/%") || g_str_equal(name, ".") || g_str_equal(name, ".."))
        return error_set(error, "that is not a valid name");
    g_string_append_c(url, '/');
    g_string_append_uri_escaped(url, name, ":", FALSE);
    return TRUE;
}

/* A server that has another name in its certificate is asked for by that name. */
static void append_server(GString *url, const Credentials *credentials)
{
    const char *name = credentials->server_name;
    const char *host = strstr(credentials->server, "://") + strlen("://");
    const char *host_end = *host == '[' ? host + strcspn(host, "]") : host;

    if (!name) {
        g_string_append(url, credentials->server);
        return;
    }
    g_string_append_len(url, credentials->server, host - credentials->server);
    g_string_append_printf(url, strchr(name, ':') ? "[%s]" : "%s", name);
    g_string_append(url, host_end + strcspn(host_end, ":/"));
}

static char *url_of(const Call *call, GError **error)
{
    const ApiTarget *target = call->target;
    g_autoptr(GString) url = g_string_new(NULL);

    append_server(url, &call->kube->credentials);
    if (target->group)
        g_string_append_printf(url, "/apis/%s/%s", target->group,
                               target->version ? target->version : "v1");
    else
        g_string_append(url, "/api/v1");
    if (target->ns && !append_name(g_string_append(url, "/namespaces"), target->ns, error))
        return NULL;
    g_string_append_printf(url, "/%s", target->resource);
    if (target->name && !append_name(url, target->name, error))
        return NULL;
    if (target->subresource)
        g_string_append_printf(url, "/%s", target->subresource);
    return g_strconcat(url->str, call->request.url, NULL);
}

static HttpReply *send_once(const Call *call, const char *url, GError **error)
{
    const Credentials *credentials = &call->kube->credentials;
    g_autofree char *host = http_host(credentials->server);
    g_autofree char *bearer = g_strconcat("Authorization: Bearer ", credentials->token, NULL);
    g_autoptr(GPtrArray) headers = g_ptr_array_new();
    HttpRequest request = call->request;
    HttpRoute route = { .ca_pem = credentials->ca_pem,
                        .cert_pem = credentials->cert_pem,
                        .key_pem = credentials->key_pem,
                        .connect_to = credentials->server_name ? host : NULL,
                        .proxy = credentials->proxy };

    request.timeout_s = (clock_left_ms(call->deadline_ms) + 999) / 1000;
    if (request.timeout_s == 0) {
        error_set_code(error, CHECKER_ERROR_TIMEOUT, "%s: the time ran out", host);
        return NULL;
    }
    for (guint i = 0; request.headers && request.headers[i]; i++)
        g_ptr_array_add(headers, (gpointer)request.headers[i]);
    if (credentials->token)
        g_ptr_array_add(headers, bearer);
    g_ptr_array_add(headers, NULL);
    request.url = url;
    request.headers = (const char *const *)headers->pdata;
    request.ca_file = NULL;
    request.route = &route;
    return http_request(&request, error);
}

/* Tries again with a new token if ours has expired, and after a pause if the server is busy. */
static HttpReply *send_call(const Call *call, GError **error)
{
    Credentials *credentials = &call->kube->credentials;
    g_autofree char *url = url_of(call, error);
    gboolean renewable = credentials->token_file || credentials->plugin;

    if (!url)
        return NULL;
    for (int tries = 1;; tries++) {
        g_autoptr(HttpReply) reply = send_once(call, url, error);

        if (!reply)
            return NULL;
        if (reply->status == STATUS_UNAUTHORIZED && renewable) {
            renewable = FALSE;
            if (!credentials_renew(credentials, call->deadline_ms, error))
                return NULL;
        } else if (reply->status == STATUS_BUSY && tries < MAX_TRIES_WHEN_BUSY &&
                   clock_left_ms(call->deadline_ms) > BUSY_PAUSE_MS) {
            g_usleep(BUSY_PAUSE_MS * 1000UL);
        } else {
            return g_steal_pointer(&reply);
        }
    }
}

static json_t *parse(const HttpReply *reply)
{
    return json_loadb(reply->body->str, reply->body->len, JSON_ALLOW_NUL, NULL);
}

/* The server's own message, safe to show even if it repeats our token. */
static char *status_message(json_t *status, const char *token)
{
    const char *message = kube_json_text(status, "message");

    if (!message || !token || !*token)
        return text_clean(message ? message : "no reason given", 500);
    g_auto(GStrv) parts = g_strsplit(message, token, -1);
    g_autofree char *hidden = g_strjoinv("[hidden]", parts);
    return text_clean(hidden, 500);
}

static gboolean set_status_error(const Call *call, const HttpReply *reply, json_t *status,
                                 GError **error)
{
    const Credentials *credentials = &call->kube->credentials;
    g_autofree char *host = http_host(credentials->server);
    g_autofree char *message = status_message(status, credentials->token);

    if (reply->status == STATUS_UNAUTHORIZED && !credentials->token && !credentials->cert_pem)
        return error_set_code(error, CHECKER_ERROR_LOGIN,
                              "%s needs credentials (401), and there are none in %s", host,
                              credentials->origin);
    if (reply->status == STATUS_UNAUTHORIZED)
        return error_set_code(
            error, CHECKER_ERROR_LOGIN,
            "%s refused the %s from %s (401): it has expired, was revoked or is for "
            "another cluster",
            host, credentials->token ? "token" : "certificate", credentials->origin);
    if (reply->status == STATUS_FORBIDDEN)
        return error_set_code(error, CHECKER_ERROR_DENIED, "that permission is missing (403): %s",
                              message);
    return error_set_code(
        error, reply->status == STATUS_NOT_FOUND ? CHECKER_ERROR_NOT_SERVED : CHECKER_ERROR_FAILED,
        "%s answered %d: %s", host, reply->status, message);
}

/* The reply's document if the status is 200. Otherwise `status` says why not, or is 0. */
static json_t *fetch(const Call *call, int *status, GError **error)
{
    g_autoptr(HttpReply) reply = send_call(call, error);
    json_auto_t *document = reply ? parse(reply) : NULL;

    /* A 404 from some other web server does not mean that an object is missing. */
    *status = reply && kube_json_is(document, "kind", "Status") ? reply->status : 0;
    if (!reply)
        return NULL;
    if (reply->status != STATUS_OK)
        set_status_error(call, reply, document, error);
    else if (!json_is_object(json_object_get(document, "metadata")))
        error_set(error, "the reply is not a Kubernetes object");
    else
        return g_steal_pointer(&document);
    return NULL;
}

static Call call_new(Kube *kube, const ApiTarget *target, gint64 deadline_ms)
{
    static const char *const headers[] = { "Accept: application/json", NULL };

    return (Call){ .kube = kube,
                   .target = target,
                   .request = { .url = "", .headers = headers, .max_reply_bytes = MAX_PAGE_BYTES },
                   .deadline_ms = deadline_ms };
}

gboolean api_get(Kube *kube, const ApiTarget *target, gint64 deadline_ms, json_t **object,
                 GError **error)
{
    Call call = call_new(kube, target, deadline_ms);
    g_autoptr(GError) failure = NULL;
    int status = 0;

    *object = fetch(&call, &status, &failure);
    if (*object || status == STATUS_NOT_FOUND)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    prefix_call(&call, error);
    return FALSE;
}

static void append_parameter(GString *query, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(query, "&%s=", name);
    g_string_append_uri_escaped(query, value, NULL, FALSE);
}

static json_t *fetch_page(Call call, const char *from, int *status, GError **error)
{
    g_autoptr(GString) query = g_string_new(NULL);

    g_string_printf(query, "?limit=%d", call.kube->page_size);
    append_parameter(query, "labelSelector", call.target->labels);
    append_parameter(query, "fieldSelector", call.target->fields);
    append_parameter(query, "continue", from);
    call.request.url = query->str;
    return fetch(&call, status, error);
}

static gboolean read_pages(const Call *call, ApiReader read, GPtrArray *into, int *status,
                           GError **error)
{
    g_autofree char *next = NULL;

    do {
        json_auto_t *page = fetch_page(*call, next, status, error);
        json_t *items = json_object_get(page, "items");

        if (!page)
            return FALSE;
        if (!json_is_array(items) && !json_is_null(items))
            return error_set(error, "the reply is not a list");
        if (next && kube_json_is(page, "metadata.continue", next))
            return error_set(error, "the server sends the same page again");
        if (into->len + json_array_size(items) > MAX_ITEMS)
            return error_set(error, "there are over %d of them", MAX_ITEMS);
        for (gsize i = 0; i < json_array_size(items); i++) {
            gpointer item = read(json_array_get(items, i));

            if (item)
                g_ptr_array_add(into, item);
        }
        text_set(&next, kube_json_text(page, "metadata.continue"));
    } while (next);
    return TRUE;
}

GPtrArray *api_list(Kube *kube, const ApiTarget *target, ApiReader read, GDestroyNotify free_item,
                    gint64 deadline_ms, GError **error)
{
    Call call = call_new(kube, target, deadline_ms);

    /* A 410 reply offers a way to continue, but that would mix two states of the cluster. */
    for (int restarts = 0;; restarts++) {
        g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(free_item);
        g_autoptr(GError) failure = NULL;
        int status = 0;

        if (read_pages(&call, read, items, &status, &failure))
            return g_steal_pointer(&items);
        if (status == STATUS_GONE && restarts < MAX_RESTARTS)
            continue;
        if (status == STATUS_GONE)
            error_set(error, "the list expired before its last page %d times (410)", restarts + 1);
        else
            g_propagate_error(error, g_steal_pointer(&failure));
        prefix_call(&call, error);
        return NULL;
    }
}

GPtrArray *api_list_dra(Kube *kube, const ApiTarget *target, ApiReader read,
                        GDestroyNotify free_item, gint64 deadline_ms, GError **error)
{
    static const char *const versions[] = { "v1", "v1beta2", "v1beta1" };
    ApiTarget tried = *target;

    tried.group = "resource.k8s.io";
    for (gsize i = 0; i < G_N_ELEMENTS(versions); i++) {
        g_autoptr(GError) failure = NULL;

        tried.version = versions[i];
        GPtrArray *items = api_list(kube, &tried, read, free_item, deadline_ms, &failure);
        if (items)
            return items;
        if (error_code(failure) != CHECKER_ERROR_NOT_SERVED) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
    error_set_code(error, CHECKER_ERROR_NOT_SERVED,
                   "Kubernetes: the server has no %s in resource.k8s.io v1, v1beta2 or v1beta1",
                   target->resource);
    return NULL;
}

HttpReply *kube_proxy(gconstpointer service, const HttpRequest *request, GError **error)
{
    g_return_val_if_fail(request->url[0] == '/', NULL);
    const KubeService *to = service;
    g_autofree char *name =
        g_strdup_printf("%s:%s:%d", to->https ? "https" : "http", to->name, to->port);
    ApiTarget target = {
        .resource = "services", .ns = to->ns, .name = name, .subresource = "proxy"
    };
    Call call = { to->kube, &target, *request, clock_after_s(request->timeout_s) };

    g_autoptr(HttpReply) reply = send_call(&call, error);
    json_auto_t *status = reply && reply->status != STATUS_OK ? parse(reply) : NULL;
    if (kube_json_is(status, "kind", "Status"))
        set_status_error(&call, reply, status, error);
    else if (reply)
        return g_steal_pointer(&reply);
    prefix_call(&call, error);
    return NULL;
}
