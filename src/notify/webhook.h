/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Posts a message as JSON that Slack and Mattermost accept. */
#pragma once

#include "model/message.h"

/* The URL is a secret: the error names its host alone. */
gboolean webhook_send(const char *url, const Message *message, int timeout_s, GError **error);

/* The JSON that webhook_send() posts. The caller frees it. */
char *webhook_payload(const Message *message);
