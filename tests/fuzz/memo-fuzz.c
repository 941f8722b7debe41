/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A damaged memo makes no unclean text, and no fault but that of a load test. What is written from
 * it can be read.
 */
#include "fuzz.h"

#include "model/test-memo.h"

void fuzz_seeds(void)
{
    fuzz_seed("[boot]\nid=" FIXTURE_BOOT_ID "\ndaily=0\ncorrupt infoROMs=0000:0a:00.0;?;\n"
              "reset asked 0000:0a:00.0=true\nreset done 0000:0a:00.0=1000.5\n"
              "[gone since]\n0000:1a:00.0=5\n[ignored models]\n0000:1a:00.0=A Display\n"
              "[unconfirmed]\ntime1=1\ntime2=2\ntime3=3\ncause=GPU lost\n");
    fuzz_seed("[test problem 0]\ntest=burn\nkind=memory\ntext=a word\npci=0000:0a:00.0\n"
              "serial=1\nindex=0\nbuiltin=false\ntime=5\npassed=1\nuntil=0\n"
              "[test problem 1]\ntest=burn\nkind=slow\ntext=slow\nuntil=4000000000\n");
}

void fuzz_one(const GString *input)
{
    g_autoptr(Evidence) node = fuzz_node();

    fixture_drop_from(node, SECTION_TABLE);
    node->criteria->memo = g_strdup(input->str);
    node->criteria->expect.ignore_gpus = g_strdup("0000:1a:00.0,*display");
    if (fuzz_judge(node) == RESULT_FAULTY)
        test_memo_forget_failures(&node->criteria->memo, FALSE);
    Result result = fuzz_judge(node);
    g_assert_true(result == RESULT_OK || result == RESULT_WARNING);
    fixture_remember(node);
    g_assert_cmpint(fuzz_judge(node), ==, result);
    intermittent_note(&node->criteria->memo, "GPU lost", 0);
    g_assert_cmpint(fuzz_judge(node), !=, RESULT_FAULTY);
}
