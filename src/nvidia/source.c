/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The source's row: what it asks of a node, and the order in which its sections are read. */
#include "nvidia/private.h"

extern const char embedded_nvidia_sh[];
extern const char embedded_bus_awk[];
extern const char embedded_xml_awk[];
extern const char embedded_kernel_log_awk[];

/* What uses a GPU outside any job on a healthy node. */
#define USUAL_DAEMONS                                                                              \
    "nv-hostengine,dcgm-exporter,dcgmi,nvvs,nvidia_gpu_exporter,nvidia-smi,nvidia-persistenced,"   \
    "nv-fabricmanager,nvidia-imex,nvidia-cuda-mps-server,nvidia-cuda-mps-control,Xorg,X,Xwayland," \
    "gnome-shell,gnome-remote-desktop-daemon"

enum { KERNEL_LOG_LIMIT_S = 30 };

static void write_probe(GString *script, const Settings *settings, const ProbeRequest *request)
{
    const char *smi = settings->probe.nvidia_smi;
    g_autofree char *daemons = g_strjoin(",", USUAL_DAEMONS, settings->probe.daemons, NULL);

    if (!(request->parts & (PROBE_GPUS | PROBE_KERNEL_LOG)))
        return;
    g_string_append_printf(script, "smi_limit=%d\n", settings->misc.check_timeout_s);
    source_append_quoted(script, "smi=", smi ? smi : "nvidia-smi");
    source_append_quoted(script, "daemons=", request->parts & PROBE_PROCESSES ? daemons : "");
    source_append_program(script, "bus_awk=", embedded_bus_awk);
    source_append_program(script, "xml_awk=", embedded_xml_awk);
    source_append_program(script, "kernel_awk=", embedded_kernel_log_awk);
    g_string_append(script, embedded_nvidia_sh);
    if (request->parts & PROBE_GPUS)
        g_string_append(script, "probe_gpus\n");
    if (request->parts & PROBE_KERNEL_LOG)
        g_string_append_printf(script, "probe_kernel_log %d\n", KERNEL_LOG_LIMIT_S);
    if (request->parts & PROBE_DAILY)
        g_string_append(script, "probe_table\n");
}

static gint64 probe_time_s(const Settings *settings, G_GNUC_UNUSED const ProbeRequest *request)
{
    return (gint64)settings->misc.check_timeout_s * CALL_COUNT + KERNEL_LOG_LIMIT_S;
}

static void parse_list(Nvidia *nvidia, const Section *section)
{
    const GString *text = call_record(&nvidia->smi[CALL_LIST], section);

    nvidia->earlier_call = section && section->end == SECTION_CUT &&
                           g_str_has_prefix(section->text->str, "earlier-call");
    if (!text)
        return;
    smi_parse_list(nvidia, text);
    smi_parse_errors(nvidia, CALL_LIST, text);
}

/* TRUE if the document is whole. */
static gboolean parse_xml(Nvidia *nvidia, SmiCall which, const Section *section, GString *errors)
{
    const GString *text = call_record(&nvidia->smi[which], section);

    if (!text)
        return FALSE;
    gboolean whole = smi_parse_xml(nvidia, text, errors);
    process_list_parse(nvidia->snapshot, text);
    return whole;
}

static void parse_details(Nvidia *nvidia, const Evidence *evidence)
{
    g_autoptr(GString) xml_errors = g_string_new(NULL);
    g_autoptr(GString) survivor_errors = g_string_new(NULL);
    const GString *links =
        call_record(&nvidia->smi[CALL_NVLINK], evidence_section(evidence, SECTION_NVLINK));
    const GString *errors[CALL_COUNT] = {
        [CALL_XML] = xml_errors, [CALL_NVLINK] = links, [CALL_SURVIVORS] = survivor_errors
    };

    if (links)
        smi_parse_nvlink(nvidia, links);
    nvidia->snapshot->processes_listed =
        parse_xml(nvidia, CALL_XML, evidence_section(evidence, SECTION_XML), xml_errors);
    nvidia->survivors_whole = parse_xml(
        nvidia, CALL_SURVIVORS, evidence_section(evidence, SECTION_SURVIVORS), survivor_errors);

    /* The errors come last, when the addresses of the other GPUs show which one each is about. */
    for (SmiCall which = CALL_XML; which <= CALL_SURVIVORS; which++) {
        if (call_is_done(&nvidia->smi[which]))
            smi_parse_errors(nvidia, which, errors[which]);
    }
}

static void parse_kernel_log(Nvidia *nvidia, const Section *section)
{
    Call *call = &nvidia->snapshot->kernel_log;
    const GString *text = call_record(call, section);

    if (!text)
        return;
    if (call->status != 0)
        call->words = call_quote(text);
    kernel_log_parse(nvidia, text);
}

static void parse_table(Nvidia *nvidia, const Section *section)
{
    const GString *text = call_record(&nvidia->smi[CALL_TABLE], section);

    if (text)
        smi_parse_table(nvidia, text);
}

static void discard_worthless_answers(Nvidia *nvidia)
{
    /* On a node with another maker's GPUs, the failures of NVIDIA's driver say nothing. */
    for (int i = 0; bus_has_only_others(nvidia) && i < CALL_COUNT; i++)
        nvidia->answers[i] = SMI_REFUSED;
    SmiAnswer answer = nvidia->answers[CALL_LIST];
    if (answer != SMI_OK && answer != SMI_GPU_LOST && answer != SMI_NO_DEVICES)
        nvidia->listed_gpus = nvidia->listed_units = -1;
}

/* -L shows a GPU in MIG mode that has no instances like any other. Only the XML has its mode. */
static int count_units(const Nvidia *nvidia)
{
    int units = nvidia->listed_units;

    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (units > 0 && gpu_list_units(gpu) == 0)
            units -= nvidia_gpu(gpu)->listed_units;
    }
    return units;
}

static gpointer parse(Snapshot *snapshot, const Evidence *evidence)
{
    Nvidia *nvidia = g_new(Nvidia, 1);

    *nvidia = (Nvidia){ .snapshot = snapshot,
                        .gpus = snapshot->gpus,
                        .listed_gpus = -1,
                        .listed_units = -1,
                        .attached_gpus = -1,
                        .corrupt = g_ptr_array_new_with_free_func(g_free),
                        .slots = g_ptr_array_new_with_free_func(gpu_list_free_slot),
                        .bus_devices = -1,
                        .events = g_ptr_array_new_with_free_func(kernel_event_free) };
    g_ptr_array_set_free_func(snapshot->gpus, nvidia_gpu_free);
    g_ptr_array_set_free_func(snapshot->ignored, nvidia_gpu_free);
    parse_list(nvidia, evidence_section(evidence, SECTION_LIST));
    parse_details(nvidia, evidence);
    parse_table(nvidia, evidence_section(evidence, SECTION_TABLE));
    bus_parse(nvidia, evidence_section(evidence, SECTION_BUS),
              evidence_section(evidence, SECTION_XML));
    parse_kernel_log(nvidia, evidence_section(evidence, SECTION_KERNEL));
    nvidia->uvm_log = kernel_log_read(snapshot, evidence, uvm_lines);
    ignore_apply(nvidia, evidence->criteria);
    discard_worthless_answers(nvidia);
    if (!snapshot->in_job && !gaps_list_is_unreadable(nvidia))
        snapshot->gpus_found = count_units(nvidia);
    return nvidia;
}

static void free_readings(gpointer readings)
{
    Nvidia *nvidia = readings;

    for (int i = 0; i < CALL_COUNT; i++)
        call_clear(&nvidia->smi[i]);
    g_ptr_array_unref(nvidia->corrupt);
    g_ptr_array_unref(nvidia->slots);
    g_ptr_array_unref(nvidia->events);
    kernel_log_clear(&nvidia->uvm_log);
    g_free(nvidia);
}

static void update_memo(const Judge *judge, gconstpointer readings)
{
    reset_update_memo(judge, readings);
    swap_update_memo(judge, readings);
    inforom_update_memo(judge, readings);
    count_update_memo(judge, readings);
    ignore_update_memo(judge, readings);
}

const Source nvidia_source = {
    .name = "nvidia",
    .write_probe = write_probe,
    .probe_time_s = probe_time_s,
    .lines = uvm_lines,
    .parse = parse,
    .free_readings = free_readings,
    .update_memo = update_memo,
    .rules = nvidia_rules,
    .causes = nvidia_causes,
    .service = NVIDIA_SERVICE,
    .find_gap = gaps_find,
};
