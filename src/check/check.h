/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The steps from a cluster to verdicts, which every command that looks at nodes shares: select the
 * nodes, load their history, then probe, parse, judge and confirm. None of them changes a node.
 */
#pragma once

#include "model/case.h"
#include "probe/prober.h"
#include "slurm/cluster.h"
#include "store/store.h"

/* The site (site.c) */

/* The settings, with their host lists expanded. */
typedef struct {
    const Settings *settings;
    GHashTable *lists; /* from the address of a host list's text to its names in lower case */
} Site;

/* Keeps `settings`. NULL sets an error that names the setting with a bad host list. */
Site *site_new(const Settings *settings, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

gboolean site_includes(const Site *site, const char *node);
gboolean site_excludes(const Site *site, const char *node);

/* Whether a section applies to the node. `nodes` and `features` are the section's own, or NULL. */
gboolean site_section_applies(const Site *site, const char *nodes, char **features,
                              const Node *node);

/* Whether any section applies by a node's features, which only Slurm knows. */
gboolean site_uses_features(const Site *site);

/* All that the case's node is judged by. The caller owns it. */
Criteria *site_criteria(const Site *site, const Case *c) G_GNUC_WARN_UNUSED_RESULT;

/* Gives the evidence of a new probe those criteria. */
void site_attach_criteria(const Site *site, const Case *c, Evidence *evidence);

/* Replaces, in the criteria that came with saved evidence, what the configuration file states. */
void site_overlay_saved(const Site *site, const Node *node, Criteria *criteria);

/* Each SiteCheck to run on the node. The caller owns the array, and not its items. */
GPtrArray *site_checks(const Site *site, const Node *node) G_GNUC_WARN_UNUSED_RESULT;

/* An entry of a list in the settings that matches no node, feature or partition (unmatched.c) */

typedef struct {
    const char *section;
    char *sentence;
} Unmatched;

/* Each of them, in the loaded cluster. The caller owns the array. */
GPtrArray *unmatched_find(const Settings *settings,
                          const Cluster *cluster) G_GNUC_WARN_UNUSED_RESULT;

/* Which nodes a run is about (select.c). The cluster must be loaded. NULL sets the error. */

/*
 * Each Node that the settings select, whatever its state. The caller owns the array, and not its
 * items. `with_gpus`, unless it is NULL, gets the count that the cap is a share of.
 */
GPtrArray *select_scope(const Site *site, const Cluster *cluster, guint *with_gpus,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* A Case for each of those, skipped or not. It is an error if the settings leave none to check. */
GPtrArray *select_configured(const Site *site, const Cluster *cluster, guint *with_gpus,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* A Case for each node of a host list, in any state. `gpus`, if not negative, overrides GRES. */
GPtrArray *select_named(const Cluster *cluster, const char *list, int gpus,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * A Case for this machine. Slurm is asked for its features and, if `gpus` is negative, for its
 * count, but need not answer.
 */
GPtrArray *select_local(const Site *site, int gpus) G_GNUC_WARN_UNUSED_RESULT;

/* Once the history is loaded: stops skipping our own drains, where a probe can learn something. */
void select_own_drains(const GPtrArray *cases);

/* The same for "check", which adds only those that a sweep might resume, or has never probed. */
void select_pending_drains(const Settings *settings, const GPtrArray *cases);

/* Why a probe of the node could learn nothing now, or NULL. */
const char *select_why_no_probe(const Node *node);

/* Why the hook skips its node, or NULL. The caller frees it. */
char *select_why_hook_skips(const Site *site, const Node *node,
                            gboolean is_job_script) G_GNUC_WARN_UNUSED_RESULT;

/* This machine's name in Slurm, as far as it is known without Slurm. The caller frees it. */
char *select_own_name(void) G_GNUC_WARN_UNUSED_RESULT;

/* What the store knows of the nodes (select.c). Without a store, they have no history. */

/*
 * Fills in the histories and silences, and reconciles the histories with the nodes' states. FALSE
 * if the histories were not read.
 */
gboolean check_load_history(const Settings *settings, StoreHandle *store, const GPtrArray *cases);

/* Marks the cases that are silenced, or were until lately. */
void check_load_silences(StoreHandle *store, const GPtrArray *cases);

/* Probe, parse, judge, confirm (examine.c) */

/* What a run saw and had no time to confirm. The next run's first probe can confirm it. */
typedef struct {
    char *boot_id;
    char **suspects; /* as in a Case; NULL if there are none */
} Unconfirmed;

typedef struct {
    ProbeParts parts; /* PROBE_CPU is left out on nodes without jobs */
    NewKeys new_keys;
    gboolean site_checks;
    gboolean daily;   /* add PROBE_DAILY where the node's memo says that it is due */
    gboolean confirm; /* probe again where a fault could lead to an action */
    gboolean compare; /* the nodes with each other, and let their memos count this as a sweep */
    /* Read the kernel log of skipped nodes that have an incident, to acknowledge it. */
    gboolean read_logs;
    gboolean show_progress; /* on standard error */
    gint64 deadline_ms;     /* for all probes; 0 leaves each probe's limit to the settings */
    gint64 give_up_ms;      /* the same, but no probe's limit is changed for it */
    gboolean leave_calls;   /* as in a ProbeRequest */
    /* These are for a single case, and may be NULL. */
    Unconfirmed *unconfirmed; /* read, then replaced */
    Evidence *first;          /* was just taken, and stands for the first probe */
    Evidence **last;          /* gets that of the last probe, for the caller to free */
} ExamineOptions;

/*
 * Gives a verdict to every case that is not skipped, probing many at once. With a cluster, it also
 * traces the processes on the GPUs to jobs. FALSE only if no probe can be started.
 */
gboolean examine_cases(const Site *site, Cluster *cluster, const ExamineOptions *options,
                       const GPtrArray *cases, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* FALSE, with one node's cause, if nodes in service were probed and no node was reached. */
gboolean examine_reached_any(const GPtrArray *cases, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Parses the evidence, and judges it by its own criteria. */
void examine_judge(Case *c, const Evidence *evidence);

/* Judges the same snapshot once more is known. */
void examine_judge_again(const Site *site, Case *c);

/* Whose the processes on the GPUs are (holders.c) */

/* From a node's name to an array of its Jobs, which must outlive the table. NULL gives NULL. */
GHashTable *holders_index(const GPtrArray *jobs) G_GNUC_WARN_UNUSED_RESULT;

/* Gives the case's processes their jobs. With no index, the jobs are not known. */
void holders_assign(const Case *c, GHashTable *index);

/*
 * A job may have started since the jobs were read, so this asks Slurm again about every leftover
 * process, and names its user. Gives each Case that had one; the caller owns the array alone.
 */
GPtrArray *holders_recheck(Cluster *cluster, const GPtrArray *cases) G_GNUC_WARN_UNUSED_RESULT;

/* Names the users of the cases' processes, and the owners of the homes that containers mount. */
void holders_identify(const GPtrArray *cases);

/* A single node (single.c). The caller owns each result, and NULL sets the error. */

/* One judged Case, from saved evidence or of this machine. `gpus` is as for select_named(). */
GPtrArray *check_file(const Site *site, const char *path, int gpus,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;
GPtrArray *check_local(const Site *site, int gpus, gboolean show_progress,
                       GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Probes the node once, or this machine for NULL, and does not judge it. */
Evidence *check_probe(const Site *site, const char *name, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* A warranty claim (warranty.c), for the arguments of store_load_warranty(). NULL sets the error.
 */
Warranty *check_warranty(Store *store, const char *subject, gint64 incident,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;
