/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends a message by SMTP or through the local sendmail. */
#pragma once

#include "model/message.h"
#include "model/settings.h"

/*
 * Sends to the message's pending recipients, with the signature added, within smtp_timeout_s.
 * TRUE if the server took it for at least one. `deferred` then gets those that it told to try
 * again later, or NULL; each refusal, for now or for good, is logged as a problem. The error is
 * CHECKER_ERROR_REFUSED if the server refused all for good.
 */
gboolean mail_send(const EmailSettings *settings, const Message *message, char ***deferred,
                   GError **error);

/* The same, but it logs nothing, and any recipient that does not get the message is an error. */
gboolean mail_send_to_all(const EmailSettings *settings, const Message *message, GError **error);

/* The sendmail that mail goes to, for the caller to free; NULL if it goes by SMTP. */
char *mail_program(const EmailSettings *settings);

/* Goes as far with the SMTP server as it can without a recipient, and so sends nothing. */
gboolean mail_check_server(const EmailSettings *settings, GError **error);
