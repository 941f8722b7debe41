/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads and changes nodes and jobs through libslurm, each call in a child process with a deadline.
 *
 * NULL sets the error. Its code is CHECKER_ERROR_TIMEOUT when Slurm did not answer; a change may
 * then still take effect. It is _DENIED if this user lacks the permission, _LOGIN if MUNGE failed,
 * and _VERSION if the controller does not speak this libslurm's protocol.
 */
#pragma once

#include "model/node.h"

/* The release of libslurm that this was built for, such as "22.05.8". The caller frees it. */
char *controller_library_version(void) G_GNUC_WARN_UNUSED_RESULT;

/* Every Node, in Slurm's order, and the names of all partitions. The caller owns both. */
GPtrArray *controller_load_nodes(gint64 deadline_ms, char ***partitions,
                                 GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* One node, without its partitions and what it has of slurmctld. The caller owns it. */
Node *controller_load_node(const char *name, gint64 deadline_ms,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Adds the latter. From 23.11, "scontrol reconfigure" counts as a start of slurmctld. */
gboolean controller_complete_node(Node *node, gint64 deadline_ms,
                                  GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Every Job that we may see and that has nodes, or that has had GRES and has ended within
 * MinJobAge. The caller owns the array.
 */
GPtrArray *controller_load_jobs(gint64 deadline_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The same, with those that have ended and had no GRES too. */
GPtrArray *controller_load_all_jobs(gint64 deadline_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;

typedef struct {
    const char *target; /* as scancel takes it */
    guint32 id;         /* of the Job, or of one component */
    gint64 started;
} Cancellation;

/* FALSE with no error means that the job has ended, or was requeued or suspended meanwhile. */
gboolean controller_cancel_job(const Cancellation *wanted, gint64 deadline_ms,
                               GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Whether PrivateData may keep other users' jobs out of that list. */
gboolean controller_may_hide_jobs(gint64 deadline_ms);

typedef enum {
    CHANGE_DRAIN,
    CHANGE_UNDRAIN,
    CHANGE_RESUME,
    CHANGE_REBOOT,
    CHANGE_POWER_UP
} ChangeKind;

typedef struct {
    ChangeKind kind;
    const char *node;
    const char *reason; /* for a drain */
    /* Asked about the node as it is at the last moment, since Slurm has no conditional update. */
    gboolean (*allowed)(const Node *node, gconstpointer data);
    gconstpointer data;
} Change;

/* Gives the node as it was just before, for the caller to free, and says if the change was made. */
Node *controller_change(const Change *change, gint64 deadline_ms, gboolean *made,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * The same for drains (Change) that share their reason: one read of all nodes, and one update.
 * `made` has room for each, and the caller owns the array. After a failure, some may be drained.
 */
GPtrArray *controller_drain_together(const GArray *drains, gint64 deadline_ms, gboolean *made,
                                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Which slurm.conf is read (conf.c) */

/*
 * For this process and the programs that it runs: that of SLURM_CONF, or else `setting` unless it
 * is NULL or missing, or else whichever libslurm finds.
 */
void controller_choose_conf(const char *setting);

/* The SLURM_CONF that we were started with; NULL if it was not set, or empty. */
const char *controller_conf_variable(void);

/* Whether controller_choose_conf() would pass over that file. */
gboolean controller_conf_is_missing(const char *path);

/* The job that a Prolog or an Epilog was called for (requeue.c) */

/* A job that is requeued keeps its id, and may run on other nodes by now. */
typedef struct {
    guint32 id;
    const char *node;
} JobRun;

/* When it started. 0 if Slurm no longer has that run, or does not answer. */
gint64 controller_load_job_start(const JobRun *run, gint64 deadline_ms);

/* Requeues it without a hold. FALSE with no error means that the run is over already. */
gboolean controller_requeue_job(const JobRun *run, gint64 deadline_ms,
                                GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Adds the text to its AdminComment, and sends it to a waiting srun or salloc. */
gboolean controller_tell_job(const JobRun *run, const char *text, gint64 deadline_ms,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* How Slurm is set up (setup.c) */

/* Of the Prolog or the Epilog. */
typedef struct {
    char **patterns;
    char *limit_setting; /* the name that `limit_s` has in this release */
    int limit_s;         /* 0 if there is none */
} ScriptSetup;

typedef enum {
    PROLOG_AT_ALLOCATION = 1 << 0,
    PROLOG_DEFERS_BATCH = 1 << 1,
    PROLOG_RUNS_IN_JOB = 1 << 2,
} PrologFlag;

/* The controller's own configuration. A string that is not set is empty. */
typedef struct {
    char *version;
    char *path; /* of its slurm.conf */
    char *user; /* SlurmUser */
    char *health_check_program;
    char *reboot_action;  /* the PowerAction that RebootProgram names, from Slurm 26.05 */
    char *reboot_program; /* that action's Program, or else RebootProgram */
    gboolean runs_health_check;
    gboolean reboots_from_controller;
    int resume_timeout_s;
    gboolean hides_jobs;      /* PrivateData applies to the jobs, and this user is not SlurmUser */
    int health_check_limit_s; /* HealthCheckTimeout; 0 before Slurm 26.05 */
    ScriptSetup prolog;
    ScriptSetup epilog;
    guint prolog_flags; /* PrologFlag bits */
    int batch_start_s;
} SlurmSetup;

/* The caller owns the result. */
SlurmSetup *controller_load_setup(gint64 deadline_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void controller_setup_free(SlurmSetup *setup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlurmSetup, controller_setup_free)

/* The controller that this machine's slurm.conf names, in words. The caller frees it. */
char *controller_describe(gint64 deadline_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The ClusterName in that slurm.conf, cleaned; NULL if none can be read. Only the first call reads.
 */
const char *controller_cluster_name(void);

/* Asks without changing a node. FALSE with no error means that Slurm would refuse. */
gboolean controller_may_drain(gint64 deadline_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;
