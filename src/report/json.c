/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/json.h"

#include "report/report.h"
#include "util/text.h"

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    if (g_utf8_validate(text, -1, NULL))
        return json_string(text);
    g_autofree char *clean = text_clean(text, G_MAXSIZE);
    return json_string(clean);
}

json_t *json_reading(gint64 value)
{
    return value < 0 ? json_null() : json_integer(value);
}

json_t *json_time(gint64 time)
{
    return time ? json_integer(time) : json_null();
}

json_t *json_gpu_fields(const GpuId *gpu)
{
    return json_pack("{so so so so}", "pci", json_text(gpu->pci), "uuid", json_text(gpu->uuid),
                     "serial", json_text(gpu->serial), "index", json_reading(gpu->index));
}

json_t *json_gpu_id(const GpuId *gpu)
{
    return gpu_id_is_known(gpu) ? json_gpu_fields(gpu) : json_null();
}

json_t *json_device(const GpuId *gpu, const char *model, int mig_index)
{
    json_t *device = json_gpu_fields(gpu);

    json_object_set_new(device, "model", json_text(model));
    json_object_set_new(device, "mig_device", json_reading(mig_index));
    return device;
}

json_t *json_part(const Part *part)
{
    if (!part->name && !part->pci)
        return json_null();
    return json_pack("{so so}", "name", json_text(part->name), "pci", json_text(part->pci));
}

json_t *json_finding(const Finding *finding)
{
    return json_pack("{so ss ss so so so so}", "code", json_text(finding->code), "severity",
                     severity_names[finding->severity], "remedy", remedy_names[finding->remedy],
                     "message", json_text(finding->message), "gpu", json_gpu_id(&finding->gpu),
                     "part", json_part(&finding->part), "evidence", json_text(finding->evidence));
}

json_t *json_notes(const GPtrArray *notes)
{
    json_t *list = json_array();

    FOR_EACH (const Note, note, notes)
        json_array_append_new(list, json_pack("{so so sI so so}", "time", json_time(note->time),
                                              "node", json_text(note->node), "incident",
                                              (json_int_t)note->incident, "by", json_text(note->by),
                                              "text", json_text(note->text)));
    return list;
}

json_t *json_document(const char *key, json_t *list)
{
    return json_pack("{si so}", "version", 1, key, list);
}

static void add_gpus(json_t *list, const GPtrArray *gpus, gboolean ignored)
{
    FOR_EACH (const Gpu, gpu, gpus) {
        json_t *entry = gpu_id_is_known(&gpu->id) ? json_gpu_id(&gpu->id) : json_object();

        json_object_set_new(entry, "model", json_text(gpu->model));
        json_object_set_new(entry, "answers", json_boolean(gpu->state == GPU_READ));
        json_object_set_new(entry, "temperature_c", json_reading(gpu->temperature_c));
        json_object_set_new(entry, "ignored", json_boolean(ignored));
        json_array_append_new(list, entry);
    }
}

static json_t *json_port(const Port *port)
{
    return json_pack("{so so ss ss so sb}", "name", json_text(port->id.name), "pci",
                     json_text(port->id.pci), "link_layer", link_layer_names[port->layer], "state",
                     port_state_names[port->state], "rate_gbps",
                     port->rate_mbps < 0 ? json_null() : json_real(port->rate_mbps / 1000.0),
                     "fabric", port->is_fabric);
}

static void add_details(json_t *node, const Case *c)
{
    json_t *gpus = json_array();
    json_t *ports = json_array();
    json_t *rules = json_array();

    if (c->verdict) {
        add_gpus(gpus, c->snapshot->gpus, FALSE);
        add_gpus(gpus, c->snapshot->ignored, TRUE);
        FOR_EACH (const Port, port, c->snapshot->ports)
            json_array_append_new(ports, json_port(port));
    }
    for (guint i = 0; c->verdict && i < c->verdict->outcomes->len; i++) {
        const RuleOutcome *rule = &g_array_index(c->verdict->outcomes, RuleOutcome, i);

        json_array_append_new(rules, json_pack("{so ss so}", "code", json_text(rule->code),
                                               "outcome", outcome_names[rule->outcome], "why",
                                               json_text(rule->detail)));
    }
    json_object_set_new(node, "gpus", gpus);
    json_object_set_new(node, "ports", ports);
    json_object_set_new(node, "rules", rules);
}

static json_t *json_node(const Case *c)
{
    const Verdict *verdict = c->verdict;
    Result result = case_result(c);
    g_autofree char *detail = results_detail(c);
    gboolean judged = result != RESULT_UNKNOWN && result != RESULT_SKIPPED;
    const char *why = judged && c->decision.why ? c->decision.why : detail;
    json_t *findings = json_array();

    for (guint i = 0; verdict && i < verdict->findings->len; i++)
        json_array_append_new(findings, json_finding(verdict->findings->pdata[i]));
    return json_pack(
        "{so ss so so so so so}", "name", json_text(c->node->name), "result", result_names[result],
        "expected", json_reading(verdict ? verdict->expected : c->node->gpus), "found",
        json_reading(verdict ? verdict->found : -1), "action",
        json_text(action_names[c->decision.action]), "why", json_text(why), "findings", findings);
}

json_t *json_results(const GPtrArray *cases, gboolean verbose)
{
    json_t *nodes = json_array();

    FOR_EACH (const Case, c, cases) {
        json_t *node = json_node(c);

        if (verbose)
            add_details(node, c);
        json_array_append_new(nodes, node);
    }
    return json_document("nodes", nodes);
}
