/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One HTTP or HTTPS request, with verified TLS, a deadline and a limit on the reply's size. */
#pragma once

#include <glib.h>

/* How to reach a server that has its own CA. Any field may be NULL. */
typedef struct {
    const char *ca_pem;   /* the only CA certificates to trust */
    const char *cert_pem; /* our own certificate, and its key; neither is written to a disk */
    const char *key_pem;
    const char *connect_to; /* HOST[:PORT] to call, while the URL's host is still verified */
    const char *proxy;      /* a URL, in place of the proxy variables */
} HttpRoute;

typedef struct {
    const char *url;
    const char *body;           /* what to POST; NULL makes it a GET */
    const char *const *headers; /* "Name: value", ended by NULL; or NULL */
    const char *ca_file;        /* NULL for the system's CA certificates */
    int timeout_s;
    gsize max_reply_bytes;
    const HttpRoute *route; /* or NULL */
} HttpRequest;

typedef struct {
    int status;
    GString *body; /* any bytes */
} HttpReply;

/*
 * Any status is a reply, and a redirect is not followed. The usual proxy variables apply. NULL
 * sets an error that names the host and nothing else of the URL, which may be a secret. Its code
 * is CHECKER_ERROR_TIMEOUT, _UNREACHABLE, _CERTIFICATE or _FAILED.
 */
HttpReply *http_request(const HttpRequest *request, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Like http_request(), but through `proxy`. The request's `url` is a path with its query. */
typedef HttpReply *(*HttpProxyFunc)(gconstpointer proxy, const HttpRequest *request,
                                    GError **error);

void http_reply_free(HttpReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpReply, http_reply_free)

/* The URL's host and port, safe to show. The caller frees it. */
char *http_host(const char *url) G_GNUC_WARN_UNUSED_RESULT;
