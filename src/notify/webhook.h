/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Posts a message as JSON that Slack and Mattermost accept. */
#pragma once

#include "model/message.h"

/*
 * The URL is a secret: the error names only its host. Its code is CHECKER_ERROR_TIMEOUT,
 * _UNREACHABLE, _CERTIFICATE or _FAILED.
 */
gboolean webhook_send(const char *url, const Message *message, int timeout_s,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The JSON that webhook_send() posts. The caller frees it. */
char *webhook_payload(const Message *message) G_GNUC_WARN_UNUSED_RESULT;
