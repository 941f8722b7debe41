/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which pod and container a process is in, from what its node shows without the API. */
#pragma once

#include <glib.h>

/* Any field may be NULL. The rest hold only lower-case letters, digits, dots and dashes. */
typedef struct {
    char *uid; /* compare it with a Pod's node_uid */
    char *container_id;
    char *ns;
    char *pod;
    char *container;
} PodPlace;

/*
 * The UID and container id in one or more lines of /proc/PID/cgroup, or NULL outside any pod. A
 * path seen from another cgroup namespace may have lost its pod, and then gives only an id.
 */
PodPlace *pod_place_from_cgroup(const char *lines);

/*
 * Fills in what is missing if `entry`, a name in /var/log/containers or /var/log/pods, is of this
 * container or pod, and says whether it was. Offer every entry of both, the containers first.
 */
gboolean pod_place_learn(PodPlace *place, const char *entry);

void pod_place_free(PodPlace *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PodPlace, pod_place_free)
