/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any bytes are saved as text that is safe on a terminal, and come back as they were. */
#include "fuzz.h"

#include <string.h>

#include "probe/evidence-file.h"

void fuzz_seeds(void)
{
    g_autoptr(Evidence) node = fuzz_node();
    g_autofree char *whole = evidence_format(node);
    g_autofree char *broken = NULL;

    fuzz_seed(whole);
    fixture_drop_from(node, SECTION_XML);
    fixture_put(node, "check-disk", 1, "\033[2J\\ full\n");
    evidence_add(node, SECTION_XML)->end = SECTION_TIMEOUT;
    criteria_set_severity(node->criteria, "check-disk", SEVERITY_FAULT);
    node->failure = g_strdup("the node stopped answering");
    broken = evidence_format(node);
    fuzz_seed(broken);
    fuzz_seed(EVIDENCE_RAW_START " M gpu01\nM begin list 9\nGPU 0: A\nM status list 0 1.0 1.5\n"
                                 "M end list done\nM finish\n");
}

static void check_round_trip(const Evidence *evidence)
{
    g_autofree char *text = evidence_format(evidence);
    g_autoptr(GError) error = NULL;
    g_autoptr(Evidence) again = evidence_parse(text, strlen(text), &error);

    g_assert_no_error(error);
    fuzz_assert_clean(g_strdelimit(text, "\t\n", ' '));
    g_assert_cmpint(again->taken, ==, evidence->taken);
    g_assert_cmpint(again->criteria->gpus, ==, evidence->criteria->gpus);
    g_assert_cmpuint(again->sections->len, ==, evidence->sections->len);
    for (guint i = 0; i < again->sections->len; i++) {
        const Section *before = evidence->sections->pdata[i];
        const Section *after = again->sections->pdata[i];

        g_assert_cmpstr(after->name, ==, before->name);
        g_assert_cmpint(after->end, ==, before->end);
        g_assert_cmpint(after->status, ==, before->status);
        g_assert_true(g_string_equal(after->text, before->text));
    }
    g_assert_cmpint(fuzz_judge(again), ==, fuzz_judge(evidence));
}

void fuzz_one(const GString *input)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Evidence) evidence = evidence_parse(input->str, input->len, &error);

    if (!evidence) {
        GString *text = NULL;

        fuzz_assert_clean(error->message);
        evidence = evidence_new("gpu01");
        text = fixture_put(evidence, "other", 0, "")->text;
        g_string_append_c(g_string_append_len(text, input->str, (gssize)input->len), '\n');
    }
    fuzz_assert_clean(evidence->node);
    check_round_trip(evidence);
}
