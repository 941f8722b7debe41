/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Our one GError domain. Errors are for people; only a few are told apart by code. */
#pragma once

#include <glib.h>

#define CHECKER_ERROR checker_error_quark()

typedef enum {
    CHECKER_ERROR_FAILED,
    CHECKER_ERROR_TIMEOUT, /* no answer: what was asked for may still happen */
    CHECKER_ERROR_REFUSED, /* asking again will not help */
} CheckerError;

GQuark checker_error_quark(void);

/* Sets the error and returns FALSE. */
gboolean error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, with another code than CHECKER_ERROR_FAILED. */
gboolean error_set_code(GError **error, CheckerError code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Like error_set(), with ": " and the text for errno added. */
gboolean error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
