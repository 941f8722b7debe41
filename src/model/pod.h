/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kubernetes's pods. A Pod's strings are raw data from the server: clean them to show them. */
#pragma once

#include <glib.h>

typedef struct {
    char *name;
    char *id; /* as in its cgroup, without "containerd://"; NULL until it has started */
} PodContainer;

typedef struct {
    char *ns;
    char *name;
    char *uid;
    char *node_uid;    /* its UID in cgroups, logs and the checkpoint; differs if it is static */
    char *node;        /* or NULL */
    gint64 start_time; /* seconds since the epoch, or 0 */
    int gpus;          /* devices that it holds: whole GPUs, shares and MIG instances */
    gboolean mig;      /* some of them are asked for as MIG instances */
    char *owner_kind;  /* of its controller, such as Job or ReplicaSet; or NULL */
    char *owner_name;
    GPtrArray *containers; /* of PodContainer, init and ephemeral ones too */
} Pod;

/* Whether a resource is an NVIDIA GPU, a share of one, or a MIG instance. */
gboolean pod_resource_is_gpu(const char *resource);
gboolean pod_resource_is_mig(const char *resource);

/* A pod with no containers and nothing else set. */
Pod *pod_new(void) G_GNUC_WARN_UNUSED_RESULT;
void pod_free(Pod *pod);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pod, pod_free)
