/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/error.h"

#include <errno.h>

G_DEFINE_QUARK(gpu_checker_error, checker_error)

gboolean error_set(GError **error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(CHECKER_ERROR, CHECKER_ERROR_FAILED, format, args));
    va_end(args);
    return FALSE;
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
    const char *cause = g_strerror(errno);
    g_autofree char *what = NULL;
    va_list args;

    va_start(args, format);
    what = g_strdup_vprintf(format, args);
    va_end(args);
    return error_set(error, "%s: %s", what, cause);
}
