/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kubelet's record of devices: /var/lib/kubelet/device-plugins/kubelet_internal_checkpoint. */
#pragma once

#include <glib.h>

typedef struct {
    char *pod_uid; /* compare it with a Pod's node_uid: an entry can outlive its pod */
    char *container;
    char *device;    /* the plugin's id, as a rule GPU-UUID or MIG-UUID */
    gboolean shared; /* other pods may hold the same device */
} DeviceGrant;

/* A DeviceGrant for each GPU or MIG instance of each container. NULL sets the error. */
GPtrArray *checkpoint_parse(const char *text, gsize length, GError **error);
