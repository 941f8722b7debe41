/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/framing.h"

#include <string.h>

#include "probe/evidence-file.h"

#define BEGIN(name) "\nMARK begin " name " 60\n"
#define END(name, status) "\nMARK status " name " " status "\n\nMARK end " name " done\n"
#define FINISH "\nMARK finish\n"
#define LIST BEGIN("list") "GPU 0: A\n" END("list", "0")

/* In packets of that size. */
static Evidence *frame(const char *stream, gsize length, gsize packet)
{
    g_autoptr(Framing) framing = framing_new("gpu01", "MARK");

    for (gsize at = 0; at < length; at += packet)
        framing_feed(framing, stream + at, MIN(packet, length - at), 1);
    return framing_close(framing, CHECKER_ERROR_FAILED, "closed");
}

static char *summarize(const Evidence *evidence)
{
    GString *out = g_string_new(NULL);

    for (guint i = 0; i < evidence->sections->len; i++) {
        const Section *section = evidence->sections->pdata[i];

        g_string_append_printf(out, "%s %s %d <%s> ", section->name,
                               section_end_names[section->end], section->status,
                               section->text->str);
    }
    g_string_append(out, evidence->failure ? evidence->failure : "whole");
    return g_string_free(out, FALSE);
}

static void test_streams(void)
{
    static const char *const cases[][2] = {
        { LIST FINISH, "list done 0 <GPU 0: A\n> whole" },
        { "GPU 9: a banner with no line end" LIST FINISH, "list done 0 <GPU 0: A\n> whole" },
        { LIST FINISH BEGIN("xml"), "list done 0 <GPU 0: A\n> whole" },
        { BEGIN("a") END("a", "9") FINISH, "a done 9 <> whole" },
        { BEGIN("a") "x" END("a", "0") FINISH, "a done 0 <x\n> whole" },
        { BEGIN("a") "x\n\n" END("a", "0") FINISH, "a done 0 <x\n\n> whole" },
        { "MARK begin a 1\r\nMARK status a 3\r\nMARK end a done\r\nMARK finish\r\n",
          "a done 3 <> whole" },
        /* Only the mark, at the start of a line, frames. */
        { BEGIN("a") "OTHER finish\n MARK finish\nMARKS finish\n",
          "a broken -1 <OTHER finish\n MARK finish\nMARKS finish\n> closed (in step a)" },
        /* Nothing is done without its own status, and nothing else has one. */
        { BEGIN("a") "\nMARK end a done\n" FINISH, "a broken -1 <> whole" },
        { BEGIN("a") END("a", "x") FINISH, "a broken -1 <> whole" },
        { BEGIN("a") END("a", "99999999999") FINISH, "a broken -1 <> whole" },
        { BEGIN("a") "\nMARK status b 0\n\nMARK end a done\n" FINISH, "a broken -1 <> whole" },
        { BEGIN("a") "\nMARK status a 0\n\nMARK end a timeout\n" FINISH, "a timeout -1 <> whole" },
        { BEGIN("a") "\nMARK status a 0\n\nMARK end a later\n" FINISH, "a broken -1 <> whole" },
        { LIST BEGIN("list") "GPU 1\n" END("list", "9") FINISH, "list done 0 <GPU 0: A\n> whole" },
        { BEGIN("../a") END("../a", "0") FINISH, "whole" },
        /* A login's last words explain its failure. */
        { "", "closed" },
        { "Welcome\r\nNo \033[1mentry\n\n", "closed: No \\x1b[1mentry" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (gsize packet = 1; packet <= strlen(cases[i][0]) + 1; packet++) {
            g_autoptr(Evidence) evidence = frame(cases[i][0], strlen(cases[i][0]), packet);
            g_autofree char *summary = summarize(evidence);

            g_assert_cmpstr(summary, ==, cases[i][1]);
        }
    }
}

static void test_cut_anywhere(void)
{
    for (gsize length = 0; length < strlen(LIST FINISH); length++) {
        g_autoptr(Evidence) evidence = frame(LIST FINISH, length, G_MAXINT);
        const Section *list = evidence_section(evidence, "list");

        g_assert_nonnull(evidence->failure);
        g_assert_cmpint(list && list->end == SECTION_DONE, ==, length >= strlen(LIST));
        g_assert_cmpint(list ? list->status : -1, ==, length >= strlen(LIST) ? 0 : -1);
    }
}

static void test_any_bytes(void)
{
    static const char stream[] = BEGIN("a") "\0\xff\r\n" END("a", "0") FINISH;
    g_autoptr(Evidence) evidence = frame(stream, sizeof stream - 1, 3);
    const GString *text = evidence_section(evidence, "a")->text;

    g_assert_cmpmem(text->str, text->len, "\0\xff\r\n", 4);
}

static void test_unframed(void)
{
    static const char nul_banner[] = "Wel\0come\nThis account has expired\n";
    g_autoptr(Framing) framing = framing_new("gpu01", "MARK");
    g_autoptr(Evidence) evidence = NULL;

    for (int i = 0; i < 10000; i++)
        framing_add_unframed(framing, "MARK finish\n", strlen("MARK finish\n"));
    framing_add_unframed(framing, nul_banner, sizeof nul_banner - 1);
    g_assert_cmpuint(framing->unframed->len, <=, 4096);
    evidence = framing_close(framing, CHECKER_ERROR_FAILED, "closed");
    g_assert_cmpstr(evidence->failure, ==, "closed: This account has expired");
}

static void test_times(void)
{
    g_autoptr(Framing) framing = framing_new("gpu01", "MARK");

    framing_feed(framing, BEGIN("a"), strlen(BEGIN("a")), 1000);
    framing_feed(framing, "output\n", strlen("output\n"), 2000);
    /* Output is no progress, or a trickle would put the deadline off for ever. */
    g_assert_cmpint(framing->changed_ms, ==, 1000);
    g_assert_cmpint(framing->open_limit_s, ==, 60);
    framing_feed(framing, END("a", "0"), strlen(END("a", "0")), 3500);
    g_assert_cmpint(evidence_section(framing->evidence, "a")->elapsed_ms, ==, 2500);

    /* The node's own times hold, however late they are read. */
    framing_feed(framing, BEGIN("b"), strlen(BEGIN("b")), 4000);
    framing_feed(framing, END("b", "0 99.90 100.15"), strlen(END("b", "0 99.90 100.15")), 30000);
    g_assert_cmpint(evidence_section(framing->evidence, "b")->elapsed_ms, ==, 250);
    g_assert_cmpint(evidence_section(framing->evidence, "b")->status, ==, 0);
}

static void test_too_many_sections(void)
{
    g_autoptr(GString) stream = g_string_new(NULL);
    g_autoptr(Evidence) evidence = NULL;

    for (int i = 0; i <= EVIDENCE_MAX_SECTIONS; i++)
        g_string_append_printf(stream, BEGIN("s%d") END("s%d", "0"), i, i, i);
    g_string_append(stream, FINISH);
    evidence = frame(stream->str, stream->len, 4096);
    g_assert_cmpuint(evidence->sections->len, ==, EVIDENCE_MAX_SECTIONS);
    g_assert_cmpstr(evidence->failure, ==, "the probe is over the limit of 1024 steps");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/framing/streams", test_streams);
    g_test_add_func("/framing/cut-anywhere", test_cut_anywhere);
    g_test_add_func("/framing/any-bytes", test_any_bytes);
    g_test_add_func("/framing/unframed", test_unframed);
    g_test_add_func("/framing/times", test_times);
    g_test_add_func("/framing/too-many-sections", test_too_many_sections);
    return g_test_run();
}
