/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which pod and container a process is in, from what its node shows without the API. */
#pragma once

#include "model/pod.h"

/*
 * Reads the UID and container id in one of a process's cgroup paths, and replaces `best`, which
 * starts as NULL, if they tell more. A path seen from another cgroup namespace may have lost its
 * pod, and then gives only an id.
 */
void pod_place_offer(PodPlace **best, const char *path);

/*
 * Fills in what is missing if `entry`, a name in /var/log/containers or /var/log/pods, is of this
 * container or pod, and says whether it was. Offer every entry of both, the containers first.
 */
gboolean pod_place_learn(PodPlace *place, const char *entry);
