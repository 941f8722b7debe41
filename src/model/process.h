/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What runs on a GPU. Every string is cleaned, and NULL if not known; a missing number is -1. */
#pragma once

#include "model/snapshot.h"

typedef struct {
    char *source;
    char *destination;
    char *owner; /* whose home directory the source is in */
} Mount;

typedef struct {
    char *id;           /* 64 hex digits; NULL for one that only the kubelet's checkpoint shows */
    const char *engine; /* static: docker, podman, containerd or kubernetes */
    char *name;
    char *image;
    char *image_id;
    char *author;
    GPtrArray *mounts; /* Mount */

    /* From the checkpoint. */
    char *pod_uid;
    GPtrArray *devices; /* the ids of those that it was given */
    gboolean shares;    /* other pods may hold the same */
} Container;

/* The pod and container of a process. Each field is NULL, or safe to show. */
typedef struct {
    char *uid; /* compare it with a Pod's node_uid */
    char *container_id;
    char *ns;
    char *pod;
    char *container;
} PodPlace;

/* A GPU, or one MIG device of it: what a job can hold. */
typedef struct {
    const Gpu *gpu;
    int mig_index; /* -1 for a whole GPU, like the next */
    int gpu_instance;
    int memory_used_mib;
    int memory_total_mib;
} Device;

typedef enum {
    TRACE_NONE, /* it could not be traced */
    TRACE_VANISHED,
    TRACE_DONE
} Trace;

/* A process on one device. One that uses two devices is here twice. */
typedef struct {
    Device device;
    int pid;
    int memory_mib;
    gboolean computes; /* as opposed to only doing graphics */
    gboolean is_daemon;

    Trace trace;
    gint64 uid;
    int inner_pid; /* in its container */
    char *command;
    Container *container;     /* the snapshot's */
    PodPlace *place;          /* NULL outside any pod */
    char *cgroup_job;         /* a job's id or SLUID, from the kernel */
    char *claimed_job;        /* a job's id, from what its owner can forge */
    gboolean has_environment; /* that we may read */

    char *user;
    char *workload; /* the id of the Workload that it is part of */
    gboolean leftover;
} Process;

/* A process of which nothing else is known yet. */
Process *process_new(const Device *device, int pid) G_GNUC_WARN_UNUSED_RESULT;
void process_free(Process *process);

Container *container_new(const char *id, const char *engine) G_GNUC_WARN_UNUSED_RESULT;
void container_free(Container *container);

/* Whose home it mounts most often; NULL if nobody's, or if there is a tie. */
const char *container_likely_person(const Container *container);

void pod_place_free(PodPlace *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PodPlace, pod_place_free)
