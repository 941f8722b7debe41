/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that the rules need besides the node's own words. It is saved with the evidence. */
#pragma once

#include "model/finding.h"

/* What is not stated is -1 or NULL. */
typedef struct {
    int nvlinks; /* active links on each GPU */
    int pcie_width;
    int max_temperature_c;
    char *driver_version; /* accepted versions, separated by commas */
    char *vbios_version;  /* likewise */
} Expectations;

#define EXPECTATIONS_NONE ((Expectations){ -1, -1, -1, NULL, NULL })

/* The kernel log lines that a person has dealt with: those of one boot up to a time stamp. */
typedef struct {
    char *boot_id; /* NULL when nothing is acknowledged */
    double uptime_s;
} LogPosition;

typedef struct {
    /* From the settings and the node's GRES */
    int gpus; /* GPUs and MIG devices, as Slurm counts them; -1 if not stated */
    int boot_grace_s;
    Expectations expect;
    /* From a finding's code, or "xid.N", to its Severity. Site checks are here as "check-NAME". */
    GHashTable *severities;

    /* From Slurm */
    gboolean registration_refused;
    char *shortage; /* if that is for too few GPUs, the cause for a finding; else NULL */

    /* From the node's history */
    LogPosition acknowledged;
    GPtrArray *boards;  /* GpuId: the board last seen in each slot */
    GPtrArray *lasting; /* the finding_key() of each warning that is a fault if it shows again */
} Criteria;

/* Copies into `to` whatever `from` states. */
void expectations_overlay(Expectations *to, const Expectations *from);
void expectations_clear(Expectations *expect);

/* States nothing, and has no grace after boot. */
Criteria *criteria_new(void);
void criteria_free(Criteria *criteria);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Criteria, criteria_free)

void criteria_set_severity(Criteria *criteria, const char *key, Severity severity);

/* FALSE, leaving `severity` alone, if the site has not chosen one. */
gboolean criteria_get_severity(const Criteria *criteria, const char *key, Severity *severity);

void log_position_set(LogPosition *position, const char *boot_id, double uptime_s);
