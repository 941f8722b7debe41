/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sanitizers' settings for tests/run --sanitize. They are linked in, because the hook runs with
 * an empty environment. Reports go to files, because nobody reads a worker's stderr or status.
 */

#ifndef REPORTS
#define REPORTS "."
#endif

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

const char *__asan_default_options(void)
{
    return "log_path='" REPORTS "/report':log_exe_name=1:detect_stack_use_after_return=1";
}

const char *__ubsan_default_options(void)
{
    return "log_path='" REPORTS "/report':log_exe_name=1:halt_on_error=1:print_stacktrace=1:"
           "print_summary=1";
}
