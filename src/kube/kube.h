/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What we ask of a Kubernetes API server. It only reads. The caller owns each result. NULL or FALSE
 * sets an error that is safe to show, has no token in it, and names the permission if one is
 * missing. Its code is CHECKER_ERROR_DENIED (HTTP 403), _LOGIN (HTTP 401), _CERTIFICATE (the
 * server's or its CA's), _SECRET_FILE (a token file or a kubeconfig), _UNREACHABLE, _TIMEOUT,
 * _NOT_SERVED (HTTP 404) or _FAILED.
 */
#pragma once

#include "model/node.h"
#include "util/http.h"

/*
 * Any string may be NULL or empty. The first of these that applies gives the credentials:
 * `kubeconfig` or `context`; `server`; $KUBECONFIG or ~/.kube/config; the pod's service account.
 */
typedef struct {
    const char *kubeconfig;
    const char *context;
    const char *server;
    const char *token_file;
    const char *ca_file;
    const char *service_account_dir; /* if not where the kubelet mounts it */
    int timeout_s;                   /* for each function below, over all its requests */
    int page_size;
} KubeOptions;

typedef struct Kube Kube;

typedef struct {
    char *name;
    char *id; /* as in its cgroup, without "containerd://"; NULL until it has started */
} PodContainer;

/* A GPU or MIG device of a pod's ResourceClaims. Its strings are safe to show. */
typedef struct {
    char *uuid;
    char *model; /* or NULL */
} PodDevice;

/* Its strings are raw data from the server: clean them to show them. */
typedef struct {
    char *ns;
    char *name;
    char *uid;
    char *node_uid;    /* its UID in cgroups, logs and the checkpoint; differs if it is static */
    char *node;        /* or NULL */
    gint64 start_time; /* seconds since the epoch, or 0 */
    int gpus;          /* devices that it holds: whole GPUs, shares and MIG instances */
    double weight;     /* in whole GPUs: shares count as none, and pods divide a shared claim */
    gboolean mig;      /* some of them are asked for as MIG instances */
    char *owner_kind;  /* of its controller, such as Job or ReplicaSet; or NULL */
    char *owner_name;
    char *parent_name;     /* of the Deployment or CronJob behind that; or NULL */
    gint64 stalled;        /* since when all its containers have been waiting; else 0 */
    GPtrArray *containers; /* of PodContainer, init and ephemeral ones too */
    GPtrArray *claims;     /* the names of its ResourceClaims */
    char *limits_claim;    /* the one that the scheduler made for its limits of GPUs, or NULL */
    GPtrArray *devices;    /* PodDevice, for each of `gpus` whose UUID a ResourceSlice gives */
} Pod;

typedef struct {
    Kube *kube; /* which must outlive it */
    char *ns;
    char *name;
    int port;
    gboolean https;
} KubeService;

/* Finds the credentials, which may run kubectl and its plugin, but calls no server. */
Kube *kube_open(const KubeOptions *options, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void kube_free(Kube *kube);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kube, kube_free)

/*
 * Nodes that offer GPUs or are labelled as having them, with only their names and addresses.
 * ResourceSlices count where the server has them and lets us list them.
 */
GPtrArray *kube_gpu_nodes(Kube *kube, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * The Pods that run, or wait on a node, and hold GPUs; with `all` the others too, since a
 * privileged pod can use a GPU without asking. `ns` and `selector` are kubectl's -n and -l, or
 * NULL. `warning` is set if pods have ResourceClaims that could not be read in full.
 */
GPtrArray *kube_pods(Kube *kube, const char *ns, const char *selector, gboolean all,
                     GError **warning, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* `value` becomes a new string, or NULL if the namespace or the annotation does not exist. */
gboolean kube_namespace_annotation(Kube *kube, const char *ns, const char *key, char **value,
                                   GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The Users that these RoleBindings name, once each. One that does not exist names nobody. */
char **kube_binding_users(Kube *kube, const char *ns, const char *const *bindings,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * KubeServices that may be Prometheus, at least one, the most likely first. With a NULL selector it
 * tries the usual labels, and with a NULL `ns` every namespace. Anyone may use those labels, so
 * if any is in a usual namespace for monitoring, the rest are left out.
 */
GPtrArray *kube_find_prometheus(Kube *kube, const char *ns, const char *selector,
                                GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * An HttpProxyFunc that reaches a KubeService through the API server. The request's `ca_file` and
 * `route` are not used. A reply is the Service's own, whatever its status; a refusal by the API
 * server is an error.
 */
HttpReply *kube_proxy(gconstpointer service, const HttpRequest *request,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;
