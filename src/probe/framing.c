/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/framing.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

enum { MAX_UNFRAMED_BYTES = 2048, MAX_MARKER_BYTES = 256 };

Framing *framing_new(const char *node, const char *mark)
{
    Framing *framing = g_new0(Framing, 1);

    framing->mark = g_strconcat(mark, " ", NULL);
    framing->evidence = evidence_new(node);
    framing->line = g_string_new(NULL);
    framing->unframed = g_string_new(NULL);
    return framing;
}

void framing_free(Framing *framing)
{
    g_free(framing->mark);
    evidence_free(framing->evidence);
    g_string_free(framing->line, TRUE);
    g_string_free(framing->unframed, TRUE);
    g_free(framing);
}

void framing_add_unframed(Framing *framing, const char *bytes, gsize length)
{
    GString *unframed = framing->unframed;

    g_string_append_len(unframed, bytes, (gssize)length);
    if (unframed->len > MAX_UNFRAMED_BYTES)
        g_string_erase(unframed, 0, (gssize)(unframed->len - MAX_UNFRAMED_BYTES));
}

static int read_number(const char *word)
{
    gint64 number = -1;

    g_ascii_string_to_signed(word, 10, 0, G_MAXINT, &number, NULL);
    return (int)number;
}

static void begin_section(Framing *framing, const char *name, const char *limit, gint64 now_ms)
{
    Evidence *evidence = framing->evidence;

    if (evidence->sections->len == EVIDENCE_MAX_SECTIONS) {
        text_set(&evidence->failure,
                 "the probe is over the limit of " G_STRINGIFY(EVIDENCE_MAX_SECTIONS) " steps");
        return;
    }
    if (evidence_section(evidence, name) || !*name ||
        name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return;
    if (evidence->sections->len == 0)
        framing->began_ms = now_ms;
    framing->open = evidence_add(evidence, name);
    framing->open_limit_s = MAX(read_number(limit), 0);
    framing->open_is_timed = FALSE;
    framing->changed_ms = now_ms;
}

static void time_section(Framing *framing, const char *began, const char *ended)
{
    double began_s = scan_seconds(&began);
    double ended_s = scan_seconds(&ended);

    framing->open_is_timed = began_s >= 0 && ended_s >= began_s;
    if (framing->open_is_timed)
        framing->open->elapsed_ms = (int)MIN((ended_s - began_s) * 1000 + 0.5, G_MAXINT);
}

static void end_section(Framing *framing, const char *how, gint64 now_ms)
{
    Section *section = g_steal_pointer(&framing->open);

    text_choose(section_end_names, how, &section->end);
    if (section->end != SECTION_DONE)
        section->status = -1;
    else if (section->status < 0)
        section->end = SECTION_BROKEN;
    if (!framing->open_is_timed)
        section->elapsed_ms = (int)MIN(now_ms - framing->changed_ms, G_MAXINT);
    framing->changed_ms = now_ms;
}

static void take_marker(Framing *framing, const char *text, gsize length, gint64 now_ms)
{
    g_autofree char *line = g_strndup(text, MIN(length, MAX_MARKER_BYTES));
    g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", 5);
    guint count = g_strv_length(words);
    Section *open = framing->open;

    /* The probe starts a fresh line for each marker. That line break is not the command's. */
    if (open && open->text->len > 1 &&
        g_str_has_suffix(open->text->str + open->text->len - 2, "\n\n"))
        g_string_truncate(open->text, open->text->len - 1);
    else if (open && open->text->len == 1)
        g_string_truncate(open->text, 0);

    if (count == 1 && g_str_equal(words[0], "finish")) {
        framing->finished = TRUE;
    } else if (count == 3 && g_str_equal(words[0], "begin")) {
        begin_section(framing, words[1], words[2], now_ms);
    } else if (count < 3 || !open || !g_str_equal(words[1], open->name)) {
        return;
    } else if (g_str_equal(words[0], "status")) {
        open->status = read_number(words[2]);
        if (count == 5)
            time_section(framing, words[3], words[4]);
    } else if (count == 3 && g_str_equal(words[0], "end")) {
        end_section(framing, words[2], now_ms);
    }
}

static void take_line(Framing *framing, const char *line, gsize length, gint64 now_ms)
{
    gsize mark_length = strlen(framing->mark);

    if (length > mark_length && memcmp(line, framing->mark, mark_length) == 0)
        take_marker(framing, line + mark_length, length - mark_length, now_ms);
    else if (framing->open)
        g_string_append_len(framing->open->text, line, (gssize)length);
    else
        framing_add_unframed(framing, line, length);
}

void framing_feed(Framing *framing, const char *bytes, gsize length, gint64 now_ms)
{
    GString *line = framing->line;

    while (length > 0 && !framing->finished) {
        const char *newline = memchr(bytes, '\n', length);
        gsize used = newline ? (gsize)(newline - bytes) + 1 : length;

        g_string_append_len(line, bytes, (gssize)used);
        if (newline) {
            take_line(framing, line->str, line->len, now_ms);
            g_string_truncate(line, 0);
        }
        bytes += used;
        length -= used;
    }
}

/* A refused login prints the reason last, after any banner. */
static char *last_unframed_line(Framing *framing)
{
    framing_add_unframed(framing, framing->line->str, framing->line->len);
    for (gsize i = 0; i < framing->unframed->len; i++) {
        if (!framing->unframed->str[i])
            framing->unframed->str[i] = '?';
    }
    g_auto(GStrv) lines = text_split(framing->unframed->str, "\r\n");
    guint count = g_strv_length(lines);
    return text_clean(count ? g_strstrip(lines[count - 1]) : NULL, 200);
}

Evidence *framing_close(Framing *framing, CheckerError code, const char *cause)
{
    Evidence *evidence = g_steal_pointer(&framing->evidence);
    g_autofree char *clean = text_clean(cause, 500);

    if (framing->open)
        framing->open->status = -1;
    if (framing->finished || evidence->failure)
        return evidence;
    evidence->failure_code = code;
    if (framing->open) {
        evidence->failure = g_strdup_printf("%s (in step %s)", clean, framing->open->name);
        return evidence;
    }
    g_autofree char *last = last_unframed_line(framing);
    evidence->failure = *last ? g_strdup_printf("%s: %s", clean, last) : g_strdup(clean);
    return evidence;
}
