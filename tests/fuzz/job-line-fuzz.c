/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A line of a node's job log that is accepted is safe to show, and is written back the same. */
#include "fuzz.h"

#include "model/job-line.h"

void fuzz_seeds(void)
{
    fuzz_seed("1700000001 1700000000 prolog clean 88 88 1000 alice 0 2\n");
    fuzz_seed("1700000030 1700000009 epilog faulty 91 88_3 1000 - 1700000000 8;"
              "1700000031 1700000031 epilog - 93 92+1 0 root 0 1 later fields\n");
}

void fuzz_one(const GString *input)
{
    g_autoptr(GArray) lines = job_lines_parse(input);

    for (guint i = 0; i < lines->len; i++) {
        const JobLine *line = &g_array_index(lines, JobLine, i);
        g_autofree char *text = job_line_format(line);
        g_autoptr(GString) written = g_string_new(text);
        g_autoptr(GArray) again = job_lines_parse(written);

        fuzz_assert_clean(line->handle);
        fuzz_assert_clean(line->user);
        g_assert_cmpuint(again->len, ==, 1);
        g_autofree char *same = job_line_format(&g_array_index(again, JobLine, 0));
        g_assert_cmpstr(same, ==, text);
    }
}
