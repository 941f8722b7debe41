/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The site's test_command, which may take many minutes. A process of its own runs it and outlives
 * the sweep. It holds the lock on a file in state_dir while it runs, and leaves the result there.
 */
#include "sweep/steps.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/child.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

#define SECTION_TEST "resume-test"
#define PASSED "passed"
#define FAILED "failed: "

enum { OUTPUT_SHOWN = 200, RESULT_LIMIT = 4096, FILE_LIMIT = 1 << 20, SPARE_S = 10 };

static char *file_path(const Settings *settings, const Case *c)
{
    return state_dir_node_file(settings->misc.state_dir, "test", c->node->name);
}

/* The file's first line, which keeps one test's result from counting for another. */
static char *heading(const Case *c)
{
    const Incident *incident = c->history->incident;

    return g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %d\n", incident->id,
                           incident->opened, incident->tests);
}

static void read_result(int fd, Case *c)
{
    g_autofree char *expected = heading(c);
    g_autoptr(GString) text = file_read_fd(fd, FILE_LIMIT, CLOCK_NEVER, NULL);

    if (!text || !g_str_has_prefix(text->str, expected))
        return;
    const char *result = text->str + strlen(expected);
    if (g_str_equal(result, PASSED)) {
        c->test = TEST_PASSED;
    } else if (g_str_has_prefix(result, FAILED)) {
        c->test = TEST_FAILED;
        g_free(c->test_output);
        c->test_output = text_clean(result + strlen(FAILED), RESULT_LIMIT);
    } else {
        /* To start it again without a notice could go on for ever. */
        c->test = TEST_FAILED;
        text_set(&c->test_output,
                 "it was killed before it ended; it must run longer than the sweep, "
                 "so under systemd set KillMode=process");
    }
}

void resume_test_read(const Settings *settings, Case *c)
{
    g_autofree char *path = file_path(settings, c);
    int fd = state_dir_answers(settings->misc.state_dir, NULL)
                 ? open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC)
                 : -1;

    c->test = TEST_NONE;
    if (fd < 0)
        return;
    if (flock(fd, LOCK_SH | LOCK_NB) < 0)
        c->test = TEST_RUNNING;
    else
        read_result(fd, c);
    close(fd);
}

void resume_test_read_all(const Settings *settings, const GPtrArray *cases)
{
    FOR_EACH (Case, c, cases) {
        const Incident *incident = c->history->incident;

        /* An earlier incident's test may still be running. */
        if (incident && (incident->tests > 0 || settings->resume.test_command))
            resume_test_read(settings, c);
    }
}

static char *describe(const Evidence *evidence, int limit_s)
{
    const Section *section = evidence_section(evidence, SECTION_TEST);

    if (!section || section->end == SECTION_BROKEN)
        return g_strconcat(FAILED, evidence->failure, NULL);
    if (section->end != SECTION_DONE)
        return g_strdup_printf(FAILED "no end within %d s", limit_s);
    if (section->status == 0)
        return g_strdup(PASSED);
    gsize start = section->text->len > OUTPUT_SHOWN ? section->text->len - OUTPUT_SHOWN : 0;
    g_autofree char *output = g_strdup(section->text->str + start);
    g_strstrip(g_strdelimit(output, "\n\t", ' '));
    return g_strdup_printf(FAILED "exit status %d%s%s", section->status, *output ? ": " : "",
                           output);
}

static char *run_test(const Settings *settings, const Case *c)
{
    int limit_s = settings->resume.test_timeout_s;
    g_autoptr(GPtrArray) commands = probe_commands_new();
    ProbeRequest request = { .node = c->node,
                             .commands = commands,
                             .budget_s = MIN(limit_s, G_MAXINT - SPARE_S) + SPARE_S };
    g_autoptr(GError) error = NULL;
    g_autoptr(Prober) prober = prober_new(settings, NEW_KEYS_FORGET, &error);

    if (!prober)
        return g_strconcat(FAILED, error->message, NULL);
    probe_commands_add(commands, SECTION_TEST, limit_s, "%s", settings->resume.test_command);
    g_autoptr(Evidence) evidence = prober_run_one(prober, &request);
    return describe(evidence, limit_s);
}

/* The test leaves our session and our pipes, so that neither cron nor slurmd waits for it. */
G_GNUC_NORETURN static void detach(const Settings *settings, const Case *c, int fd)
{
    int null = open("/dev/null", O_RDWR);
    pid_t pid = null < 0 || setsid() < 0 ? -1 : fork();

    if (pid != 0)
        _exit(pid < 0);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(null, stream);
    const char *result = run_test(settings, c);
    _exit(!child_write_all(fd, result, strlen(result)));
}

static gboolean launch(const Settings *settings, const Case *c, int fd, GError **error)
{
    pid_t pid = child_fork(fd, error);
    int status = -1;

    if (pid == 0)
        detach(settings, c, fd);
    if (pid < 0)
        return FALSE;
    waitpid(pid, &status, 0);
    if (status != 0)
        return error_set(error, "cannot start a process for test_command");
    return TRUE;
}

gboolean resume_test_start(const Settings *settings, const Case *c, gint64 deadline_ms,
                           GError **error)
{
    g_autofree char *path = file_path(settings, c);
    g_autofree char *first_line = heading(c);
    int fd = state_dir_lock(path, clock_within_s(1, deadline_ms), error);
    gboolean ok = FALSE;

    if (fd < 0)
        return *error ? FALSE : error_set(error, "an earlier test is still running");
    if (ftruncate(fd, 0) < 0 || !child_write_all(fd, first_line, strlen(first_line)))
        error_set_errno(error, "cannot write %s", path);
    else
        ok = launch(settings, c, fd, error);
    close(fd);
    return ok;
}
