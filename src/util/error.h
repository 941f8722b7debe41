/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Our one GError domain. The message is for people. Code that must decide reads the code. */
#pragma once

#include <glib.h>

#define CHECKER_ERROR checker_error_quark()

typedef enum {
    CHECKER_ERROR_FAILED,
    CHECKER_ERROR_TIMEOUT,    /* no answer: what was asked for may still happen */
    CHECKER_ERROR_REFUSED,    /* asking again will not help */
    CHECKER_ERROR_NOT_SERVED, /* the server has no such API, or not in that version */
    /* The rest choose the fix that "doctor" suggests. */
    CHECKER_ERROR_NO_CONFIG,
    CHECKER_ERROR_NO_FILE,
    CHECKER_ERROR_DENIED,  /* this user or account lacks the permission */
    CHECKER_ERROR_VERSION, /* the other side is of a release that we cannot work with */
    CHECKER_ERROR_LOCKED,
    CHECKER_ERROR_UNREACHABLE,
    CHECKER_ERROR_SECRET_FILE, /* a file that should hold a password or a token */
    CHECKER_ERROR_LOGIN,       /* the server refused our credentials */
    CHECKER_ERROR_CERTIFICATE,
    CHECKER_ERROR_NEEDS_TLS,
    CHECKER_ERROR_NO_SMTP,   /* libcurl was built without it */
    CHECKER_ERROR_SENDER,    /* the mail server refused it */
    CHECKER_ERROR_RECIPIENT, /* likewise, permanently or for now */
    CHECKER_ERROR_HOST_KEY_CHANGED,
    CHECKER_ERROR_HOST_KEY_UNKNOWN,
    CHECKER_ERROR_HOST_AUTHORITY, /* known_hosts has only a @cert-authority line for the node */
    CHECKER_ERROR_NO_LOGIN_KEY,
    CHECKER_ERROR_LOGIN_CLOSED, /* sshd closed the connection in answer to a key */
    CHECKER_ERROR_NO_SHELL,     /* the SSH login did not lead to a shell */
} CheckerError;

GQuark checker_error_quark(void);

/* CHECKER_ERROR_FAILED for an error of another domain. */
CheckerError error_code(const GError *error);

/* Sets the error and returns FALSE. */
gboolean error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same for a function that returns a pointer: this returns NULL. */
gpointer error_set_null(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Like error_set(), with another code than CHECKER_ERROR_FAILED. */
gboolean error_set_code(GError **error, CheckerError code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Like error_set(), with ": " and the text for errno added, and a code that fits errno. */
gboolean error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These two change an error that is set. Like g_prefix_error(), they do nothing without one. */
void error_change_code(GError **error, CheckerError code);
void error_append(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
