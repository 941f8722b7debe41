/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Requests to the API server: one object, a list in pages, or anything through a proxy. */
#pragma once

#include "kube/json.h"
#include "kube/kube.h"

/* What is asked for, in the words of RBAC. */
typedef struct {
    const char *group; /* NULL for the core group */
    const char *resource;
    const char *ns;          /* or NULL */
    const char *name;        /* NULL for a list */
    const char *subresource; /* or NULL */
    const char *labels;      /* a list's selectors, or NULL */
    const char *fields;
} ApiTarget;

/* Turns an item into a new struct, or gives NULL to leave it out. */
typedef gpointer (*ApiReader)(json_t *item);

/* The deadline for a function of kubernetes.h that starts now. */
gint64 api_deadline(const Kube *kube);

/* `object` becomes NULL if there is none of that name. */
gboolean api_get(Kube *kube, const ApiTarget *target, gint64 deadline_ms, json_t **object,
                 GError **error);

/* What `read` made of every item, all from one moment of the cluster's life. */
GPtrArray *api_list(Kube *kube, const ApiTarget *target, ApiReader read, GDestroyNotify free_item,
                    gint64 deadline_ms, GError **error);
