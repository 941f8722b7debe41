/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A line of a node's job log: what one Prolog or Epilog knew of its job and of the node. Nodes keep
 * the log across upgrades, so a new field goes at the end, where older readers ignore it.
 */
#pragma once

#include <glib.h>

typedef enum { HEALTH_UNKNOWN, HEALTH_CLEAN, HEALTH_FAULTY } Health;

/* Times are seconds since the epoch. */
typedef struct {
    gint64 written;
    gint64 began; /* the script did: the job's start for a Prolog, and its end for an Epilog */
    gboolean is_epilog;
    Health health; /* by a probe between those two times */
    guint32 id;
    char handle[24]; /* as squeue spells it, as far as Slurm tells the script */
    guint32 uid;
    char user[65];  /* "" if it is not known */
    gint64 started; /* 0 before Slurm 23.02 */
    guint32 gpus;   /* how many the job holds on the node */
} JobLine;

/* Whether the name can stand in a line. FALSE for NULL. */
gboolean job_line_can_hold(const char *user);

/* With its line end. The caller frees it. */
char *job_line_format(const JobLine *line) G_GNUC_WARN_UNUSED_RESULT;

/* The JobLines of a node's text, in which ";" ends a line too. Damaged lines are left out. */
GArray *job_lines_parse(const GString *text) G_GNUC_WARN_UNUSED_RESULT;

/* A job as squeue spells it: 88, 88_3 or 88+1. */
typedef struct {
    guint32 id;
    char mark; /* '_' or '+'; else 0 */
    guint32 index;
} JobName;

gboolean job_name_parse(const char *text, JobName *name);

/* The caller frees it. */
char *job_name_format(const JobName *name) G_GNUC_WARN_UNUSED_RESULT;
