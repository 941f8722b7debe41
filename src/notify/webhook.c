/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A message quotes what nodes said, and a job's owner chooses some of that. So nothing in it may
 * act as markup in either service: no mention, no link, no way out of the code block. Entities are
 * no help, since Slack decodes them in a code block and Mattermost does not. Our own commands have
 * no words of a node, and must work when they are pasted.
 */
#include "notify/private.h"

#include <jansson.h>
#include <string.h>

#include "util/error.h"
#include "util/file.h"
#include "util/http.h"
#include "util/text.h"

#define ZERO_WIDTH_SPACE "\xe2\x80\x8b"
#define LIKE_LESS_THAN "\xe2\x80\xb9" /* to Slack, "<" starts a mention or a link */

enum {
    /* Slack splits a message at 4,000 characters, and older Mattermost refuses one that long. */
    MAX_TEXT_BYTES = 3900,
    MAX_SUBJECT_BYTES = 500,
    MAX_REPLY_BYTES = 1 << 20,
};

static gboolean is_letter(char c)
{
    return g_ascii_isalpha(c) || (guchar)c >= 0x80;
}

/* Whether `at` starts @name, &amp;, #channel, ~channel, ](url), ://host or .com. */
static gboolean starts_markup(const char *at)
{
    switch (*at) {
    case '@':
        return TRUE;
    case '&':
        return is_letter(at[1]) || at[1] == '#';
    case '#':
    case '~':
        return is_letter(at[1]);
    case ']':
        return at[1] == '(';
    case ':':
        return at[1] == '/';
    case '.':
        return is_letter(at[1]) && is_letter(at[2]);
    default:
        return FALSE;
    }
}

/* Appends clean text until `out` has `limit` bytes. FALSE if some was left out. */
static gboolean add_escaped(GString *out, const char *text, gboolean is_command, gsize limit)
{
    const char *at = text;

    for (; *at && out->len < limit; at = g_utf8_next_char(at)) {
        if (*at == '<')
            g_string_append(out, LIKE_LESS_THAN);
        else
            g_string_append_unichar(out, *at == '`' ? '\'' : g_utf8_get_char(at));
        if (!is_command && starts_markup(at))
            g_string_append(out, ZERO_WIDTH_SPACE);
    }
    return !*at;
}

/* A node's words never start a line, so they cannot pass for NEXT_HEADING. */
static void add_body(GString *out, const char *body)
{
    g_auto(GStrv) lines = g_strsplit(body, "\n", MAX_TEXT_BYTES);
    gboolean whole = TRUE;
    gboolean has_next = FALSE;

    g_string_append(out, "\n```");
    for (char **line = lines; whole && *line && (**line || line[1]); line++) {
        g_autofree char *clean = text_clean(g_strdelimit(*line, "\t", ' '), MAX_TEXT_BYTES);
        gboolean is_command = has_next && g_str_has_prefix(clean, "    ");
        gsize start = out->len;

        g_string_append_c(out, '\n');
        whole = add_escaped(out, clean, is_command, MAX_TEXT_BYTES) && out->len <= MAX_TEXT_BYTES;
        /* Half a command might run, on other nodes. */
        if (is_command && !whole)
            g_string_truncate(out, start);
        has_next = is_command || g_str_equal(clean, NEXT_HEADING);
    }
    g_string_append(out, whole ? "\n```" : "\n```\n(cut short)");
}

char *webhook_payload(const Message *message)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *subject = text_clean(message->subject, MAX_TEXT_BYTES);

    if (!add_escaped(text, subject, FALSE, MAX_SUBJECT_BYTES))
        g_string_append(text, "...");
    if (message->body && *message->body)
        add_body(text, message->body);
    json_auto_t *document = json_pack("{ss}", "text", text->str);
    return json_dumps(document, JSON_COMPACT);
}

/* A server's error text often repeats the path that was asked for, which is the secret. */
static gboolean repeats_url(const char *detail, const char *url)
{
    g_auto(GStrv) parts = text_split(url, "/?&=");

    for (guint i = 2; i < g_strv_length(parts); i++) {
        if (strstr(detail, parts[i]))
            return TRUE;
    }
    return FALSE;
}

gboolean webhook_send(const char *url, const Message *message, int timeout_s, GError **error)
{
    static const char *const headers[] = { "Content-Type: application/json", NULL };
    g_autofree char *payload = webhook_payload(message);
    HttpRequest request = { .url = url,
                            .body = payload,
                            .headers = headers,
                            .timeout_s = timeout_s,
                            .max_reply_bytes = MAX_REPLY_BYTES };
    g_autoptr(HttpReply) reply = http_request(&request, error);
    g_autofree char *host = http_host(url);

    if (!reply) {
        g_prefix_error(error, "webhook ");
        return FALSE;
    }
    if (reply->status / 100 == 2)
        return TRUE;
    g_autofree char *detail =
        text_clean(repeats_url(reply->body->str, url) ? NULL : g_strstrip(reply->body->str), 200);
    return error_set(error, "webhook %s: HTTP status %d%s%s", host, reply->status,
                     *detail ? ": " : "", detail);
}

gboolean webhook_is_set(const ReportSettings *settings)
{
    return settings->webhook_url || settings->webhook_url_file;
}

char *webhook_find_url(const ReportSettings *settings, GError **error)
{
    g_return_val_if_fail(webhook_is_set(settings), NULL);
    if (settings->webhook_url)
        return g_strdup(settings->webhook_url);
    char *url = file_read_secret(settings->webhook_url_file, error);
    if (!url) {
        g_prefix_error(error, "webhook_url_file ");
        return NULL;
    }
    return g_strstrip(url);
}
