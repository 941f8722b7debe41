/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A fault that one probe shows and the next does not drains no node. But one that keeps doing so is
 * worth a warning. This source asks the node nothing: the memo has the times of the latest few.
 */
#include "health/health.h"

#include "util/span.h"

#define GROUP "unconfirmed"
#define CAUSE "intermittent fault"

/* The keys of the times, from the latest. The warning needs them all to be within a day. */
static const char *const times[] = { "time1", "time2", "time3" };

void intermittent_note(char **memo_text, const char *cause, gint64 now)
{
    g_return_if_fail(memo_text && cause);
    g_autoptr(GKeyFile) memo = memo_load(*memo_text);

    for (gsize i = G_N_ELEMENTS(times) - 1; i > 0; i--) {
        if (memo_is_recent(memo, GROUP, times[i - 1], now, DAY_S))
            g_key_file_set_int64(memo, GROUP, times[i],
                                 g_key_file_get_int64(memo, GROUP, times[i - 1], NULL));
    }
    g_key_file_set_int64(memo, GROUP, times[0], now);
    g_key_file_set_string(memo, GROUP, "cause", cause);
    memo_save(memo, memo_text);
}

void intermittent_forget(char **memo_text)
{
    g_return_if_fail(memo_text);
    g_autoptr(GKeyFile) memo = memo_load(*memo_text);

    if (g_key_file_remove_group(memo, GROUP, NULL))
        memo_save(memo, memo_text);
}

static void rule_intermittent(Judge *judge)
{
    g_autofree char *cause = memo_get_text(judge->memo, GROUP, "cause");

    if (judge->snapshot->gpus_found < 0)
        judge_unknown(judge, "the GPUs were not checked");
    for (gsize i = 0; i < G_N_ELEMENTS(times); i++) {
        if (!cause || !memo_is_recent(judge->memo, GROUP, times[i], judge->snapshot->taken, DAY_S))
            return;
    }
    judge_report(judge, &(Sign){ .cause = CAUSE },
                 "a fault showed in one probe and not in the next, %d times in a day; last: %s",
                 (int)G_N_ELEMENTS(times), cause);
}

const Source intermittent_source = {
    .name = "intermittent",
    .rules = (const Rule[]){ { .code = "fault-intermittent",
                               .severity = SEVERITY_WARNING,
                               .traits = RULE_AT_ONCE,
                               .judge_node = rule_intermittent,
                               .advice = "read the kernel log, and test the GPUs under load" },
                             { 0 } },
    .causes = (const char *const[]){ CAUSE, NULL },
};
