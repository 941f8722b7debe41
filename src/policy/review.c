/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds to a probe's verdict what only Slurm and the history know. */
#include "policy/parts.h"

#include "health/rules.h"
#include "policy/reason.h"
#include "slurm/gres.h"

static void add_shortage(Verdict *verdict, const char *cause)
{
    Finding *finding =
        finding_new(CODE_GPU_MISSING, SEVERITY_FAULT, rules_remedy(CODE_GPU_MISSING));

    finding->cause = g_strdup(cause);
    finding->message =
        g_strdup_printf("%s when slurmd started, so Slurm refuses the node's registration; "
                        "restart slurmd once all are back, or reboot the node",
                        cause);
    g_ptr_array_insert(verdict->findings, 0, finding);
}

/*
 * When slurmd starts with too few GPUs, the node's GRES shrinks to match, and a count against it
 * passes. Slurm's reason has the true figures, unless an older release kept an earlier reason.
 */
static void review_registration(const Case *c)
{
    Verdict *verdict = c->verdict;
    g_autofree char *ours = reason_ours(c->node);
    g_autoptr(Finding) named = ours ? reason_finding(ours) : NULL;
    int reported = 0;
    int configured = 0;

    if (verdict_find(verdict, CODE_GPU_MISSING, SEVERITY_FAULT))
        return;
    if (c->node->reason && gres_parse_shortage(c->node->reason, &reported, &configured)) {
        g_autofree char *cause = g_strdup_printf("%d of %d GPUs found", reported, configured);

        add_shortage(verdict, cause);
    } else if (named && g_str_equal(named->code, CODE_GPU_MISSING)) {
        add_shortage(verdict, named->cause);
    } else if (!verdict->unknown) {
        verdict->unknown = g_strdup("Slurm refuses its registration, so its GRES may have shrunk");
    }
}

void policy_review(Case *c)
{
    if (c->node->state & NODE_INVALID_REG)
        review_registration(c);
    streaks_escalate(c->history, c->verdict);
    boards_identify(c);
    verdict_conclude(c->verdict);
}
