/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sweep/notify.h"

#include <unistd.h>

#include "notify/digest.h"
#include "notify/mail.h"
#include "notify/webhook.h"
#include "report/results.h"
#include "slurm/hostlist.h"
#include "sweep/persist.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/state-dir.h"

enum {
    LOCK_WAIT_S = 30,
    DELIVERY_BUDGET_S = 120
};

static const Channel all_channels[] = { CHANNEL_MAIL, CHANNEL_WEBHOOK };

static void log_case(const Case *c)
{
    g_autofree char *detail = results_detail(c);
    g_autofree char *action = results_action(c);
    Result result = case_result(c);

    (result == RESULT_FAULTY ? log_fault : log_info)(
        "%s %s: %s%s%s", c->node->name, result_name(result), detail, *action ? "; " : "", action);
}

void tell_logs(const Run *run)
{
    g_autoptr(GPtrArray) well = g_ptr_array_new();
    g_autofree char *summary = results_summary(run->cases);
    g_autofree char *names = NULL;

    for (guint i = 0; i < run->cases->len; i++) {
        const Case *c = run->cases->pdata[i];

        if (case_result(c) == RESULT_OK && !c->doubt && c->decision.action == ACTION_NONE)
            g_ptr_array_add(well, c->node->name);
        else if (c->verdict || c->decision.action != ACTION_NONE)
            log_case(c);
    }
    names = hostlist_fold(well);
    if (well->len > 0)
        log_info("%s ok", names);
    log_info("%s", summary);
}

static Channel configured_channels(const Settings *settings)
{
    return (settings->email.enabled ? CHANNEL_MAIL : 0) |
           (settings->report.webhook_url ? CHANNEL_WEBHOOK : 0);
}

static Message *compose(Run *run, const GPtrArray *events)
{
    g_autoptr(GString) remarks = g_string_new(NULL);

    if (run->cluster || (!run->slurm_silent && run_load_cluster(run, NULL))) {
        g_autofree char *share = digest_share(run->cluster);

        g_string_append_printf(remarks, "%s\n", share);
    }
    if (run->store_fault)
        g_string_append_printf(remarks,
                               "The store has failed, so notices may repeat and no node is "
                               "resumed: %s.\n",
                               run->store_fault);
    return digest_compose(events, remarks->str, clock_now());
}

static gboolean send_message(const Run *run, Channel channel, const Message *message,
                             char ***deferred, GError **error)
{
    EmailSettings email = run->settings->email;
    Message addressed = *message;

    email.smtp_timeout_s = MIN(email.smtp_timeout_s, clock_left_ms(run->deadline_ms) / 1000);
    if (email.smtp_timeout_s == 0) {
        g_set_error(error, CHECKER_ERROR, CHECKER_ERROR_TIMEOUT,
                    "no time is left to send a notice");
        return FALSE;
    }
    if (channel == CHANNEL_WEBHOOK)
        return webhook_send(run->settings->report.webhook_url, message, email.smtp_timeout_s,
                            error);
    if (!*addressed.to)
        addressed.to = email.to;
    return mail_send(&email, &addressed, deferred, error);
}

static void send_directly(Run *run, const GPtrArray *events)
{
    g_autoptr(Message) message = compose(run, events);

    for (gsize i = 0; i < G_N_ELEMENTS(all_channels); i++) {
        g_autoptr(GError) error = NULL;
        g_auto(GStrv) deferred = NULL;

        if (configured_channels(run->settings) & all_channels[i] &&
            !send_message(run, all_channels[i], message, &deferred, &error))
            run_fail(run, error);
    }
}

/* Without a store. Those that it took before it failed may be told again once it is mended. */
static void tell_directly(Run *run)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new();

    memory_describe_events(run);
    for (guint i = 0; i < run->cases->len; i++) {
        const Case *c = run->cases->pdata[i];

        for (guint j = 0; j < c->events->len; j++) {
            if (((const Event *)c->events->pdata[j])->text)
                g_ptr_array_add(events, c->events->pdata[j]);
        }
    }
    if (events->len > 0)
        send_directly(run, events);
}

static void queue_digest(Run *run)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Message) digest = NULL;
    gint64 last = 0;
    g_autoptr(GPtrArray) events = store_load_untold(run->store, &last, &error);

    if (events && events->len > 0) {
        digest = compose(run, events);
        store_queue(run->store, digest, configured_channels(run->settings), last, &error);
    }
    if (!error)
        return;
    memory_lose(run, error);
    if (events)
        send_directly(run, events);
    else
        tell_directly(run);
}

/* One message that is refused does not hold up the rest, but a server that stalls does. */
static void deliver(Run *run, Channel channel)
{
    g_autoptr(GError) store_error = NULL;
    g_autoptr(GPtrArray) messages = store_load_outbox(run->store, channel, &store_error);
    gint64 until_ms = run_deadline(run, DELIVERY_BUDGET_S);
    gboolean complained = FALSE;

    for (guint i = 0; !store_error && i < messages->len; i++) {
        const Message *message = messages->pdata[i];
        g_autoptr(GError) error = NULL;
        g_auto(GStrv) deferred = NULL;

        if (send_message(run, channel, message, &deferred, &error)) {
            log_info("sent by %s: %s", channel == CHANNEL_MAIL ? "mail" : "webhook",
                     message->subject);
            store_delivered(run->store, channel, message, deferred, &store_error);
        } else if (error->code == CHECKER_ERROR_REFUSED && *message->to) {
            /* An owner's dead address is not the administrator's to mend, as [email] to is. */
            log_problem("%s; the mail is given up", error->message);
            store_delivered(run->store, channel, message, NULL, &store_error);
        } else if (!complained) {
            log_problem("%s; the notice is kept, and the next run tries again", error->message);
            complained = TRUE;
        }
        run->failed |= error || deferred;
        if ((error && error->code == CHECKER_ERROR_TIMEOUT) || clock_ms() > until_ms)
            break;
    }
    if (store_error)
        memory_lose(run, store_error);
}

static void work_outbox(Run *run)
{
    g_autofree char *path = g_build_filename(run->settings->misc.state_dir, "outbox.lock", NULL);
    g_autoptr(GError) error = NULL;
    int lock = state_dir_lock(path, run_deadline(run, LOCK_WAIT_S), &error);

    if (lock < 0 && !error) {
        log_problem("another run is still delivering; the notices are kept for the next");
        run->failed = TRUE;
        return;
    }
    if (error)
        run_fail(run, error);
    queue_digest(run);
    for (gsize i = 0; i < G_N_ELEMENTS(all_channels) && run->store; i++) {
        if (configured_channels(run->settings) & all_channels[i])
            deliver(run, all_channels[i]);
    }
    if (lock >= 0)
        close(lock);
}

void tell_people(Run *run)
{
    g_autoptr(GError) error = NULL;

    if (run->read_only)
        return;
    if (!configured_channels(run->settings)) {
        if (run->store && !store_drop_stale_untold(run->store, &error))
            memory_lose(run, error);
    } else if (run->store) {
        work_outbox(run);
    } else {
        tell_directly(run);
    }
}
