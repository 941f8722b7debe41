/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Parses what network.sh prints. The first section lists the ports, and ends with "listed":
 *
 *   port=ADAPTER NUMBER LINK-LAYER ADDRESS|- default|spare|- MODEL
 *
 * The second has a line for each of them in that order, as far as the reader got. It has files as
 * the kernel gave them, and the fields after the second only for a port that is active:
 *
 *   port=ADAPTER NUMBER|STATE|PHYS_STATE|RATE|each Counter|current and widest link of each hop
 *   bridge=ADAPTER NUMBER
 */
#include "network/private.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

enum { WORD_ADAPTER, WORD_NUMBER, WORD_LAYER, WORD_ADDRESS, WORD_ROUTE, WORD_MODEL, WORD_COUNT };
enum {
    FIELD_PORT,
    FIELD_STATE,
    FIELD_PHYSICAL,
    FIELD_RATE,
    FIELD_COUNTERS,
    FIELD_HOPS = FIELD_COUNTERS + COUNTER_COUNT,
    MAX_FIELDS = FIELD_HOPS + 64,
};
enum { STATE_DOWN = 1, STATE_ACTIVE = 4, STATE_ACTIVE_DEFER = 5, PHYSICAL_LINK_UP = 5 };
enum { MAX_PORTS = 256, MAX_NAME = 64, MAX_GBPS = 100000, MAX_WIDTH = 32 };

NetPort *readings_add_port(const Network *network, const char *adapter, int number, const char *pci)
{
    NetPort *port = g_new(NetPort, 1);

    *port = (NetPort){ .port = { .id.pci = g_strdup(pci), .rate_mbps = -1 },
                       .number = number,
                       .width = -1,
                       .slot_width = -1 };
    if (adapter) {
        port->adapter = g_strcanon(g_strndup(adapter, MAX_NAME),
                                   G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.:", '?');
        port->port.id.name = g_strdup_printf("%s port %d", port->adapter, number);
    } else {
        port->port.id.name = g_strdup("a fabric port");
    }
    for (int i = 0; i < COUNTER_COUNT; i++)
        port->counts[i] = port->past.counts[i] = -1;
    g_ptr_array_add(network->ports, port);
    return port;
}

void readings_free_port(gpointer data)
{
    NetPort *port = data;

    part_clear(&port->port.id);
    g_free(port->adapter);
    g_free(port->model);
    g_free(port);
}

static int leading_number(const char *text)
{
    return scan_number(&text);
}

static void list_port(const Network *network, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", WORD_COUNT);

    if (g_strv_length(words) != WORD_COUNT || !*words[WORD_ADAPTER] ||
        leading_number(words[WORD_NUMBER]) < 0 || network->ports->len == MAX_PORTS)
        return;
    const char *address = words[WORD_ADDRESS];
    g_autofree char *pci = scan_pci(&address);
    NetPort *port =
        readings_add_port(network, words[WORD_ADAPTER], leading_number(words[WORD_NUMBER]), pci);
    text_choose(link_layer_names, words[WORD_LAYER], &port->port.layer);
    port->has_default_route = !g_str_equal(words[WORD_ROUTE], "-");
    port->model = g_strndup(words[WORD_MODEL], MAX_NAME);
}

static void read_listing(Network *network, const GString *text)
{
    g_auto(Lines) lines = lines_of(text);
    const char *line = NULL;

    while ((line = lines_next(&lines))) {
        if (scan_literal(&line, "port="))
            list_port(network, line);
        else if (g_str_equal(line, "listed"))
            network->is_listed = TRUE;
    }
}

static PortState state_of(int state, int physical)
{
    if (state == STATE_ACTIVE && (physical == PHYSICAL_LINK_UP || physical <= 0))
        return PORT_UP;
    if (state == STATE_DOWN)
        return PORT_DOWN;
    return state > STATE_DOWN && state <= STATE_ACTIVE_DEFER ? PORT_WAITING : PORT_UNREAD;
}

/* A dead device gives 63, and one with no link 0. */
static void narrow_to(int *least, const char *text)
{
    int width = leading_number(text);

    if (width > 0 && width <= MAX_WIDTH && (*least < 0 || width < *least))
        *least = width;
}

static void read_fields(NetPort *port, char **fields)
{
    guint count = g_strv_length(fields);

    if (count <= FIELD_PHYSICAL)
        return;
    port->port.state =
        state_of(leading_number(fields[FIELD_STATE]), leading_number(fields[FIELD_PHYSICAL]));
    if (port->port.state != PORT_UP || count < FIELD_HOPS)
        return;
    const char *rate = fields[FIELD_RATE];
    double gbps = scan_seconds(&rate);
    if (gbps > 0 && gbps <= MAX_GBPS)
        port->port.rate_mbps = (int)(gbps * 1000);
    /* A counter may read "N/A (no PMA)". */
    for (int i = 0; i < COUNTER_COUNT; i++)
        port->counts[i] = leading_number(fields[FIELD_COUNTERS + i]);
    for (guint i = FIELD_HOPS; i + 1 < count; i += 2) {
        narrow_to(&port->width, fields[i]);
        narrow_to(&port->slot_width, fields[i + 1]);
    }
}

static gboolean is_about(const NetPort *port, const char *text)
{
    return scan_literal(&text, port->adapter) && scan_literal(&text, " ") &&
           scan_number(&text) == port->number;
}

/* Gives the place of the first port after the last one that has a line. */
static guint read_ports(const Network *network, const GString *text)
{
    g_auto(Lines) lines = lines_of(text);
    const char *line = NULL;
    guint next = 0;

    while ((line = lines_next(&lines))) {
        gboolean is_bridge = scan_literal(&line, "bridge=");
        guint at = next;

        if (!is_bridge && !scan_literal(&line, "port="))
            continue;
        while (at < network->ports->len && !is_about(network->ports->pdata[at], line))
            at++;
        if (at == network->ports->len)
            continue;
        if (is_bridge) {
            g_ptr_array_remove_index(network->ports, at);
            next = at;
        } else {
            g_auto(GStrv) fields = g_strsplit(line, "|", MAX_FIELDS);

            read_fields(network->ports->pdata[at], fields);
            next = at + 1;
        }
    }
    return next;
}

void readings_parse(Network *network, const Evidence *evidence)
{
    const Section *listing = evidence_section(evidence, SECTION_ADAPTERS);
    const Section *readings = evidence_section(evidence, SECTION_PORTS);

    if (listing && listing->end == SECTION_DONE)
        read_listing(network, listing->text);
    if (!network->is_listed)
        g_ptr_array_set_size(network->ports, 0);
    if (!readings)
        return;
    call_record(&network->call, readings);
    guint next = read_ports(network, readings->text);
    /* Nothing says at which port an earlier reader is stuck. */
    for (guint at = next; at < network->ports->len; at++) {
        if (readings->end == SECTION_STUCK || (readings->end == SECTION_TIMEOUT && at == next))
            ((Port *)network->ports->pdata[at])->state = PORT_BLOCKED;
    }
}
