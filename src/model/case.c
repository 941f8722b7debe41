/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/case.h"

const char *const action_names[] = {
    [ACTION_NONE] = NULL,
    [ACTION_DRAINED] = "drained",
    [ACTION_WOULD_DRAIN] = "would drain",
    [ACTION_OVER_CAP] = "held",
    [ACTION_LEFT_ALONE] = "left alone",
    [ACTION_SILENCED] = "silenced",
    [ACTION_STILL_DRAINED] = "kept out",
    [ACTION_TESTING] = "testing",
    [ACTION_REBOOTING] = "rebooting",
    [ACTION_WOULD_REBOOT] = "would reboot",
    [ACTION_POWERING_UP] = "powering up",
    [ACTION_WOULD_POWER_UP] = "would power up",
    [ACTION_RESUMED] = "resumed",
    [ACTION_WOULD_RESUME] = "would resume",
    [ACTION_FAILED] = "failed",
};

Case *case_array_add(GPtrArray *cases, Node *node)
{
    Case *c = g_new0(Case, 1);

    c->node = node;
    c->history = history_new(node->name);
    c->suspects = g_ptr_array_new_with_free_func(g_free);
    c->resume_tests = g_ptr_array_new();
    c->events = event_array_new();
    c->closed = g_ptr_array_new_with_free_func((GDestroyNotify)incident_free);
    g_ptr_array_add(cases, c);
    return c;
}

static void case_free(Case *c)
{
    node_free(c->node);
    history_free(c->history);
    g_free(c->skipped);
    g_clear_pointer(&c->snapshot, snapshot_free);
    verdict_free(c->verdict);
    g_ptr_array_unref(c->suspects);
    g_free(c->doubt);
    g_free(c->evidence);
    part_clear(&c->outage_port);
    g_free(c->test_output);
    g_ptr_array_unref(c->resume_tests);
    g_free(c->decision.reason);
    g_free(c->decision.why);
    g_ptr_array_unref(c->events);
    g_ptr_array_unref(c->closed);
    g_free(c);
}

GPtrArray *case_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)case_free);
}

Result case_result(const Case *c)
{
    return c->verdict ? c->verdict->result : RESULT_SKIPPED;
}

gboolean case_is_clean(const Case *c)
{
    Result result = case_result(c);

    return (result == RESULT_OK || result == RESULT_WARNING) && !c->verdict->unread && !c->doubt;
}

static gboolean is_suspect(const Case *c, const char *word)
{
    return word && g_ptr_array_find_with_equal_func(c->suspects, word, g_str_equal, NULL);
}

gboolean case_confirms(const Case *c, const Finding *finding)
{
    return finding->severity == SEVERITY_FAULT &&
           (is_suspect(c, finding->code) || is_suspect(c, finding->gpu.pci));
}

gboolean case_blames_outage(const Case *c, const Finding *finding)
{
    if (c->outage_nodes == 0 || !finding->may_be_outage)
        return FALSE;
    FOR_EACH (const Port, port, c->snapshot->ports) {
        if (g_strcmp0(port->id.name, finding->part.name) == 0)
            return port->is_in_outage;
    }
    return TRUE;
}

const Finding *case_confirmed_fault(const Case *c)
{
    const Finding *shared = NULL;

    if (!c->verdict)
        return NULL;
    FOR_EACH (const Finding, finding, c->verdict->findings) {
        if (!case_confirms(c, finding))
            continue;
        if (!case_blames_outage(c, finding))
            return finding;
        if (!shared)
            shared = finding;
    }
    return shared;
}

void case_set_action(Case *c, Action action, const char *format, ...)
{
    char *why = NULL;
    va_list args;

    va_start(args, format);
    if (format)
        why = g_strdup_vprintf(format, args);
    va_end(args);
    g_free(c->decision.why);
    c->decision.why = why;
    c->decision.action = action;
}
