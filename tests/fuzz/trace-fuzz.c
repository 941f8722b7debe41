/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The input as what is known of processes and containers, which never changes a node's health. */
#include "fuzz.h"

#include "process/process.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

void fuzz_seeds(void)
{
    fuzz_seed("7 python3 train.py\n7 uid 1000\n7 readable\n7 job 88\n7 inner 1\n"
              "7 cgroup /system.slice/docker-" ID ".scope\n"
              "{\"id\": \"" ID "\", \"name\": \"/a\", \"image\": \"b\", \"image_id\": \"c\","
              " \"mounts\": [{\"Source\": \"/home/alice\", \"Destination\": \"/w\"}]}\n"
              "{\"id\": \"c\", \"author\": \"d\"}\n");
    fuzz_seed("88 1000 9000 4000\n7 step 88\n");
}

void fuzz_one(const GString *input)
{
    static const char *const names[] = { SECTION_PROCESSES, SECTION_COMMANDS, SECTION_DOCKER,
                                         SECTION_CPU };
    g_autoptr(Evidence) node = fuzz_node();

    fixture_set(node, 0, "pid", "7");
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        g_string_append_len(fixture_put(node, names[i], 0, "")->text, input->str,
                            (gssize)input->len);
    g_assert_cmpint(fuzz_judge(node), ==, RESULT_OK);
}
