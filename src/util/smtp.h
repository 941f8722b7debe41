/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends one finished message to an SMTP server. */
#pragma once

#include <glib.h>

/* The [email] section. */
typedef struct {
    gboolean enabled;
    char **to;
    char *from;
    char *signature;
    char *smtp_server; /* NULL for this machine */
    int smtp_port;
    char *smtp_user;
    char *smtp_password;
    char *smtp_password_file; /* read only when mail is sent */
    gboolean smtp_is_ssl;     /* TLS from the start, instead of STARTTLS */
    char *smtp_ca_file;
    int smtp_timeout_s;
} EmailSettings;

typedef struct {
    char *address;
    char *reply;        /* the server's, cleaned */
    gboolean temporary; /* the server said to try again later */
} SmtpRefusal;

/*
 * Sends `text`, which has CRLF line ends, from and to valid addresses. TRUE if the server accepted
 * it for at least one. With no `text` and no recipients, it stops after naming the sender.
 * `refusals`, which must free its items with smtp_refusal_free(), gets the refused recipients,
 * after a failure too. The error's code is CHECKER_ERROR_TIMEOUT, _UNREACHABLE, _SECRET_FILE,
 * _CERTIFICATE, _NEEDS_TLS, _LOGIN, _SENDER, _RECIPIENT or _FAILED.
 */
gboolean smtp_send(const EmailSettings *email, const char *sender, const char *const *recipients,
                   const char *text, GPtrArray *refusals, GError **error) G_GNUC_WARN_UNUSED_RESULT;

void smtp_refusal_free(gpointer refusal);

/* As in mail.example.org:25. The caller frees it. */
char *smtp_address(const EmailSettings *email) G_GNUC_WARN_UNUSED_RESULT;
