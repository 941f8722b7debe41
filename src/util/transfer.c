/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/transfer.h"

#include <signal.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

enum { MARGIN_MS = 200 };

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

gboolean transfer_start(Transfer *transfer, TransferKind kind, const char *url, const char *ca_file,
                        gint64 deadline_ms, GError **error)
{
    long timeout_ms = MAX(clock_left_ms(deadline_ms) - MARGIN_MS, 1);
    CURL *curl = curl_easy_init();

    if (!curl)
        return error_set(error, "libcurl cannot start");
    (void)signal(SIGPIPE, SIG_IGN);
    transfer->curl = curl;
    limit_protocols(curl, kind);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, timeout_ms);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms);
    if (ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
    return TRUE;
}

void transfer_clear(Transfer *transfer)
{
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->list);
    curl_slist_free_all(transfer->connect_to);
}

static CheckerError code_of(CURLcode result)
{
    /* Before 7.62, libcurl has two results for a certificate that fails verification. */
    static const struct {
        CURLcode result;
        CheckerError code;
    } codes[] = {
        { CURLE_OPERATION_TIMEDOUT, CHECKER_ERROR_TIMEOUT },
        { CURLE_COULDNT_RESOLVE_HOST, CHECKER_ERROR_UNREACHABLE },
        { CURLE_COULDNT_CONNECT, CHECKER_ERROR_UNREACHABLE },
        { CURLE_PEER_FAILED_VERIFICATION, CHECKER_ERROR_CERTIFICATE },
        { CURLE_SSL_CACERT, CHECKER_ERROR_CERTIFICATE },
        { CURLE_SSL_CACERT_BADFILE, CHECKER_ERROR_CERTIFICATE },
        { CURLE_USE_SSL_FAILED, CHECKER_ERROR_NEEDS_TLS },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(codes); i++) {
        if (codes[i].result == result)
            return codes[i].code;
    }
    return CHECKER_ERROR_FAILED;
}

gboolean transfer_fail(const Transfer *transfer, CURLcode result, GError **error)
{
    g_autofree char *detail = text_clean(
        *transfer->detail ? transfer->detail : curl_easy_strerror(result), CURL_ERROR_SIZE);

    return error_set_code(error, code_of(result), "%s", detail);
}
