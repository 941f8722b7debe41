/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The packets between the prober and its workers. Each is a type, an error code and a payload. */
#pragma once

#include "util/error.h"

enum {
    WIRE_MAX_PAYLOAD = 32768
};

typedef enum {
    /* To a worker: the first two, then the script in parts, then the word to go. */
    WIRE_NAME,
    WIRE_ADDRESS,
    WIRE_SCRIPT,
    WIRE_GO,
    /* From a worker. */
    WIRE_STAGE,    /* what to report if it goes quiet from here on */
    WIRE_STARTED,  /* the login is over, and the script on its way */
    WIRE_HOST_KEY, /* a line to add to the remembered host keys */
    WIRE_OUTPUT,
    WIRE_NOISE, /* standard error */
    WIRE_END,   /* what to report if the probe did not finish; the worker is free again */
} WireType;

typedef struct {
    WireType type;
    CheckerError code; /* of WIRE_STAGE and WIRE_END */
    gsize length;
    char payload[WIRE_MAX_PAYLOAD + 1]; /* ended by a NUL too */
} WirePacket;

gboolean wire_open(int ends[2], GError **error);

/* Sends as many packets as the bytes need (-1: up to the NUL). FALSE if the other end has gone. */
gboolean wire_send(int fd, WireType type, const char *bytes, gssize length);

/* Sends WIRE_STAGE or WIRE_END. */
void wire_send_failure(int fd, WireType type, CheckerError code, const char *message);

/* Waits for one packet. FALSE if the other end has gone. */
gboolean wire_receive(int fd, WirePacket *packet);

/* Whether wire_receive() would return at once. */
gboolean wire_is_ready(int fd);
