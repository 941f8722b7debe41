/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The servers that are told or asked. Only with --send-test does any of them get a message. */
#include "doctor/visit.h"

#include <string.h>

#include "notify/mail.h"
#include "notify/webhook.h"
#include "prometheus/prometheus.h"
#include "usage/usage.h"
#include "util/clock.h"
#include "util/http.h"
#include "util/text.h"

static const Advice mail_advice[] = {
    { "smtp_password_file", "put the password on its first line, and let this user read it" },
    { "login refused", "correct [email] smtp_user and its password" },
    { "sender refused", "set [email] smtp_user and its password if the server wants a login, or a "
                        "\"from\" that it accepts" },
    { "recipient ", "correct [email] to, or let the server relay for this machine" },
    { "smtp_ca_file", "correct [email] smtp_server or smtp_ca_file" },
    { "only over TLS", "use a port that offers STARTTLS, such as 587, or set [email] smtp_is_ssl" },
    { "mail server ",
      "see that it runs, and correct [email] smtp_server, smtp_port and smtp_is_ssl" },
    { "", "mend this machine's sendmail, or set [email] smtp_server" },
};

static Message *compose_test(const Settings *settings)
{
    g_autofree char *body =
        g_strdup_printf("This is a test from \"" PACKAGE_NAME " doctor --send-test\" on %s.\n"
                        "Notices about GPUs will come this way. There is nothing to do.\n",
                        g_get_host_name());
    Message *message = message_new(PACKAGE_NAME ": test message", body, clock_now());

    if (settings->email.to) {
        g_strfreev(message->to);
        message->to = g_strdupv(settings->email.to);
    }
    return message;
}

static void note_mail_is_off(const Visit *visit)
{
    if (!visit->send_test || visit->settings->report.webhook_url) {
        chart_add(visit->chart, GRADE_SKIPPED, "[email] enabled is off");
        return;
    }
    chart_add(visit->chart, GRADE_FAILED,
              "no test was sent, since %s has neither mail nor a webhook", visit->settings->path);
    chart_fix(visit->chart, "set [email] enabled = true, and \"to\"");
}

void visit_mail(Visit *visit)
{
    const EmailSettings *email = &visit->settings->email;
    g_autoptr(Message) message = compose_test(visit->settings);
    g_autofree char *recipients = g_strjoinv(", ", message->to);
    g_autofree char *program = mail_program(email);
    g_autofree char *server = mail_server_name(email);
    g_autoptr(GError) error = NULL;
    Chart *chart = visit->chart;

    if (!email->enabled) {
        note_mail_is_off(visit);
    } else if (!visit->send_test && program) {
        chart_add(chart, GRADE_OK, "it goes to %s, which only --send-test can try", program);
    } else if (!visit->send_test && mail_check_server(email, &error)) {
        chart_add(chart, GRADE_OK, "%s takes mail from %s; none was sent", server, email->from);
    } else if (visit->send_test && mail_send_to_all(email, message, &error)) {
        chart_add(chart, GRADE_OK, "%s took a test for %s", program ? program : server, recipients);
    } else {
        chart_add(chart, GRADE_FAILED, "%s", error->message);
        chart_advise(chart, mail_advice);
    }
}

void visit_webhook(Visit *visit)
{
    const Settings *settings = visit->settings;
    const char *url = settings->report.webhook_url;
    g_autoptr(Message) message = compose_test(settings);
    g_autofree char *host = url ? http_host(url) : NULL;
    g_autoptr(GError) error = NULL;

    if (!url)
        return;
    if (!visit->send_test) {
        chart_add(visit->chart, GRADE_SKIPPED, "only --send-test can try %s", host);
    } else if (webhook_send(url, message, settings->email.smtp_timeout_s, &error)) {
        chart_add(visit->chart, GRADE_OK, "%s took a test", host);
    } else {
        chart_add(visit->chart, GRADE_FAILED, "%s", error->message);
        chart_fix(visit->chart, "correct [report] webhook_url, or set https_proxy if it needs one");
    }
}

void visit_idle(Visit *visit)
{
    const IdleSettings *idle = &visit->settings->idle;
    g_autoptr(GError) error = NULL;
    g_autoptr(Reminder) reminder = reminder_new(idle, &error);

    if (!reminder) {
        chart_add(visit->chart, GRADE_FAILED, "%s", error->message);
        chart_fix(visit->chart, "correct the file, by " PACKAGE_NAME "-usage(7), or the setting");
    } else if (idle->address_map || idle->template_file) {
        chart_add(visit->chart, GRADE_OK, "the files for the mail to owners can be used");
    }
}

/* How many series the metric has now with any of the labels; -1 sets the error. */
static int count_series(Prometheus *prometheus, const MetricNames *names, GError **error)
{
    g_auto(GStrv) labels = text_split(names->uuid_label, ",");
    g_autoptr(GString) query = g_string_new("count(");
    g_autoptr(GPtrArray) all = NULL;
    const Series *series = NULL;
    double count = 0;

    for (guint i = 0; labels[i]; i++)
        g_string_append_printf(query, "%s%s{%s!=\"\"}", i ? " or " : "", names->utilization_metric,
                               labels[i]);
    all =
        prometheus_query(prometheus, g_string_append_c(query, ')')->str, 0, clock_now(), 0, error);
    if (!all)
        return -1;
    series = all->len > 0 ? all->pdata[0] : NULL;
    if (series && series->points->len > 0)
        count = g_array_index(series->points, Point, 0).percent;
    return count > 0 ? (int)MIN(count, G_MAXINT) : 0;
}

void visit_prometheus(Visit *visit)
{
    static const Advice advice[] = {
        { "_file: ", "put the secret on the file's first line, and let this user read it" },
        { "login", "correct [prometheus] token_file, or user and its password" },
        { "certificate", "put the server's authority in [prometheus] ca_file" },
        { "", "see that it runs, and correct [prometheus] url" },
    };
    const PrometheusSettings *settings = &visit->settings->prometheus;
    MetricNames names = exporter_names(settings);
    g_autoptr(GError) error = NULL;
    g_autoptr(Prometheus) prometheus = settings->url ? prometheus_new(settings, &error) : NULL;
    g_autofree char *host = settings->url ? http_host(settings->url) : NULL;
    int count = prometheus ? count_series(prometheus, &names, &error) : -1;
    Chart *chart = visit->chart;

    if (error) {
        chart_add(chart, GRADE_FAILED, "%s", error->message);
        chart_advise(chart, advice);
    } else if (count == 0) {
        chart_add(chart, GRADE_FAILED, "Prometheus at %s has no recent %s with the label %s", host,
                  names.utilization_metric, names.uuid_label);
        chart_fix(chart, "see that it scrapes the nodes' exporter, and name that in [prometheus] "
                         "exporter");
    } else if (count > 0) {
        chart_add(chart, GRADE_OK, "%s has %d series of %s", host, count, names.utilization_metric);
    }
}

void visit_kubernetes(Visit *visit)
{
    static const Advice advice[] = {
        { "(403)", "bind the account to the role in the shipped kubernetes/rbac.yaml" },
        { "(401)", "renew the credentials in [kubernetes] kubeconfig or token_file" },
        { "certificate",
          "put the server's authority in [kubernetes] ca_file, or in the kubeconfig" },
        { "", "see that the API server runs, and correct [kubernetes]; kubectl must be able to "
              "list nodes and pods with the same" },
    };
    const KubernetesSettings *own = &visit->settings->kubernetes;
    g_autofree char *where = own->server ? http_host(own->server) : g_strdup(own->kubeconfig);
    g_autoptr(GString) summary = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    if (!pods_are_configured(visit->settings))
        return;
    if (pods_check_access(visit->settings, summary, &error)) {
        chart_add(visit->chart, GRADE_OK, "%s", summary->str);
        return;
    }
    if (where && !strstr(error->message, where))
        g_prefix_error(&error, "%s: ", where);
    chart_add(visit->chart, GRADE_FAILED, "%s", error->message);
    chart_advise(visit->chart, advice);
}
