/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A password never travels without verified TLS, and one refused recipient does not cost the
 * others their mail. libcurl's results say little, so we listen to the dialogue to learn what was
 * refused and in which words.
 */
#include "util/smtp.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "util/child.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"
#include "util/transfer.h"

enum {
    MAX_REPLY_BYTES = 400,
    MAX_PASSWORD_BYTES = 4096,
};

typedef struct {
    const EmailSettings *settings;
    const char *sender;
    const char *const *recipients;
    const char *text; /* NULL to stop after the sender */
    gint64 deadline_ms;
} Call;

typedef struct {
    const char *unsent;
    GPtrArray *left;          /* the recipients that have not been refused */
    guint accepted;           /* how many of them this connection has accepted */
    GVariantBuilder refusals; /* of (address, reply) */
    const char *subject;      /* what the next reply is about; NULL if it does not matter */
    GString *reply;           /* its lines so far */
    char *complaint;          /* the last refusal, as a sentence */
    gboolean greeted;
    gboolean logged_in;
    gboolean stopped_at_recipient;
} Dialogue;

static const char about_recipient[] = "recipient";

static size_t supply(char *buffer, size_t size, size_t count, void *data)
{
    Dialogue *dialogue = data;
    size_t length = strnlen(dialogue->unsent, size * count);

    memcpy(buffer, dialogue->unsent, length);
    dialogue->unsent += length;
    return length;
}

static void hear_command(Dialogue *dialogue, const char *line)
{
    static const struct {
        const char *start;
        const char *subject;
    } commands[] = {
        { "EHLO ", "connection" },       { "HELO ", "connection" },
        { "STARTTLS", "STARTTLS" },      { "AUTH ", "login" },
        { "MAIL FROM:", "sender" },      { "DATA\r", "message" },
        { "RCPT TO:", about_recipient }, { "QUIT\r", NULL },
    };

    for (guint i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (!g_str_has_prefix(line, commands[i].start))
            continue;
        dialogue->subject = commands[i].subject;
        if (dialogue->subject) {
            dialogue->stopped_at_recipient = FALSE;
            text_set(&dialogue->complaint, NULL);
        }
    }
}

static void hear_reply(Dialogue *dialogue, const char *reply)
{
    gboolean refused = *reply == '4' || *reply == '5';
    gboolean of_recipient =
        dialogue->subject == about_recipient && dialogue->accepted < dialogue->left->len;
    const char *address = of_recipient ? dialogue->left->pdata[dialogue->accepted] : NULL;

    dialogue->greeted = TRUE;
    dialogue->logged_in |= g_str_has_prefix(reply, "235");
    if (refused && dialogue->subject) {
        g_free(dialogue->complaint);
        dialogue->complaint = g_strdup_printf("%s%s%s refused: %s", dialogue->subject,
                                              address ? " " : "", address ? address : "", reply);
    }
    if (address && refused) {
        g_variant_builder_add(&dialogue->refusals, "(ss)", address, reply);
        g_ptr_array_remove_index(dialogue->left, dialogue->accepted);
        dialogue->stopped_at_recipient = TRUE;
    } else if (address) {
        dialogue->accepted++;
    }
}

static int listen_in(CURL *curl G_GNUC_UNUSED, curl_infotype type, char *bytes, size_t size,
                     void *data)
{
    Dialogue *dialogue = data;
    g_autofree char *line = NULL;
    g_autofree char *reply = NULL;

    if (type != CURLINFO_HEADER_OUT && type != CURLINFO_HEADER_IN)
        return 0;
    line = g_strndup(bytes, size);
    if (type == CURLINFO_HEADER_OUT) {
        hear_command(dialogue, line);
        return 0;
    }
    if (strlen(g_strchomp(line)) < 3)
        return 0;
    if (dialogue->reply->len < MAX_REPLY_BYTES)
        g_string_append_printf(dialogue->reply, "%s%s", dialogue->reply->len ? " " : "", line);
    if (line[3] == '-')
        return 0;
    reply = text_clean(dialogue->reply->str, MAX_REPLY_BYTES);
    g_string_truncate(dialogue->reply, 0);
    hear_reply(dialogue, reply);
    return 0;
}

static char *read_password(const char *path, GError **error)
{
    char line[MAX_PASSWORD_BYTES] = "";
    FILE *file = fopen(path, "re");
    gboolean failed = !file || (!fgets(line, sizeof line, file) && ferror(file));

    line[strcspn(line, "\r\n")] = '\0';
    if (failed)
        error_set_errno(error, "cannot read smtp_password_file %s", path);
    else if (!*line)
        error_set(error, "smtp_password_file %s has no password on its first line", path);
    if (file)
        (void)fclose(file);
    return failed || !*line ? NULL : g_strdup(line);
}

static gboolean set_security(CURL *curl, const EmailSettings *settings, GError **error)
{
    g_autofree char *password = g_strdup(settings->smtp_password);

    if (settings->smtp_password_file &&
        !(password = read_password(settings->smtp_password_file, error)))
        return FALSE;
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)(password ? CURLUSESSL_ALL : CURLUSESSL_TRY));
    if (password) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, settings->smtp_user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, password);
    } else if (!settings->smtp_server && !settings->smtp_ca_file) {
        /* This machine's own server has no certificate for "localhost", and we tell it no secret.
         */
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    return TRUE;
}

static void set_envelope(Transfer *transfer, const Call *call, Dialogue *dialogue)
{
    CURL *curl = transfer->curl;

    for (guint i = 0; i < dialogue->left->len; i++)
        transfer->list = curl_slist_append(transfer->list, dialogue->left->pdata[i]);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, call->sender);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, transfer->list);
#if LIBCURL_VERSION_NUM >= 0x080200
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT_ALLOWFAILS, 1L);
#elif LIBCURL_VERSION_NUM >= 0x074500
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
#endif
    /* Without this, libcurl verifies the address, mails nothing and reports success. */
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, supply);
    curl_easy_setopt(curl, CURLOPT_READDATA, dialogue);
}

/* A server that wants a login says so only to MAIL FROM. QUIT then drops what that began. */
static void set_sender_alone(CURL *curl, const char *sender)
{
    g_autofree char *command = g_strdup_printf("MAIL FROM:<%s>", sender);
    g_autofree char *escaped = g_uri_escape_string(command, NULL, FALSE);

    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, escaped);
    curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
}

static void set_dialogue(Transfer *transfer, const Call *call, Dialogue *dialogue)
{
    CURL *curl = transfer->curl;

    if (call->text)
        set_envelope(transfer, call, dialogue);
    else
        set_sender_alone(curl, call->sender);
    curl_easy_setopt(curl, CURLOPT_VERBOSE, 1L);
    curl_easy_setopt(curl, CURLOPT_DEBUGFUNCTION, listen_in);
    curl_easy_setopt(curl, CURLOPT_DEBUGDATA, dialogue);
    /* Otherwise all_proxy in the environment diverts the mail. */
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_SERVER_RESPONSE_TIMEOUT, (long)call->settings->smtp_timeout_s);
}

static const char *advice(const EmailSettings *settings, const Dialogue *dialogue, CURLcode result)
{
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
        return "smtp_server must be a name in the certificate, and smtp_ca_file hold its authority";
    if (result == CURLE_USE_SSL_FAILED)
        return "the password is sent only over TLS";
    if (result == CURLE_SSL_CONNECT_ERROR && settings->smtp_is_ssl)
        return "for a port that uses STARTTLS, set smtp_is_ssl = false";
    if (result == CURLE_OPERATION_TIMEDOUT && !settings->smtp_is_ssl && !dialogue->greeted)
        return "no greeting came; a port that starts with TLS needs smtp_is_ssl = true";
    if (result == CURLE_SEND_ERROR && settings->smtp_user && !dialogue->logged_in)
        return "the server offered no login";
    return NULL;
}

static gboolean attempt(const Call *call, Dialogue *dialogue, GError **error)
{
    const EmailSettings *settings = call->settings;
    g_autofree char *server = smtp_server_name(settings);
    g_autofree char *helo = g_uri_escape_string(g_get_host_name(), NULL, FALSE);
    g_autofree char *url =
        g_strdup_printf("%s://%s/%s", settings->smtp_is_ssl ? "smtps" : "smtp", server, helo);
    g_autoptr(Transfer) transfer =
        transfer_new(TRANSFER_SMTP, url, settings->smtp_ca_file, call->deadline_ms, error);
    curl_socket_t fd = CURL_SOCKET_BAD;
    CURLcode result = CURLE_OK;
    const char *next_step = NULL;

    dialogue->unsent = call->text;
    dialogue->accepted = 0;
    dialogue->subject = "connection";
    dialogue->stopped_at_recipient = FALSE;
    if (!transfer || !set_security(transfer->curl, settings, error))
        return FALSE;
    set_dialogue(transfer, call, dialogue);
    result = curl_easy_perform(transfer->curl);
    /* QUIT is still sent, but a server that ignores it cannot turn a success into a timeout. */
    if (curl_easy_getinfo(transfer->curl, CURLINFO_ACTIVESOCKET, &fd) == CURLE_OK &&
        fd != CURL_SOCKET_BAD)
        shutdown(fd, SHUT_RD);
    if (result == CURLE_OK)
        return TRUE;
    if (dialogue->complaint)
        error_set(error, "%s", dialogue->complaint);
    else
        transfer_fail(transfer, result, error);
    if ((next_step = advice(settings, dialogue, result))) {
        g_autofree char *message = g_strdup_printf("%s; %s", (*error)->message, next_step);

        text_set(&(*error)->message, message);
    }
    return FALSE;
}

/* The answer is (error code or -1, error message, refusals), since a failure has refusals too. */
static GVariant *send_in_child(gconstpointer data, GError **unused G_GNUC_UNUSED)
{
    const Call *call = data;
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    g_autoptr(GString) reply = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    Dialogue dialogue = { .left = left, .reply = reply };

    g_variant_builder_init(&dialogue.refusals, G_VARIANT_TYPE("a(ss)"));
    for (const char *const *address = call->recipients; *address; address++)
        g_ptr_array_add(left, (gpointer)*address);
    /* Before 7.69, libcurl gives up at the first refused recipient. */
    while (!attempt(call, &dialogue, &error) && dialogue.stopped_at_recipient && left->len > 0)
        g_clear_error(&error);
    g_free(dialogue.complaint);
    return g_variant_new("(i^aya(ss))", error ? error->code : -1, error ? error->message : "",
                         &dialogue.refusals);
}

gboolean smtp_send(const EmailSettings *settings, const char *sender, const char *const *recipients,
                   const char *text, GPtrArray *refusals, GError **error)
{
    Call call = { settings, sender, recipients, text, clock_after_s(settings->smtp_timeout_s) };
    g_autoptr(GVariant) answer = child_call(send_in_child, &call, call.deadline_ms, error);
    g_autoptr(GVariantIter) refused = NULL;
    const char *message = NULL;
    char *address = NULL;
    char *reply = NULL;
    int code = 0;

    if (!answer)
        return FALSE;
    g_variant_get(answer, "(i^&aya(ss))", &code, &message, &refused);
    while (g_variant_iter_next(refused, "(ss)", &address, &reply)) {
        SmtpRefusal *refusal = g_new(SmtpRefusal, 1);

        *refusal = (SmtpRefusal){ address, reply, *reply == '4' };
        g_ptr_array_add(refusals, refusal);
    }
    if (code >= 0)
        g_set_error_literal(error, CHECKER_ERROR, code, message);
    return code < 0;
}

gboolean smtp_check(const EmailSettings *settings, const char *sender, GError **error)
{
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(smtp_refusal_free);

    return smtp_send(settings, sender, (const char *const[]){ NULL }, NULL, refusals, error);
}

void smtp_refusal_free(gpointer refusal)
{
    g_free(((SmtpRefusal *)refusal)->address);
    g_free(((SmtpRefusal *)refusal)->reply);
    g_free(refusal);
}

char *smtp_server_name(const EmailSettings *settings)
{
    const char *host = settings->smtp_server ? settings->smtp_server : "localhost";

    return g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, settings->smtp_port);
}
