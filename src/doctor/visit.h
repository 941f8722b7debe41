/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The doctor's steps, and what they share. Each adds its remarks under the chart's topic. */
#pragma once

#include "check/check.h"
#include "doctor/results.h"
#include "slurm/controller.h"

typedef struct {
    Chart *chart;
    const Settings *settings;
    const Site *site;
    Cluster *cluster;  /* has the nodes if Slurm answered */
    GPtrArray *cases;  /* NULL until nodes are selected */
    const char *named; /* the host list to probe, or NULL */
    gboolean send_test;

    SlurmSetup *slurm; /* NULL if it did not say */
    gboolean has_hook; /* its HealthCheckProgram is ours, or a script that calls it */
} Visit;

/* files.c */
void visit_secrets(Visit *visit);
void visit_store(Visit *visit);
void visit_logs(Visit *visit);
void visit_metrics(Visit *visit);

/* slurm.c */
void visit_slurm(Visit *visit);
void visit_version(Visit *visit);
void visit_drain(Visit *visit);
void visit_hook(Visit *visit);
void visit_reboot(Visit *visit);

/* nodes.c */
void visit_selection(Visit *visit);
void visit_nodes(Visit *visit);

/* servers.c */
void visit_mail(Visit *visit);
void visit_webhook(Visit *visit);
void visit_idle(Visit *visit);
void visit_prometheus(Visit *visit);
void visit_kubernetes(Visit *visit);

/* unused.c */
void visit_unused(Visit *visit);
