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

/* Outages. Each is known by the time at which it began, and a node's ports may be in several. */

/* Under people's work a port may have been down for long, and no sweep has held that against it. */
static gboolean is_struck(const Peer *peer, const NetPort *port)
{
    gboolean is_news = is_in_service(peer) ? !port->past.is_known_down : !port->past.was_down;

    return port->port.is_fabric && !port->port.is_in_outage &&
           (port->new_flaps > 0 || (fabric_is_down(port) && port->past.up_sweeps > 0 && is_news));
}

/* The node's first port that has gone down or flapped since the last sweep, or NULL. */
static const NetPort *find_struck(const Peer *peer)
{
    if (!readings_of(peer))
        return NULL;
    FOR_EACH (const NetPort, port, readings_of(peer)->ports) {
        if (is_struck(peer, port))
            return port;
    }
    return NULL;
}

static void join_outage(Peer *peer, gint64 began)
{
    if (is_in_service(peer))
        part_copy(&peer->c->outage_port, &find_struck(peer)->port.id);
    FOR_EACH (NetPort, port, readings_of(peer)->ports) {
        if (!is_struck(peer, port))
            continue;
        past_restart_counters(port);
        if (fabric_is_down(port))
            port->past.outage = began;
    }
    fabric_classify(peer->readings);
    peer->changed = TRUE;
}

/* "resume" sees only some drained nodes, which must go on counting for the others. */
static void leave_outage(Peer *peer, gint64 began)
{
    if (!readings_of(peer) || !is_in_service(peer))
        return;
    FOR_EACH (NetPort, port, readings_of(peer)->ports) {
        if (port->past.outage == began)
            port->past.outage = 0;
    }
    fabric_classify(peer->readings);
    peer->changed = TRUE;
}

/* An outage that an earlier sweep has found. */
typedef struct {
    gint64 began;
    GPtrArray *members; /* Peer: those that still have a port down in it, or may have */
} Outage;

static void outage_free(gpointer outage)
{
    g_ptr_array_unref(((Outage *)outage)->members);
    g_free(outage);
}

static Outage *find_outage(GPtrArray *outages, gint64 began)
{
    FOR_EACH (Outage, outage, outages) {
        if (outage->began == began)
            return outage;
    }
    Outage *outage = g_new(Outage, 1);
    *outage = (Outage){ began, g_ptr_array_new() };
    g_ptr_array_add(outages, outage);
    return outage;
}

static GPtrArray *list_outages(Peer *peers, guint count, gint64 now)
{
    GPtrArray *outages = g_ptr_array_new_with_free_func(outage_free);

    for (Peer *peer = peers; peer < peers + count; peer++) {
        g_autoptr(GArray) times = readings_of(peer)
                                      ? past_list_outages(peer->readings)
                                      : past_recall_outages(peer->c->history->memo, now);

        for (guint i = 0; i < times->len; i++)
            g_ptr_array_add(find_outage(outages, g_array_index(times, gint64, i))->members, peer);
    }
    return outages;
}

static void mark_members(const GPtrArray *members)
{
    FOR_EACH (const Peer, peer, members)
        peer->c->outage_nodes = MAX(peer->c->outage_nodes, (int)members->len);
}

static void begin_outage(Peer *peers, guint count, gint64 now)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    int in_service = 0;

    for (Peer *peer = peers; peer < peers + count; peer++) {
        if (!find_struck(peer))
            continue;
        g_ptr_array_add(members, peer);
        in_service += is_in_service(peer);
    }
    if (in_service < OUTAGE_NODES)
        return;
    FOR_EACH (Peer, peer, members)
        join_outage(peer, now);
    mark_members(members);
}

/* A node that fails later has a fault of its own, unless no sweep could have seen it earlier. */
static gboolean has_missed_start(const Network *network, gint64 began)
{
    return network->had_work || network->last_seen < began - SAME_SWEEP_S;
}

static void continue_outage(Peer *peers, guint count, const Outage *outage)
{
    if (outage->members->len < OUTAGE_NODES) {
        FOR_EACH (Peer, peer, outage->members)
            leave_outage(peer, outage->began);
        return;
    }
    for (Peer *peer = peers; peer < peers + count; peer++) {
        if (!find_struck(peer) || !has_missed_start(peer->readings, outage->began))
            continue;
        join_outage(peer, outage->began);
        if (!g_ptr_array_find(outage->members, peer, NULL))
            g_ptr_array_add(outage->members, peer);
    }
    mark_members(outage->members);
}

void compare_nodes(Peer *peers, guint count, gint64 now)
{
    g_autoptr(GPtrArray) outages = list_outages(peers, count, now);

    compare_like_nodes(peers, count);
    begin_outage(peers, count, now);
    FOR_EACH (const Outage, outage, outages)
        continue_outage(peers, count, outage);
    for (Peer *peer = peers; peer < peers + count; peer++) {
        if (readings_of(peer))
            past_save(peer->readings, is_in_service(peer), &peer->c->history->memo);
    }
}
