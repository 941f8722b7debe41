/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A file is opened for each line and written with one append, so writers need no lock and an
 * outside logrotate no signal. Only rotating takes a lock, and nobody waits for it: whoever finds
 * it taken appends to the file as it is, and that line moves with the file.
 *
 * Each line for syslog has a socket of its own, since a forked child closes the descriptors that it
 * finds. syslog(3) is not used, because it can wait for ever.
 */
#include "util/log.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <syslog.h>
#include <time.h>

#include "util/child.h"
#include "util/error.h"
#include "util/fd.h"
#include "util/file.h"
#include "util/mount.h"
#include "util/text.h"

enum {
    MAX_LINE_BYTES = 16384,
    MAX_LINKS = 40,
    NEW_FILE_MODE = 0640,
    SYSLOG_MAX_WAIT_US = 3 * G_USEC_PER_SEC, /* for all the lines of a run together */
    /* A send that is quicker than this did not wait, and must not use up the time of a long run. */
    NO_WAIT_US = 1000,
};

typedef struct {
    char *path;
    gboolean reported;
} LogFile;

/* Where a path leads: to one of our standard streams, or to a name in an open directory. */
typedef struct {
    int stream;
    int directory;
    char *name;
    gboolean in_proc; /* where links are the kernel's own, and only it can follow them */
} Target;

static struct {
    LogFile info;
    LogFile errors;
    gint64 max_bytes; /* 0: never rotate */
    int backups;
    gboolean syslog;
    gboolean syslog_is_quiet; /* its failure has been reported, or need not be */
    gint64 syslog_wait_left_us;
} logs;

static void replace_fd(Fd *fd, int with)
{
    fd_close(fd);
    *fd = with;
}

static void target_clear(Target *target)
{
    fd_close(&target->directory);
    g_free(target->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Target, target_clear)

/* Puts what the link at `fd` says in front of the path that is still to be walked. */
static gboolean follow(int fd, const struct stat *link, char **rest, GError **error)
{
    char text[PATH_MAX] = "";

    if (link->st_uid != 0 && link->st_uid != geteuid())
        return error_set(error, "it leads through another user's symbolic link");
    if (readlinkat(fd, "", text, sizeof text - 1) < 0)
        return error_set(error, "%s", g_strerror(errno));
    char *joined = g_build_filename(text, *rest, NULL);
    g_free(*rest);
    *rest = joined;
    return TRUE;
}

/* Moves the first name of `rest` into the target. */
static void take_name(Target *target, char **rest)
{
    const char *start = *rest + strspn(*rest, "/");
    gsize length = strcspn(start, "/");
    struct statfs system;

    if (**rest == '/' || target->directory < 0)
        replace_fd(&target->directory, open(**rest == '/' ? "/" : ".", O_PATH | O_CLOEXEC));
    g_free(target->name);
    target->name = g_strndup(start, length);
    text_set(rest, start + length + strspn(start + length, "/"));
    target->in_proc =
        !**rest && fstatfs(target->directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Walks name by name, since a link that root follows could point anywhere. */
static gboolean resolve(const char *path, Target *target, GError **error)
{
    static const char *const streams[] = { "/dev/stdout", "/dev/stderr", NULL };
    g_autofree char *rest = g_strdup(path);

    for (int links = 0; links <= MAX_LINKS;) {
        struct stat status;

        /* If opened again, these would fail on the journal's socket and overwrite a plain file. */
        if (g_strv_contains(streams, rest)) {
            target->stream = strcmp(rest, streams[0]) == 0 ? STDOUT_FILENO : STDERR_FILENO;
            return TRUE;
        }
        take_name(target, &rest);
        g_auto(Fd) fd = openat(target->directory, target->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (fd >= 0 && fstat(fd, &status) == 0 && S_ISLNK(status.st_mode) && !target->in_proc) {
            links++;
            if (!follow(fd, &status, &rest, error))
                return FALSE;
        } else if (!*rest) {
            return TRUE;
        } else if (fd < 0) {
            return error_set(error, "%s", g_strerror(errno));
        } else {
            replace_fd(&target->directory, fd);
            fd = -1;
        }
    }
    return error_set(error, "%s", g_strerror(ELOOP));
}

static int open_target(const Target *target, mode_t mode)
{
    int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;

    if (target->in_proc)
        return openat(target->directory, target->name, flags, mode);
    return file_open_in(target->directory, target->name, flags, mode);
}

static char *backup_name(const Target *target, int number)
{
    return number ? g_strdup_printf("%s.%d", target->name, number) : g_strdup(target->name);
}

static gboolean shift_backups(const Target *target, GError **error)
{
    struct stat status;
    int last = 1;

    for (; last < logs.backups; last++) {
        g_autofree char *name = backup_name(target, last);

        if (fstatat(target->directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            break;
    }
    for (; last > 0; last--) {
        g_autofree char *from = backup_name(target, last - 1);
        g_autofree char *to = backup_name(target, last);

        if (renameat(target->directory, from, target->directory, to) < 0)
            return error_set_errno(error, "it cannot be rotated");
    }
    return TRUE;
}

/* Rotates the file if `more` bytes would exceed its size limit. `fd` is then the new file. */
static gboolean make_room(const Target *target, int *fd, gsize more, GError **error)
{
    struct stat ours;
    struct stat current;

    if (!logs.max_bytes || target->in_proc || fstat(*fd, &ours) < 0 || !S_ISREG(ours.st_mode) ||
        ours.st_size + (gint64)more <= logs.max_bytes)
        return TRUE;
    /* A file system that has no locks fails in another way, and still gets its rotation. */
    if (flock(*fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return TRUE;
    if (fstatat(target->directory, target->name, &current, AT_SYMLINK_NOFOLLOW) == 0 &&
        current.st_ino == ours.st_ino && !shift_backups(target, error))
        return FALSE;
    replace_fd(fd, open_target(target, ours.st_mode & 0666));
    return TRUE;
}

/* $JOURNAL_STREAM is inherited through a redirection too, so systemd.exec(5) says to compare. */
static gboolean is_journal(int fd)
{
    const char *stream = g_getenv("JOURNAL_STREAM");
    struct stat status;

    if (!stream || fstat(fd, &status) < 0)
        return FALSE;
    g_autofree char *ours = g_strdup_printf("%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT,
                                            (guint64)status.st_dev, (guint64)status.st_ino);
    return g_str_equal(stream, ours);
}

static void append(const char *path, const char *line, gboolean in_syslog, GError **error)
{
    g_auto(Target) target = { .stream = -1, .directory = -1 };
    g_auto(Fd) fd = -1;

    if (!mount_answers(path, error) || !resolve(path, &target, error) ||
        (in_syslog && is_journal(target.stream)))
        return;
    if (target.stream >= 0) {
        (void)fflush(stdout);
        fd = fcntl(target.stream, F_DUPFD_CLOEXEC, 0);
    } else if ((fd = open_target(&target, NEW_FILE_MODE)) >= 0 &&
               !make_room(&target, &fd, strlen(line), error)) {
        error = NULL; /* The first error is reported, and the line is still written. */
    }
    if (fd < 0 || !child_write_all(fd, line, strlen(line)))
        error_set(error, "%s", g_strerror(errno));
}

static void write_line(LogFile *file, const char *line, gboolean in_syslog)
{
    g_autoptr(GError) error = NULL;

    if (file->path)
        append(file->path, line, in_syslog, &error);
    if (!error || file->reported)
        return;
    file->reported = TRUE;
    g_autofree char *shown = text_clean(file->path, PATH_MAX);
    (void)fprintf(stderr, "gpu-checker: log file %s: %s\n", shown, error->message);
}

/* Gives -1 with errno set. Connecting and sending each give up after the wait. */
static int connect_as(int type, gint64 wait_us)
{
    const struct sockaddr_un address = { AF_UNIX, SYSTEM_LOG_SOCKET };
    const struct timeval limit = { wait_us / G_USEC_PER_SEC, wait_us % G_USEC_PER_SEC };
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | (wait_us > 0 ? 0 : SOCK_NONBLOCK), 0);

    if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) < 0 ||
                    connect(fd, (const struct sockaddr *)&address, sizeof address) < 0))
        fd_close(&fd);
    return fd;
}

static int connect_to_syslog(gint64 wait_us, gboolean *is_stream)
{
    int fd = connect_as(SOCK_DGRAM, wait_us);

    *is_stream = fd < 0 && errno == EPROTOTYPE;
    return *is_stream ? connect_as(SOCK_STREAM, wait_us) : fd;
}

static const char *describe_socket_errno(void)
{
    return errno == EAGAIN ? "the daemon is not reading" : g_strerror(errno);
}

static char *format_for_syslog(gboolean is_error, const char *text)
{
    time_t now = time(NULL);
    struct tm local;
    char stamp[32] = "";

    if (localtime_r(&now, &local))
        (void)strftime(stamp, sizeof stamp, "%b %e %T ", &local);
    return g_strdup_printf("<%d>%s" PACKAGE_NAME "[%d]: %s",
                           LOG_DAEMON | (is_error ? LOG_ERR : LOG_INFO), stamp, getpid(), text);
}

/* A full queue makes it wait, until the run has no waiting time left. */
static gboolean write_to_syslog(gboolean is_error, const char *text)
{
    g_autofree char *message = format_for_syslog(is_error, text);
    gint64 began_us = g_get_monotonic_time();
    gboolean is_stream = FALSE;
    g_auto(Fd) fd = connect_to_syslog(logs.syslog_wait_left_us, &is_stream);
    /* On a stream, the NUL ends the message. */
    gsize length = strlen(message) + (is_stream ? 1 : 0);
    gboolean sent = fd >= 0 && send(fd, message, length, MSG_NOSIGNAL) >= 0;
    gint64 waited_us = g_get_monotonic_time() - began_us;

    if (!sent && !logs.syslog_is_quiet) {
        (void)fprintf(stderr, "gpu-checker: syslog: " SYSTEM_LOG_SOCKET ": %s\n",
                      describe_socket_errno());
        logs.syslog_is_quiet = TRUE;
    }
    if (waited_us > NO_WAIT_US)
        logs.syslog_wait_left_us = MAX(logs.syslog_wait_left_us - waited_us, 0);
    return sent;
}

gboolean log_check_syslog(GError **error)
{
    gboolean is_stream = FALSE;
    g_auto(Fd) fd = connect_to_syslog(G_USEC_PER_SEC, &is_stream);

    if (fd < 0)
        return error_set(error, SYSTEM_LOG_SOCKET ": %s", describe_socket_errno());
    return TRUE;
}

gboolean log_check_file(const char *path, GError **error)
{
    g_return_val_if_fail(path, FALSE);
    g_auto(Target) target = { .stream = -1, .directory = -1 };
    struct stat status;

    if (!mount_answers(path, error) || !resolve(path, &target, error))
        return FALSE;
    if (target.stream >= 0)
        return TRUE;
    gboolean exists = fstatat(target.directory, target.name, &status, 0) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return error_set(error, "%s", g_strerror(EISDIR));
    if (faccessat(target.directory, exists ? target.name : ".", exists ? W_OK : W_OK | X_OK, 0) < 0)
        return error_set(error, "%s", g_strerror(errno));
    return TRUE;
}

void log_open(const LoggerSettings *settings)
{
    log_close();
    logs.info.path = g_strdup(settings->info_filename);
    if (g_strcmp0(settings->info_filename, settings->error_filename) != 0)
        logs.errors.path = g_strdup(settings->error_filename);
    logs.backups = settings->backup_count;
    logs.max_bytes = logs.backups > 0 ? (gint64)MAX(settings->max_filesize_megabytes, 0) << 20 : 0;
    logs.syslog = settings->syslog;
    logs.syslog_wait_left_us = SYSLOG_MAX_WAIT_US;
    /* This creates the files, so that a problem with the error file shows before it is needed. */
    write_line(&logs.info, "", FALSE);
    write_line(&logs.errors, "", FALSE);
}

void log_open_with_fallback(const LoggerSettings *settings)
{
    log_open(settings);
    gboolean has_file = logs.info.path || logs.errors.path;
    if (logs.syslog || (has_file && !logs.info.reported && !logs.errors.reported))
        return;
    logs.syslog = TRUE;
    logs.syslog_is_quiet = TRUE;
    logs.syslog_wait_left_us = 0;
}

void log_close(void)
{
    g_free(logs.info.path);
    g_free(logs.errors.path);
    memset(&logs, 0, sizeof logs);
}

typedef enum { LEVEL_INFO, LEVEL_FAULT, LEVEL_PROBLEM } Level;

/* The line's form is gpu_checker.py's, which sites' scripts may read. */
G_GNUC_PRINTF(2, 0) static void emit(Level level, const char *format, va_list args)
{
    g_autofree char *raw = g_strdup_vprintf(format, args);
    g_autofree char *text = text_clean(raw, MAX_LINE_BYTES);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "%Y-%m-%d %H:%M:%S");
    g_autofree char *line =
        g_strdup_printf("%s,%03d %s %s\n", stamp, g_date_time_get_microsecond(now) / 1000,
                        level == LEVEL_INFO ? "INFO" : "ERROR", text);
    gboolean in_syslog = logs.syslog && write_to_syslog(level != LEVEL_INFO, text);

    write_line(&logs.info, line, in_syslog);
    if (level >= LEVEL_FAULT)
        write_line(&logs.errors, line, in_syslog);
    /* Under systemd, syslog and standard error end in the same journal. */
    if (level == LEVEL_PROBLEM && !(in_syslog && is_journal(STDERR_FILENO)))
        (void)fprintf(stderr, "gpu-checker: %s\n", text);
}

#define DEFINE_LOGGER(name, level)                                                                 \
    void name(const char *format, ...)                                                             \
    {                                                                                              \
        va_list args;                                                                              \
                                                                                                   \
        va_start(args, format);                                                                    \
        emit(level, format, args);                                                                 \
        va_end(args);                                                                              \
    }

DEFINE_LOGGER(log_info, LEVEL_INFO)
DEFINE_LOGGER(log_fault, LEVEL_FAULT)
DEFINE_LOGGER(log_problem, LEVEL_PROBLEM)

static gboolean has_failures;

void log_failure(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    emit(LEVEL_PROBLEM, format, args);
    va_end(args);
    log_count_failure();
}

void log_count_failure(void)
{
    has_failures = TRUE;
}

gboolean log_has_failures(void)
{
    return has_failures;
}
