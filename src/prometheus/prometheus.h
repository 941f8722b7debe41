/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Queries to a Prometheus server. Every error names the server's host, and no secret. Its code is
 * CHECKER_ERROR_SECRET_FILE, _LOGIN (HTTP 401 or 403), _CERTIFICATE, _UNREACHABLE, _TIMEOUT or
 * _FAILED; or the proxy's own.
 */
#pragma once

#include "model/settings.h"
#include "model/workload.h"
#include "util/http.h"

typedef struct {
    const PrometheusSettings *settings;
    HttpProxyFunc send; /* NULL, like the next, if the settings' url is used */
    gconstpointer proxy;
    char *name;    /* its host, or the name that it was given; safe to show */
    char *login;   /* a header, or NULL */
    char *warning; /* the first that came with any answer, which may then be partial; or NULL */
    gint64 deadline_ms; /* for all queries; it starts as CLOCK_NEVER */
} Prometheus;

typedef struct {
    GHashTable *labels;
    GArray *points; /* Point, with the value unscaled */
} Series;

/* Keeps `settings`. NULL sets the error, for a token or password that cannot be read. */
Prometheus *prometheus_new(const PrometheusSettings *settings,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* A server that `send` reaches through `proxy`, with no login. Keeps `settings` and `proxy`. */
Prometheus *prometheus_new_proxied(const PrometheusSettings *settings, const char *name,
                                   HttpProxyFunc send,
                                   gconstpointer proxy) G_GNUC_WARN_UNUSED_RESULT;

void prometheus_free(Prometheus *prometheus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prometheus, prometheus_free)

/*
 * Each Series at the times from `start` to `end`; with a step of 0, just at `end`. The caller owns
 * the array.
 */
GPtrArray *prometheus_query(Prometheus *prometheus, const char *query, gint64 start, gint64 end,
                            int step_s, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The readings of GPUs, whatever the exporter calls them (exporter.c, readings.c) */

/* The preset, with what the settings override. The strings are static or the settings'. */
MetricNames exporter_names(const PrometheusSettings *settings);

/* The time that a query is about. */
typedef struct {
    gint64 since;
    gint64 now;
    int step_s;
    gboolean wants_latest; /* the load of this moment too, and the total memory */
} Period;

/*
 * Gives each GpuUse, which has a UUID, the mean of its busiest engine in each step, at the step's
 * end, in place of the points of its series in that period. A step with a value out of range is
 * left out. It also sets the memory in use, if that is known.
 */
gboolean exporter_read(Prometheus *prometheus, const MetricNames *names, const GPtrArray *gpus,
                       const Period *period, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* A GPU or MIG device that has a series now. */
typedef struct {
    GpuUse *gpu; /* with no readings; the caller may take it, and leave NULL */
    char *node;  /* as the series' labels have them, or NULL */
    char *cluster;
} Listed;

/* Each Listed, once for each pod that its labels name. The caller owns the array. */
GPtrArray *exporter_list(Prometheus *prometheus, const MetricNames *names, gint64 now,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* How many series of the utilisation have a UUID now; -1 sets the error. */
int exporter_count(Prometheus *prometheus, const MetricNames *names, gint64 now, GError **error);
