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

/* exporter.c: the readings of GPUs, whatever the exporter calls them. */

/* The preset, with what the settings override. The strings are static or the settings'. */
MetricNames exporter_names(const PrometheusSettings *settings);

/*
 * Replaces the points of each GpuUse, which has a UUID, with means over short steps that fill the
 * window, each at its step's end. Sets the latest reading, and the memory if it is known.
 */
gboolean exporter_read(Prometheus *prometheus, const MetricNames *names, const GPtrArray *gpus,
                       int window_s, gint64 now, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * A GpuUse with no readings for each GPU or MIG device that has a series now, once for each pod
 * that its labels name. The caller owns the array.
 */
GPtrArray *exporter_list(Prometheus *prometheus, const MetricNames *names, gint64 now,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* How long those steps are. */
int exporter_step_s(int window_s);
