/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whether the node has all its GPUs. Too few for the GRES is a fault. Where other GPUs make up the
 * count, one sign of a missing GPU is a warning: too few of a type, or a slot that nvidia-smi no
 * longer lists. Too few of a type, and a GPU that the node shows but has not started, is a fault.
 */
#include "nvidia/private.h"

#include "util/span.h"
#include "util/text.h"

#define MEMO_GONE "gone since"
#define CREATE_INSTANCES "create the MIG instances with nvidia-smi mig -cgi PROFILES -C"

enum { MOST_NAMED = 8 };

/* Whether each listed GPU has its address, so that any other address is known to be unlisted. */
static gboolean knows_addresses(const Nvidia *nvidia)
{
    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (!gpu->id.pci)
            return FALSE;
    }
    return nvidia->snapshot->gpus_found >= 0;
}

static gboolean is_unlisted(const Nvidia *nvidia, const Slot *slot)
{
    return !slot->is_elsewhere && knows_addresses(nvidia) &&
           !snapshot_gpu_at(nvidia->snapshot, slot->id.pci) &&
           !ignore_has(nvidia->snapshot, slot->id.pci);
}

/* A node that has none of its earlier boards is another machine, as a cloud's may be. */
static gboolean is_same_machine(const Judge *judge)
{
    FOR_EACH (const GpuId, board, judge->criteria->boards) {
        if (judge_has_board(judge->snapshot, board))
            return TRUE;
    }
    return judge->snapshot->gpus->len == 0;
}

static void add_once(GPtrArray *missing, const GpuId *id)
{
    if (!gpu_id_array_find(missing, id->pci))
        gpu_id_array_add(missing, id);
}

/* Each GPU that the history, the bus or the kernel log knows, and nvidia-smi does not list. */
static GPtrArray *list_missing(const Judge *judge, const Nvidia *nvidia)
{
    GPtrArray *missing = gpu_id_array_new();

    FOR_EACH (const GpuId, board, judge->criteria->boards) {
        if (!judge_has_board(judge->snapshot, board) && is_same_machine(judge))
            add_once(missing, &(GpuId){ -1, board->pci, board->uuid, board->serial });
    }
    FOR_EACH (const Slot, slot, nvidia->slots) {
        if (is_unlisted(nvidia, slot))
            add_once(missing, &slot->id);
    }
    FOR_EACH (const KernelEvent, event, nvidia->events) {
        const Slot *slot = gpu_list_find_slot(nvidia, event->pci);
        Slot logged = { .id = { .index = -1, .pci = event->pci } };

        if (!event->is_switch && !slot && is_unlisted(nvidia, &logged))
            add_once(missing, &logged.id);
    }
    return missing;
}

static const char *whereabouts(const Nvidia *nvidia, const char *pci)
{
    const Slot *slot = gpu_list_find_slot(nvidia, pci);

    if (bus_has_lost(nvidia, pci))
        return "is off the bus";
    if (slot && slot->is_elsewhere)
        return "is on the bus, but bound to another driver";
    if (slot && (slot->on_bus || slot->start_failure))
        return "is on the bus, but was not started";
    return "was seen before, and is gone";
}

static void append_missing(GString *text, const Nvidia *nvidia, const GpuId *id)
{
    g_string_append(text, id->pci);
    if (id->serial || id->uuid)
        g_string_append_printf(text, " (%s %s)", id->serial ? "serial" : "UUID",
                               id->serial ? id->serial : id->uuid);
    g_string_append_printf(text, " %s", whereabouts(nvidia, id->pci));
}

static const char *start_failure_at(const Nvidia *nvidia, const char *pci)
{
    const Slot *slot = gpu_list_find_slot(nvidia, pci);

    return slot ? slot->start_failure : NULL;
}

/* Whether the node itself shows a GPU that nvidia-smi does not list. */
static gboolean has_second_sign(const Nvidia *nvidia)
{
    FOR_EACH (const Slot, slot, nvidia->slots) {
        if (is_unlisted(nvidia, slot) && (slot->on_bus || slot->start_failure))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_mig_empty(const Gpu *gpu)
{
    return gpu_list_units(gpu) == 0;
}

/* Appends the GPUs in MIG mode that have no instances, and gives how many there are. */
static int append_mig_empty(GString *text, const Nvidia *nvidia, Sign *sign)
{
    int count = 0;

    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (!is_mig_empty(gpu) || !gpu->id.pci)
            continue;
        sign->about = count == 0 ? &gpu->id : NULL;
        if (count++ < MOST_NAMED)
            g_string_append_printf(text, "%s %s", count > 1 ? "," : ":", gpu->id.pci);
    }
    if (count > 0)
        g_string_append_printf(text, " %s in MIG mode with no instances", count > 1 ? "are" : "is");
    return count;
}

/* Whether the node has too few MIG devices for its GRES, though it seems to have their GPUs. */
static gboolean lacks_instances(const Judge *judge)
{
    int profiled = gres_types_count_profiled(judge->criteria);
    gboolean has_history = judge->criteria->boards->len > 0;
    gboolean uses_mig = FALSE;
    int instances = 0;

    FOR_EACH (const Gpu, gpu, judge->snapshot->gpus) {
        instances += gpu->mig_devices;
        uses_mig |= gpu->mig == FLAG_YES;
    }
    if (profiled == 0)
        return has_history && uses_mig;
    return (has_history || uses_mig) && instances < profiled;
}

/* Such a GPU is usually meant for a guest, so it is named only where nothing else explains. */
static void add_bound_elsewhere(GPtrArray *missing, const Nvidia *nvidia)
{
    FOR_EACH (const Slot, slot, nvidia->slots) {
        if (slot->is_elsewhere && !snapshot_gpu_at(nvidia->snapshot, slot->id.pci) &&
            !ignore_has(nvidia->snapshot, slot->id.pci))
            add_once(missing, &slot->id);
    }
}

/* `detail` follows the cause in the message. */
static void report_missing(Judge *judge, const char *cause, const char *detail)
{
    const Nvidia *nvidia = judge->readings;
    g_autoptr(GPtrArray) missing = list_missing(judge, nvidia);
    g_autoptr(GString) text = g_string_new(detail);
    Sign sign = { .cause = cause, .evidence = nvidia->smi[CALL_LIST].words };
    int empty = append_mig_empty(text, nvidia, &sign);
    gboolean needs_instances = missing->len == 0 && (empty > 0 || lacks_instances(judge));

    if (missing->len == 0 && !needs_instances)
        add_bound_elsewhere(missing, nvidia);
    for (guint i = 0; i < MIN(missing->len, MOST_NAMED); i++) {
        const GpuId *id = missing->pdata[i];

        g_string_append(text, i > 0 || empty > 0 ? "; " : ": ");
        append_missing(text, nvidia, id);
        sign.about = missing->len == 1 ? id : NULL;
        if (start_failure_at(nvidia, id->pci))
            sign.evidence = start_failure_at(nvidia, id->pci);
    }
    if (needs_instances) {
        sign.no_remedy = TRUE;
        sign.advice = CREATE_INSTANCES;
    } else if (empty > 0) {
        sign.advice = "reboot the node, and then " CREATE_INSTANCES;
    } else if (missing->len == 0 && knows_addresses(nvidia) && bus_is_believable(nvidia) &&
               judge->snapshot->ignored->len == 0) {
        g_string_append(text, ": the rest is off the bus (address unknown), or the GRES is wrong");
    }
    judge_report(judge, &sign, "%s%s", cause, text->str);
}

static char *name_shortage(int found, int expected)
{
    return g_strdup_printf("%d of %d GPU%s found", found, expected, text_plural(expected));
}

static void report_too_few(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    g_autofree char *cause = name_shortage(judge->verdict->found, judge->criteria->gpus);
    g_autoptr(GString) detail = g_string_new(NULL);
    gboolean has_instances = FALSE;

    FOR_EACH (const Gpu, gpu, nvidia->gpus)
        has_instances |= gpu->mig_devices > 0;
    if (has_instances)
        g_string_append(detail, ", counting MIG devices");
    if (judge->snapshot->ignored->len > 0)
        g_string_append(detail, ", not counting ignore_gpus, which the GRES must leave out too");
    report_missing(judge, cause, detail->str);
}

/* Whether the GPUs that nvidia-smi lacks are another maker's, by both the bus and the GRES. */
static gboolean excuse_other_maker(Judge *judge, int shortfall)
{
    const Nvidia *nvidia = judge->readings;

    if (shortfall > MIN(nvidia->other_gpus, gres_types_count_foreign(judge->criteria)))
        return FALSE;
    judge_unknown(judge, "the GRES has another maker's GPUs");
    if (!judge->verdict->unknown)
        judge->verdict->unknown =
            g_strdup_printf("some of its GPUs are made by %s, and only NVIDIA's can be checked",
                            nvidia->other_maker);
    return TRUE;
}

static void judge_types(Judge *judge)
{
    ShortType type;

    if (!gres_types_find_short(judge, &type))
        return;
    if (!has_second_sign(judge->readings)) {
        judge_unknown(judge, "there are too few GPUs of a type");
        return;
    }
    g_autofree char *cause = name_shortage(type.found, type.expected);
    g_autofree char *detail = g_strconcat(", of the type ", type.name, NULL);
    report_missing(judge, cause, detail);
}

void rule_gpu_missing(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    int expected = judge->criteria->gpus;
    int found = judge->verdict->found;

    if (!rules_require_list(judge))
        return;
    if (nvidia->answers[CALL_LIST] == SMI_GPU_LOST)
        judge_unknown(judge, "a GPU is lost");
    else if (expected < 0 && found == 0)
        report_missing(judge, "no GPU found", "");
    else if (expected < 0)
        judge_unknown(judge, "the expected count is not known");
    else if (found >= expected)
        judge_types(judge);
    else if (!excuse_other_maker(judge, expected - found))
        report_too_few(judge);
}

/* Whether the count is met, or not known, so that gpu-missing has said nothing. */
static gboolean is_count_met(const Judge *judge, const Nvidia *nvidia)
{
    return judge->verdict->found >= MAX(judge->criteria->gpus, 1) &&
           nvidia->answers[CALL_LIST] == SMI_OK;
}

static gboolean require_count_met(Judge *judge)
{
    gboolean met = is_count_met(judge, judge->readings) &&
                   verdict_outcome(judge->verdict, CODE_GPU_MISSING) != OUTCOME_FAIL;

    if (rules_require_list(judge) && !met)
        judge_unknown(judge, "a GPU is missing or lost");
    return met;
}

void rule_gpu_type_missing(Judge *judge)
{
    ShortType type;

    if (!require_count_met(judge) || !gres_types_find_short(judge, &type))
        return;
    g_autofree char *cause = name_shortage(type.found, type.expected);
    judge_report(judge, &(Sign){ .cause = cause, .advice = type.is_mig ? CREATE_INSTANCES : NULL },
                 "%s, of the type %s; other GPUs make up the count", cause, type.name);
}

/* The week of a board's warning begins when the node first has its count without it. */
void count_update_memo(const Judge *judge, const Nvidia *nvidia)
{
    if (!is_count_met(judge, nvidia))
        return;
    g_autoptr(GPtrArray) missing = list_missing(judge, nvidia);
    g_auto(GStrv) noted = g_key_file_get_keys(judge->memo, MEMO_GONE, NULL, NULL);

    for (char **pci = noted; pci && *pci; pci++) {
        if (!gpu_id_array_find(missing, *pci))
            g_key_file_remove_key(judge->memo, MEMO_GONE, *pci, NULL);
    }
    FOR_EACH (const GpuId, id, missing) {
        if (!g_key_file_has_key(judge->memo, MEMO_GONE, id->pci, NULL))
            g_key_file_set_int64(judge->memo, MEMO_GONE, id->pci, judge->snapshot->taken);
    }
}

/*
 * A GPU without a driver may be left so on purpose, a container may be given only some, and the log
 * may name one that was removed.
 */
static gboolean was_meant_to_work(const Judge *judge, const char *pci)
{
    const Nvidia *nvidia = judge->readings;
    const Slot *slot = gpu_list_find_slot(nvidia, pci);

    return gpu_id_array_find(judge->criteria->boards, pci) ||
           (slot &&
            ((slot->is_bound && nvidia->sees_host) || slot->is_dead || slot->start_failure));
}

void rule_gpu_gone(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;

    if (!require_count_met(judge))
        return;
    g_autoptr(GPtrArray) missing = list_missing(judge, nvidia);
    FOR_EACH (const GpuId, id, missing) {
        g_autoptr(GString) text = g_string_new("GPU ");
        g_autofree char *cause = g_strconcat("GPU gone at ", id->pci, NULL);

        if (!was_meant_to_work(judge, id->pci) ||
            !memo_is_recent(judge->memo, MEMO_GONE, id->pci, judge->snapshot->taken, WEEK_S))
            continue;
        append_missing(text, nvidia, id);
        judge_report(
            judge,
            &(Sign){ .cause = cause, .about = id, .evidence = start_failure_at(nvidia, id->pci) },
            "%s%s", text->str, judge->criteria->gpus < 0 ? "" : ", though the GRES count is met");
    }
}

GpuAnswer rule_mig_empty(Judge *judge, const Gpu *gpu)
{
    Sign sign = { .cause = "no MIG instances", .gpu = &gpu->id, .advice = CREATE_INSTANCES };

    /* Only a count that is met exactly shows that the GRES leaves this GPU out. */
    if (judge->criteria->gpus != judge->verdict->found)
        sign.severity = SEVERITY_WARNING;
    if (is_mig_empty(gpu) && is_count_met(judge, judge->readings))
        judge_report(judge, &sign, "is in MIG mode with no instances, and so counts as none");
    return GPU_JUDGED;
}

void rule_gpu_extra(Judge *judge)
{
    int expected = judge->criteria->gpus;
    int found = judge->verdict->found;

    if (expected < 0) {
        judge_unknown(judge, "the expected count is not known");
    } else if (rules_require_list(judge) && found > expected) {
        judge_report(judge, &(Sign){ .cause = "more GPUs than GRES" },
                     "%d GPU%s found, %d expected", found, text_plural(found), expected);
    }
}

void rule_attached_count(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    int attached = nvidia->attached_gpus;

    if (!rules_require_list(judge))
        return;
    if (attached < 0) {
        judge_unknown(judge, "the count was not read");
    } else if (nvidia->answers[CALL_LIST] == SMI_GPU_LOST) {
        judge_unknown(judge, "a GPU is lost");
    } else if (attached != nvidia->listed_gpus) {
        judge_report(judge, &(Sign){ .cause = "GPU counts disagree" },
                     "nvidia-smi lists %d GPU%s but says that %d are attached", nvidia->listed_gpus,
                     text_plural(nvidia->listed_gpus), attached);
    }
}
