/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/error.h"

#include <errno.h>

G_DEFINE_QUARK(gpu_checker_error, checker_error)

CheckerError error_code(const GError *error)
{
    g_return_val_if_fail(error, CHECKER_ERROR_FAILED);
    return error->domain == CHECKER_ERROR ? (CheckerError)error->code : CHECKER_ERROR_FAILED;
}

gboolean error_set(GError **error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(CHECKER_ERROR, CHECKER_ERROR_FAILED, format, args));
    va_end(args);
    return FALSE;
}

gpointer error_set_null(GError **error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(CHECKER_ERROR, CHECKER_ERROR_FAILED, format, args));
    va_end(args);
    return NULL;
}

gboolean error_set_code(GError **error, CheckerError code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(CHECKER_ERROR, code, format, args));
    va_end(args);
    return FALSE;
}

gboolean error_set_errno(GError **error, const char *format, ...)
{
    int number = errno;
    CheckerError code = CHECKER_ERROR_FAILED;
    va_list args;

    if (number == ENOENT)
        code = CHECKER_ERROR_NO_FILE;
    else if (number == EACCES)
        code = CHECKER_ERROR_DENIED;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    return error_set_code(error, code, "%s: %s", what, g_strerror(number));
}

void error_change_code(GError **error, CheckerError code)
{
    if (!error || !*error)
        return;
    (*error)->domain = CHECKER_ERROR;
    (*error)->code = (int)code;
}

void error_append(GError **error, const char *format, ...)
{
    va_list args;

    if (!error || !*error)
        return;
    GString *message = g_string_new((*error)->message);
    va_start(args, format);
    g_string_append_vprintf(message, format, args);
    va_end(args);
    g_free((*error)->message);
    (*error)->message = g_string_free(message, FALSE);
}
