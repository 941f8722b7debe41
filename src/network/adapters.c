/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules about the adapters that have fabric ports: their presence, PCIe links and firmware. */
#include "network/private.h"

#include "util/span.h"
#include "util/text.h"

typedef enum {
    MLX5_FATAL,
    MLX5_UNRECOVERABLE,
    MLX5_TIMEOUT,
    MLX5_MISSED,
    MLX5_RECOVERED,
    MLX5_CABLE_ERROR,
    MLX5_HOT,
    MLX5_STALLED,
    MLX5_UNPLUGGED,
    MLX5_KINDS
} Kind;

/* An interface, or a function with a line number that varies by kernel, may precede the text. */
#define MLX5(text)                                                                                 \
    {                                                                                              \
        "mlx5_core " LINE_ADDRESS "( [^ :]+)?: ([^ ]+[(]pid [0-9]+[)]: )?" text, LINE_ADDRESS      \
    }

const LinePattern adapter_lines[MLX5_KINDS + 1] = {
    [MLX5_FATAL] = MLX5("(Fatal error [0-9]+ detected|health recovery (failed|flow aborted))"),
    [MLX5_UNRECOVERABLE] = MLX5("synd 0x8: "),
    [MLX5_TIMEOUT] = MLX5("[^ ]+ timeout. Will cause a leak"),
    [MLX5_MISSED] = MLX5("device.s health compromised"),
    [MLX5_RECOVERED] = MLX5("health recovery succeeded"),
    [MLX5_CABLE_ERROR] = MLX5("Port module event\\[error\\]"),
    [MLX5_HOT] = MLX5("High temperature on sensors"),
    [MLX5_STALLED] = MLX5("TX timeout detected"),
    [MLX5_UNPLUGGED] = MLX5("(Link down|Port module event: module [0-9]+, Cable unplugged)"),
};

static const struct {
    const char *cause;
    const char *text;
    const char *advice; /* NULL: the rule's */
} meanings[MLX5_KINDS] = {
    [MLX5_FATAL] = { "adapter fatal error", "logged a fatal error", NULL },
    [MLX5_UNRECOVERABLE] = { "adapter hardware error", "logged an unrecoverable error", NULL },
    [MLX5_TIMEOUT] = { "adapter command timeout", "did not answer a command in time", NULL },
    [MLX5_MISSED] = { "adapter firmware error", "logged that its health is compromised", NULL },
    [MLX5_CABLE_ERROR] = { "cable error", "logged a cable error", "check the cable" },
    [MLX5_HOT] = { "adapter too hot", "logged a high temperature", "check the node's cooling" },
    [MLX5_STALLED] = { "adapter TX timeout", "logged a TX timeout", NULL },
    [MLX5_UNPLUGGED] = { "link went down", "logged that its link went down", NULL },
};

/* The fabric ports at the address that a line names. */
typedef struct {
    const NetPort *first; /* NULL if there are none */
    gboolean works;       /* all are up */
    gboolean is_dead;     /* one has failed, perhaps of what the line says */
} Adapter;

static Adapter find_adapter(const Network *network, const LogLine *line)
{
    Adapter adapter = { .works = TRUE };

    FOR_EACH (const NetPort, port, network->ports) {
        if (!port->port.is_fabric || g_strcmp0(port->port.id.pci, line->subject) != 0)
            continue;
        if (!adapter.first)
            adapter.first = port;
        adapter.works = adapter.works && port->port.state == PORT_UP;
        adapter.is_dead |= port_has_failed_of(&port->port, line->stamp_s);
    }
    return adapter;
}

static gboolean has_recovered(const Network *network, const LogLine *line)
{
    const LogLine *recovery = kernel_log_find(&network->log, MLX5_RECOVERED, line->subject);

    return recovery && recovery->stamp_s >= line->stamp_s;
}

static gboolean is_repeated(const Judge *judge, const LogLine *line)
{
    return line->count > 1 && !kernel_is_acknowledged(judge, line->before_s) &&
           line->stamp_s - line->before_s <= DAY_S;
}

static Severity grade(const Judge *judge, const LogLine *line, const Adapter *adapter)
{
    gboolean is_recent = kernel_is_recent(judge, line->stamp_s);
    /* A port that fails long after the recovery has some other trouble. */
    gboolean is_over = has_recovered(judge->readings, line) && (!adapter->is_dead || !is_recent);

    switch ((Kind)line->kind) {
    case MLX5_UNRECOVERABLE:
        return SEVERITY_FAULT;
    case MLX5_FATAL:
        return is_over ? SEVERITY_WARNING : SEVERITY_FAULT;
    case MLX5_TIMEOUT:
        return is_over || !is_repeated(judge, line) ? SEVERITY_WARNING : SEVERITY_FAULT;
    case MLX5_MISSED:
        return adapter->is_dead && is_recent ? SEVERITY_FAULT : SEVERITY_WARNING;
    case MLX5_UNPLUGGED:
        return is_recent && !kernel_is_early(line->stamp_s) ? SEVERITY_NOTE : SEVERITY_IGNORE;
    case MLX5_RECOVERED:
        return SEVERITY_IGNORE;
    default:
        return SEVERITY_WARNING;
    }
}

static void report_line(Judge *judge, const LogLine *line, const Adapter *adapter)
{
    gboolean is_fault = judge->rule->severity == SEVERITY_FAULT;
    const char *doubt = is_fault ? kernel_find_doubt(judge, line, adapter->works) : NULL;
    const char *ending = text_or_empty(doubt);
    Sign sign = { .cause = meanings[line->kind].cause,
                  .part = &adapter->first->port.id,
                  .evidence = line->text,
                  .logged = kernel_line_times(line),
                  .advice = meanings[line->kind].advice,
                  .at_most = doubt ? SEVERITY_WARNING : SEVERITY_IGNORE };

    if (!is_fault && line->kind < MLX5_RECOVERED && has_recovered(judge->readings, line))
        ending = ", and has recovered";
    judge_report(judge, &sign, "%s%s", meanings[line->kind].text, ending);
}

void rule_adapter_lines(Judge *judge)
{
    const Network *network = judge->readings;

    ports_require_readings(judge);
    kernel_require_log(judge, &network->log);
    FOR_EACH (const LogLine, line, network->log.lines) {
        Adapter adapter = find_adapter(network, line);

        if (adapter.first && !kernel_is_acknowledged(judge, line->stamp_s) &&
            grade(judge, line, &adapter) == judge->rule->severity)
            report_line(judge, line, &adapter);
    }
}

void rule_adapter_missing(Judge *judge)
{
    const Network *network = judge->readings;

    ports_require_readings(judge);
    FOR_EACH (const NetPort, port, network->ports) {
        if (port->port.state == PORT_GONE)
            judge_report(judge, &(Sign){ .cause = "network adapter gone", .part = &port->port.id },
                         port->adapter
                             ? "was up in earlier sweeps, and its adapter is gone"
                             : "is missing: the adapters have moved, and fewer ports are up");
    }
}

static int width_of(const NetPort *port)
{
    return port->width;
}

void rule_adapter_narrow(Judge *judge)
{
    const Network *network = judge->readings;

    ports_require_readings(judge);
    FOR_EACH (const NetPort, port, network->ports) {
        int usual = port->port.is_fabric ? ports_find_usual(network, port, width_of) : -1;

        /* A link that is as wide as its slot was always so. */
        if (usual < 0 || port->width == port->slot_width)
            continue;
        g_autofree char *cause = g_strdup_printf("PCIe x%d of x%d", port->width, usual);
        judge_report(judge, &(Sign){ .cause = cause, .part = &port->port.id },
                     "is on a PCIe link of x%d, and most like adapters of the node on x%d",
                     port->width, usual);
    }
}
