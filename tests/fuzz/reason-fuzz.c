/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A reason that we take for ours is one that we would write, and any edit hands it over. */
#include "fuzz.h"

#include <string.h>

#include "health/health.h"
#include "policy/policy.h"

void fuzz_seeds(void)
{
    fuzz_seed("3 of 4 GPUs found [gpu-checker:gpu-missing]");
    fuzz_seed("GPU lost at 0000:3b:00.0 [gpu-checker:gpu-lost] : reboot issued");
    fuzz_seed("disk check failed [gpu-checker:check-disk]");
}

static char *ours_in(char *reason, guint state)
{
    return reason_ours(&(Node){ .state = state, .reason = reason });
}

void fuzz_one(const GString *input)
{
    g_autofree char *ours = ours_in(input->str, NODE_DRAIN);
    g_autofree char *appended = g_strconcat(input->str, " RMA", NULL);
    g_autofree char *prefixed = g_strconcat("RMA: ", input->str, NULL);
    g_autofree char *written = NULL;
    g_autoptr(Finding) finding = NULL;

    g_assert_null(ours_in(input->str, 0));
    g_assert_null(ours_in(appended, NODE_DRAIN));
    if (!ours)
        return;
    g_assert_null(ours_in(prefixed, NODE_DRAIN));
    g_assert_true(g_str_has_prefix(input->str, ours));
    fuzz_assert_clean(ours);
    finding = reason_finding(ours);
    written = reason_format(finding);
    g_assert_cmpstr(written, ==, ours);
}
