/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes our drain reasons, and knows them again among those that Slurm and people write. */
#include "policy/policy.h"

#include <string.h>

#include "health/health.h"

#define TAG " [gpu-checker:"
#define AND " : "
#define TIMED_OUT AND "reboot timed out"
#define NOT_POWERED_UP AND "ResumeTimeout reached"

/* What slurmctld adds to a reason. Some releases write the same words in its place. */
static const char *const additions[] = {
    AND "reboot requested",
    AND "reboot issued",
    AND "reboot complete",
    TIMED_OUT,
    NOT_POWERED_UP,
    AND "Not responding",
    AND "Node unexpectedly rebooted",
};

char *reason_format(const Finding *finding)
{
    g_return_val_if_fail(finding && finding->cause, NULL);
    return g_strconcat(finding->cause, TAG, finding->code, "]", NULL);
}

/* Whether the text is nothing but such additions. */
static gboolean is_slurms_suffix(const char *text)
{
    for (gsize i = 0; *text;) {
        if (i == G_N_ELEMENTS(additions))
            return FALSE;
        if (g_str_has_prefix(text, additions[i])) {
            text += strlen(additions[i]);
            i = 0;
        } else {
            i++;
        }
    }
    return TRUE;
}

/* Gives the length of our part of the reason, or 0 if it does not have our form. */
static gsize split(const char *reason, char **cause, char **code)
{
    const char *tag = strstr(reason, TAG);
    const char *end = tag ? strchr(tag, ']') : NULL;

    if (!end)
        return 0;
    *cause = g_strndup(reason, (gsize)(tag - reason));
    *code = g_strndup(tag + strlen(TAG), (gsize)(end - tag) - strlen(TAG));
    return (gsize)(end - reason) + 1;
}

/*
 * Some releases keep the reason after a resume, so the reason alone proves nothing. But when a boot
 * takes longer than ResumeTimeout, Slurm turns the drain into DOWN.
 */
static gboolean is_out_for_its_reason(const Node *node)
{
    return node->reason && (node->state & NODE_DRAIN ||
                            (node->state & NODE_DOWN && (strstr(node->reason, TIMED_OUT) ||
                                                         strstr(node->reason, NOT_POWERED_UP))));
}

gboolean reason_is_nobodys(const Node *node)
{
    g_autofree char *added = g_strconcat(AND, node->reason, NULL);

    return !(node->state & NODE_OUT) || !node->reason || is_slurms_suffix(added);
}

char *reason_ours(const Node *node)
{
    g_autofree char *cause = NULL;
    g_autofree char *code = NULL;
    gsize length = is_out_for_its_reason(node) ? split(node->reason, &cause, &code) : 0;

    if (length == 0 || !is_slurms_suffix(node->reason + length) || !rules_can_give(code, cause))
        return NULL;
    return g_strndup(node->reason, length);
}

Finding *reason_finding(const char *reason)
{
    g_autofree char *cause = NULL;
    g_autofree char *code = NULL;

    g_return_val_if_fail(reason && strstr(reason, TAG), NULL);
    if (split(reason, &cause, &code) == 0)
        g_return_val_if_reached(NULL);
    const Rule *rule = rules_find(code);
    Finding *finding = finding_new(code, SEVERITY_FAULT, rule ? rule->remedy : REMEDY_NONE);
    const char *place = strstr(cause, " at ");
    if (place && finding->remedy == REMEDY_REPLACE)
        finding->gpu.pci = g_strdup(place + strlen(" at "));
    else if (place && rule && rule->traits & (RULE_LEARNED | RULE_NEEDS_PART))
        finding->part.pci = g_strdup(place + strlen(" at "));
    finding->message = g_strdup(cause);
    finding->cause = g_steal_pointer(&cause);
    finding->needs_boot = rule && rule->traits & RULE_NEEDS_BOOT;
    return finding;
}
