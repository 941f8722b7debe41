/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/evidence-file.h"

#include "nvidia/nvidia.h"
#include "scratch.h"

#define FIRST_LINE "gpu-checker-evidence 1\n"

/* Files of version 1 are with vendors and in bug reports, so this text never changes. */
static const char sample[] = FIRST_LINE "node gpu01\n"
                                        "taken 1700000000\n"
                                        "failure ssh: connection closed\n"
                                        "gpus 4\n"
                                        "boot_grace_s 300\n"
                                        "nvlinks 18\n"
                                        "driver_version 550, 535.1\n"
                                        "severity check-disk fault\n"
                                        "severity xid.94 ignore\n"
                                        "section list done 0 120\n"
                                        "| \tone\n"
                                        "|\n"
                                        "| end\n"
                                        "section xml broken -1 0\n"
                                        "end\n";

static Evidence *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    Evidence *evidence = evidence_parse(text, strlen(text), &error);

    g_assert_no_error(error);
    return evidence;
}

static void assert_is_sample(const char *text)
{
    g_autoptr(Evidence) evidence = parse(text);
    g_autofree char *again = evidence_format(evidence);

    g_assert_cmpstr(again, ==, sample);
}

static void assert_refused(const char *text, gsize length, const char *cause)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Evidence) evidence = evidence_parse(text, length, &error);

    g_assert_null(evidence);
    assert_contains(error->message, cause);
}

static void test_sample(void)
{
    g_autoptr(Evidence) evidence = parse(sample);
    const Section *list = evidence_section(evidence, SECTION_LIST);
    Severity severity = SEVERITY_FAULT;

    g_assert_cmpstr(evidence->node, ==, "gpu01");
    g_assert_cmpstr(evidence->failure, ==, "ssh: connection closed");
    g_assert_cmpint(evidence->criteria->gpus, ==, 4);
    g_assert_cmpint(evidence->criteria->expect.nvlinks, ==, 18);
    g_assert_cmpint(evidence->criteria->expect.pcie_width, ==, -1);
    g_assert_true(criteria_get_severity(evidence->criteria, "xid.94", &severity));
    g_assert_cmpint(severity, ==, SEVERITY_IGNORE);
    g_assert_cmpstr(list->text->str, ==, "\tone\n\nend\n");
    g_assert_cmpint(list->elapsed_ms, ==, 120);
    g_assert_cmpint(evidence_section(evidence, SECTION_XML)->end, ==, SECTION_BROKEN);
    assert_is_sample(sample);
}

static void test_any_bytes(void)
{
    g_autoptr(Evidence) evidence = evidence_new("gpu01");
    GString *bytes = evidence_add(evidence, SECTION_KERNEL)->text;
    g_autoptr(Evidence) copy = NULL;
    g_autofree char *text = NULL;
    const GString *back = NULL;

    for (int byte = 0; byte < 256; byte++)
        g_string_append_c(bytes, (char)byte);
    g_string_append(bytes, "\\x41 \xc2\x9b caf\xc3\xa9\r\nend\nsection list done 0 0\n");
    text = evidence_format(evidence);
    g_assert_true(g_utf8_validate(text, -1, NULL));
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        g_assert_true(*at == '\n' || *at == '\t' || !g_unichar_iscntrl(g_utf8_get_char(at)));
    copy = parse(text);
    g_assert_cmpuint(copy->sections->len, ==, 1);
    back = evidence_section(copy, SECTION_KERNEL)->text;
    g_assert_cmpmem(back->str, back->len, bytes->str, bytes->len);
}

static void test_mailed(void)
{
    g_auto(GStrv) lines = g_strsplit(sample, "\n", -1);
    g_autofree char *joined = g_strjoinv("\r\n", lines);
    g_autofree char *text = g_strconcat("\xef\xbb\xbf", joined, "\r\n", NULL);

    assert_is_sample(text);
}

static void test_cut_anywhere(void)
{
    for (gsize length = 0; length < strlen(sample) - 1; length++)
        assert_refused(sample, length, "");
}

static void test_damaged(void)
{
    static const char *const cases[][2] = {
        { "GPU 0: NVIDIA H100\n", "not evidence" },
        { FIRST_LINE "section criteria.known done 0 0\n| no group\nend\n", "known is damaged" },
        { FIRST_LINE "section criteria.known done 0 0\n| [boards]\n| 0=1;\nend\n",
          "known is damaged" },
        { "gpu-checker-evidence 2\nend\n", "version 2 needs a newer" },
        { FIRST_LINE "| stray\nend\n", "line 2" },
        { FIRST_LINE "gpus four\nend\n", "line 2" },
        { FIRST_LINE "gpus 99999999999\nend\n", "line 2" },
        { FIRST_LINE "severity xid.94 grave\nend\n", "line 2" },
        { FIRST_LINE "section list finished 0 0\nend\n", "line 2" },
        { FIRST_LINE "section check-\033 done 1 0\nend\n", "line 2" },
        { FIRST_LINE "section list done 0 0\nsection list done 0 0\nend\n", "line 3" },
        { FIRST_LINE "end\n" FIRST_LINE "end\n", "more follows the end" },
        { FIRST_LINE "node gpu01\n", "cut short" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
}

#define RAW_START EVIDENCE_RAW_START " M gpu07\r\n"
#define RAW_LIST                                                                                   \
    "\r\nM begin list 9\r\nGPU 0\r\n\r\nM status list 0 1.00 1.50\r\nM end list done\r\n"

static void test_standalone_output(void)
{
    static const char *const texts[] = { RAW_START RAW_LIST "M finish",
                                         "\xef\xbb\xbf" RAW_START RAW_LIST "M finish\n",
                                         "Welcome\n" RAW_START RAW_LIST "M finish\nBye\n" };
    static const char *const refused[][2] = {
        { RAW_START RAW_LIST, "cut short" },
        { RAW_START "M finish\n" RAW_START "M finish\n", "only one probe" },
        { EVIDENCE_RAW_START " \n", "damaged" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(Evidence) evidence = parse(texts[i]);

        g_assert_cmpstr(evidence->node, ==, "gpu07");
        g_assert_null(evidence->failure);
        g_assert_cmpstr(evidence_section(evidence, SECTION_LIST)->text->str, ==, "GPU 0\n");
        g_assert_cmpint(evidence_section(evidence, SECTION_LIST)->elapsed_ms, ==, 500);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_refused(refused[i][0], strlen(refused[i][0]), refused[i][1]);
}

static void test_load(void)
{
    static const char *const cases[][2] = {
        { "absent", "absent: No such file" },
        { ".", "Is a directory" },
        { "/dev/zero", "over the limit" },
    };
    g_autoptr(Evidence) evidence = NULL;

    scratch_write("saved", sample);
    evidence = evidence_load("saved", NULL);
    g_assert_cmpstr(evidence->node, ==, "gpu01");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        g_assert_null(evidence_load(cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/evidence-file/sample", test_sample);
    g_test_add_func("/evidence-file/any-bytes", test_any_bytes);
    g_test_add_func("/evidence-file/mailed", test_mailed);
    g_test_add_func("/evidence-file/cut-anywhere", test_cut_anywhere);
    g_test_add_func("/evidence-file/damaged", test_damaged);
    g_test_add_func("/evidence-file/standalone-output", test_standalone_output);
    g_test_add_func("/evidence-file/load", test_load);
    return scratch_run_tests();
}
