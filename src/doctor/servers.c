/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The channels of the notices, Prometheus and Kubernetes. Only --send-test sends a message. */
#include "doctor/private.h"

#include <string.h>

#include "notify/notify.h"
#include "prometheus/prometheus.h"
#include "usage/usage.h"
#include "util/clock.h"
#include "util/http.h"
#include "util/text.h"

static const Advice smtp_advice[] = {
    { CHECKER_ERROR_SECRET_FILE,
      "put the password on the file's first line, and let this user read it" },
    { CHECKER_ERROR_LOGIN, "correct [email] smtp_user and its password" },
    { CHECKER_ERROR_SENDER,
      "set [email] smtp_user and its password if the server needs a login, or a "
      "\"from\" that it accepts" },
    { CHECKER_ERROR_RECIPIENT,
      "correct [email] to, or let the server relay mail for this machine" },
    { CHECKER_ERROR_CERTIFICATE, "correct [email] smtp_server or smtp_ca_file" },
    { CHECKER_ERROR_NO_SMTP,
      "install the full libcurl, or a sendmail and leave [email] smtp_server unset" },
    { CHECKER_ERROR_NEEDS_TLS,
      "use a port that offers STARTTLS, such as 587, or set [email] smtp_is_ssl" },
    { CHECKER_ERROR_FAILED,
      "check that the server runs, and correct [email] smtp_server, smtp_port and smtp_is_ssl" },
};

static const Advice sendmail_advice[] = {
    { CHECKER_ERROR_FAILED, "fix this machine's sendmail, or set [email] smtp_server" },
};

static const Advice prometheus_advice[] = {
    { CHECKER_ERROR_SECRET_FILE,
      "put the secret on the file's first line, and let this user read it" },
    { CHECKER_ERROR_LOGIN, "correct [prometheus] token_file, or user and its password" },
    { CHECKER_ERROR_CERTIFICATE, "put the server's CA certificate in [prometheus] ca_file" },
    { CHECKER_ERROR_FAILED, "check that the server runs, and correct [prometheus] url" },
};

static const Advice kubernetes_advice[] = {
    { CHECKER_ERROR_DENIED, "bind the account to the role in the shipped kubernetes/rbac.yaml" },
    { CHECKER_ERROR_LOGIN, "renew the credentials in [kubernetes] kubeconfig or token_file" },
    { CHECKER_ERROR_CERTIFICATE,
      "put the server's CA certificate in [kubernetes] ca_file, or in the kubeconfig" },
    { CHECKER_ERROR_FAILED,
      "check that the API server runs, and correct [kubernetes]; kubectl must be able to "
      "list nodes and pods with the same settings" },
};

static const Advice claims_advice[] = {
    { CHECKER_ERROR_DENIED, "apply the shipped kubernetes/rbac.yaml, which allows that" },
    { CHECKER_ERROR_FAILED,
      "\"kubectl get resourceclaims,resourceslices -A\" must work with the same settings" },
};

static Message *compose_test(void)
{
    g_autofree char *body =
        g_strdup_printf("This is a test from \"" PACKAGE_NAME " doctor --send-test\" on %s.\n"
                        "Notices about GPUs will arrive in the same way. There is nothing to do.\n",
                        g_get_host_name());
    Message *message = message_new(MESSAGE_TAG "test message", body, clock_now());

    message_add_origin(message, controller_cluster_name());
    return message;
}

static void send_test_mail(Checklist *list, const EmailSettings *email, const char *through,
                           const Advice *advice)
{
    g_autoptr(Message) message = compose_test();
    g_autofree char *recipients = g_strjoinv(", ", email->to);
    g_autoptr(GError) error = NULL;

    g_strfreev(message->to);
    message->to = g_strdupv(email->to);
    if (mail_send_to_all(email, message, &error))
        checklist_add(list, GRADE_OK, "%s accepted a test mail for %s", through, recipients);
    else
        checklist_add_error(list, error, advice);
}

static void test_mail(Checklist *list, const Settings *settings, gboolean send_test)
{
    const EmailSettings *email = &settings->email;
    g_autofree char *program = mail_program(email);
    g_autofree char *server = smtp_address(email);
    g_autoptr(GError) error = NULL;

    checklist_begin(list, "mail");
    if (!email->enabled && send_test && !webhook_is_set(&settings->report) &&
        !settings->report.command) {
        checklist_add(list, GRADE_FAILED,
                      "no test was sent, since %s has no mail, webhook or command", settings->path);
        checklist_fix(list, "set [email] enabled = true, and \"to\"");
    } else if (!email->enabled) {
        checklist_add(list, GRADE_SKIPPED, "[email] enabled is off");
    } else if (send_test && program) {
        send_test_mail(list, email, program, sendmail_advice);
    } else if (send_test) {
        send_test_mail(list, email, server, smtp_advice);
    } else if (program) {
        checklist_add(list, GRADE_OK, "mail goes to %s, which only --send-test can test", program);
    } else if (mail_check_server(email, &error)) {
        checklist_add(list, GRADE_OK, "%s accepts mail from %s; none was sent", server,
                      email->from);
    } else {
        checklist_add_error(list, error, smtp_advice);
    }
}

static void test_webhook(Checklist *list, const ReportSettings *settings, int timeout_s,
                         gboolean send_test)
{
    g_autoptr(Message) message = compose_test();
    g_autoptr(GError) error = NULL;

    checklist_begin(list, "webhook");
    if (!webhook_is_set(settings))
        return;
    g_autofree char *url = webhook_find_url(settings, &error);
    g_autofree char *host = url ? http_host(url) : NULL;
    if (!url) {
        checklist_add(list, GRADE_FAILED, "%s", error->message);
        checklist_fix(list, "put the URL on the file's first line, and let this user read it");
    } else if (!send_test) {
        checklist_add(list, GRADE_SKIPPED, "only --send-test can test %s", host);
    } else if (webhook_send(url, message, timeout_s, &error)) {
        checklist_add(list, GRADE_OK, "%s accepted a test message", host);
    } else {
        checklist_add(list, GRADE_FAILED, "%s", error->message);
        checklist_fix(list, "correct [report] webhook_url%s, or set https_proxy if it needs one",
                      settings->webhook_url ? "" : "_file");
    }
}

static void test_command(Checklist *list, const ReportSettings *settings, gboolean send_test)
{
    g_autoptr(Message) message = compose_test();
    g_autoptr(GError) error = NULL;

    checklist_begin(list, "command");
    if (!settings->command)
        return;
    command_write_document(message, NULL, NULL);
    if (!send_test) {
        checklist_add(list, GRADE_SKIPPED, "only --send-test can test [report] command");
    } else if (command_send(settings, message, CLOCK_NEVER, &error)) {
        checklist_add(list, GRADE_OK, "[report] command accepted a test digest, with no events");
    } else {
        checklist_add(list, GRADE_FAILED, "%s", error->message);
        checklist_fix(list,
                      "make it read JSON from standard input, and exit 0 within command_timeout_s");
    }
}

static void test_prometheus(Checklist *list, const PrometheusSettings *settings)
{
    MetricNames names = exporter_names(settings);
    g_autoptr(GError) error = NULL;
    g_autoptr(Prometheus) prometheus = settings->url ? prometheus_new(settings, &error) : NULL;
    g_autofree char *host = settings->url ? http_host(settings->url) : NULL;
    int count = prometheus ? exporter_count(prometheus, &names, clock_now(), &error) : -1;

    checklist_begin(list, "prometheus");
    if (error) {
        checklist_add_error(list, error, prometheus_advice);
    } else if (count == 0) {
        checklist_add(list, GRADE_FAILED, "Prometheus at %s has no recent %s with the label %s%s%s",
                      host, names.utilization_metric, names.uuid_label,
                      settings->match ? " and " : "", text_or_empty(settings->match));
        checklist_fix(
            list,
            "check that it scrapes the nodes' exporter, and name the exporter in [prometheus] "
            "exporter");
    } else if (count > 0) {
        checklist_add(list, GRADE_OK, "%s has %d series of %s", host, count,
                      names.utilization_metric);
    }
}

static void test_kubernetes(Checklist *list, const Settings *settings)
{
    const KubernetesSettings *own = &settings->kubernetes;
    g_autofree char *where = own->server ? http_host(own->server) : g_strdup(own->kubeconfig);
    g_autoptr(GString) summary = g_string_new(NULL);
    g_autoptr(GError) warning = NULL;
    g_autoptr(GError) error = NULL;

    checklist_begin(list, "kubernetes");
    if (!pods_are_configured(settings))
        return;
    if (pods_check_access(settings, summary, &warning, &error)) {
        checklist_add(list, GRADE_OK, "%s", summary->str);
        if (warning) {
            checklist_add(list, GRADE_WARNING, "%s", warning->message);
            checklist_advise(list, claims_advice, error_code(warning));
        }
        return;
    }
    if (where && !strstr(error->message, where))
        g_prefix_error(&error, "%s: ", where);
    checklist_add_error(list, error, kubernetes_advice);
}

void doctor_test_servers(Checklist *list, const Settings *settings, gboolean send_test)
{
    test_mail(list, settings, send_test);
    test_webhook(list, &settings->report, settings->email.smtp_timeout_s, send_test);
    test_command(list, &settings->report, send_test);
    doctor_test_jobs(list, settings);
    test_prometheus(list, &settings->prometheus);
    test_kubernetes(list, settings);
}
