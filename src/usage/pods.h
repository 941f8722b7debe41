/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kubernetes as a source of nodes and workloads, in Slurm's place. */
#pragma once

#include "check/check.h"
#include "kube/kube.h"
#include "model/process.h"
#include "prometheus/prometheus.h"

/* What the command line says. */
typedef struct {
    gboolean enabled;
    gboolean all_namespaces;
    char *kubeconfig;
    char *context;
    char *ns; /* NULL for all */
    char *selector;
} PodOptions;

/* clang-format off */
#define POD_OPTION_ENTRIES(pods) \
    { "kubernetes", 0, 0, G_OPTION_ARG_NONE, &(pods).enabled, "Pods, in place of Slurm's jobs", NULL }, \
    { "kubeconfig", 0, 0, G_OPTION_ARG_FILENAME, &(pods).kubeconfig, "With this kubeconfig", "FILE" }, \
    { "context", 0, 0, G_OPTION_ARG_FILENAME, &(pods).context, "And this context", "NAME" }, \
    { "namespace", 'n', 0, G_OPTION_ARG_FILENAME, &(pods).ns, "Only this namespace's pods", "NAME" }, \
    { "all-namespaces", 'A', 0, G_OPTION_ARG_NONE, &(pods).all_namespaces, "All (the default)", NULL }, \
    { "selector", 'l', 0, G_OPTION_ARG_FILENAME, &(pods).selector, "Only pods with these labels", "SELECTOR" }
/* clang-format on */

/* What is wrong with the options, given those of --user; or NULL. */
const char *pods_misuse(const PodOptions *options, const char *users);
void pods_clear_options(PodOptions *options);

/* The running pods that the options select, at one moment. */
typedef struct {
    const Settings *settings;
    Kube *kube;
    GPtrArray *list;     /* Pod */
    GHashTable *by_id;   /* from NAMESPACE/NAME */
    GPtrArray *services; /* those that may be Prometheus, once looked for */
} Pods;

/* Those that hold GPUs, or with `all` every one. NULL sets the error. */
Pods *pods_load(const Settings *settings, const PodOptions *options, gboolean all, GError **error);
void pods_free(Pods *pods);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pods, pods_free)

/* Gives a case to each GPU node of a host list, or with NULL to each that is not excluded. */
gboolean pods_choose_nodes(const Pods *pods, const Site *site, const char *list, GPtrArray *cases,
                           GError **error);

/* Gives the cases' processes their pods. `pods` may be NULL, here and in the next. */
void pods_name_processes(const Pods *pods, const GPtrArray *cases);

/* `names`, unless NULL, lists pods and their owners, as for --job. */
gboolean pods_want_process(const Pods *pods, const PodOptions *options, const char *names,
                           const Process *process);

/* A Workload for each, by namespace and owner. The caller owns the array. */
GPtrArray *pods_workloads(const Pods *pods, const char *names);

/*
 * The Prometheus of [prometheus] url, or else the first Service that has GPU metrics, and in `gpus`
 * what exporter_list() gives of it. It must not outlive `pods`. To have none is an error.
 */
Prometheus *pods_find_prometheus(Pods *pods, gint64 now, GPtrArray **gpus, GError **error);

/* Whether the file states anything in [kubernetes]. */
gboolean pods_are_configured(const Settings *settings);

/* Tries what ps and jobs ask of the cluster, and appends a line's worth on what it found. */
gboolean pods_check_access(const Settings *settings, GString *summary, GError **error);
