/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the memo has of the ports. Names shift over a reboot, so a port is known by its address and
 * number. All of them share one key, since a sweep parses each memo several times.
 */
#include "network/private.h"

#include <string.h>

#include "model/handback.h"
#include "util/scan.h"
#include "util/span.h"
#include "util/text.h"

#define GROUP "ports"
#define RECORDS "records" /* each is ADDRESS|- ADAPTER|- NUMBER LINK-LAYER, and a Past */
#define SEEN "seen"
#define OUTAGES "outages"
#define WHOLE_COUNT "whole count"
#define FIRST_SEEN "first seen" /* with GROUP, the name of a stamp */
#define COUNTED "ports counted" /* in MEMO_BOOT */
#define NONE "-"

enum { PAST_NUMBERS = sizeof(Past) / sizeof(gint64), MAX_RECORDS = 256 };

typedef union {
    Past past;
    gint64 numbers[PAST_NUMBERS];
} Record;

gboolean past_is_learned(const NetPort *port)
{
    return port->past.up_sweeps >= LEARN_AFTER_SWEEPS;
}

int past_count_flaps(const NetPort *port, gint64 now)
{
    int count = port->new_flaps;

    for (int i = 0; i < FAULT_AFTER_FLAPS; i++)
        count += port->past.flaps[i] > 0 && ABS(now - port->past.flaps[i]) < DAY_S;
    return count;
}

void past_restart_counters(NetPort *port)
{
    for (int i = 0; i < COUNTER_COUNT; i++)
        port->past.counts[i] = -1;
    port->new_flaps = 0;
    port->new_errors = 0;
}

static void forget_past(NetPort *port)
{
    port->past = (Past){ 0 };
    past_restart_counters(port);
}

/* Loading */

static NetPort *find_port(const Network *network, const char *adapter, int number, const char *pci)
{
    FOR_EACH (NetPort, port, network->ports) {
        if (port->number == number && g_strcmp0(port->port.id.pci, pci) == 0 &&
            (pci || (adapter && g_strcmp0(port->adapter, adapter) == 0)))
            return port;
    }
    return NULL;
}

static gboolean read_numbers(const char *at, Record *record)
{
    for (int i = 0; i < PAST_NUMBERS; i++) {
        char *end = NULL;

        record->numbers[i] = g_ascii_strtoll(at, &end, 10);
        if (end == at || record->numbers[i] < -1 || record->numbers[i] > G_MAXUINT32)
            return FALSE;
        at = end;
    }
    return record->past.best_mbps <= G_MAXINT;
}

static void load_record(const Network *network, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", 5);
    Record record;

    if (g_strv_length(words) != 5 || !read_numbers(words[4], &record))
        return;
    const char *address = words[0];
    const char *digits = words[2];
    const char *adapter = g_str_equal(words[1], NONE) ? NULL : words[1];
    g_autofree char *pci = scan_pci(&address);
    int number = scan_number(&digits);
    NetPort *port = find_port(network, adapter, number, pci);
    if (!port && record.past.up_sweeps >= LEARN_AFTER_SWEEPS && number >= 0) {
        port = readings_add_port(network, adapter, number, pci);
        port->port.state = PORT_GONE;
        text_choose(link_layer_names, words[3], &port->port.layer);
    }
    if (port)
        port->past = record.past;
}

static void forget_trouble(NetPort *port)
{
    memset(port->past.flaps, 0, sizeof(port->past.flaps));
    port->past.errors_rose = 0;
    port->past.which_rose = 0;
}

/* A port that our last sweep saw up has failed since, and the person did not know of that. */
static void follow_resume(const Network *network, Resumed resumed)
{
    for (guint i = network->ports->len; i-- > 0;) {
        NetPort *port = network->ports->pdata[i];
        gboolean is_accepted =
            !network->is_booting && (resumed == RESUMED_OTHER || port->past.was_down);

        forget_trouble(port);
        if (port->port.rate_mbps > 0)
            port->past.best_mbps = port->port.rate_mbps;
        if (is_accepted && port->port.state == PORT_GONE)
            g_ptr_array_remove_index(network->ports, i);
        else if (is_accepted && fabric_is_down(port))
            forget_past(port);
    }
}

/* A counter that has gone down was cleared. Flaps since long ago need not be of one day. */
static void compare_counters(const Network *network, NetPort *port)
{
    gboolean is_long_ago = ABS(network->snapshot->taken - network->last_seen) >= DAY_S;

    for (int i = 0; i < COUNTER_COUNT; i++) {
        gint64 rise = port->past.counts[i] < 0 ? 0 : port->counts[i] - port->past.counts[i];

        if (rise > 0 && i == COUNTER_DOWNS)
            port->new_flaps = is_long_ago ? 1 : (int)MIN(rise, FAULT_AFTER_FLAPS);
        else if (rise > 0)
            port->new_errors |= 1U << i;
    }
}

static void move_records(const Network *network, int arrived, int gone, int down)
{
    for (guint i = network->ports->len; i-- > 0;) {
        NetPort *port = network->ports->pdata[i];

        if (port->port.state == PORT_GONE)
            g_ptr_array_remove_index(network->ports, i);
        else if (port->port.state == PORT_DOWN && arrived >= gone + down)
            forget_past(port);
        else if (port->port.is_fabric && port->port.state == PORT_UP)
            port->past.up_sweeps = LEARN_AFTER_SWEEPS;
    }
    /* If some are still gone, nothing says which, so they lose their names. */
    for (int i = arrived; i < gone; i++) {
        NetPort *port = readings_add_port(network, NULL, 0, NULL);

        port->port.state = PORT_GONE;
        port->past.up_sweeps = LEARN_AFTER_SWEEPS;
    }
}

/*
 * Each port that is up at a new address takes the place of one that is gone. While new ports that
 * were not read or are not active might do so, nothing is known of those that are gone. None is new
 * if the node lists fewer than it did.
 */
static void follow_moves(const Network *network, gboolean is_short)
{
    int gone = 0;
    int down = 0;
    int arrived = 0;
    int pending = 0;

    FOR_EACH (const NetPort, port, network->ports) {
        PortState state = port->port.state;

        gone += state == PORT_GONE;
        down += past_is_learned(port) && state == PORT_DOWN;
        if (past_is_learned(port))
            continue;
        arrived += state == PORT_UP && port->port.is_fabric;
        pending += fabric_is_unread(port) || state == PORT_WAITING;
    }
    if (!is_short && arrived < gone && arrived + pending >= gone) {
        FOR_EACH (Port, port, network->ports) {
            if (port->state == PORT_GONE)
                port->state = PORT_UNREAD;
        }
    } else if (gone > 0 && arrived > 0) {
        move_records(network, arrived, gone, down);
    }
    if (gone > 0)
        fabric_classify(network);
}

void past_load(Network *network, const char *memo_text)
{
    g_autoptr(GKeyFile) memo = memo_load(network->is_listed ? memo_text : NULL);
    g_auto(GStrv) records = g_key_file_get_string_list(memo, GROUP, RECORDS, NULL, NULL);
    gboolean is_same_boot = memo_is_of_boot(memo, network->snapshot->boot_id) &&
                            g_key_file_has_key(memo, MEMO_BOOT, COUNTED, NULL);
    gboolean is_in_outage = g_key_file_has_key(memo, GROUP, OUTAGES, NULL);
    Resumed resumed = handback_find_resume(memo, GROUP);
    guint listed = network->ports->len;
    guint before = (guint)MAX(g_key_file_get_integer(memo, GROUP, WHOLE_COUNT, NULL), 0);

    network->has_past = records != NULL;
    network->first_seen_s = is_same_boot ? memo_get_stamp(memo, FIRST_SEEN, GROUP) : -1;
    if (!network->has_past)
        network->first_seen_s = G_MAXDOUBLE;
    network->last_seen = CLAMP(g_key_file_get_int64(memo, GROUP, SEEN, NULL), 0, G_MAXUINT32);
    network->had_work = handback_find_work(memo, GROUP);
    for (guint i = 0; records && records[i] && i < MAX_RECORDS; i++)
        load_record(network, records[i]);
    if (resumed != RESUMED_NOT)
        follow_resume(network, resumed);
    FOR_EACH (NetPort, port, network->ports) {
        if (!is_same_boot)
            forget_trouble(port);
        if (!is_same_boot || network->had_work || is_in_outage)
            past_restart_counters(port);
        compare_counters(network, port);
    }
    fabric_classify(network);
    follow_moves(network, listed < before);
    network->whole_count = network->ports->len > listed ? before : listed;
}

/* Outages */

static void add_outage(GArray *outages, gint64 began)
{
    for (guint i = 0; i < outages->len; i++) {
        if (g_array_index(outages, gint64, i) == began)
            return;
    }
    g_array_append_val(outages, began);
}

GArray *past_list_outages(const Network *network)
{
    GArray *outages = g_array_new(FALSE, FALSE, sizeof(gint64));

    FOR_EACH (const NetPort, port, network->ports) {
        if (port->port.is_in_outage)
            add_outage(outages, port->past.outage);
    }
    return outages;
}

GArray *past_recall_outages(const char *memo_text, gint64 now)
{
    g_autoptr(GKeyFile) memo = memo_load(memo_text);
    g_auto(GStrv) times = g_key_file_get_string_list(memo, GROUP, OUTAGES, NULL, NULL);
    GArray *outages = g_array_new(FALSE, FALSE, sizeof(gint64));

    if (!times || !memo_is_recent(memo, GROUP, SEEN, now, DAY_S))
        return outages;
    for (guint i = 0; times[i] && i < MAX_RECORDS; i++) {
        gint64 began = 0;

        if (g_ascii_string_to_signed(times[i], 10, 1, G_MAXUINT32, &began, NULL))
            add_outage(outages, began);
    }
    return outages;
}

static void save_outages(const Network *network, GKeyFile *memo)
{
    g_autoptr(GArray) outages = past_list_outages(network);
    g_autoptr(GString) times = g_string_new(NULL);

    for (guint i = 0; i < outages->len; i++)
        g_string_append_printf(times, "%" G_GINT64_FORMAT ";", g_array_index(outages, gint64, i));
    if (outages->len > 0)
        g_key_file_set_value(memo, GROUP, OUTAGES, times->str);
    else
        g_key_file_remove_key(memo, GROUP, OUTAGES, NULL);
}

/* Saving */

static void add_sweep_up(Past *past, const NetPort *port, gint64 now)
{
    past->up_sweeps = MIN(past->up_sweeps + 1, LEARN_AFTER_SWEEPS);
    past->best_mbps = MAX(past->best_mbps, port->port.rate_mbps);
    past->was_down = past->is_known_down = past->outage = past->like_nodes_up = 0;
    for (int i = 0; i < port->new_flaps; i++) {
        memmove(past->flaps + 1, past->flaps, sizeof(past->flaps) - sizeof(*past->flaps));
        past->flaps[0] = now;
    }
    if (port->new_errors) {
        past->errors_rose = now;
        past->which_rose = port->new_errors;
    }
    for (int i = 0; i < COUNTER_COUNT; i++) {
        if (port->counts[i] >= 0)
            past->counts[i] = port->counts[i];
    }
}

/* A port that is down keeps its counts, so that its return counts as a flap. */
static Past add_sweep(const NetPort *port, gboolean is_in_service, gint64 now)
{
    Past past = port->past;

    if (port->port.state == PORT_UP) {
        add_sweep_up(&past, port, now);
    } else if (!fabric_is_unread(port)) {
        past.was_down = TRUE;
        past.is_known_down = past.is_known_down || is_in_service;
    }
    return past;
}

static void append_record(GString *text, const NetPort *port, const Record *record)
{
    g_string_append_printf(text, "%s %s %d %s", port->port.id.pci ? port->port.id.pci : NONE,
                           port->adapter ? port->adapter : NONE, port->number,
                           link_layer_names[port->port.layer]);
    for (int i = 0; i < PAST_NUMBERS; i++) {
        char number[24];

        g_snprintf(number, sizeof(number), " %" G_GINT64_FORMAT, record->numbers[i]);
        g_string_append(text, number);
    }
    g_string_append_c(text, ';');
}

void past_save(const Network *network, gboolean is_in_service, char **memo_text)
{
    if (network->ports->len == 0 && !network->has_past)
        return;
    g_autoptr(GKeyFile) memo = memo_load(*memo_text);
    g_autoptr(GString) records = g_string_new(NULL);

    FOR_EACH (const NetPort, port, network->ports) {
        Record record = { add_sweep(port, is_in_service, network->snapshot->taken) };

        if (port->port.is_fabric && (record.past.up_sweeps || record.past.like_nodes_up))
            append_record(records, port, &record);
    }
    g_key_file_set_value(memo, GROUP, RECORDS, records->str);
    g_key_file_set_int64(memo, GROUP, SEEN, network->snapshot->taken);
    g_key_file_set_boolean(memo, MEMO_BOOT, COUNTED, TRUE);
    g_key_file_set_uint64(memo, GROUP, WHOLE_COUNT, network->whole_count);
    if (!network->has_past)
        memo_set_stamp(memo, FIRST_SEEN, GROUP, network->snapshot->uptime_s);
    save_outages(network, memo);
    /* What a person has accepted shows only once the ports are read. */
    if (call_is_done(&network->call) || !network->call.name)
        handback_mark_known(memo, GROUP);
    memo_save(memo, memo_text);
}
