/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tests of doctor, and the checklist that they add their results to. For this folder only. */
#pragma once

#include "check/check.h"
#include "doctor/doctor.h"
#include "util/error.h"

/* The checklist (checklist.c). Any text may be given: it is cleaned there. */

typedef enum { GRADE_OK, GRADE_WARNING, GRADE_FAILED, GRADE_SKIPPED } Grade;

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

void doctor_test_secrets(Checklist *list, const Settings *settings);

/* The store, the logs, the metrics file and publish_dir. */
void doctor_test_files(Checklist *list, const Settings *settings);

typedef struct {
    const char *setting;
    const char *path;
    gboolean is_folder;
    const char *better; /* where else it could be, such as "under /var/log" */
} WrittenPath;

/* Adds a warning and gives FALSE if the systemd service cannot write there (service.c). */
gboolean doctor_test_confinement(Checklist *list, const WrittenPath *written);

/* Whether the service and the hook will find slurm.conf too (service.c). */
void doctor_test_slurm_conf(Checklist *list, const Settings *settings);

void doctor_test_unused(Checklist *list, const Site *site, const Cluster *cluster);

/* Loads the cluster, if Slurm answers. `nodes` is as for doctor_run(). */
void doctor_test_cluster(Checklist *list, const Site *site, Cluster *cluster, const char *nodes);

/* One of those tests: whether the controller is of the release that we were built for. */
void doctor_test_version(Checklist *list, const char *controller_version);

/* Another: the sections for nodes that no sweep probes (reach.c). `selected` has a sweep's cases.
 */
void doctor_test_reach(Checklist *list, const Site *site, const Cluster *cluster,
                       const GPtrArray *selected);

/* Those of the programs that slurm.conf names (programs.c). */
void doctor_test_programs(Checklist *list, const SlurmSetup *slurm, const Settings *settings);

/* The commands that look for those on a node, for the caller to free. `slurm` may be NULL. */
GPtrArray *doctor_plan_file_tests(const SlurmSetup *slurm,
                                  gboolean reboots) G_GNUC_WARN_UNUSED_RESULT;

/* Adds what each Evidence shows of those commands. */
void doctor_report_file_tests(Checklist *list, const SlurmSetup *slurm, const GPtrArray *evidence);

void doctor_test_servers(Checklist *list, const Settings *settings, gboolean send_test);

/* One of those tests: the files for the mail to owners, and the windows. */
void doctor_test_jobs(Checklist *list, const Settings *settings);
