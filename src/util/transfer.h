/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The libcurl set-up that smtp.c and http.c share. Use it in a child, since a resolver may hang. */
#pragma once

#include <curl/curl.h>
#include <glib.h>

typedef struct {
    CURL *curl;
    struct curl_slist *list;       /* headers or recipients, freed with the rest */
    struct curl_slist *connect_to; /* for CURLOPT_CONNECT_TO, likewise */
    char detail[CURL_ERROR_SIZE];
} Transfer;

typedef enum { TRANSFER_HTTP, TRANSFER_SMTP } TransferKind;

/*
 * Sets up a zeroed transfer. It speaks only that protocol, with or without verified TLS, and gives
 * up a little before the deadline, so that libcurl's own error message reaches the parent.
 */
gboolean transfer_start(Transfer *transfer, TransferKind kind, const char *url, const char *ca_file,
                        gint64 deadline_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void transfer_clear(Transfer *transfer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Transfer, transfer_clear)

/* Sets the error's code and message from libcurl's result, and returns FALSE. */
gboolean transfer_fail(const Transfer *transfer, CURLcode result, GError **error);
