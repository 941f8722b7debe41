/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A notice leaves the outbox only when it is delivered, so none is lost if a server is down. */
#include "notify/private.h"

#include "slurm/cluster.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/fd.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

#define MARK_STORE "store"

enum { LOCK_WAIT_S = 30, DELIVERY_BUDGET_S = 120 };

static const Channel all_channels[] = { CHANNEL_MAIL, CHANNEL_WEBHOOK, CHANNEL_COMMAND };

/* What a person must type to run this program with the same configuration. */
static char *format_program(const Settings *settings)
{
    const char *path = settings->path;

    if (!path || g_str_equal(path, SYSCONFDIR "/gpu-checker.ini"))
        return g_strdup(PACKAGE_NAME);
    g_autofree char *quoted = notice_quote(path);
    return g_strconcat(PACKAGE_NAME " -c ", quoted, NULL);
}

/* The reason's time tells one drain from the next. */
static char *mark_of(const Case *c, const Event *event)
{
    return g_strdup_printf("%s %s %s %" G_GINT64_FORMAT, event->node, event_kind_names[event->kind],
                           text_or_empty(event->code),
                           c->node->state & NODE_OUT ? c->node->reason_time : 0);
}

/* A run finds again all that the store failed to record. What it has done itself is always new. */
static gboolean was_sent_directly(const Settings *settings, const Case *c, const Event *event)
{
    g_autofree char *mark = mark_of(c, event);

    return c->decision.action != ACTION_DRAINED && marks_has(settings, mark);
}

void outbox_write_notice(const Settings *settings, Event *event)
{
    g_return_if_fail(settings && event && !event->text);
    g_autofree char *program = format_program(settings);

    event->text = notice_text(NULL, event, NULL, program);
}

void outbox_write_notices(const Settings *settings, Cluster *cluster, const GPtrArray *cases)
{
    g_return_if_fail(settings && cluster && cases);
    g_autofree char *program = format_program(settings);
    FOR_EACH (const Case, c, cases) {
        for (guint j = c->events_saved; j < c->events->len && !c->silenced; j++) {
            Event *event = c->events->pdata[j];
            const GPtrArray *jobs = NULL;

            if (event->text || event->is_quiet || was_sent_directly(settings, c, event))
                continue;
            if (notice_has(event, SHOW_FINDINGS))
                jobs = cluster_jobs(cluster);
            event->text = notice_text(c, event, jobs, program);
        }
    }
}

static Channel configured_channels(const Settings *settings)
{
    return (settings->email.enabled ? CHANNEL_MAIL : 0) |
           (webhook_is_set(&settings->report) ? CHANNEL_WEBHOOK : 0) |
           (settings->report.command ? CHANNEL_COMMAND : 0);
}

/* A site's first digest may have this from before it turned on both the mail and the drains. */
static gboolean is_outdated(const Event *event, const GPtrArray *events)
{
    if (event->kind != EVENT_WOULD_DRAIN || !event->incident)
        return FALSE;
    FOR_EACH (const Event, other, events) {
        if (other->incident == event->incident && other->kind == EVENT_DRAINED)
            return TRUE;
    }
    return FALSE;
}

/* Those of which people get a notice. The caller owns the array, and not its items. */
static GPtrArray *find_for_people(const GPtrArray *events)
{
    GPtrArray *found = g_ptr_array_new();

    FOR_EACH (Event, event, events) {
        if (event->text && !is_outdated(event, events))
            g_ptr_array_add(found, event);
    }
    return found;
}

static Message *compose(const Settings *settings, Cluster *cluster, const GPtrArray *cases,
                        const GPtrArray *events, const char *store_failure)
{
    g_autoptr(GPtrArray) for_people = find_for_people(events);
    g_autofree char *program = format_program(settings);
    Digest digest = { for_people, NULL, store_failure, program, hostlist_fold, clock_now() };

    /* A run that has no cases has not heard from Slurm, and must not wait for it now. */
    if (cluster && (cluster->nodes || (cases && cluster_load(cluster, NULL))))
        digest.nodes = cluster->nodes;
    Message *message = for_people->len > 0
                           ? digest_compose(&digest)
                           : message_new(MESSAGE_TAG "incidents have changed",
                                         "Only the command is told of these.\n", digest.now);
    message_add_origin(message, cluster_name(cluster));
    if (settings->report.command)
        command_write_document(message, events, store_failure);
    return message;
}

static gboolean send_to_webhook(const Settings *settings, const Message *message, int timeout_s,
                                GError **error)
{
    g_autofree char *url = webhook_find_url(&settings->report, error);

    return url && webhook_send(url, message, timeout_s, error);
}

static gboolean send_message(const Settings *settings, Channel channel, const Message *message,
                             gint64 deadline_ms, Delivery *delivery, GError **error)
{
    EmailSettings email = settings->email;
    Message addressed = *message;

    email.smtp_timeout_s = MIN(email.smtp_timeout_s, clock_left_ms(deadline_ms) / 1000);
    if (email.smtp_timeout_s == 0)
        return error_set_code(error, CHECKER_ERROR_TIMEOUT, "no time is left to send a notice");
    if (channel == CHANNEL_WEBHOOK)
        return send_to_webhook(settings, message, email.smtp_timeout_s, error);
    if (channel == CHANNEL_COMMAND)
        return command_send(&settings->report, message, deadline_ms, error);
    if (!*addressed.to)
        addressed.to = email.to;
    return mail_send(&email, &addressed, delivery, error);
}

/* TRUE if any channel took it. */
static gboolean send_directly(const Settings *settings, const Message *message, gint64 deadline_ms)
{
    gboolean any = FALSE;

    for (gsize i = 0; i < G_N_ELEMENTS(all_channels); i++) {
        g_autoptr(GError) error = NULL;

        if (!(configured_channels(settings) & all_channels[i]))
            continue;
        if (send_message(settings, all_channels[i], message, deadline_ms, NULL, &error))
            any = TRUE;
        else
            log_failure("%s", error->message);
    }
    return any;
}

/* Events that the store saved before it failed may be reported again once it is fixed. */
static void send_without_store(const Settings *settings, const StoreHandle *store, Cluster *cluster,
                               const GPtrArray *cases, gint64 deadline_ms)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    g_autoptr(GPtrArray) marks = g_ptr_array_new_with_free_func(g_free);
    const char *failure = marks_has(settings, MARK_STORE) ? NULL : store->failure;

    outbox_write_notices(settings, cluster, cases);
    FOR_EACH (const Case, c, cases) {
        FOR_EACH (Event, event, c->events) {
            if (!event->text)
                continue;
            g_ptr_array_add(events, event);
            g_ptr_array_add(marks, mark_of(c, event));
        }
    }
    if (events->len == 0)
        return;
    g_autoptr(Message) digest = compose(settings, cluster, cases, events, failure);
    if (!send_directly(settings, digest, deadline_ms))
        return;
    marks_add(settings, MARK_STORE);
    FOR_EACH (const char, mark, marks)
        marks_add(settings, mark);
}

void outbox_report_store(const Settings *settings, const StoreHandle *store, gboolean has_saved,
                         gint64 deadline_ms)
{
    g_return_if_fail(settings && store);
    if (!store->failure && has_saved)
        marks_clear(settings);
    if (!store->failure || marks_has(settings, MARK_STORE))
        return;
    g_autoptr(Message) message = digest_store_failure(store->failure, clock_now());
    message_add_origin(message, controller_cluster_name());
    command_write_document(message, NULL, store->failure);
    if (send_directly(settings, message, deadline_ms))
        marks_add(settings, MARK_STORE);
}

static gboolean tend_backlogs(const Settings *settings, Store *store, const Cluster *cluster,
                              GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(all_channels); i++) {
        if (configured_channels(settings) & all_channels[i]
                ? !backlog_fold(store, all_channels[i], cluster, clock_now(), error)
                : !backlog_drop(store, all_channels[i], error))
            return FALSE;
    }
    return TRUE;
}

/* A paragraph is saved with its act's result. The jobs that were hit, and notes, may come later. */
static gboolean complete_paragraph(Store *store, Event *event, GError **error)
{
    g_autoptr(GPtrArray) impacts = NULL;

    event->notes = store_load_incident_notes(store, event->incident, error);
    if (!event->notes)
        return FALSE;
    if (notice_has(event, SHOW_FINDINGS) &&
        !(impacts = store_load_incident_impacts(store, event->incident, error)))
        return FALSE;
    if (event->text)
        notice_add_later(event, impacts);
    return TRUE;
}

static gboolean queue_digest(const Settings *settings, Store *store, Cluster *cluster,
                             const GPtrArray *cases, GError **error)
{
    Channel channels = configured_channels(settings);
    gboolean is_for_people = FALSE;
    gint64 last = 0;
    g_autoptr(GPtrArray) events = store_load_unreported(store, channels, &last, error);

    if (!events || events->len == 0)
        return events != NULL;
    FOR_EACH (Event, event, events) {
        if (event->incident && !complete_paragraph(store, event, error))
            return FALSE;
        is_for_people |= event->text != NULL;
    }
    g_autoptr(Message) digest = compose(settings, cluster, cases, events, NULL);
    return store_queue(store, digest, is_for_people ? channels : CHANNEL_COMMAND, events, last,
                       error);
}

/*
 * One message that is refused does not delay the rest, but a server that stalls does. So does any
 * failure of the command, which must not see an incident close before it has seen it open.
 */
static gboolean deliver(const Settings *settings, Store *store, Channel channel, gint64 deadline_ms,
                        GError **store_error)
{
    g_autoptr(GPtrArray) messages = store_load_outbox(store, channel, store_error);
    gint64 until_ms = clock_within_s(DELIVERY_BUDGET_S, deadline_ms);
    gboolean logged = FALSE;

    if (!messages)
        return FALSE;
    FOR_EACH (const Message, message, messages) {
        g_autoptr(GError) error = NULL;
        Delivery delivery = { 0 };
        gboolean done = send_message(settings, channel, message, deadline_ms, &delivery, &error);
        g_auto(GStrv) deferred = delivery.deferred;

        if (delivery.reached_to && *message->to &&
            !store_credit_reminder(store, message, clock_now(), store_error))
            return FALSE;
        if (done) {
            log_info("sent by %s: %s", channel_name(channel), message->subject);
        } else if (error_code(error) == CHECKER_ERROR_REFUSED && *message->to) {
            /* The administrator can fix [email] to, but not the dead address of a job's owner. */
            log_failure("%s; the mail is given up", error->message);
            done = TRUE;
        } else if (!logged) {
            log_failure("%s; the notice is kept, and the next run tries again", error->message);
            logged = TRUE;
        }
        if (deferred)
            log_count_failure();
        if (done && !store_mark_delivered(store, channel, message, deferred, store_error))
            return FALSE;
        if ((error && (channel == CHANNEL_COMMAND || error_code(error) == CHECKER_ERROR_TIMEOUT)) ||
            clock_ms() > until_ms)
            break;
    }
    return TRUE;
}

static void deliver_all(const Settings *settings, StoreHandle *store, gint64 deadline_ms)
{
    for (gsize i = 0; i < G_N_ELEMENTS(all_channels) && store_handle_can_write(store); i++) {
        g_autoptr(GError) error = NULL;

        if (configured_channels(settings) & all_channels[i] &&
            !deliver(settings, store->store, all_channels[i], deadline_ms, &error))
            store_handle_fail(store, error);
    }
}

int outbox_lock(const Settings *settings, gint64 deadline_ms, GError **error)
{
    g_autofree char *path = g_build_filename(settings->misc.state_dir, "outbox.lock", NULL);

    return state_dir_lock(path, clock_within_s(LOCK_WAIT_S, deadline_ms), error);
}

/* FALSE if another run has the lock. `lock` is -1 if none can be made, which stops nothing. */
static gboolean lock_outbox(const Settings *settings, gint64 deadline_ms, int *lock)
{
    g_autoptr(GError) error = NULL;

    *lock = outbox_lock(settings, deadline_ms, &error);
    if (*lock >= 0)
        return TRUE;
    if (error)
        log_failure("%s", error->message);
    else
        log_failure("another run is still delivering; the notices are kept for the next");
    return error != NULL;
}

void outbox_send(const Settings *settings, StoreHandle *store, Cluster *cluster,
                 const GPtrArray *cases, gint64 deadline_ms)
{
    g_return_if_fail(settings && store && (cluster || !cases));
    g_return_if_fail(!store->store || store->mode == STORE_WRITE);
    g_autoptr(GError) error = NULL;
    g_auto(Fd) lock = -1;

    store_handle_check(store);
    if (!configured_channels(settings)) {
        if (store_handle_can_write(store) &&
            (!tend_backlogs(settings, store->store, cluster, &error) ||
             !store_drop_stale_unreported(store->store, &error)))
            store_handle_fail(store, error);
        return;
    }
    if (store_handle_can_write(store)) {
        if (!lock_outbox(settings, deadline_ms, &lock))
            return;
        if (!tend_backlogs(settings, store->store, cluster, &error) ||
            !queue_digest(settings, store->store, cluster, cases, &error))
            store_handle_fail(store, error);
    }
    if (store_handle_can_write(store))
        deliver_all(settings, store, deadline_ms);
    else if (cases)
        send_without_store(settings, store, cluster, cases, deadline_ms);
}
