/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What ends a fault. A clean probe is not always enough: a kernel line needs a reboot or a reset,
 * and a worn board needs another in its slot. gpu-checker(8) has this as a table.
 */
#include "policy/private.h"

#include <string.h>

#include "health/health.h"
#include "model/handback.h"
#include "util/scan.h"
#include "util/text.h"

/* The incident's list of faults */

static const Rule *rule_of(const char *key)
{
    g_autofree char *code = g_strndup(key, strcspn(key, "@"));

    return rules_find(code);
}

static gboolean has_trait(const char *key, RuleTraits trait)
{
    const Rule *rule = rule_of(key);

    return rule && rule->traits & trait;
}

/* The key as it was, for a fault that a reboot alone does not end. */
static const char *before_reboot(const char *key)
{
    return key + (*key == '-');
}

static gboolean is_at(const Incident *incident, const char *key, const char *pci)
{
    const char *place = strchr(key, '@');

    if (place)
        return g_str_equal(place + 1, pci);
    /* A bare code is the first fault's. The hook's reason has its address only in the cause. */
    if (g_str_equal(key, incident->finding->code))
        return g_str_has_suffix(incident->finding->cause, pci);
    g_autofree char *placed = g_strconcat(key, "@", pci, NULL);
    return strstr(incident->codes, placed) != NULL;
}

typedef enum { REPAIR_RESET, REPAIR_SWAP, REPAIR_BOOT, REPAIR_BY_PERSON, REPAIR_BY_TEST } Repair;

static gboolean is_ended_by(const Incident *incident, const char *key, Repair repair,
                            const char *pci)
{
    const Rule *rule = rule_of(key);

    if (repair == REPAIR_BOOT)
        return has_trait(key, RULE_LOGGED);
    if (repair == REPAIR_BY_PERSON)
        return has_trait(before_reboot(key), RULE_NO_PROOF);
    if (repair == REPAIR_BY_TEST)
        return has_trait(key, RULE_TESTED);
    return is_at(incident, key, pci) &&
           (repair == REPAIR_SWAP || (rule && rule->remedy == REMEDY_RESET));
}

/* The incident needs no reboot once every fault that called for one has had a reset or a swap. */
static void forget_faults(Incident *incident, Repair repair, const char *pci)
{
    g_auto(GStrv) keys = text_split(incident->codes, " ");
    g_autoptr(GString) left = g_string_new(NULL);
    gboolean any_ended = FALSE;
    gboolean needs_boot = FALSE;

    for (char **key = keys; *key; key++) {
        gboolean is_ended = is_ended_by(incident, *key, repair, pci);

        any_ended |= is_ended;
        needs_boot |= !is_ended && has_trait(*key, RULE_NEEDS_BOOT);
        /* If it comes back after a reboot, it is not a new fault. */
        g_autofree char *kept = g_strconcat(is_ended ? "-" : "", *key, NULL);
        if (!is_ended || (repair == REPAIR_BOOT && !g_strv_contains((const char **)keys, kept)))
            g_string_append_printf(left, "%s%s", left->len ? " " : "", kept);
    }
    text_set(&incident->codes, left->str);
    if (any_ended && !needs_boot && repair != REPAIR_BOOT && repair != REPAIR_BY_TEST)
        incident->finding->needs_boot = FALSE;
}

void policy_note_verdict(Case *c)
{
    g_return_if_fail(c && c->verdict);
    Incident *incident = c->history->incident;

    c->handed_back |= handback_is_due(c->history->memo) && !handback_is_due(c->verdict->memo);
    text_set(&c->history->memo, c->verdict->memo);
    if (!c->faulty_since && c->snapshot && c->verdict->result == RESULT_FAULTY)
        c->faulty_since = c->snapshot->taken;
    if (!incident)
        return;
    FOR_EACH (const char, pci, c->verdict->resets)
        forget_faults(incident, REPAIR_RESET, pci);
    if (proof_booted_since(c, incident->boot_id))
        forget_faults(incident, REPAIR_BOOT, NULL);
}

/* Boots and kernel lines */

gboolean proof_booted_since(const Case *c, const char *boot_id)
{
    return boot_id && c->snapshot && c->snapshot->boot_id &&
           !g_str_equal(boot_id, c->snapshot->boot_id);
}

gboolean proof_needs_boot(const Case *c, const Incident *incident)
{
    return incident->finding->needs_boot && !proof_booted_since(c, incident->boot_id);
}

/* Such a line is still there, and only the site's severities keep it from being a fault. */
static gboolean is_lowered_by_site(const Verdict *verdict, const char *code)
{
    const Finding *finding = verdict_find(verdict, code, SEVERITY_NOTE);

    return finding && !finding->is_doubted;
}

gboolean proof_lacks_line(const Case *c, const Incident *incident)
{
    const Finding *first = incident->finding;
    g_auto(GStrv) keys = text_split(incident->codes, " ");
    /* The driver logs most of what a reading shows, and that reading then speaks for the line. */
    const char *read_at = has_trait(first->code, RULE_LOGGED) ? NULL : first->gpu.pci;

    for (char **key = keys; *key && !proof_booted_since(c, incident->boot_id); key++) {
        if (has_trait(*key, RULE_LOGGED) && !(read_at && is_at(incident, *key, read_at)) &&
            !is_lowered_by_site(c->verdict, rule_of(*key)->code))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_had(const Incident *incident, RuleTraits trait)
{
    g_auto(GStrv) keys = text_split(incident->codes, " ");

    for (char **key = keys; *key; key++) {
        if (has_trait(before_reboot(*key), trait))
            return TRUE;
    }
    return FALSE;
}

gboolean proof_is_impossible(const Incident *incident)
{
    return has_had(incident, RULE_NO_PROOF);
}

/* The memo keeps such a fault showing. But this history may not be the one that has that memo. */
gboolean proof_lacks_test(const Incident *incident)
{
    return has_had(incident, RULE_TESTED);
}

void proof_follow_tests(const Case *c, Incident *incident)
{
    for (guint i = 0; c->verdict && i < c->verdict->findings->len; i++) {
        const Finding *finding = c->verdict->findings->pdata[i];

        if (finding->severity == SEVERITY_FAULT && rules_has_trait(finding->code, RULE_TESTED))
            return;
    }
    if (c->passed_by_hand)
        forget_faults(incident, REPAIR_BY_TEST, NULL);
}

void proof_accept_repair(Incident *incident)
{
    forget_faults(incident, REPAIR_BY_PERSON, NULL);
}

/* Boards */

void proof_add_worn(const Case *c, const GpuId *gpu)
{
    GPtrArray *worn = c->history->incident->worn;

    FOR_EACH (const GpuId, board, worn) {
        if (g_strcmp0(board->pci, gpu->pci) == 0)
            return;
    }
    gpu_id_array_add(worn, gpu);
    gpu_id_fill_in(worn->pdata[worn->len - 1], gpu_id_array_find(c->history->boards, gpu->pci));
}

static gboolean has_any_new_board(const Case *c)
{
    FOR_EACH (const Gpu, gpu, c->snapshot->gpus) {
        const GpuId *known = gpu_id_array_find(c->history->boards, gpu->id.pci);

        if (known && gpu_id_differs(known, &gpu->id))
            return TRUE;
    }
    return FALSE;
}

/* A board that has only moved to another slot of the node is not replaced. */
static gboolean is_replaced(const Case *c, const GpuId *board)
{
    const Gpu *now = snapshot_gpu_at(c->snapshot, board->pci);

    if (!board->pci)
        return has_any_new_board(c);
    FOR_EACH (const Gpu, gpu, c->snapshot->gpus) {
        if (gpu->id.uuid && !gpu_id_differs(board, &gpu->id))
            return FALSE;
    }
    return now && gpu_id_differs(board, &now->id);
}

void proof_follow_boards(const Case *c, Incident *incident)
{
    for (guint i = c->verdict ? incident->worn->len : 0; i-- > 0;) {
        GpuId *board = incident->worn->pdata[i];
        const Gpu *now = snapshot_gpu_at(c->snapshot, board->pci);

        if (is_replaced(c, board)) {
            if (board->pci)
                forget_faults(incident, REPAIR_SWAP, board->pci);
            g_ptr_array_remove_index(incident->worn, i);
        } else if (now && !board->uuid) {
            /* If we never saw the worn board, the first one in its slot may be it. */
            gpu_id_fill_in(board, &now->id);
        }
    }
}

/* The whole proof */

/* Whether the text is a PCI address, and no port is up there. */
static gboolean lacks_port(const Case *c, const char *place)
{
    g_autofree char *pci = scan_pci(&place);

    if (!pci)
        return FALSE;
    FOR_EACH (const Port, port, c->snapshot->ports) {
        if (port->state == PORT_UP && g_strcmp0(port->id.pci, pci) == 0)
            return FALSE;
    }
    return TRUE;
}

static gboolean lacks_any_port(const Case *c)
{
    FOR_EACH (const Port, port, c->snapshot->ports) {
        if (port->is_fabric && port->state != PORT_UP)
            return TRUE;
    }
    return FALSE;
}

/*
 * The hook's reason has a port's address, and no name. A standalone hook may know ports that this
 * history has never learned, so that their rules pass, and its reason has only the first of them.
 */
static gboolean lacks_hooks_port(const Case *c, const Finding *finding)
{
    if (!finding->part.pci || finding->part.name)
        return FALSE;
    return lacks_port(c, finding->part.pci) ||
           (has_trait(finding->code, RULE_LEARNED) && lacks_any_port(c));
}

static gboolean is_hidden_by_heat(const Case *c, const char *key)
{
    return c->snapshot && c->snapshot->under_test && has_trait(key, RULE_HEAT);
}

gboolean proof_awaits_cooling(const Case *c, const Incident *incident)
{
    return c->snapshot && c->snapshot->under_test &&
           (has_trait(incident->finding->code, RULE_HEAT) || has_had(incident, RULE_HEAT));
}

const char *proof_find_open_rule(const Case *c, const Incident *incident)
{
    g_return_val_if_fail(incident->finding->code, "");
    g_auto(GStrv) keys = text_split(incident->codes, " ");

    if ((verdict_outcome(c->verdict, incident->finding->code) != OUTCOME_PASS &&
         !is_hidden_by_heat(c, incident->finding->code)) ||
        lacks_hooks_port(c, incident->finding))
        return incident->finding->code;
    for (char **key = keys; *key; key++) {
        gboolean needs_part = has_trait(before_reboot(*key), RULE_NEEDS_PART);
        const Rule *rule = rule_of(needs_part ? before_reboot(*key) : *key);
        const char *place = strchr(*key, '@');

        if (is_hidden_by_heat(c, *key))
            continue;
        /* A warning of the same rule is not that fault. */
        if (rule && (verdict_outcome(c->verdict, rule->code) == OUTCOME_UNKNOWN ||
                     (needs_part && place && lacks_port(c, place + 1))))
            return rule->code;
    }
    return NULL;
}

Bar proof_find_bar(const Case *c, const Incident *incident)
{
    Result result = case_result(c);

    if (result == RESULT_SKIPPED)
        return BAR_NOT_CHECKED;
    if (result == RESULT_FAULTY)
        return BAR_FAULTY;
    if (result == RESULT_UNKNOWN)
        return BAR_UNKNOWN;
    if (c->verdict->unread)
        return BAR_UNREAD;
    if (c->doubt)
        return BAR_DOUBT;
    if (proof_find_open_rule(c, incident))
        return BAR_RULE_NOT_PASSED;
    if (incident->worn->len > 0)
        return BAR_WORN;
    if (incident->test_failed)
        return BAR_TEST_FAILED;
    if (proof_lacks_line(c, incident))
        return BAR_LINE_GONE;
    if (proof_lacks_test(incident))
        return BAR_NOT_RETESTED;
    return proof_awaits_cooling(c, incident) ? BAR_HEATED : BAR_NONE;
}

gboolean proof_is_complete(const Case *c, const Incident *incident)
{
    return proof_find_bar(c, incident) == BAR_NONE && !proof_needs_boot(c, incident) &&
           !proof_is_impossible(incident);
}
