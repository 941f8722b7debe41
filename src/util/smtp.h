/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands one finished message to an SMTP server. */
#pragma once

#include "model/settings.h"

typedef struct {
    char *address;
    char *reply;        /* the server's, cleaned */
    gboolean temporary; /* it said to try again later */
} SmtpRefusal;

/*
 * Sends `text`, which has CRLF line ends, from and to valid addresses within smtp_timeout_s. TRUE
 * if the server took it for at least one. `refusals`, which must free its items with
 * smtp_refusal_free(), gets the recipients that it refused, after a failure too.
 */
gboolean smtp_send(const EmailSettings *settings, const char *sender, const char *const *recipients,
                   const char *text, GPtrArray *refusals, GError **error);

/* Connects, starts TLS, logs in and names the sender, as smtp_send() would, and then leaves. */
gboolean smtp_check(const EmailSettings *settings, const char *sender, GError **error);

void smtp_refusal_free(gpointer refusal);

/* As in mail.example.org:25. The caller frees it. */
char *smtp_server_name(const EmailSettings *settings);
