/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A password never travels without verified TLS, and one refused recipient does not cost the
 * others their mail. libcurl's results say little, so we track the SMTP dialogue to learn what the
 * server refused, and why.
 */
#include "util/smtp.h"

#include <string.h>
#include <sys/socket.h>

#include "util/array.h"
#include "util/child.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/file.h"
#include "util/host-name.h"
#include "util/text.h"
#include "util/transfer.h"

enum { MAX_REPLY_BYTES = 400 };

typedef struct {
    const EmailSettings *email;
    const char *sender;
    const char *const *recipients;
    const char *text; /* NULL to stop after the sender */
    const char *own_name;
    gint64 deadline_ms;
} Call;

/* A command that the server may refuse. */
typedef struct {
    const char *start;
    const char *subject; /* what the server refuses then */
    CheckerError code;
} Command;

static const Command commands[] = {
    { "EHLO ", "connection", CHECKER_ERROR_FAILED },
    { "HELO ", "connection", CHECKER_ERROR_FAILED },
    { "STARTTLS", "STARTTLS", CHECKER_ERROR_FAILED },
    { "AUTH ", "login", CHECKER_ERROR_LOGIN },
    { "MAIL FROM:", "sender", CHECKER_ERROR_SENDER },
    { "RCPT TO:", "recipient", CHECKER_ERROR_RECIPIENT },
    { "DATA\r", "message", CHECKER_ERROR_FAILED },
};

typedef struct {
    const char *unsent;
    GPtrArray *left;          /* the recipients that have not been refused */
    guint accepted;           /* how many of them this connection has accepted */
    GVariantBuilder refusals; /* of (address, reply) */
    const Command *command;   /* what the next reply answers; NULL after QUIT */
    GString *reply;           /* its lines so far */
    GError *refusal;          /* of the last command, or NULL */
    gboolean greeted;
    gboolean logged_in;
    gboolean stopped_at_recipient;
} Dialogue;

static size_t supply(char *buffer, size_t size, size_t count, void *data)
{
    Dialogue *dialogue = data;
    size_t length = strnlen(dialogue->unsent, size * count);

    memcpy(buffer, dialogue->unsent, length);
    dialogue->unsent += length;
    return length;
}

static void track_command(Dialogue *dialogue, const char *line)
{
    if (g_str_has_prefix(line, "QUIT\r"))
        dialogue->command = NULL;
    for (guint i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (!g_str_has_prefix(line, commands[i].start))
            continue;
        dialogue->command = &commands[i];
        dialogue->stopped_at_recipient = FALSE;
        g_clear_error(&dialogue->refusal);
    }
}

static void track_reply(Dialogue *dialogue, const char *reply)
{
    const Command *command = dialogue->command;
    const char *address = NULL;

    dialogue->greeted = TRUE;
    dialogue->logged_in |= g_str_has_prefix(reply, "235");
    if (!command)
        return;
    if (command->code == CHECKER_ERROR_RECIPIENT && dialogue->accepted < dialogue->left->len)
        address = dialogue->left->pdata[dialogue->accepted];
    if (*reply != '4' && *reply != '5') {
        if (address)
            dialogue->accepted++;
        return;
    }
    g_clear_error(&dialogue->refusal);
    if (!address) {
        error_set_code(&dialogue->refusal, command->code, "%s refused: %s", command->subject,
                       reply);
        return;
    }
    error_set_code(&dialogue->refusal, command->code, "recipient %s refused: %s", address, reply);
    g_variant_builder_add(&dialogue->refusals, "(ss)", address, reply);
    g_ptr_array_remove_index(dialogue->left, dialogue->accepted);
    dialogue->stopped_at_recipient = TRUE;
}

static int track_dialogue(CURL *curl G_GNUC_UNUSED, curl_infotype type, char *bytes, size_t size,
                          void *data)
{
    Dialogue *dialogue = data;

    if (type != CURLINFO_HEADER_OUT && type != CURLINFO_HEADER_IN)
        return 0;
    g_autofree char *line = g_strndup(bytes, size);
    if (type == CURLINFO_HEADER_OUT) {
        track_command(dialogue, line);
        return 0;
    }
    if (strlen(g_strchomp(line)) < 3)
        return 0;
    if (dialogue->reply->len < MAX_REPLY_BYTES)
        g_string_append_printf(dialogue->reply, "%s%s", dialogue->reply->len ? " " : "", line);
    if (line[3] == '-')
        return 0;
    g_autofree char *reply = text_clean(dialogue->reply->str, MAX_REPLY_BYTES);
    g_string_truncate(dialogue->reply, 0);
    track_reply(dialogue, reply);
    return 0;
}

static gboolean set_security(CURL *curl, const EmailSettings *email, GError **error)
{
    g_autofree char *password = email->smtp_password_file
                                    ? file_read_secret(email->smtp_password_file, error)
                                    : g_strdup(email->smtp_password);

    if (email->smtp_password_file && !password) {
        g_prefix_error(error, "smtp_password_file ");
        return FALSE;
    }
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)(password ? CURLUSESSL_ALL : CURLUSESSL_TRY));
    if (password) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, email->smtp_user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, password);
    } else if (!email->smtp_server && !email->smtp_ca_file) {
        /* This machine's own server has no certificate for "localhost", and gets no secret. */
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    return TRUE;
}

static void set_envelope(Transfer *transfer, const Call *call, Dialogue *dialogue)
{
    CURL *curl = transfer->curl;

    FOR_EACH (const char, address, dialogue->left)
        transfer->list = curl_slist_append(transfer->list, address);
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
    curl_easy_setopt(curl, CURLOPT_DEBUGFUNCTION, track_dialogue);
    curl_easy_setopt(curl, CURLOPT_DEBUGDATA, dialogue);
    /* Otherwise all_proxy in the environment diverts the mail. */
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_SERVER_RESPONSE_TIMEOUT, (long)call->email->smtp_timeout_s);
}

static const char *find_hint(const EmailSettings *email, const Dialogue *dialogue, CURLcode result)
{
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
        return "smtp_server must be a name in the certificate, and smtp_ca_file must hold its CA "
               "certificate";
    if (result == CURLE_UNSUPPORTED_PROTOCOL)
        return "this libcurl has no SMTP, like RHEL 9's libcurl-minimal: install the full one with "
               "\"dnf swap libcurl-minimal libcurl\", or use a local sendmail";
    if (result == CURLE_USE_SSL_FAILED)
        return "the password is sent only over TLS";
    if (result == CURLE_SSL_CONNECT_ERROR && email->smtp_is_ssl)
        return "for a port that uses STARTTLS, set smtp_is_ssl = false";
    if (result == CURLE_OPERATION_TIMEDOUT && !email->smtp_is_ssl && !dialogue->greeted)
        return "the server sent no greeting; a port that starts with TLS needs smtp_is_ssl = true";
    if (result == CURLE_SEND_ERROR && email->smtp_user && !dialogue->logged_in)
        return "the server offered no login";
    return NULL;
}

static gboolean attempt(const Call *call, Dialogue *dialogue, GError **error)
{
    const EmailSettings *email = call->email;
    g_autofree char *address = smtp_address(email);
    g_autofree char *helo = g_uri_escape_string(call->own_name, NULL, FALSE);
    g_autofree char *url =
        g_strdup_printf("%s://%s/%s", email->smtp_is_ssl ? "smtps" : "smtp", address, helo);
    g_auto(Transfer) transfer = { 0 };
    curl_socket_t fd = CURL_SOCKET_BAD;
    CURLcode result = CURLE_OK;

    dialogue->unsent = call->text;
    dialogue->accepted = 0;
    dialogue->command = &commands[0]; /* a bad greeting counts as a refused EHLO */
    dialogue->stopped_at_recipient = FALSE;
    if (!transfer_start(&transfer, TRANSFER_SMTP, url, email->smtp_ca_file, call->deadline_ms,
                        error) ||
        !set_security(transfer.curl, email, error))
        return FALSE;
    set_dialogue(&transfer, call, dialogue);
    result = curl_easy_perform(transfer.curl);
    /* QUIT is still sent, but a server that ignores it cannot turn a success into a timeout. */
    if (curl_easy_getinfo(transfer.curl, CURLINFO_ACTIVESOCKET, &fd) == CURLE_OK &&
        fd != CURL_SOCKET_BAD)
        shutdown(fd, SHUT_RD);
    if (result == CURLE_OK)
        return TRUE;
    if (dialogue->refusal)
        g_propagate_error(error, g_steal_pointer(&dialogue->refusal));
    else
        transfer_fail(&transfer, result, error);
    if (result == CURLE_USE_SSL_FAILED)
        error_change_code(error, CHECKER_ERROR_NEEDS_TLS);
    if (result == CURLE_UNSUPPORTED_PROTOCOL)
        error_change_code(error, CHECKER_ERROR_NO_SMTP);
    const char *hint = find_hint(email, dialogue, result);
    if (hint)
        error_append(error, "; %s", hint);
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
    g_clear_error(&dialogue.refusal);
    return g_variant_new("(i^aya(ss))", error ? error->code : -1, error ? error->message : "",
                         &dialogue.refusals);
}

gboolean smtp_send(const EmailSettings *email, const char *sender, const char *const *recipients,
                   const char *text, GPtrArray *refusals, GError **error)
{
    g_return_val_if_fail(sender && recipients && refusals, FALSE);
    const char *own_name = host_full_name();
    Call call = { email, sender, recipients, text, own_name, clock_after_s(email->smtp_timeout_s) };
    g_autoptr(GVariantIter) refused = NULL;
    const char *message = NULL;
    char *address = NULL;
    char *reply = NULL;
    int code = 0;

    g_autoptr(GVariant) answer = child_call(send_in_child, &call, call.deadline_ms, error);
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

void smtp_refusal_free(gpointer refusal)
{
    g_free(((SmtpRefusal *)refusal)->address);
    g_free(((SmtpRefusal *)refusal)->reply);
    g_free(refusal);
}

char *smtp_address(const EmailSettings *email)
{
    const char *host = email->smtp_server ? email->smtp_server : "localhost";

    return g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, email->smtp_port);
}
