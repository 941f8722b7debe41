/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gets a run's events to people through the outbox: by mail, the webhook and the site's command. */
#pragma once

#include "model/settings.h"
#include "slurm/cluster.h"
#include "store/store.h"

/* Gives its paragraph to each unsaved event that is to be reported. The cluster has the jobs. */
void outbox_write_notices(const Settings *settings, Cluster *cluster, const GPtrArray *cases);

/* The same for an event about the sweep itself. */
void outbox_write_notice(const Settings *settings, Event *event);

/*
 * Queues one digest of all events that are not yet reported, and delivers all that the outbox
 * holds. A message with no recipients goes to whoever [email] names at the time. If the store has
 * failed, it sends the cases' events directly, each once. `cluster` and `cases` may be NULL. What
 * cannot be delivered is logged with log_failure().
 */
void outbox_send(const Settings *settings, StoreHandle *store, Cluster *cluster,
                 const GPtrArray *cases, gint64 deadline_ms);

/* Keeps other runs from delivering until the descriptor is closed. -1 as for state_dir_lock(). */
int outbox_lock(const Settings *settings, gint64 deadline_ms,
                GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * For the end of a run: reports the store's failure, unless that has been done. If it has none and
 * the run `has_saved` its cases, the next failure counts as a new one.
 */
void outbox_report_store(const Settings *settings, const StoreHandle *store, gboolean has_saved,
                         gint64 deadline_ms);

/* What became of a message that the server accepted for some recipients. */
typedef struct {
    char **deferred;     /* those for whom to try again later, or NULL; the caller frees them */
    gboolean reached_to; /* one of them is in "to", and not only in "cc" */
} Delivery;

/*
 * Sends to the message's pending recipients, with the signature added, within smtp_timeout_s.
 * TRUE if the server accepted it for at least one, and then it fills in `delivery`, which may be
 * NULL. Each refusal is logged as a problem. The error is CHECKER_ERROR_REFUSED if the server
 * refused all recipients permanently. Any other has a code of smtp_send(), or else of child_run()
 * if mail_program() is in use.
 */
gboolean mail_send(const EmailSettings *settings, const Message *message, Delivery *delivery,
                   GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The same, but it logs no refusal: any refused recipient gives CHECKER_ERROR_RECIPIENT. */
gboolean mail_send_to_all(const EmailSettings *settings, const Message *message,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Connects to the SMTP server, starts TLS, logs in and names the sender, but sends nothing. */
gboolean mail_check_server(const EmailSettings *settings, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The sendmail that mail goes to, for the caller to free; NULL if it goes by SMTP. */
char *mail_program(const EmailSettings *settings) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Posts the message as JSON that Slack and Mattermost accept. The URL is a secret: the error names
 * only its host. Its code is one of http_request().
 */
gboolean webhook_send(const char *url, const Message *message, int timeout_s,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The URL, from webhook_url or its file, for the caller to free. One of them must be set. */
char *webhook_find_url(const ReportSettings *settings, GError **error) G_GNUC_WARN_UNUSED_RESULT;

gboolean webhook_is_set(const ReportSettings *settings);

/* Gives the message its `document`, with each Event. Both `events` and the failure may be NULL. */
void command_write_document(Message *message, const GPtrArray *events, const char *store_failure);

/* Runs [report] command with that document. TRUE if it exits 0 in its time, and by the deadline. */
gboolean command_send(const ReportSettings *settings, const Message *message, gint64 deadline_ms,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;
