/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Applies what is common to all rules: the site's severities, the grace after boot, warnings that
 * last, the names of boards, and outcomes.
 */
#include "rule/source.h"

/* For each rule and severity: a log full of distinct events must not make an endless report. */
#define MAX_FINDINGS 64

static const char *const usual_advice[] = {
    [REMEDY_NONE] = NULL,
    [REMEDY_RESET] = "reset the GPU or reboot the node",
    [REMEDY_REBOOT] = "reboot the node",
    [REMEDY_REPLACE] = "have the GPU serviced or replaced",
    [REMEDY_RESTART_SERVICE] = "check and restart the service",
};

void judge_unknown(Judge *judge, const char *why)
{
    if (!judge->unknown)
        judge->unknown = why;
}

gboolean judge_are_twins(const Gpu *gpu, const Gpu *other)
{
    return gpu != other && gpu->model && g_strcmp0(gpu->model, other->model) == 0;
}

static void append_name(GString *message, const GpuId *gpu)
{
    if (gpu->index >= 0 && gpu->pci)
        g_string_append_printf(message, "GPU %d (%s) ", gpu->index, gpu->pci);
    else if (gpu->index >= 0)
        g_string_append_printf(message, "GPU %d ", gpu->index);
    else if (gpu->pci)
        g_string_append_printf(message, "GPU %s ", gpu->pci);
    else
        g_string_append(message, "a GPU ");
}

static char *cause_of(const Sign *sign)
{
    if (sign->gpu && sign->gpu->pci)
        return g_strdup_printf("%s at %s", sign->cause, sign->gpu->pci);
    if (sign->part && sign->part->pci)
        return g_strdup_printf("%s at %s", sign->cause, sign->part->pci);
    return g_strdup(sign->cause);
}

static const char *advice_for(const Rule *rule, const Sign *sign)
{
    if (sign->advice)
        return sign->advice;
    if (sign->remedy != REMEDY_NONE)
        return usual_advice[sign->remedy];
    return rule->advice ? rule->advice : usual_advice[rule->remedy];
}

static Finding *make_finding(const Rule *rule, const Sign *sign, Severity severity,
                             const char *what)
{
    Remedy remedy = sign->remedy != REMEDY_NONE ? sign->remedy : rule->remedy;
    Finding *finding = finding_new(rule->code, severity, sign->no_remedy ? REMEDY_NONE : remedy);
    GString *message = g_string_new(NULL);
    const char *advice = advice_for(rule, sign);

    if (sign->gpu) {
        gpu_id_copy(&finding->gpu, sign->gpu);
        append_name(message, sign->gpu);
    } else if (sign->about) {
        gpu_id_copy(&finding->gpu, sign->about);
    }
    if (sign->part) {
        g_autofree char *name = part_describe(sign->part);

        part_copy(&finding->part, sign->part);
        g_string_append_printf(message, "%s ", name);
    }
    g_string_append(message, what);
    finding->summary = g_strdup(message->str);
    if (advice)
        g_string_append_printf(message, "; %s", advice);
    finding->message = g_string_free(message, FALSE);
    finding->cause = cause_of(sign);
    finding->evidence = g_strdup(sign->evidence);
    finding->logged = sign->logged;
    finding->needs_boot = (rule->traits & RULE_NEEDS_BOOT) != 0;
    finding->by_cause = (rule->traits & RULE_BY_CAUSE) != 0;
    finding->may_be_outage = (rule->traits & RULE_OUTAGE) != 0;
    return finding;
}

static void escalate_if_lasting(const Judge *judge, Finding *finding)
{
    g_autofree char *key = finding_key(finding);

    if (finding->severity != SEVERITY_WARNING ||
        !g_ptr_array_find_with_equal_func(judge->criteria->lasting, key, g_str_equal, NULL))
        return;
    g_autofree char *message = finding->message;
    finding->severity = SEVERITY_FAULT;
    finding->message = g_strdup_printf("%s; it has lasted %d sweeps or more, and so is a fault",
                                       message, ESCALATE_AFTER_SWEEPS);
}

static gboolean is_among(const GPtrArray *gpus, const GpuId *board)
{
    FOR_EACH (const Gpu, gpu, gpus) {
        if (g_strcmp0(gpu->id.pci, board->pci) == 0 || g_strcmp0(gpu->id.uuid, board->uuid) == 0)
            return TRUE;
    }
    return FALSE;
}

gboolean judge_has_board(const Snapshot *snapshot, const GpuId *board)
{
    return is_among(snapshot->gpus, board) || is_among(snapshot->ignored, board);
}

static void excuse_as_booting(Judge *judge, const Sign *sign)
{
    g_autofree char *cause = cause_of(sign);

    judge_unknown(judge, "the node has only just booted");
    if (!judge->verdict->unknown) {
        judge->verdict->unknown = g_strdup_printf("booted %d s ago, within boot_grace_s: %s",
                                                  (int)judge->snapshot->uptime_s, cause);
    }
}

void judge_report(Judge *judge, const Sign *sign, const char *format, ...)
{
    g_return_if_fail(sign && sign->cause && (!sign->part || sign->part->name));
    const Rule *rule = judge->rule;
    Severity severity = sign->severity != SEVERITY_IGNORE ? sign->severity : rule->severity;
    gboolean chosen = criteria_get_severity(judge->criteria, rule->code, &severity);
    va_list arguments;

    if (sign->setting)
        criteria_get_severity(judge->criteria, sign->setting, &severity);
    gboolean is_doubted = sign->at_most != SEVERITY_IGNORE && severity > sign->at_most;
    if (is_doubted)
        severity = sign->at_most;
    if (severity == SEVERITY_IGNORE)
        return;
    if (severity == SEVERITY_FAULT && (rule->traits & RULE_BOOT_GRACE) &&
        snapshot_is_booting(judge->snapshot, judge->criteria)) {
        excuse_as_booting(judge, sign);
        return;
    }

    judge->failed = TRUE;
    if (severity >= SEVERITY_WARNING && (rule->traits & RULE_BLINDS))
        judge->blinds = TRUE;
    if (judge->reported[severity]++ >= MAX_FINDINGS)
        return;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Finding *finding = make_finding(rule, sign, severity, what);
    finding->is_doubted = is_doubted;
    finding->escalates = (rule->traits & RULE_ESCALATES) && !chosen;
    if (finding->escalates)
        escalate_if_lasting(judge, finding);
    /* A lost GPU shows only its address, so the board last seen there gives the rest. */
    gpu_id_fill_in(&finding->gpu, gpu_id_array_find(judge->criteria->boards, finding->gpu.pci));
    g_ptr_array_add(judge->verdict->findings, finding);
}

/* Why a GPU's missing reading may hide something; NULL if its model just has no such reading. */
static const char *why_it_matters(const GPtrArray *gpus, const GpuAnswer *answers, const Gpu *gpu)
{
    if (gpu->state != GPU_READ)
        return "a GPU gave no readings";
    if (gpu->mig == FLAG_YES)
        return "not reported in MIG mode";
    for (guint i = 0; i < gpus->len; i++) {
        if (answers[i] == GPU_JUDGED && judge_are_twins(gpu, gpus->pdata[i]))
            return "not reported by one GPU";
    }
    return NULL;
}

static void judge_each_gpu(Judge *judge)
{
    const GPtrArray *gpus = judge->snapshot->gpus;
    g_autofree GpuAnswer *answers = g_new0(GpuAnswer, gpus->len);
    gboolean any_judged = FALSE;

    for (guint i = 0; i < gpus->len; i++) {
        const Gpu *gpu = gpus->pdata[i];
        gboolean has_readings = gpu->state != GPU_UNREAD && gpu->state != GPU_UNREACHABLE;

        answers[i] = has_readings ? judge->rule->judge_gpu(judge, gpu) : GPU_NO_READING;
        any_judged = any_judged || answers[i] == GPU_JUDGED;
    }
    for (guint i = 0; i < gpus->len; i++) {
        if (answers[i] == GPU_NO_READING)
            judge_unknown(judge, why_it_matters(gpus, answers, gpus->pdata[i]));
    }
    if (!any_judged)
        judge_unknown(judge, "no GPU reports it");
}

void judge_rule(Judge *judge, const Rule *rule, gconstpointer readings)
{
    g_return_if_fail(rule->judge_node || rule->judge_gpu);
    RuleOutcome outcome = { rule->code, OUTCOME_PASS, NULL };

    *judge = (Judge){ .snapshot = judge->snapshot,
                      .criteria = judge->criteria,
                      .verdict = judge->verdict,
                      .memo = judge->memo,
                      .rule = rule,
                      .readings = readings };

    if (judge->snapshot->in_job) {
        judge_unknown(judge, "the probe ran inside a job");
    } else if (judge->snapshot->under_test && rule->traits & RULE_HEAT) {
        judge_unknown(judge, "a load test heats the GPUs");
    } else {
        if (rule->judge_node)
            rule->judge_node(judge);
        if (rule->judge_gpu)
            judge_each_gpu(judge);
    }

    if (judge->failed)
        outcome.outcome = OUTCOME_FAIL;
    else if (judge->unknown)
        outcome = (RuleOutcome){ rule->code, OUTCOME_UNKNOWN, judge->unknown };
    g_array_append_val(judge->verdict->outcomes, outcome);
}

void source_append_quoted(GString *script, const char *start, const char *value)
{
    g_autofree char *quoted = g_shell_quote(value);

    g_string_append_printf(script, "%s%s\n", start, quoted);
}

void source_append_program(GString *script, const char *start, const char *program)
{
    static GHashTable *quoted;

    if (!quoted)
        quoted = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(quoted, program))
        g_hash_table_insert(quoted, (gpointer)program, g_shell_quote(program));
    g_string_append(g_string_append(script, start), g_hash_table_lookup(quoted, program));
    g_string_append_c(script, '\n');
}

void source_append_command(GString *script, const char *section, int limit_s, const char *line)
{
    g_string_append_printf(script, "probe_command %s %d", section, limit_s);
    source_append_quoted(script, " ", line);
}

void source_append_code(GString *script, const char *section, int limit_s, const char *code)
{
    g_autofree char *subshell = g_strconcat("(\n", code, "\n)", NULL);

    g_string_append_printf(script, "step %s %d reported eval", section, limit_s);
    source_append_quoted(script, " ", subshell);
}
