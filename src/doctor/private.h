/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tests of doctor, and the checklist that they add their results to. For this folder only. */
#pragma once

#include "check/check.h"
#include "doctor/doctor.h"
#include "util/error.h"

/* The checklist (checklist.c). Any text may be given: it is cleaned there. */

typedef enum {
    GRADE_OK,
    GRADE_WARNING,
    GRADE_FAILED,
    GRADE_SKIPPED
} Grade;

typedef struct {
    const char *name; /* of the test */
    Grade grade;
    char *message;
    char *fix; /* every warning and failure has one; else NULL */
} ChecklistItem;

struct Checklist {
    GPtrArray *items;
    const char *name; /* of the test that is running */
};

Checklist *checklist_new(void) G_GNUC_WARN_UNUSED_RESULT;

/* The items that follow belong to this test. The name must be static. */
void checklist_begin(Checklist *list, const char *name);

/* The same for a test that ran earlier, and now has a problem: it loses its "ok". */
void checklist_reopen(Checklist *list, const char *name);

void checklist_add(Checklist *list, Grade grade, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Says how to fix the item that was added last. */
void checklist_fix(Checklist *list, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A table of these ends with CHECKER_ERROR_FAILED, whose fix is for all other codes too. */
typedef struct {
    CheckerError code;
    const char *fix;
} Advice;

/* Like checklist_fix(), with the table's fix for that code. */
void checklist_advise(Checklist *list, const Advice *table, CheckerError code);

/* Adds the error as a failure, with the table's fix for it. */
void checklist_add_error(Checklist *list, const GError *error, const Advice *table);

/* Whether the running test has added an item. */
gboolean checklist_has_item(const Checklist *list);

/* Files on this machine (files.c) */

void doctor_test_secrets(Checklist *list, const Settings *settings);
void doctor_test_store(Checklist *list, const char *state_dir);
void doctor_test_logs(Checklist *list, const LoggerSettings *logger);
void doctor_test_metrics(Checklist *list, const char *path);

/* The controller (slurm.c) */

/* Loads the cluster. The caller owns the result, which is NULL if Slurm did not answer. */
SlurmSetup *doctor_test_slurm(Checklist *list, const Settings *settings,
                              Cluster *cluster) G_GNUC_WARN_UNUSED_RESULT;

void doctor_test_version(Checklist *list, const char *controller_version);
void doctor_test_drain(Checklist *list, const SlurmSetup *slurm, gboolean drains,
                       gint64 deadline_ms);
void doctor_test_hook(Checklist *list, const SlurmSetup *slurm, gboolean standalone);
void doctor_test_reboot(Checklist *list, const SlurmSetup *slurm);

/* Whether a HealthCheckProgram is our hook, or a script that calls it. */
gboolean doctor_is_hook(const char *program);

/* The nodes (nodes.c) */

/* Gives the cases of a sweep, which the caller owns; NULL if the settings select none. */
GPtrArray *doctor_test_selection(Checklist *list, const Site *site,
                                 const Cluster *cluster) G_GNUC_WARN_UNUSED_RESULT;

/* Probes the host list `named`, or else a few of `selected`. Those two and `slurm` may be NULL. */
void doctor_test_probe(Checklist *list, const Site *site, const Cluster *cluster,
                       const SlurmSetup *slurm, const char *named, const GPtrArray *selected);

/* Other servers (servers.c) */

void doctor_test_mail(Checklist *list, const Settings *settings, gboolean send_test);
void doctor_test_webhook(Checklist *list, const char *url, int timeout_s, gboolean send_test);
void doctor_test_idle(Checklist *list, const IdleSettings *idle);
void doctor_test_prometheus(Checklist *list, const PrometheusSettings *settings);
void doctor_test_kubernetes(Checklist *list, const Settings *settings);

/* Settings that have no effect (unused.c). `nodes` is NULL if Slurm did not answer. */

void doctor_test_unused(Checklist *list, const Site *site, const GPtrArray *nodes);
