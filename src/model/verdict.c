/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/verdict.h"

#include "util/scan.h"
#include "util/text.h"

#define BOARDS "boards"

enum { MAX_TEXT = 4096 };

const char *const severity_names[] = { "ignore", "note", "warning", "fault", NULL };
const char *const remedy_names[] = {
    "none", "reset", "reboot", "replace", "restart-service", NULL
};

void gpu_id_copy(GpuId *to, const GpuId *from)
{
    to->index = from->index;
    text_set(&to->pci, from->pci);
    text_set(&to->uuid, from->uuid);
    text_set(&to->serial, from->serial);
}

void gpu_id_clear(GpuId *id)
{
    gpu_id_copy(id, &(GpuId){ .index = -1 });
}

gboolean gpu_id_is_known(const GpuId *id)
{
    return id->index >= 0 || id->pci || id->uuid || id->serial;
}

static gboolean differ(const char *a, const char *b)
{
    return a && b && !g_str_equal(a, b);
}

gboolean gpu_id_matches(const GpuId *a, const GpuId *b)
{
    if (a->pci && b->pci)
        return g_str_equal(a->pci, b->pci);
    if (a->uuid && b->uuid)
        return g_str_equal(a->uuid, b->uuid);
    return a->index >= 0 && a->index == b->index;
}

gboolean gpu_id_differs(const GpuId *a, const GpuId *b)
{
    return differ(a->uuid, b->uuid) || differ(a->serial, b->serial);
}

void gpu_id_fill_in(GpuId *id, const GpuId *known)
{
    if (!known || (id->uuid && g_strcmp0(id->uuid, known->uuid) != 0))
        return;
    if (!id->pci)
        id->pci = g_strdup(known->pci);
    if (!id->serial)
        id->serial = g_strdup(known->serial);
    text_set(&id->uuid, known->uuid);
}

static void gpu_id_free(gpointer id)
{
    gpu_id_clear(id);
    g_free(id);
}

GPtrArray *gpu_id_array_new(void)
{
    return g_ptr_array_new_with_free_func(gpu_id_free);
}

void gpu_id_array_add(GPtrArray *ids, const GpuId *id)
{
    GpuId *copy = g_new0(GpuId, 1);

    gpu_id_copy(copy, id);
    g_ptr_array_add(ids, copy);
}

GpuId *gpu_id_array_find(const GPtrArray *ids, const char *pci)
{
    FOR_EACH (GpuId, id, ids) {
        if (pci && g_strcmp0(id->pci, pci) == 0)
            return id;
    }
    return NULL;
}

void gpu_id_array_write(const GPtrArray *boards, GKeyFile *file)
{
    for (guint i = 0; i < boards->len; i++) {
        const GpuId *board = boards->pdata[i];
        g_autofree char *key = g_strdup_printf("%u", i);
        g_autofree char *index = g_strdup_printf("%d", board->index);
        const char *values[] = { index, board->pci, board->uuid, board->serial };

        g_key_file_set_string_list(file, BOARDS, key, values, board->serial ? 4 : 3);
    }
}

gboolean gpu_id_array_read(GPtrArray *boards, GKeyFile *file)
{
    g_auto(GStrv) keys = g_key_file_get_keys(file, BOARDS, NULL, NULL);

    for (char **key = keys; key && *key; key++) {
        gsize count = 0;
        g_auto(GStrv) values = g_key_file_get_string_list(file, BOARDS, *key, &count, NULL);

        if (count < 3)
            return FALSE;
        const char *index = values[0];
        const char *address = values[1];
        g_autofree char *pci = scan_pci(&address);
        g_autofree char *uuid = text_clean(values[2], MAX_TEXT);
        g_autofree char *serial = values[3] ? text_clean(values[3], MAX_TEXT) : NULL;
        if (!pci)
            return FALSE;
        gpu_id_array_add(boards, &(GpuId){ scan_number(&index), pci, uuid, serial });
    }
    return TRUE;
}

void part_copy(Part *to, const Part *from)
{
    text_set(&to->name, from->name);
    text_set(&to->pci, from->pci);
}

void part_clear(Part *part)
{
    part_copy(part, &(Part){ 0 });
}

char *part_describe(const Part *part)
{
    if (part->name && part->pci)
        return g_strdup_printf("%s (%s)", part->name, part->pci);
    return g_strdup(part->name);
}

void line_times_add(LineTimes *to, LineTimes more)
{
    if (to->count == 0)
        *to = more;
    else if (more.count > 0)
        *to = (LineTimes){ to->count + more.count, MIN(to->first_s, more.first_s),
                           MAX(to->last_s, more.last_s) };
}

Finding *finding_new(const char *code, Severity severity, Remedy remedy)
{
    Finding *finding = g_new0(Finding, 1);

    finding->code = g_strdup(code);
    finding->severity = severity;
    finding->remedy = remedy;
    finding->gpu.index = -1;
    return finding;
}

char *finding_place(const Finding *finding)
{
    const char *pci = finding->gpu.pci ? finding->gpu.pci : finding->part.pci;

    return pci ? g_strdup(pci) : g_uri_escape_string(text_or_empty(finding->part.name), "/", FALSE);
}

char *finding_key(const Finding *finding)
{
    g_autofree char *place = finding_place(finding);

    return g_strconcat(finding->code, " ", finding->by_cause ? finding->cause : place, NULL);
}

Finding *finding_copy(const Finding *finding)
{
    Finding *copy = g_new(Finding, 1);

    *copy = *finding;
    copy->code = g_strdup(finding->code);
    copy->cause = g_strdup(finding->cause);
    copy->message = g_strdup(finding->message);
    copy->summary = g_strdup(finding->summary);
    copy->evidence = g_strdup(finding->evidence);
    copy->gpu = (GpuId){ 0 };
    gpu_id_copy(&copy->gpu, &finding->gpu);
    copy->part = (Part){ 0 };
    part_copy(&copy->part, &finding->part);
    return copy;
}

void finding_free(Finding *finding)
{
    if (!finding)
        return;
    gpu_id_clear(&finding->gpu);
    part_clear(&finding->part);
    g_free(finding->code);
    g_free(finding->cause);
    g_free(finding->message);
    g_free(finding->summary);
    g_free(finding->evidence);
    g_free(finding);
}

const char *const result_names[] = { "ok", "warning", "faulty", "unknown", "skipped" };

const char *const outcome_names[] = { "unknown", "pass", "fail" };

Verdict *verdict_new(int expected, int found)
{
    Verdict *verdict = g_new0(Verdict, 1);

    verdict->result = RESULT_UNKNOWN;
    verdict->expected = expected;
    verdict->found = found;
    verdict->findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free);
    verdict->outcomes = g_array_new(FALSE, FALSE, sizeof(RuleOutcome));
    verdict->resets = g_ptr_array_new_with_free_func(g_free);
    return verdict;
}

void verdict_free(Verdict *verdict)
{
    if (!verdict)
        return;
    g_free(verdict->unknown);
    g_ptr_array_unref(verdict->findings);
    g_array_unref(verdict->outcomes);
    g_free(verdict->memo);
    g_ptr_array_unref(verdict->resets);
    g_free(verdict);
}

void verdict_conclude(Verdict *verdict)
{
    if (verdict_first(verdict, SEVERITY_FAULT))
        verdict->result = RESULT_FAULTY;
    else if (verdict->unknown)
        verdict->result = RESULT_UNKNOWN;
    else if (verdict_first(verdict, SEVERITY_WARNING))
        verdict->result = RESULT_WARNING;
    else
        verdict->result = RESULT_OK;
}

Finding *verdict_first(const Verdict *verdict, Severity severity)
{
    FOR_EACH (Finding, finding, verdict->findings) {
        if (finding->severity == severity)
            return finding;
    }
    return NULL;
}

Finding *verdict_find(const Verdict *verdict, const char *code, Severity at_least)
{
    FOR_EACH (Finding, finding, verdict->findings) {
        if (finding->severity >= at_least && g_str_equal(finding->code, code))
            return finding;
    }
    return NULL;
}

Outcome verdict_outcome(const Verdict *verdict, const char *code)
{
    for (guint i = 0; i < verdict->outcomes->len; i++) {
        const RuleOutcome *rule = &g_array_index(verdict->outcomes, RuleOutcome, i);

        if (g_str_equal(rule->code, code))
            return rule->outcome;
    }
    return OUTCOME_UNKNOWN;
}
