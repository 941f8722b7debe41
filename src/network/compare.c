/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What only the whole sweep can tell: that a port which was never up is up on like nodes, and that
 * many nodes have lost ports at once. Each node's memo then gets this sweep.
 */
#include "network/private.h"

#include "util/text.h"

enum {
    OUTAGE_NODES = 4,
    LEAST_LIKE_NODES = 2,
    SAME_SWEEP_S = 60,
};

/* The peer's readings, unless they are too few or too early to learn from. */
static Network *readings_of(const Peer *peer)
{
    Network *network = peer->readings;

    return network && network->is_listed && !network->is_booting ? network : NULL;
}

static gboolean is_in_service(const Peer *peer)
{
    return !peer->c->silenced && !(peer->c->node->state & NODE_OUT);
}

/* Like nodes */

/* How the same port reads on the nodes of one kind. */
typedef struct {
    int all;
    int up;
} Tally;

/* Nodes are alike if they have the same model of GPU, and the same adapters in the same slots. */
static guint kind_of(const Network *network)
{
    const GPtrArray *gpus = network->snapshot->gpus;
    guint kind = gpus->len ? g_str_hash(text_or_empty(((const Gpu *)gpus->pdata[0])->model)) : 0;

    FOR_EACH (const NetPort, port, network->ports)
        kind +=
            g_str_hash(text_or_empty(port->port.id.pci)) ^ g_str_hash(text_or_empty(port->model));
    return kind;
}

static Tally *find_tally(GHashTable *tallies, guint kind, const NetPort *port)
{
    const char *place = port->port.id.pci ? port->port.id.pci : port->port.id.name;
    g_autofree char *key = g_strdup_printf("%u %s %d", kind, place, port->number);
    Tally *tally = g_hash_table_lookup(tallies, key);

    if (!tally) {
        tally = g_new0(Tally, 1);
        g_hash_table_insert(tallies, g_steal_pointer(&key), tally);
    }
    return tally;
}

static void add_to_tallies(GHashTable *tallies, const Network *network)
{
    guint kind = kind_of(network);

    FOR_EACH (const NetPort, port, network->ports) {
        Tally *tally = find_tally(tallies, kind, port);

        tally->all += !fabric_is_unread(port);
        tally->up += port->port.state == PORT_UP && port->port.is_fabric;
    }
}

/* With too few others, as when one node is checked, the last sweep's answer stands. */
static gboolean take_tallies(GHashTable *tallies, const Network *network)
{
    guint kind = kind_of(network);
    gboolean changed = FALSE;

    FOR_EACH (NetPort, port, network->ports) {
        if (port->port.state != PORT_DOWN || past_is_learned(port))
            continue;
        const Tally *tally = find_tally(tallies, kind, port);
        int others = tally->all - 1;
        gboolean are_up = tally->up * 4 >= others * 3;
        if (others < LEAST_LIKE_NODES || are_up == (port->past.like_nodes_up != 0))
            continue;
        port->past.like_nodes_up = are_up;
        changed = TRUE;
    }
    return changed;
}

static void compare_like_nodes(Peer *peers, guint count)
{
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    for (Peer *peer = peers; peer < peers + count; peer++) {
        if (readings_of(peer))
            add_to_tallies(tallies, peer->readings);
    }
    for (Peer *peer = peers; peer < peers + count; peer++) {
        if (readings_of(peer) && take_tallies(tallies, peer->readings)) {
            fabric_classify(peer->readings);
            peer->changed = TRUE;
        }
    }
}

/* Outages */

static gboolean is_struck(const NetPort *port)
{
    return port->port.is_fabric &&
           (port->new_flaps > 0 ||
            (fabric_is_down(port) && port->past.up_sweeps > 0 && !port->past.is_known_down));
}

/* The node's first port that has gone down or flapped since the last sweep, or NULL. */
static const NetPort *find_struck(const Peer *peer)
{
    if (!readings_of(peer))
        return NULL;
    FOR_EACH (const NetPort, port, readings_of(peer)->ports) {
        if (is_struck(port))
            return port;
    }
    return NULL;
}

/* When the outage began in which the node still has a port down, or may have; else 0. */
static gint64 find_outage(const Peer *peer, gint64 now)
{
    if (!readings_of(peer))
        return past_find_outage(peer->c->history->memo, now);
    FOR_EACH (const NetPort, port, readings_of(peer)->ports) {
        if (port->past.outage > 0 && port->port.state != PORT_UP)
            return port->past.outage;
    }
    return 0;
}

static void join_outage(Peer *peer, gint64 now)
{
    if (is_in_service(peer) && !find_outage(peer, now))
        part_copy(&peer->c->outage_port, &find_struck(peer)->port.id);
    FOR_EACH (NetPort, port, readings_of(peer)->ports) {
        if (!is_struck(port))
            continue;
        past_restart_counters(port);
        if (fabric_is_down(port))
            port->past.outage = now;
    }
    fabric_classify(peer->readings);
    peer->changed = TRUE;
}

/* "resume" sees only some drained nodes, which must go on counting for the others. */
static void end_outage(const Peer *peer)
{
    if (!readings_of(peer) || !is_in_service(peer))
        return;
    FOR_EACH (NetPort, port, readings_of(peer)->ports)
        port->past.outage = 0;
}

/* A node that fails later has a fault of its own, unless no sweep could have seen it earlier. */
static gboolean has_missed_start(const Network *network, gint64 began)
{
    return network->had_work || network->last_seen < began - SAME_SWEEP_S;
}

static void follow_outage(Peer *peers, guint count, gint64 now)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    int struck = 0;
    int still_down = 0;
    gint64 began = G_MAXINT64;

    for (Peer *peer = peers; peer < peers + count; peer++) {
        gint64 since = find_outage(peer, now);

        struck += is_in_service(peer) && find_struck(peer);
        still_down += since > 0;
        if (since > 0)
            began = MIN(began, since);
    }
    for (Peer *peer = peers; peer < peers + count; peer++) {
        if (struck < OUTAGE_NODES && still_down < OUTAGE_NODES) {
            end_outage(peer);
        } else if (find_struck(peer) &&
                   (struck >= OUTAGE_NODES || has_missed_start(peer->readings, began))) {
            join_outage(peer, now);
            g_ptr_array_add(members, peer->c);
        } else if (find_outage(peer, now)) {
            g_ptr_array_add(members, peer->c);
        }
    }
    FOR_EACH (Case, c, members)
        c->outage_nodes = (int)members->len;
}

void compare_nodes(Peer *peers, guint count, gint64 now)
{
    compare_like_nodes(peers, count);
    follow_outage(peers, count, now);
    for (Peer *peer = peers; peer < peers + count; peer++) {
        if (readings_of(peer))
            past_save(peer->readings, is_in_service(peer), &peer->c->history->memo);
    }
}
