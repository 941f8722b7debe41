/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the stream is cut into packets changes nothing, and a command's output arrives unchanged. */
#include "fuzz.h"

#include <string.h>

#include "probe/evidence-file.h"
#include "probe/framing.h"

#define MARK "MARK"

void fuzz_seeds(void)
{
    g_autoptr(Evidence) node = fuzz_node();
    g_autoptr(GString) stream = g_string_new("Welcome\n");

    for (guint i = 0; i < node->sections->len; i++) {
        const Section *section = node->sections->pdata[i];

        g_string_append_printf(
            stream, "\n" MARK " begin %s 60\n%s\n" MARK " status %s 0\n\n" MARK " end %s done\n",
            section->name, section->text->str, section->name, section->name);
    }
    fuzz_seed(g_string_append(stream, "\n" MARK " finish\n")->str);
    fuzz_seed(MARK " begin list 1\r\nGPU 0\r\n" MARK " end list timeout\r\n" MARK
                   " begin check-a 1\nbad\n" MARK " status check-a 1\n" MARK " end check-a done\n");
}

static Evidence *frame(const GString *stream, gsize packet)
{
    g_autoptr(Framing) framing = framing_new("gpu01", MARK);

    for (gsize at = 0; at < stream->len; at += packet)
        framing_feed(framing, stream->str + at, MIN(packet, stream->len - at), 1);
    return framing_close(framing, CHECKER_ERROR_FAILED, "cut off");
}

static void check_as_output(const GString *input)
{
    g_autoptr(GString) stream = g_string_new("\n" MARK " begin list 1\n");
    g_autoptr(Evidence) evidence = NULL;
    const Section *section = NULL;

    g_string_append_len(stream, input->str, (gssize)input->len);
    g_string_append(stream,
                    "\n" MARK " status list 7\n\n" MARK " end list done\n\n" MARK " finish\n");
    evidence = frame(stream, stream->len);
    section = evidence_section(evidence, "list");
    g_assert_null(evidence->failure);
    g_assert_cmpuint(evidence->sections->len, ==, 1);
    g_assert_cmpint(section->status, ==, 7);
    /* A last line gets its line end. */
    g_assert_cmpuint(section->text->len, ==,
                     input->len + (input->len > 0 && input->str[input->len - 1] != '\n'));
    g_assert_cmpint(memcmp(section->text->str, input->str, input->len), ==, 0);
}

void fuzz_one(const GString *input)
{
    g_autoptr(Evidence) whole = frame(input, G_MAXINT);
    g_autoptr(Evidence) pieces = frame(input, 1 + input->len % 61);
    g_autofree char *one = evidence_format(whole);
    g_autofree char *other = evidence_format(pieces);
    g_autoptr(GError) error = NULL;
    g_autoptr(Evidence) saved = evidence_parse(one, strlen(one), &error);

    g_assert_cmpstr(one, ==, other);
    g_assert_no_error(error);
    fuzz_assert_clean(whole->failure);
    g_assert_cmpint(fuzz_judge(whole), ==, fuzz_judge(saved));
    if (!memmem(input->str, input->len, MARK, strlen(MARK)))
        check_as_output(input);
}
