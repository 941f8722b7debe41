/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends queries to Prometheus's HTTP API, and reads the series in its answers. */
#include "prometheus/prometheus.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

enum { MAX_REPLY_BYTES = 16 << 20, MAX_QUOTE = 300 };

static char *read_secret(const char *key, const char *path, GError **error)
{
    char *secret = file_read_secret(path, error);

    if (!secret)
        g_prefix_error(error, "[prometheus] %s: ", key);
    return secret;
}

static char *make_login(const PrometheusSettings *settings, GError **error)
{
    g_autofree char *secret = NULL;

    if (settings->token_file) {
        secret = read_secret("token_file", settings->token_file, error);
        return secret ? g_strconcat("Authorization: Bearer ", g_strstrip(secret), NULL) : NULL;
    }
    secret = settings->password_file ? read_secret("password_file", settings->password_file, error)
                                     : g_strdup(settings->password);
    if (!secret)
        return NULL;
    g_autofree char *pair = g_strconcat(settings->user, ":", secret, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    return g_strconcat("Authorization: Basic ", encoded, NULL);
}

Prometheus *prometheus_new(const PrometheusSettings *settings, GError **error)
{
    g_return_val_if_fail(settings->url, NULL);
    g_autoptr(Prometheus) prometheus = g_new0(Prometheus, 1);

    prometheus->settings = settings;
    prometheus->deadline_ms = CLOCK_NEVER;
    prometheus->name = http_host(settings->url);
    if (settings->token_file || settings->user) {
        prometheus->login = make_login(settings, error);
        if (!prometheus->login)
            return NULL;
    }
    return g_steal_pointer(&prometheus);
}

Prometheus *prometheus_new_proxied(const PrometheusSettings *settings, const char *name,
                                   HttpProxyFunc send, gconstpointer proxy)
{
    Prometheus *prometheus = g_new0(Prometheus, 1);

    prometheus->settings = settings;
    prometheus->deadline_ms = CLOCK_NEVER;
    prometheus->send = send;
    prometheus->proxy = proxy;
    prometheus->name = text_clean(name, MAX_QUOTE);
    return prometheus;
}

void prometheus_free(Prometheus *prometheus)
{
    g_free(prometheus->name);
    g_free(prometheus->login);
    g_free(prometheus->warning);
    g_free(prometheus);
}

/* Queries use GET, since a proxy in front of Prometheus may not allow POST. */
static HttpReply *fetch(const Prometheus *prometheus, const char *path, GError **error)
{
    const PrometheusSettings *settings = prometheus->settings;
    const char *base = prometheus->proxy ? "" : settings->url;
    g_autofree char *url = g_strconcat(base, g_str_has_suffix(base, "/") ? "" : "/", path, NULL);
    const char *const headers[] = { prometheus->login, NULL };
    HttpRequest request = { .url = url,
                            .headers = headers,
                            .ca_file = settings->ca_file,
                            .timeout_s = MIN(settings->timeout_s,
                                             clock_left_ms(prometheus->deadline_ms) / 1000),
                            .max_reply_bytes = MAX_REPLY_BYTES };

    if (request.timeout_s == 0) {
        error_set_code(error, CHECKER_ERROR_TIMEOUT, "no time is left to ask Prometheus at %s",
                       prometheus->name);
        return NULL;
    }
    if (prometheus->proxy)
        return prometheus->send(prometheus->proxy, &request, error);
    HttpReply *reply = http_request(&request, error);
    if (!reply)
        g_prefix_error(error, "Prometheus at ");
    return reply;
}

static void series_free(gpointer data)
{
    Series *series = data;

    g_hash_table_unref(series->labels);
    g_array_unref(series->points);
    g_free(series);
}

static void add_point(Series *series, const json_t *pair)
{
    double time = json_number_value(json_array_get(pair, 0));
    const char *text = json_string_value(json_array_get(pair, 1));
    char *end = NULL;
    double value = text ? g_ascii_strtod(text, &end) : NAN;
    Point point = { (gint64)CLAMP(time, 0, 1e15), text && *text && !*end ? value : NAN };

    if (pair)
        g_array_append_val(series->points, point);
}

static Series *read_series(const json_t *result)
{
    Series *series = g_new(Series, 1);
    json_t *labels = json_object_get(result, "metric");
    const json_t *values = json_object_get(result, "values");
    const char *name = NULL;
    json_t *value = NULL;

    series->labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    series->points = g_array_new(FALSE, FALSE, sizeof(Point));
    json_object_foreach(labels, name, value)
        g_hash_table_insert(series->labels, g_strdup(name), g_strdup(json_string_value(value)));
    add_point(series, json_object_get(result, "value"));
    for (gsize i = 0; i < json_array_size(values); i++)
        add_point(series, json_array_get(values, i));
    return series;
}

static void set_answer_error(const Prometheus *prometheus, int status, const json_t *answer,
                             GError **error)
{
    const char *message = json_string_value(json_object_get(answer, "error"));
    g_autofree char *clean = text_clean(message, MAX_QUOTE);
    const char *cause = clean;
    CheckerError code = CHECKER_ERROR_FAILED;

    if (prometheus->proxy && !message && status < 500) {
        cause = "it does not answer through the API server; set url in [prometheus]";
    } else if (status == 401 || status == 403) {
        code = CHECKER_ERROR_LOGIN;
        cause = prometheus->login ? "it refuses the login"
                                  : "it needs a login; set token_file, or user and password_file";
    } else if (!message) {
        cause = status >= 500 ? "the server has failed"
                              : "this answer is not from Prometheus; check the url";
    }
    error_set_code(error, code, "Prometheus at %s: HTTP %d: %s", prometheus->name, status, cause);
}

static GPtrArray *read_answer(Prometheus *prometheus, int status, const json_t *answer,
                              GError **error)
{
    const json_t *results = json_object_get(json_object_get(answer, "data"), "result");
    const json_t *warning = json_array_get(json_object_get(answer, "warnings"), 0);

    if (status != 200 || !json_is_array(results) ||
        g_strcmp0(json_string_value(json_object_get(answer, "status")), "success") != 0) {
        set_answer_error(prometheus, status, answer, error);
        return NULL;
    }
    if (warning && !prometheus->warning) {
        g_autofree char *words = text_clean(json_string_value(warning), MAX_QUOTE);

        prometheus->warning =
            g_strdup_printf("Prometheus at %s warns: %s", prometheus->name, words);
    }
    GPtrArray *all = g_ptr_array_new_with_free_func(series_free);
    for (gsize i = 0; i < json_array_size(results); i++)
        g_ptr_array_add(all, read_series(json_array_get(results, i)));
    return all;
}

GPtrArray *prometheus_query(Prometheus *prometheus, const char *query, gint64 start, gint64 end,
                            int step_s, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(query, NULL, FALSE);
    g_autofree char *path =
        step_s > 0 ? g_strdup_printf("api/v1/query_range?query=%s&start=%" G_GINT64_FORMAT
                                     "&end=%" G_GINT64_FORMAT "&step=%d",
                                     escaped, start, end, step_s)
                   : g_strdup_printf("api/v1/query?query=%s&time=%" G_GINT64_FORMAT, escaped, end);
    g_autoptr(HttpReply) reply = fetch(prometheus, path, error);

    if (!reply)
        return NULL;
    json_auto_t *answer = json_loadb(reply->body->str, reply->body->len, 0, NULL);
    return read_answer(prometheus, reply->status, answer, error);
}
