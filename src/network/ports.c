/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rules about ports. Only the site's count and a port's own past make a fault. What its
 * siblings or like nodes suggest is a warning, since it may never have been cabled.
 */
#include "network/private.h"

#include "util/span.h"
#include "util/text.h"

enum { MOST_DOWNS = 255 }; /* where link_downed stops */

static const char *const counter_names[COUNTER_COUNT] = {
    "link_downed",     "link_error_recovery",         "symbol_error",
    "port_rcv_errors", "local_link_integrity_errors", "excessive_buffer_overrun_errors",
};

gboolean ports_require_readings(Judge *judge)
{
    const Network *network = judge->readings;

    if (!network->is_listed)
        judge_unknown(judge, "the ports were not listed");
    if (network->ports->len == 0)
        judge_unknown(judge, "it has no ports");
    FOR_EACH (const NetPort, port, network->ports) {
        if (port->port.is_fabric && fabric_is_unread(port))
            judge_unknown(judge, "a port was not read");
    }
    return network->is_listed;
}

gboolean ports_require_settled(Judge *judge)
{
    const Network *network = judge->readings;

    if (!network->is_booting || network->ports->len == 0)
        return ports_require_readings(judge);
    judge_unknown(judge, "the node has only just booted");
    return FALSE;
}

int ports_find_usual(const Network *network, const NetPort *port, int (*reading)(const NetPort *))
{
    int all = 0;
    int more = 0;
    int least = G_MAXINT;

    FOR_EACH (const NetPort, other, network->ports) {
        if (!fabric_are_siblings(port, other) || reading(other) < 0)
            continue;
        all++;
        if (other->port.is_fabric && reading(other) > reading(port)) {
            more++;
            least = MIN(least, reading(other));
        }
    }
    return reading(port) >= 0 && more * 2 > all ? least : -1;
}

void rule_port_down(Judge *judge)
{
    static const char *const causes[] = {
        [LINK_UNKNOWN] = "network port down",
        [LINK_INFINIBAND] = "InfiniBand port down",
        [LINK_ETHERNET] = "RoCE port down",
    };
    const Network *network = judge->readings;

    ports_require_readings(judge);
    FOR_EACH (const NetPort, port, network->ports) {
        if (!port->port.is_fabric || !past_is_learned(port))
            continue;
        if (port->port.state == PORT_DOWN)
            judge_report(judge,
                         &(Sign){ .cause = causes[port->port.layer], .part = &port->port.id },
                         "is down, and was up in earlier sweeps");
        else if (port->port.state != PORT_UP)
            judge_unknown(judge, "a port is gone or not active");
    }
}

static void append_ports_not_up(GString *text, const Network *network)
{
    const char *separator = ": ";

    FOR_EACH (const NetPort, port, network->ports) {
        g_autofree char *name = part_describe(&port->port.id);

        if (port->port.state == PORT_UP ||
            (!port->port.is_fabric && port->port.layer == LINK_ETHERNET))
            continue;
        g_string_append_printf(text, "%s%s is %s", separator, name,
                               port_state_names[port->port.state]);
        separator = ", ";
    }
}

void rule_port_count(Judge *judge)
{
    const Network *network = judge->readings;
    int up = fabric_count_up(network);
    int unread = 0;

    if (network->stated_ports < 0)
        judge_unknown(judge, "ports is not set");
    else if (!network->is_listed)
        judge_unknown(judge, "the ports were not listed");
    if (!network->is_listed || up >= network->stated_ports)
        return;
    FOR_EACH (const NetPort, port, network->ports)
        unread += fabric_is_unread(port);
    if (up + unread >= network->stated_ports) {
        judge_unknown(judge, "a port was not read");
        return;
    }
    g_autofree char *cause = g_strdup_printf("%d of %d ports up", up, network->stated_ports);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%d of %d fabric ports are up", up, network->stated_ports);
    append_ports_not_up(text, network);
    judge_report(judge, &(Sign){ .cause = cause }, "%s", text->str);
}

void rule_port_flaps(Judge *judge)
{
    const Network *network = judge->readings;
    gboolean wants_fault = judge->rule->severity == SEVERITY_FAULT;

    ports_require_readings(judge);
    FOR_EACH (const NetPort, port, network->ports) {
        int flaps = port->port.is_fabric ? past_count_flaps(port, judge->snapshot->taken) : 0;
        Sign sign = { .cause = wants_fault ? "port flapping" : "port flapped",
                      .part = &port->port.id };

        if (flaps >= FAULT_AFTER_FLAPS && wants_fault)
            judge_report(judge, &sign, "has flapped %d or more times in a day", FAULT_AFTER_FLAPS);
        else if (flaps > 0 && flaps < FAULT_AFTER_FLAPS && !wants_fault)
            judge_report(judge, &sign, "has flapped %d time%s in a day", flaps, text_plural(flaps));
    }
}

void rule_port_never_up(Judge *judge)
{
    const Network *network = judge->readings;

    if (!ports_require_settled(judge))
        return;
    FOR_EACH (const NetPort, port, network->ports) {
        Sign sign = { .cause = "port never up", .part = &port->port.id };

        if (!port->is_wanted || port->port.state != PORT_DOWN || past_is_learned(port))
            continue;
        if (port->siblings_up > 0)
            judge_report(judge, &sign, "is down, while %d like ports of the node are up",
                         port->siblings_up);
        else
            judge_report(judge, &sign, "is down, while the same port of like nodes is up");
    }
}

void rule_port_not_active(Judge *judge)
{
    const Network *network = judge->readings;

    if (!ports_require_settled(judge))
        return;
    FOR_EACH (const NetPort, port, network->ports) {
        if (port->port.is_fabric && port->port.state == PORT_WAITING)
            judge_report(judge, &(Sign){ .cause = "port not active", .part = &port->port.id },
                         "has a link but is not active, as in the state INIT or ARMED");
    }
}

static int rate_of(const NetPort *port)
{
    return port->port.rate_mbps;
}

static void report_slow(Judge *judge, const NetPort *port, gint64 wanted_mbps, const char *whose)
{
    if (rate_of(port) < wanted_mbps)
        judge_report(judge, &(Sign){ .cause = "port slow", .part = &port->port.id },
                     "runs at %g Gb/s, and %s %g", rate_of(port) / 1000.0, whose,
                     (double)wanted_mbps / 1000);
}

void rule_port_slow(Judge *judge)
{
    const Network *network = judge->readings;

    if (!ports_require_settled(judge))
        return;
    FOR_EACH (const NetPort, port, network->ports) {
        if (rate_of(port) < 0)
            continue;
        if (network->stated_mbps > 0 && port->counts_as_stated)
            report_slow(judge, port, network->stated_mbps, "port_rate_gbps is");
        else if (port->port.is_fabric && rate_of(port) < port->past.best_mbps)
            report_slow(judge, port, port->past.best_mbps, "has run at");
        else
            report_slow(judge, port, ports_find_usual(network, port, rate_of),
                        "most like ports of the node at");
    }
}

static void report_errors(Judge *judge, const NetPort *port, gint64 which)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (int i = 0; i < COUNTER_COUNT; i++) {
        if (which & 1 << i)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", counter_names[i]);
    }
    judge_report(judge, &(Sign){ .cause = "port errors", .part = &port->port.id },
                 "has had new errors within a day: %s", names->str);
}

void rule_port_errors(Judge *judge)
{
    const Network *network = judge->readings;

    ports_require_readings(judge);
    FOR_EACH (const NetPort, port, network->ports) {
        const Past *past = &port->past;

        if (!port->port.is_fabric)
            continue;
        if (port->new_errors)
            report_errors(judge, port, port->new_errors);
        else if (past->errors_rose > 0 && ABS(judge->snapshot->taken - past->errors_rose) < DAY_S)
            report_errors(judge, port, past->which_rose);
        else if (port->port.layer != LINK_ETHERNET && port->counts[COUNTER_DOWNS] == MOST_DOWNS)
            judge_report(judge,
                         &(Sign){ .cause = "port counter full",
                                  .part = &port->port.id,
                                  .advice = "clear its counters, as with perfquery -R" },
                         "has a link_downed of %d, its limit, so new flaps go unseen", MOST_DOWNS);
    }
}

/* The finding has no part, so that it stays the same one when the reader is stuck. */
void rule_port_unreadable(Judge *judge)
{
    const Network *network = judge->readings;
    Sign sign = { .cause = "ports do not answer" };

    ports_require_readings(judge);
    FOR_EACH (const NetPort, port, network->ports) {
        if (port->port.state != PORT_BLOCKED)
            continue;
        g_autofree char *name = part_describe(&port->port.id);
        if (network->call.end == SECTION_STUCK)
            judge_report(judge, &sign, "the ports were not read, since an earlier read is stuck");
        else
            judge_report(judge, &sign,
                         "%s gave no answer within %d s, and later ports were not read", name,
                         READ_LIMIT_S);
        return;
    }
}
