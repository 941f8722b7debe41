/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of kube/ share. NULL or FALSE sets the error, which never quotes a secret. */
#pragma once

#include <jansson.h>

#include "kube/kube.h"

/* json.c: any field of a Kubernetes object may be missing. */

/* The value at a path such as "metadata.name", or NULL. */
json_t *kube_json_at(json_t *object, const char *path);

/* The string there; NULL if it is missing, empty or of another type. */
const char *kube_json_text(json_t *object, const char *path);

gboolean kube_json_is(json_t *object, const char *path, const char *text);

/* The first object in a list that has this text at the path, or NULL. */
json_t *kube_json_find(json_t *list, const char *path, const char *text);

/* The server rewrites quantities: 1000 comes back as "1k". Rounded up, and 0 for nonsense. */
double kube_quantity(const char *text);

enum { KUBE_MAX_DEVICES = 1000000 };

/* The sum of the quantities of the resources that match. */
int kube_count_devices(json_t *resources, gboolean (*matches)(const char *resource));

/* credentials.c */

/* Where the API server is, and how each side proves who it is. */
typedef struct {
    char *origin; /* where these came from, for errors */
    char *server;
    char *server_name; /* the name in its certificate, if not the URL's */
    char *proxy;
    char *ca_pem;
    char *cert_pem;
    char *key_pem;
    char *token;
    char *token_file;
    char **plugin; /* a program that gives the token or certificate, with its arguments */
    char **plugin_environment;
} Credentials;

/* Fills in empty credentials, which need clearing even after a failure. */
gboolean credentials_find(Credentials *credentials, const KubeOptions *options, gint64 deadline_ms,
                          GError **error);

/* Reads the token's file or runs the plugin again, since tokens rotate. */
gboolean credentials_renew(Credentials *credentials, gint64 deadline_ms, GError **error);

void credentials_clear(Credentials *credentials);

/* api.c */

/* What is asked for, in the words of RBAC. */
typedef struct {
    const char *group;   /* NULL for the core group */
    const char *version; /* of a group; NULL for v1 */
    const char *resource;
    const char *ns;          /* or NULL */
    const char *name;        /* NULL for a list */
    const char *subresource; /* or NULL */
    const char *labels;      /* a list's selectors, or NULL */
    const char *fields;
} ApiTarget;

/* Turns an item into a new struct, or gives NULL to leave it out. */
typedef gpointer (*ApiReader)(json_t *item);

/* The deadline for a function of kube.h that starts now. */
gint64 api_deadline(const Kube *kube);

/* `object` becomes NULL if there is none of that name. */
gboolean api_get(Kube *kube, const ApiTarget *target, gint64 deadline_ms, json_t **object,
                 GError **error);

/* What `read` made of every item, all from one consistent list. */
GPtrArray *api_list(Kube *kube, const ApiTarget *target, ApiReader read, GDestroyNotify free_item,
                    gint64 deadline_ms, GError **error);

/* The same for resource.k8s.io, in the newest version that the server has. */
GPtrArray *api_list_dra(Kube *kube, const ApiTarget *target, ApiReader read,
                        GDestroyNotify free_item, gint64 deadline_ms, GError **error);

/* slices.c, resource-claims.c: Dynamic Resource Allocation */

/* NVIDIA's compute domains have another driver, and so have network adapters. */
#define DRA_GPU_DRIVER "gpu.nvidia.com"

/* A GPU or MIG device in a ResourceSlice. Its strings are safe to show, and each may be NULL. */
typedef struct {
    char *node;
    char *uuid; /* a MIG device that is made on demand has none */
    char *model;
    gboolean mig;
    double weight; /* in whole GPUs; 0 if that is not known */
} Offer;

/* What a device is known by, in a claim and in a slice. */
char *slices_key(const char *pool, const char *device);

/* From each such key to its Offer. */
GHashTable *slices_load(Kube *kube, gint64 deadline_ms, GError **error);

/*
 * Adds to each Pod the GPUs of its claims. It asks nothing if no pod has one. After FALSE the pods
 * have what could be read, and the error says what they lack.
 */
gboolean resource_claims_add_gpus(Kube *kube, const char *ns, const GPtrArray *pods,
                                  gint64 deadline_ms, GError **error);
