/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/transfer.h"

#include <signal.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

enum {
    MARGIN_MS = 200
};

static void limit_protocols(CURL *curl, TransferKind kind)
{
#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR,
                     kind == TRANSFER_SMTP ? "smtp,smtps" : "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS,
                     (long)(kind == TRANSFER_SMTP ? CURLPROTO_SMTP | CURLPROTO_SMTPS
                                                  : CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
}

Transfer *transfer_new(TransferKind kind, const char *url, const char *ca_file, gint64 deadline_ms,
                       GError **error)
{
    long timeout_ms = MAX(clock_left_ms(deadline_ms) - MARGIN_MS, 1);
    CURL *curl = curl_easy_init();
    Transfer *transfer = NULL;

    if (!curl) {
        error_set(error, "libcurl cannot start");
        return NULL;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    transfer = g_new0(Transfer, 1);
    transfer->curl = curl;
    limit_protocols(curl, kind);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, timeout_ms);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms);
    if (ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
    return transfer;
}

void transfer_free(Transfer *transfer)
{
    if (!transfer)
        return;
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->list);
    curl_slist_free_all(transfer->detours);
    g_free(transfer);
}

gboolean transfer_fail(const Transfer *transfer, CURLcode result, GError **error)
{
    g_autofree char *words = text_clean(
        *transfer->detail ? transfer->detail : curl_easy_strerror(result), CURL_ERROR_SIZE);

    g_set_error_literal(
        error, CHECKER_ERROR,
        result == CURLE_OPERATION_TIMEDOUT ? CHECKER_ERROR_TIMEOUT : CHECKER_ERROR_FAILED, words);
    return FALSE;
}
