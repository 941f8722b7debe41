/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The input as dmesg's output, and as the words of a user, which must never make a fault. */
#include "fuzz.h"

#include "nvidia/private.h"

#define XID "[ 1000.000001] NVRM: Xid (PCI:0000:0a:00): "

enum { MAX_PROCESS_NAME = 15 };

void fuzz_seeds(void)
{
    fuzz_seed("[    9.000000] NVRM: GPU at PCI:0000:0a:00: GPU-00000000-aaaa\n"
              "[    9.000001] NVRM: GPU Board Serial Number: 1320000000001\n" XID
              "79, pid=42, name=python3, GPU has fallen off the bus.\n... 7 more like this\n");
    fuzz_seed(XID "154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)\n");
    fuzz_seed("<4>[   12.5][ T77] NVRM: The NVIDIA GPU 0000:0a:00.0\n"
              "  NVRM: (PCI ID: 10de:2330) installed in this system has\n"
              "  NVRM: fallen off the bus and is not responding to commands.\n");
    fuzz_seed("[  885.2] NVRM: GPU 0000:1a:00.0: RmInitAdapter failed! (0x24:0x72:1568)\n");
    fuzz_seed("kernel: nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 3\n"
              "... 2 lines left out\n");
}

/* As dmesg prints it: what follows a line break within a record is indented. */
static Result judge_quoted(const char *before, const char *words, gsize limit, const char *after)
{
    g_autoptr(GString) log = g_string_new(before);

    for (gsize i = 0; i < limit && words[i]; i++)
        g_string_append_len(log, words[i] == '\n' ? "\n " : words + i, words[i] == '\n' ? 2 : 1);
    return fuzz_section(SECTION_KERNEL, 0, g_string_append(log, after));
}

void fuzz_one(const GString *input)
{
    static const char *const xids[][2] = {
        { XID "13, pid=42, name=", ", Graphics Exception\n" },
        { XID "145, pid=42, name=", ", RLW_REMAP Nonfatal XC0 i0 Link 00\n" },
        { XID "154, pid=42, name=", ", GPU recovery action changed from 0x1 to 0x0 (None)\n" },
    };
    const char *const *xid = xids[input->len % G_N_ELEMENTS(xids)];

    fuzz_section(SECTION_KERNEL, input->len % 8 == 7, input);
    g_assert_cmpint(judge_quoted(xid[0], input->str, MAX_PROCESS_NAME, xid[1]), !=, RESULT_FAULTY);
    g_assert_cmpint(judge_quoted("[ 1000.000001] audit: name=", input->str, input->len, "\n"), ==,
                    RESULT_OK);
}
