/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The source's row. It has no find_gap: a node without ports, or whose ports were not read, keeps
 * the verdict of its GPUs.
 */
#include "network/private.h"

extern const char embedded_network_sh[];

static void write_probe(GString *script, G_GNUC_UNUSED const Settings *settings,
                        const ProbeRequest *request)
{
    if ((request->parts & PROBE_HEALTH) != PROBE_HEALTH)
        return;
    g_string_append(script, embedded_network_sh);
    g_string_append_printf(script, "probe_ports %d\n", READ_LIMIT_S);
}

static gint64 probe_time_s(G_GNUC_UNUSED const Settings *settings, const ProbeRequest *request)
{
    return (request->parts & PROBE_HEALTH) == PROBE_HEALTH ? READ_LIMIT_S : 0;
}

static gpointer parse(Snapshot *snapshot, const Evidence *evidence)
{
    const Criteria *criteria = evidence->criteria;
    int gbps = MIN(criteria->expect.port_rate_gbps, G_MAXINT / 1000);
    Network *network = g_new(Network, 1);

    *network = (Network){ .snapshot = snapshot,
                          .ports = snapshot->ports,
                          .log = kernel_log_read(snapshot, evidence, adapter_lines),
                          .stated_ports = criteria->expect.ports,
                          .stated_mbps = gbps > 0 ? gbps * 1000 : -1,
                          .is_booting = snapshot_is_booting(snapshot, criteria) };
    g_ptr_array_set_free_func(snapshot->ports, readings_free_port);
    readings_parse(network, evidence);
    past_load(network, criteria->memo);
    return network;
}

static void free_readings(gpointer readings)
{
    Network *network = readings;

    call_clear(&network->call);
    kernel_log_clear(&network->log);
    g_free(network);
}

#define FAULT SEVERITY_FAULT
#define WARNING SEVERITY_WARNING
#define NODE(function) 0, function, NULL
#define LINES (RULE_NEEDS_BOOT | RULE_LOGGED | RULE_BY_CAUSE | RULE_NO_BOARD)
#define DOWN (RULE_BOOT_GRACE | RULE_OUTAGE)
#define CABLE "check its cable and its port on the switch"

/* clang-format off */
static const Rule rules[] = {
    { "adapter-failed", FAULT, REMEDY_REBOOT, LINES | RULE_NEEDS_PART, NODE(rule_adapter_lines),
      "reboot the node, and have the adapter serviced if that does not help" },
    { "adapter-missing", FAULT, REMEDY_NONE, RULE_BOOT_GRACE | RULE_LEARNED,
      NODE(rule_adapter_missing), "check the adapter and its driver" },
    { "port-down", FAULT, REMEDY_NONE, DOWN | RULE_LEARNED, NODE(rule_port_down), CABLE },
    { "port-count", FAULT, REMEDY_NONE, DOWN, NODE(rule_port_count),
      "check the cables, or correct the setting ports" },
    { "port-flapping", FAULT, REMEDY_NONE, RULE_NO_PROOF, NODE(rule_port_flaps),
      "reseat or replace its cable" },

    { "port-never-up", WARNING, REMEDY_NONE, RULE_OUTAGE, NODE(rule_port_never_up),
      "check its cable, or state the node's ports in [expect]" },
    { "port-not-active", WARNING, REMEDY_NONE, RULE_OUTAGE, NODE(rule_port_not_active),
      "check the subnet manager" },
    { "port-flapped", WARNING, REMEDY_NONE, 0, NODE(rule_port_flaps), CABLE },
    { "port-errors", WARNING, REMEDY_NONE, 0, NODE(rule_port_errors), CABLE },
    { "port-slow", WARNING, REMEDY_NONE, 0, NODE(rule_port_slow), CABLE },
    { "port-unreadable", WARNING, REMEDY_NONE, 0, NODE(rule_port_unreadable),
      "an adapter's firmware may be dead, so read the kernel log" },
    { "adapter-narrow", WARNING, REMEDY_NONE, 0, NODE(rule_adapter_narrow),
      "reseat the adapter and its riser" },
    { "adapter-warning", WARNING, REMEDY_NONE, LINES, NODE(rule_adapter_lines), "watch for more" },

    { "adapter-link-event", SEVERITY_NOTE, REMEDY_NONE, LINES, NODE(rule_adapter_lines), NULL },
    { 0 },
};
/* clang-format on */

static const char *const causes[] = {
    "adapter fatal error",
    "adapter hardware error",
    "adapter command timeout",
    "adapter firmware error",
    "adapter too hot",
    "adapter TX timeout",
    "cable error",
    "link went down",
    "network adapter gone",
    "network port down",
    "InfiniBand port down",
    "RoCE port down",
    "# of # ports up",
    "port flapping",
    "port flapped",
    "port never up",
    "port not active",
    "port errors",
    "port counter full",
    "port slow",
    "ports do not answer",
    "PCIe x# of x#",
    NULL,
};

const Source network_source = {
    .name = "network",
    .write_probe = write_probe,
    .probe_time_s = probe_time_s,
    .lines = adapter_lines,
    .parse = parse,
    .free_readings = free_readings,
    .compare = compare_nodes,
    .rules = rules,
    .causes = causes,
};
