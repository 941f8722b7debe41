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
