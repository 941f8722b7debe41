/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The info and error files, and syslog. Each call writes one cleaned line. Until log_open(), and in
 * a run that writes nothing, only standard error is written to.
 */
#pragma once

#include <glib.h>

#define SYSTEM_LOG_SOCKET "/dev/log"

/* The [logger] section. */
typedef struct {
    char *info_filename;
    char *error_filename;
    int max_filesize_megabytes;
    int backup_count;
    gboolean do_print;
    gboolean syslog;
} LoggerSettings;

/* A file that cannot be written is reported once on standard error, and stops nothing. */
void log_open(const LoggerSettings *settings);
void log_close(void);

/*
 * The same for a run whose output nobody sees. If no file is set, or one cannot be written, syslog
 * stands in. It is then never waited for, and its absence is not reported.
 */
void log_open_with_fallback(const LoggerSettings *settings);

/* To the info file. Syslog gets the lines of all three. */
void log_info(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Something wrong with a node, or a setting that does nothing: to both files. */
void log_fault(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Something wrong with the run itself: to both files and to standard error. */
void log_problem(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A problem that keeps the run from doing all of its job, so that its exit status must say so. */
void log_failure(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Counts as such a failure a problem that is already logged. */
void log_count_failure(void);

/* Whether this process has had such a failure. */
gboolean log_has_failures(void);

/* Whether lines could be appended to that file, which is neither made nor opened. */
gboolean log_check_file(const char *path, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Whether a syslog daemon listens. Nothing is sent. */
gboolean log_check_syslog(GError **error) G_GNUC_WARN_UNUSED_RESULT;
