/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A worker is a process that starts probes, one after another, and forwards their output to the
 * prober in packets. It keeps no deadline and judges nothing: the prober kills one that is late.
 * Only the prober and the transports use this.
 */
#pragma once

#include <sys/types.h>

#include "util/error.h"

enum { PACKET_MAX_PAYLOAD = 32768 };

typedef enum {
    /* To a worker, in this order. */
    PACKET_NAME,
    PACKET_ADDRESS,
    PACKET_SCRIPT, /* in as many parts as it needs */
    PACKET_GO,
    /* From a worker. */
    PACKET_STAGE,        /* the failure to report if the worker is silent from now on */
    PACKET_STARTED,      /* the login is complete, and the script is being sent */
    PACKET_HOST_KEY,     /* for host_keys_remember() */
    PACKET_HOST_MATCHES, /* for host_keys_add_matches() */
    PACKET_STDOUT,
    PACKET_STDERR,
    PACKET_END, /* the failure to report if the probe did not finish; the worker is free again */
} PacketType;

typedef struct {
    PacketType type;
    CheckerError code; /* of PACKET_STAGE and PACKET_END */
    gsize length;
    char payload[PACKET_MAX_PAYLOAD + 1]; /* followed by a NUL */
} Packet;

/* One probe, as a transport gets it. */
typedef struct {
    int channel; /* to the prober */
    const char *name;
    const char *address;
    const char *script;
} WorkerTask;

/* Runs the task, and always sets `end` to how it ended. */
typedef void (*TransportFunc)(gpointer transport, const WorkerTask *task, GError **end);

/* A TransportFunc. `arguments` is a site's command as a list, or NULL to probe this machine. */
void worker_run_command(gpointer arguments, const WorkerTask *task, GError **end);

typedef struct {
    pid_t pid; /* 0 when there is no process */
    int channel;
} Worker;

gboolean worker_start(Worker *worker, TransportFunc func, gpointer transport,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Gives it a task. FALSE if the worker has ended. */
gboolean worker_assign(const Worker *worker, const char *name, const char *address,
                       const char *script) G_GNUC_WARN_UNUSED_RESULT;

/* Ends it, and whatever it started. */
void worker_stop(Worker *worker);

/* Ends it alone. What it started runs on in its session, where no signal to our group reaches. */
void worker_leave(Worker *worker);

/* Sends as many packets as the bytes need (-1: up to the NUL). FALSE if the other end is closed. */
gboolean worker_send(int channel, PacketType type, const char *bytes, gssize length);

/* Sends PACKET_STAGE. */
void worker_report_stage(int channel, CheckerError code, const char *message);

/* Waits for one packet. FALSE if the other end is closed. */
gboolean worker_receive(int channel, Packet *packet) G_GNUC_WARN_UNUSED_RESULT;
