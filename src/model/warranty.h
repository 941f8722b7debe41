/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a warranty claim says of one incident. */
#pragma once

#include "model/history.h"

/* A board that the incident's faults name. What is not known is NULL or 0. */
typedef struct {
    GpuId id;
    char *model;
    char *vbios_version;
    char *driver_version; /* under which it last answered */
    gint64 first_seen;    /* in any node */
    GPtrArray *earlier;   /* an Event for each of its faults in earlier incidents, oldest first */
} WarrantyBoard;

typedef struct {
    Incident *incident;
    char *evidence;       /* in its saved form */
    gint64 taken;         /* this and the next two are from the evidence */
    char *driver_version; /* may be NULL */
    GPtrArray *faults;    /* Finding */
    GPtrArray *impacts;   /* Impact; NULL until they are loaded */
    GPtrArray *boards;    /* WarrantyBoard */
} Warranty;

/* Takes the incident and the evidence. */
Warranty *warranty_new(Incident *incident, char *evidence) G_GNUC_WARN_UNUSED_RESULT;
void warranty_free(Warranty *claim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Warranty, warranty_free)

/* Adds that board, unless the id names none or the claim has it. */
void warranty_add_board(Warranty *claim, const GpuId *id);
