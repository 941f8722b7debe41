/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kubernetes's pods and nodes. Every string is a server's or a node's word: clean it to show it. */
#pragma once

#include <glib.h>

typedef struct {
    char *name;
    char *id; /* as in its cgroup, without "containerd://"; NULL until it has started */
    int gpus;
} PodContainer;

typedef struct {
    char *ns;
    char *name;
    char *uid;
    char *node_uid;    /* its UID in cgroups, logs and the checkpoint: another for a static pod */
    char *node;        /* or NULL */
    gint64 start_time; /* seconds since the epoch, or 0 */
    int gpus;          /* devices that it holds: whole GPUs, shares and MIG instances */
    gboolean mig;      /* some of them are asked for as MIG instances */
    char *owner_kind;  /* of its controller, such as Job or ReplicaSet; or NULL */
    char *owner_name;
    char *job;             /* the name of the Job that owns it, or NULL */
    GPtrArray *containers; /* of PodContainer, init and ephemeral ones too */
    GHashTable *labels;    /* name to value */
} Pod;

typedef struct {
    char *name;
    char *address;    /* its InternalIP, or the best that it has, or else its name */
    char **addresses; /* all of them, best first */
    int gpus;         /* devices that it offers, so not the count of boards; may be 0 */
    gboolean ready;
} KubeNode;

/* Where a process is. Any field may be NULL; the rest are fit to show. */
typedef struct {
    char *uid; /* compare it with a Pod's node_uid */
    char *container_id;
    char *ns;
    char *pod;
    char *container;
} PodPlace;

/* Whether a resource is an NVIDIA GPU, a share of one, or a MIG instance. */
gboolean pod_resource_is_gpu(const char *resource);
gboolean pod_resource_is_mig(const char *resource);

/* A pod with empty lists and nothing else. */
Pod *pod_new(void);
void pod_free(Pod *pod);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pod, pod_free)

void kube_node_free(KubeNode *node);

void pod_place_free(PodPlace *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PodPlace, pod_place_free)
