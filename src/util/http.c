/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libcurl runs in a child, so that the deadline is kept even if the resolver hangs. */
#include "util/http.h"

#include <string.h>
#include <sys/mman.h>

#include "util/child.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"
#include "util/transfer.h"

typedef struct {
    const HttpRequest *request;
    gint64 deadline_ms;
} Call;

typedef struct {
    GString *bytes;
    gsize limit;
    gboolean overflowed;
} Download;

static size_t collect(char *bytes, size_t size, size_t count, void *data)
{
    Download *download = data;

    download->overflowed = size * count > download->limit - download->bytes->len;
    if (download->overflowed)
        return 0;
    g_string_append_len(download->bytes, bytes, (gssize)(size * count));
    return size * count;
}

static gboolean set_headers(Transfer *transfer, const char *const *headers, GError **error)
{
    /* Otherwise libcurl waits for permission to send a long body. */
    transfer->list = curl_slist_append(NULL, "Expect:");
    for (; headers && *headers; headers++) {
        if (strpbrk(*headers, "\r\n"))
            return error_set(error, "a header of the request has a line break in it");
        transfer->list = curl_slist_append(transfer->list, *headers);
    }
    curl_easy_setopt(transfer->curl, CURLOPT_HTTPHEADER, transfer->list);
    return TRUE;
}

/* Before 7.77, libcurl takes these only from files. The file lasts as long as the child. */
static gboolean set_pem(CURL *curl, CURLoption option, const char *pem, GError **error)
{
    if (!pem)
        return TRUE;
    int fd = memfd_create("pem", MFD_CLOEXEC);
    if (fd < 0 || !child_write_all(fd, pem, strlen(pem)))
        return error_set_errno(error, "cannot keep a certificate in memory");
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    curl_easy_setopt(curl, option, path);
    return TRUE;
}

static gboolean set_route(Transfer *transfer, const HttpRoute *route, GError **error)
{
    if (route->ca_pem)
        curl_easy_setopt(transfer->curl, CURLOPT_CAPATH, NULL);
    if (route->proxy) {
        curl_easy_setopt(transfer->curl, CURLOPT_PROXY, route->proxy);
        curl_easy_setopt(transfer->curl, CURLOPT_NOPROXY, "");
    }
    if (route->connect_to) {
        g_autofree char *rule = g_strconcat("::", route->connect_to, NULL);

        transfer->connect_to = curl_slist_append(NULL, rule);
        curl_easy_setopt(transfer->curl, CURLOPT_CONNECT_TO, transfer->connect_to);
    }
    return set_pem(transfer->curl, CURLOPT_CAINFO, route->ca_pem, error) &&
           set_pem(transfer->curl, CURLOPT_SSLCERT, route->cert_pem, error) &&
           set_pem(transfer->curl, CURLOPT_SSLKEY, route->key_pem, error);
}

static GVariant *request_in_child(gconstpointer data, GError **error)
{
    const Call *call = data;
    const HttpRequest *request = call->request;
    g_autoptr(GString) bytes = g_string_new(NULL);
    Download download = { bytes, request->max_reply_bytes, FALSE };
    g_auto(Transfer) transfer = { 0 };
    CURLcode result = CURLE_OK;
    long status = 0;

    if (!transfer_start(&transfer, TRANSFER_HTTP, request->url, request->ca_file, call->deadline_ms,
                        error) ||
        !set_headers(&transfer, request->headers, error))
        return NULL;
    if (request->route && !set_route(&transfer, request->route, error))
        return NULL;
    curl_easy_setopt(transfer.curl, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    curl_easy_setopt(transfer.curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(transfer.curl, CURLOPT_WRITEDATA, &download);
    if (request->body)
        curl_easy_setopt(transfer.curl, CURLOPT_POSTFIELDS, request->body);
    result = curl_easy_perform(transfer.curl);
    if (download.overflowed)
        return error_set_null(error, "the reply is over %" G_GSIZE_FORMAT " bytes", download.limit);
    if (result != CURLE_OK) {
        transfer_fail(&transfer, result, error);
        return NULL;
    }
    curl_easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &status);
    return g_variant_new("(i@ay)", (int)status,
                         g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes->str, bytes->len, 1));
}

char *http_host(const char *url)
{
    const char *scheme_end = strstr(url, "://");
    const char *start = scheme_end ? scheme_end + strlen("://") : url;
    g_autofree char *authority = g_strndup(start, strcspn(start, "/?#"));
    const char *at = strrchr(authority, '@');

    return text_clean(at ? at + 1 : authority, 255);
}

HttpReply *http_request(const HttpRequest *request, GError **error)
{
    Call call = { request, clock_after_s(request->timeout_s) };
    const char *connect_to = request->route ? request->route->connect_to : NULL;
    g_autofree char *host = http_host(connect_to ? connect_to : request->url);
    g_autoptr(GVariant) answer = NULL;
    g_autoptr(GVariant) body = NULL;

    g_return_val_if_fail(request->timeout_s > 0 && request->max_reply_bytes > 0, NULL);
    /* libcurl would take a URL with no scheme for plain HTTP. */
    if (!g_regex_match_simple("^https?://", request->url, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        error_set(error, "the URL must start with http:// or https://");
    else
        answer = child_call(request_in_child, &call, call.deadline_ms, error);
    if (!answer) {
        g_prefix_error(error, "%s: ", host);
        return NULL;
    }
    HttpReply *reply = g_new0(HttpReply, 1);
    g_variant_get(answer, "(i@ay)", &reply->status, &body);
    reply->body = g_string_new_len(g_variant_get_data(body), (gssize)g_variant_get_size(body));
    return reply;
}

void http_reply_free(HttpReply *reply)
{
    if (!reply)
        return;
    g_string_free(reply->body, TRUE);
    g_free(reply);
}
