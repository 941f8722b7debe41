/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Sends a message by SMTP or through the local sendmail.
 *
 * An error of SMTP has the code CHECKER_ERROR_TIMEOUT, _UNREACHABLE, _SECRET_FILE, _CERTIFICATE,
 * _NEEDS_TLS, _LOGIN, _SENDER, _RECIPIENT or _FAILED. An error of sendmail has _TIMEOUT or _FAILED;
 * mail_program() says which of the two ways is in use.
 */
#pragma once

#include "model/message.h"
#include "model/settings.h"

/*
 * Sends to the message's pending recipients, with the signature added, within smtp_timeout_s.
 * TRUE if the server accepted it for at least one. `deferred`, if wanted, then gets those for whom
 * to try again later, or NULL; the caller frees them. Each refusal is logged as a problem. The
 * error is CHECKER_ERROR_REFUSED if the server refused all recipients permanently.
 */
gboolean mail_send(const EmailSettings *settings, const Message *message, char ***deferred,
                   GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The same, but it logs no refusal: any refused recipient gives CHECKER_ERROR_RECIPIENT. */
gboolean mail_send_to_all(const EmailSettings *settings, const Message *message,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Connects to the SMTP server, starts TLS, logs in and names the sender, but sends nothing. */
gboolean mail_check_server(const EmailSettings *settings, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The sendmail that mail goes to, for the caller to free; NULL if it goes by SMTP. */
char *mail_program(const EmailSettings *settings) G_GNUC_WARN_UNUSED_RESULT;

/* The SMTP server, as in mail.example.org:25. The caller frees it. */
char *mail_server_name(const EmailSettings *settings) G_GNUC_WARN_UNUSED_RESULT;
