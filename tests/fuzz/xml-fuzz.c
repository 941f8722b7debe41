/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The input as the output of -q -x, and as a process's name, which must change nothing. */
#include "fuzz.h"

#include <string.h>

#include "nvidia/private.h"

#define NAME_START "<process_name>"
#define NAME_END "</process_name>"

void fuzz_seeds(void)
{
    g_autoptr(Evidence) node = fuzz_node();

    fuzz_seed(evidence_section(node, SECTION_XML)->text->str);
    fuzz_seed(FIXTURE_XML_START "<gpu id=\"00000000:0A:00.0\"><temperature><gpu_temp>GPU is lost"
                                "</gpu_temp></temperature></gpu>\n</nvidia_smi_log>\n");
}

static void check_as_name(const GString *input)
{
    g_autoptr(Evidence) node = fuzz_node();
    GString *xml = evidence_section(node, SECTION_XML)->text;
    const char *name = strstr(xml->str, NAME_START);

    g_assert_nonnull(name);
    g_string_insert_len(xml, name + strlen(NAME_START) - xml->str, input->str, (gssize)input->len);
    g_assert_cmpint(fuzz_judge(node), ==, RESULT_OK);
}

void fuzz_one(const GString *input)
{
    if (fuzz_section(SECTION_XML, 0, input) == RESULT_OK)
        g_assert_nonnull(memmem(input->str, input->len, "</gpu", strlen("</gpu")));
    /* nvidia-smi escapes markup, so a name never holds its own end tag. */
    if (!memmem(input->str, input->len, NAME_END, strlen(NAME_END)))
        check_as_name(input);
}
