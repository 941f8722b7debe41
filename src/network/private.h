/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * readings.c parses the probe, past.c adds what earlier sweeps saw, and fabric.c decides which
 * ports jobs use. The rules judge that. Only compare.c writes the memo, once in a sweep, so that
 * each probe of that sweep is compared with the same past.
 */
#pragma once

#include "kernel/kernel.h"
#include "network/network.h"

enum {
    READ_LIMIT_S = 10,
    LEARN_AFTER_SWEEPS = 3,
    FAULT_AFTER_FLAPS = 3, /* in a day */
};

/* In the order of network.sh. */
typedef enum {
    COUNTER_DOWNS, /* link_downed, or the carrier_down_count of an Ethernet port's interface */
    COUNTER_RECOVERIES,
    COUNTER_SYMBOLS,
    COUNTER_RECEIVED,
    COUNTER_INTEGRITY,
    COUNTER_OVERRUNS,
    COUNTER_COUNT
} Counter;

/* What is remembered of a port. The memo has these numbers in this order; add only at the end. */
typedef struct {
    gint64 up_sweeps; /* as a fabric port, up to LEARN_AFTER_SWEEPS */
    gint64 best_mbps;
    gint64 was_down;      /* in the last sweep that read it */
    gint64 is_known_down; /* it has been down in a sweep that found its node in service */
    gint64 outage;        /* when it went down together with other nodes' ports; else 0 */
    gint64 like_nodes_up; /* it is down, and the same port of like nodes is up */
    /* The rest is of one boot. */
    gint64 errors_rose;              /* when they last did, or 0 */
    gint64 which_rose;               /* 1 << Counter */
    gint64 flaps[FAULT_AFTER_FLAPS]; /* the times of the latest, or 0 */
    gint64 counts[COUNTER_COUNT];    /* -1 where a difference would mean nothing */
} Past;

typedef struct {
    Port port;
    char *adapter; /* NULL for a port that is known only to be missing */
    int number;
    char *model;
    gboolean has_default_route;   /* or is a leg of a bond that RDMA does not use */
    gint64 counts[COUNTER_COUNT]; /* -1 if not read */
    int width;                    /* the narrowest PCIe link on its path, or -1 */
    int slot_width;               /* the most that this path allows, or -1 */

    Past past;
    int new_flaps; /* since the last sweep, like the next */
    guint new_errors;

    int siblings_up;    /* if it is down, and most like ports of the node are up; else 0 */
    gboolean is_wanted; /* it is not up, and its siblings or like nodes suggest that it should be */
    gboolean counts_as_stated; /* it is among the ports that the site's settings are about */
} NetPort;

typedef struct {
    const Snapshot *snapshot;
    GPtrArray *ports; /* NetPort: the snapshot's */
    gboolean is_listed;
    Call call; /* that read the ports */
    KernelLog log;

    int stated_ports; /* -1 if the site has not stated it, like the next */
    int stated_mbps;
    gboolean is_booting;
    gboolean has_past;
    gint64 last_seen;
    gboolean had_work;   /* it has been out of service or silenced since the last sweep */
    double first_seen_s; /* as an uptime; -1 if in an earlier boot, G_MAXDOUBLE if never */
    guint whole_count;   /* how many ports it listed when none was gone */
} Network;

/* The probe's sections (readings.c) */

/* Adds a port of which nothing has been read. */
NetPort *readings_add_port(const Network *network, const char *adapter, int number,
                           const char *pci);
void readings_free_port(gpointer data);
void readings_parse(Network *network, const Evidence *evidence);

/* The memo (past.c) */

/* Gives each port its past, adds those that are gone, and has fabric.c classify them all. */
void past_load(Network *network, const char *memo_text);

/* Adds this sweep to the ports' past, and writes that into the memo. */
void past_save(const Network *network, gboolean is_in_service, char **memo_text);

/* When each outage began in which one of the ports is still down, as gint64 and each once. */
GArray *past_list_outages(const Network *network) G_GNUC_WARN_UNUSED_RESULT;

/* The same for a node that was not read, as it was lately seen. */
GArray *past_recall_outages(const char *memo_text, gint64 now) G_GNUC_WARN_UNUSED_RESULT;

/* Makes the port's counters start afresh, with nothing new in this sweep. */
void past_restart_counters(NetPort *port);

gboolean past_is_learned(const NetPort *port);

/* Its flaps within a day of now. Beyond FAULT_AFTER_FLAPS the count may be too low. */
int past_count_flaps(const NetPort *port, gint64 now);

/* Which ports jobs use (fabric.c) */

/* Sets the members of each Port from is_fabric on, and the last three of NetPort, afresh. */
void fabric_classify(const Network *network);

/* Whether both have the same place on the same model of adapter, and could serve the same end. */
gboolean fabric_are_siblings(const NetPort *port, const NetPort *other);

/* Whether it is down or not active. */
gboolean fabric_is_down(const NetPort *port);

/* Whether there is no answer to say if it is up. */
gboolean fabric_is_unread(const NetPort *port);

/* How many of the ports that the site's settings are about are up. */
int fabric_count_up(const Network *network);

/* Among nodes (compare.c) */

void compare_nodes(Peer *peers, guint count, gint64 now);

/* The rules about ports (ports.c) */

/* FALSE, with the rule made unknown, if the ports were not listed. None, or unread ones, also do
 * that. */
gboolean ports_require_readings(Judge *judge);

/* The same for a warning, of which a node that is still booting gets none. */
gboolean ports_require_settled(Judge *judge);

/* The least of that reading among the port's siblings that have more, if most do; else -1. */
int ports_find_usual(const Network *network, const NetPort *port, int (*reading)(const NetPort *));

void rule_port_down(Judge *judge);
void rule_port_count(Judge *judge);
void rule_port_flaps(Judge *judge); /* a fault or a warning, as the rule's severity says */
void rule_port_never_up(Judge *judge);
void rule_port_not_active(Judge *judge);
void rule_port_slow(Judge *judge);
void rule_port_errors(Judge *judge);
void rule_port_unreadable(Judge *judge);

/* The rules about adapters (adapters.c) */

extern const LinePattern adapter_lines[];

void rule_adapter_lines(Judge *judge); /* those lines that have the rule's severity */
void rule_adapter_missing(Judge *judge);
void rule_adapter_narrow(Judge *judge);
