/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rule engine. It runs the rules of all sources as one ordered table: the faults, then the
 * warnings, then the notes, each in the order of the sources. The first fault names a drain.
 */
#include "health/health.h"

#include <string.h>

#include "kernel/kernel.h"
#include "model/handback.h"
#include "util/text.h"

typedef struct {
    const Rule *rule;
    const Source *source;
} Row;

static const GArray *rule_table(void)
{
    static GArray *table;

    if (table)
        return table;
    table = g_array_new(FALSE, FALSE, sizeof(Row));
    for (Severity severity = SEVERITY_FAULT; severity > SEVERITY_IGNORE; severity--) {
        for (const Source *const *source = sources; *source; source++) {
            for (const Rule *rule = (*source)->rules; rule && rule->code; rule++) {
                if (rule->severity == severity)
                    g_array_append_vals(table, &(Row){ rule, *source }, 1);
            }
        }
    }
    return table;
}

static const Row *find_row(const char *code)
{
    const GArray *table = rule_table();

    for (guint i = 0; i < table->len; i++) {
        if (g_strcmp0(g_array_index(table, Row, i).rule->code, code) == 0)
            return &g_array_index(table, Row, i);
    }
    return NULL;
}

const Rule *rules_find(const char *code)
{
    const Row *row = find_row(code);

    return row ? row->rule : NULL;
}

gboolean rules_has_trait(const char *code, RuleTraits traits)
{
    const Rule *rule = rules_find(code);

    return rule && rule->traits & traits;
}

const char *rules_service(const char *code)
{
    const Row *row = find_row(code);

    return row ? row->source->service : NULL;
}

const char *const *rules_codes(void)
{
    static const char **codes;
    const GArray *table = rule_table();

    if (!codes) {
        codes = g_new0(const char *, table->len + 1);
        for (guint i = 0; i < table->len; i++)
            codes[i] = g_array_index(table, Row, i).rule->code;
    }
    return codes;
}

static gboolean is_place(const char *text)
{
    static const char at[] = " at ";
    const char *address = g_str_has_prefix(text, at) ? text + strlen(at) : "";

    return strchr(address, ':') && !address[strspn(address, G_CSET_DIGITS "abcdef:.")];
}

static gboolean has_form(const char *cause, const char *form)
{
    for (; *form; form++) {
        gsize length = *form == '#' ? strspn(cause, G_CSET_DIGITS) : *form == *cause;

        if (length == 0)
            return FALSE;
        cause += length;
    }
    return !*cause || is_place(cause);
}

gboolean rules_can_give(const char *code, const char *cause)
{
    g_return_val_if_fail(code && cause, FALSE);
    if (g_str_has_prefix(code, SECTION_CHECK_PREFIX)) {
        g_autofree char *failed = site_checks_cause(code);

        return g_str_equal(cause, failed);
    }
    for (const Source *const *source = sources; *source; source++) {
        for (const char *const *form = (*source)->causes; form && *form; form++) {
            if (has_form(cause, *form))
                return text_index(rules_codes(), code) >= 0;
        }
    }
    return FALSE;
}

static void name_missing_boards(const Judge *judge, Finding *finding, GString *message)
{
    const GpuId *missing = NULL;
    guint count = 0;

    FOR_EACH (const GpuId, board, judge->criteria->boards) {
        if (judge_has_board(judge->snapshot, board))
            continue;
        missing = board;
        g_string_append_printf(
            message, "%s %s (%s %s)", count++ ? "," : "; seen before and gone:", board->pci,
            board->serial ? "serial" : "UUID", board->serial ? board->serial : board->uuid);
    }
    if (count == 1)
        gpu_id_copy(&finding->gpu, missing);
}

/*
 * When slurmd starts with too few GPUs, the node's GRES shrinks to match, and a count against it
 * passes. The node then takes no jobs whatever the site's severities say, so this fault comes
 * first.
 */
static void judge_refused_registration(const Judge *judge)
{
    const char *shortage = judge->criteria->shortage;
    Verdict *verdict = judge->verdict;

    if (verdict_find(verdict, CODE_GPU_MISSING, SEVERITY_FAULT))
        return;
    if (!shortage || !rules_can_give(CODE_GPU_MISSING, shortage)) {
        if (!verdict->unknown)
            verdict->unknown =
                g_strdup("Slurm refuses its registration, so its GRES may have shrunk");
        return;
    }
    Finding *finding =
        finding_new(CODE_GPU_MISSING, SEVERITY_FAULT, rules_find(CODE_GPU_MISSING)->remedy);
    finding->cause = g_strdup(shortage);
    finding->summary = g_strdup_printf(
        "%s when slurmd started, so Slurm refuses the node's registration", shortage);
    GString *message = g_string_new(finding->summary);
    g_string_append(message, "; restart slurmd once all are back, or reboot the node");
    name_missing_boards(judge, finding, message);
    finding->message = g_string_free(message, FALSE);
    g_ptr_array_insert(verdict->findings, 0, finding);
}

static void update_memo(const Judge *judge)
{
    memo_enter_boot(judge->memo, judge->snapshot->boot_id);
    if (!judge->snapshot->in_job) {
        handback_update_memo(judge->memo, judge->snapshot);
        kernel_update_memo(judge);
    }
    for (const Source *const *source = sources; *source && !judge->snapshot->in_job; source++) {
        if ((*source)->update_memo)
            (*source)->update_memo(judge, sources_readings(judge->snapshot, *source));
    }
    judge->verdict->memo = memo_format(judge->memo);
}

static gboolean was_read_in_full(const Snapshot *snapshot)
{
    Gap gap = { 0 };
    g_autofree char *why = sources_find_gap(snapshot, NULL, &gap);

    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        if (gpu->state != GPU_READ)
            return FALSE;
    }
    return !why && snapshot->gpus->len > 0;
}

Verdict *rules_judge(const Snapshot *snapshot, const Criteria *criteria)
{
    g_return_val_if_fail(snapshot && criteria, NULL);
    const GArray *table = rule_table();
    g_autoptr(GPtrArray) explained = g_ptr_array_new();
    Verdict *verdict = verdict_new(criteria->gpus, snapshot->gpus_found);
    g_autoptr(GKeyFile) memo = memo_load(criteria->memo);
    Judge judge = { .snapshot = snapshot, .criteria = criteria, .verdict = verdict, .memo = memo };
    Gap gap = { 0 };

    update_memo(&judge);
    for (guint i = 0; i < table->len; i++) {
        const Row *row = &g_array_index(table, Row, i);

        judge_rule(&judge, row->rule, sources_readings(snapshot, row->source));
        if (judge.blinds)
            g_ptr_array_add(explained, (gpointer)row->source);
    }
    for (const Source *const *source = sources; *source; source++) {
        if ((*source)->judge_configured)
            (*source)->judge_configured(&judge, sources_readings(snapshot, *source));
    }
    /* Whatever the site ignores, a node that was not read is never called healthy. */
    if (!verdict->unknown)
        verdict->unknown = sources_find_gap(snapshot, explained, &gap);
    verdict->unread = !was_read_in_full(snapshot);
    if (criteria->registration_refused)
        judge_refused_registration(&judge);
    verdict_conclude(verdict);
    return verdict;
}
