/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Queries to a Prometheus server. Every error names the server's host, and no secret. Its code is
 * CHECKER_ERROR_SECRET_FILE, _LOGIN (HTTP 401 or 403), _CERTIFICATE, _UNREACHABLE, _TIMEOUT or
 * _FAILED.
 */
#pragma once

#include "kube/kube.h"
#include "model/settings.h"
#include "model/workload.h"

typedef struct Prometheus Prometheus;

typedef struct {
    GHashTable *labels;
    GArray *points; /* Point, with the value unscaled */
} Series;

/* Keeps `settings`. NULL sets the error, for a token or password that cannot be read. */
Prometheus *prometheus_new(const PrometheusSettings *settings, GError **error);

/* A Service, through the API server, which passes on no login. Keeps all three. */
Prometheus *prometheus_behind(const PrometheusSettings *settings, Kube *kube,
                              const KubeService *service);

void prometheus_free(Prometheus *prometheus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prometheus, prometheus_free)

/*
 * Each Series at the times from `start` to `end`; with a step of 0, just at `end`. The caller owns
 * the array.
 */
GPtrArray *prometheus_query(Prometheus *prometheus, const char *query, gint64 start, gint64 end,
                            int step_s, GError **error);

/* Its host, or its Service as NAMESPACE/NAME; fit to show. */
const char *prometheus_place(const Prometheus *prometheus);

/* The first warning that came with any answer, which may then have been partial; or NULL. */
const char *prometheus_warning(const Prometheus *prometheus);
