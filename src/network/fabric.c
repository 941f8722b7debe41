/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which ports jobs use. A port that was never cabled looks just like one that has failed, so only
 * positive signs count: it is up or has been, or ports like it are. An Ethernet port must also be
 * one of several like ports at the node's top rate, and lack the default route. The others are for
 * management and storage.
 */
#include "network/private.h"

#include <string.h>

/* More InfiniBand functions in a slot than a card has: it may be the bridge of a B200 board. */
enum { CROWDED_SLOT = 3 };

static gboolean is_ethernet(const NetPort *port)
{
    return port->port.layer == LINK_ETHERNET;
}

static gboolean is_up(const NetPort *port)
{
    return port->port.state == PORT_UP;
}

gboolean fabric_is_down(const NetPort *port)
{
    return port->port.state == PORT_DOWN || port->port.state == PORT_WAITING;
}

gboolean fabric_is_unread(const NetPort *port)
{
    return port->port.state == PORT_UNREAD || port->port.state == PORT_BLOCKED;
}

static char function_of(const NetPort *port)
{
    const char *pci = port->port.id.pci;

    return pci ? pci[strlen(pci) - 1] : (char)'0';
}

static gboolean is_first_of_card(const NetPort *port)
{
    return port->number <= 1 && function_of(port) == '0';
}

static gboolean are_alike(const NetPort *port, const NetPort *other)
{
    return port->port.layer == other->port.layer && port->model &&
           g_strcmp0(port->model, other->model) == 0;
}

gboolean fabric_are_siblings(const NetPort *port, const NetPort *other)
{
    return are_alike(port, other) && port->number == other->number &&
           function_of(port) == function_of(other) &&
           port->has_default_route == other->has_default_route;
}

static gint64 best_mbps(const NetPort *port)
{
    return MAX(port->port.rate_mbps, port->past.best_mbps);
}

/* With the past, so that slower ports do not become the fabric while that is down. */
static gint64 find_top_mbps(const Network *network)
{
    gint64 top = 1;

    FOR_EACH (const NetPort, port, network->ports)
        top = MAX(top, best_mbps(port));
    return network->stated_mbps > 0 ? MIN(top, network->stated_mbps) : top;
}

static gboolean is_in_crowded_slot(const Network *network, const NetPort *port)
{
    const char *pci = port->port.id.pci;
    int count = 0;

    FOR_EACH (const NetPort, other, network->ports) {
        count += pci && other->port.id.pci && other->port.layer == LINK_INFINIBAND &&
                 strncmp(pci, other->port.id.pci, strlen(pci) - 1) == 0;
    }
    return count >= CROWDED_SLOT;
}

/* The Ethernet ports of its model that reach the top rate, itself too. */
static int count_fast(const Network *network, const NetPort *port, gint64 top, gboolean any_route)
{
    int count = 0;

    FOR_EACH (const NetPort, other, network->ports) {
        count += are_alike(port, other) && best_mbps(other) >= top &&
                 (any_route || !other->has_default_route);
    }
    return count;
}

/* A site that states a count for a node with only Ethernet has named its fastest ports. */
static gboolean is_ethernet_stated(const Network *network)
{
    FOR_EACH (const NetPort, port, network->ports) {
        if (!is_ethernet(port) && (is_up(port) || port->past.up_sweeps > 0))
            return FALSE;
    }
    return network->stated_ports > 0;
}

static gboolean is_used(const Network *network, const NetPort *port, gint64 top)
{
    gboolean was_used = port->past.up_sweeps > 0;

    if (port->port.state == PORT_GONE)
        return TRUE;
    if (!is_ethernet(port)) {
        return was_used || is_up(port) ||
               (port->port.state != PORT_DOWN && is_first_of_card(port) &&
                !is_in_crowded_slot(network, port));
    }
    if (is_ethernet_stated(network))
        return was_used || (best_mbps(port) >= top && !port->has_default_route);
    return best_mbps(port) >= top && !port->has_default_route &&
           (was_used || count_fast(network, port, top, FALSE) > 1);
}

/* Where the node would lack the stated ports even with all of them up, like ports make them up. */
static void widen_to_stated(const Network *network, gint64 top)
{
    int room = 0;

    FOR_EACH (const NetPort, port, network->ports) {
        gboolean could_serve = !is_ethernet(port) || count_fast(network, port, top, TRUE) > 0;

        room += port->port.is_fabric || (could_serve && !is_up(port) && is_first_of_card(port));
    }
    FOR_EACH (NetPort, port, network->ports) {
        if (room < network->stated_ports && is_up(port) && count_fast(network, port, top, TRUE))
            port->port.is_fabric = TRUE;
    }
}

/* A lone card or a tie proves nothing, and many sites cable only the first port of some cards. */
static int count_siblings_up(const Network *network, const NetPort *port)
{
    int all = 0;
    int up = 0;

    if (port->port.state != PORT_DOWN || !is_first_of_card(port))
        return 0;
    FOR_EACH (const NetPort, other, network->ports) {
        all += fabric_are_siblings(port, other);
        up += fabric_are_siblings(port, other) && is_up(other) && other->port.is_fabric;
    }
    return up * 2 > all ? up : 0;
}

/* If any ports reach the stated rate, then those of a slower model are for something else. */
static gboolean counts_as_stated(const Network *network, const NetPort *port)
{
    gboolean any_reach = FALSE;

    FOR_EACH (const NetPort, other, network->ports) {
        if (!other->port.is_fabric || network->stated_mbps < 0 ||
            best_mbps(other) < network->stated_mbps)
            continue;
        if (are_alike(port, other))
            return TRUE;
        any_reach = TRUE;
    }
    return !any_reach || !is_up(port);
}

static gboolean has_failed(const NetPort *port)
{
    PortState state = port->port.state;

    return port->port.is_fabric && (state == PORT_GONE || state == PORT_BLOCKED ||
                                    (state == PORT_DOWN && !port->port.is_in_outage));
}

void fabric_classify(const Network *network)
{
    gint64 top = find_top_mbps(network);

    FOR_EACH (NetPort, port, network->ports)
        port->port.is_fabric = is_used(network, port, top);
    if (is_ethernet_stated(network))
        widen_to_stated(network, top);
    FOR_EACH (NetPort, port, network->ports)
        port->counts_as_stated = port->port.is_fabric && counts_as_stated(network, port);

    /* A site that has all the ports which it has stated knows of the others. */
    gboolean has_all =
        network->stated_ports >= 0 && fabric_count_up(network) >= network->stated_ports;
    FOR_EACH (NetPort, port, network->ports) {
        port->siblings_up = count_siblings_up(network, port);
        port->is_wanted =
            !has_all && !is_up(port) && (port->siblings_up > 0 || port->past.like_nodes_up);
        port->port.is_fabric |= port->is_wanted;
        port->port.is_in_outage = port->past.outage > 0 && !is_up(port);
        port->port.has_failed = !network->is_booting && has_failed(port);
        port->port.down_by_s = port->port.state == PORT_DOWN && port->past.up_sweeps == 0
                                   ? network->first_seen_s
                                   : G_MAXDOUBLE;
    }
}

int fabric_count_up(const Network *network)
{
    int count = 0;

    FOR_EACH (const NetPort, port, network->ports)
        count += port->counts_as_stated && is_up(port);
    return count;
}
