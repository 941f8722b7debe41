/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cuda/say.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_TEXT = 400 };

static const char *own_gpu;

void say_line(const char *format, ...)
{
    char text[2 * MAX_TEXT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (printf("%s\n", text) < 0 || fflush(stdout) != 0)
        _exit(STATUS_UNKNOWN);
}

void say_set_gpu(const char *pci)
{
    own_gpu = pci;
}

void say_speed(const char *measure, double per_second, const char *giga_unit)
{
    say_line("speed %s %s %.2f %s", own_gpu, measure, per_second / 1e9, giga_unit);
}

/* These two skip the driver's exit handlers, which can hang on a broken GPU. */

void say_wrong_and_exit(const char *kind, const char *format, ...)
{
    char text[MAX_TEXT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    say_line("wrong %s %s %s", own_gpu, kind, text);
    _exit(STATUS_WRONG);
}

void say_error_and_exit(const char *format, ...)
{
    char text[MAX_TEXT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (own_gpu)
        say_line("error %s %s", own_gpu, text);
    else
        say_line("error %s", text);
    _exit(STATUS_UNKNOWN);
}
