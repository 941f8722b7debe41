/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whatever the subject and the body hold, the mail has only our headers, short lines and 7-bit
 * text. Both are quoted rather than put in base64, so that the raw mail can be read and searched.
 */
#include "notify/private.h"

#include <string.h>

#include "util/address.h"
#include "util/host-name.h"
#include "util/text.h"

#define WORD_START "=?UTF-8?Q?"

enum {
    LINE_BYTES = 76,
    WORD_BYTES = 64, /* of an encoded word, so that one fits after "Subject: " */
    MAX_SUBJECT_BYTES = 900,
};

static gsize column(const GString *out)
{
    const char *newline = memrchr(out->str, '\n', out->len);

    return out->len - (newline ? (gsize)(newline + 1 - out->str) : 0);
}

/* Adds a space and the word to the header, on a new line if it does not fit. */
static void add_word(GString *out, const char *word)
{
    gboolean first = out->str[out->len - 1] == ':' && column(out) <= strlen("Subject:");

    if (*word && !first && column(out) + 1 + strlen(word) > LINE_BYTES)
        g_string_append_c(out, '\n');
    g_string_append_printf(out, " %s", word);
}

/* RFC 2047. Each encoded word holds whole characters. */
static void add_encoded(GString *out, const char *text)
{
    g_autoptr(GString) word = g_string_new(WORD_START);

    while (*text) {
        for (const char *end = g_utf8_next_char(text); text < end; text++) {
            if (g_ascii_isalnum(*text) || strchr("!*+-/ ", *text))
                g_string_append_c(word, *text == ' ' ? '_' : *text);
            else
                g_string_append_printf(word, "=%02X", (guchar)*text);
        }
        if (!*text || word->len + strlen("=XX=XX=XX=XX?=") > WORD_BYTES) {
            add_word(out, g_string_append(word, "?=")->str);
            g_string_assign(word, WORD_START);
        }
    }
}

static gboolean needs_encoding(const char *text)
{
    return !g_str_is_ascii(text) || strstr(text, "=?");
}

static void add_subject(GString *out, const char *subject)
{
    g_autofree char *clean = g_strstrip(text_clean(subject, MAX_SUBJECT_BYTES));
    g_auto(GStrv) words = g_strsplit(clean, " ", -1);

    g_string_append(out, "Subject:");
    if (needs_encoding(clean)) {
        add_encoded(out, clean);
    } else {
        for (char **word = words; *word; word++)
            add_word(out, *word);
    }
    g_string_append_c(out, '\n');
}

char *mime_qualify(const char *address)
{
    int length = (int)strcspn(address, "@");

    if (address[length] && !g_str_equal(address + length + 1, g_get_host_name()))
        return g_strdup(address);
    return g_strdup_printf("%.*s@%s", length, address, host_full_name());
}

static void add_sender(GString *out, const char *from)
{
    g_autofree char *name = NULL;
    g_autofree char *bare = address_of_mailbox(from, &name);
    g_autofree char *address = mime_qualify(bare);
    g_autofree char *bracketed = g_strdup_printf("<%s>", address);

    g_string_append(out, "From:");
    if (name && (needs_encoding(name) || strpbrk(name, "\"\\")))
        add_encoded(out, name);
    else if (name)
        g_string_append_printf(out, strpbrk(name, "()<>[]:;@,.") ? " \"%s\"" : " %s", name);
    add_word(out, name ? bracketed : address);
    g_string_append_c(out, '\n');
}

static void add_recipients(GString *out, const char *header, char *const *addresses)
{
    gboolean any = FALSE;

    for (; *addresses; addresses++) {
        g_autofree char *address = mime_qualify(*addresses);

        if (!address_is_valid(*addresses))
            continue;
        g_string_append(out, any ? "," : header);
        add_word(out, address);
        any = TRUE;
    }
    if (any)
        g_string_append_c(out, '\n');
}

/* The names must be English in any locale. */
static void add_date(GString *out, gint64 seconds)
{
    static const char days[] = "MonTueWedThuFriSatSun";
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_local(CLAMP(seconds, 0, 1LL << 37));
    g_autofree char *rest = g_date_time_format(date, "%Y %H:%M:%S %z");

    g_string_append_printf(
        out, "Date: %.3s, %02d %.3s %s\n", days + 3 * (g_date_time_get_day_of_week(date) - 1),
        g_date_time_get_day_of_month(date), months + 3 * (g_date_time_get_month(date) - 1), rest);
}

/* Quoted-printable. A long line is broken after a space where it has one. */
static void add_body_line(GString *out, const char *line)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    const char *rest = NULL;

    for (const char *at = line; *at; at++) {
        gboolean blank = *at == ' ' || *at == '\t';

        if (blank ? at[1] != '\0' : g_ascii_isgraph(*at) && *at != '=')
            g_string_append_c(quoted, *at);
        else
            g_string_append_printf(quoted, "=%02X", (guchar)*at);
    }
    for (rest = quoted->str; strnlen(rest, LINE_BYTES + 1) > LINE_BYTES;) {
        const char *space = memrchr(rest, ' ', LINE_BYTES - 1);
        const char *split_code = memrchr(rest + LINE_BYTES - 3, '=', 2);
        const char *end = split_code ? split_code : rest + LINE_BYTES - 1;

        if (space && space > rest + LINE_BYTES / 2)
            end = space + 1;
        g_string_append_printf(out, "%.*s=\n", (int)(end - rest), rest);
        rest = end;
    }
    g_string_append_printf(out, "%s\n", rest);
}

static void add_body(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text_or_empty(text), -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);

    /* What follows the last line end is a line only if it is not empty. */
    for (char **line = lines; *line && (**line || line[1]); line++)
        add_body_line(out, *line);
}

char *mime_compose(const Message *message, const char *from, const char *signature, const char *eol)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *id = g_strdup(message->id);

    add_date(out, message->created);
    add_sender(out, from);
    add_recipients(out, "To:", message->to);
    add_recipients(out, "Cc:", message->cc);
    if (message->reply_to)
        add_recipients(out, "Reply-To:", message->reply_to);
    add_subject(out, message->subject);
    g_string_append_printf(out,
                           "Message-ID: <%s>\n"
                           "Auto-Submitted: auto-generated\n"
                           "MIME-Version: 1.0\n"
                           "Content-Type: text/plain; charset=UTF-8\n"
                           "Content-Transfer-Encoding: quoted-printable\n\n",
                           g_strcanon(id, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "@._", '-'));
    add_body(out, message->body);
    if (signature) {
        g_string_append_c(out, '\n');
        add_body(out, signature);
    }
    return text_replace(out->str, "\n", eol);
}
