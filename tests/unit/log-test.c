/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The log files: their lines, their rotation, and what happens when they cannot be written. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scratch.h"
#include "util/log.h"
#include "util/text.h"

enum { MIB = 1 << 20 };

static void open_logs(const char *info, const char *errors, int megabytes, int backups)
{
    log_open(&(LoggerSettings){ (char *)info, (char *)errors, megabytes, backups, TRUE, FALSE });
}

/* Logs one fault and one problem, and gives what that wrote to standard error. */
static char *log_and_listen(const char *info, const char *errors)
{
    int saved = dup(STDERR_FILENO);
    int fd = open("stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600);

    g_assert_cmpint(dup2(fd, STDERR_FILENO), ==, STDERR_FILENO);
    open_logs(info, errors, 1, 1);
    log_fault("gpu1: %s", "a\nb\033[2J");
    log_problem("no Slurm");
    log_close();
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(fd);
    return scratch_read("stderr");
}

static void assert_file(const char *path, const char *pattern)
{
    g_autofree char *text = scratch_read(path);

    if (!g_regex_match_simple(pattern, text, 0, 0))
        g_error("%s does not match %s:\n%.500s", path, pattern, text);
}

static void fill(const char *path)
{
    scratch_write(path, "old\n");
    g_assert_cmpint(truncate(path, MIB), ==, 0);
}

#define STAMP "\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d,\\d{3} "
#define TWO_ERRORS STAMP "ERROR gpu1: a\\\\x0ab\\\\x1b\\[2J\n" STAMP "ERROR no Slurm\n"

static void test_lines(void)
{
    g_autofree char *said = NULL;
    g_autofree char *again = NULL;

    open_logs("info", "errors", 1, 1);
    log_info("%d nodes", 3);
    said = log_and_listen("info", "errors");
    g_assert_cmpstr(said, ==, "gpu-checker: no Slurm\n");
    assert_file("info", "^" STAMP "INFO 3 nodes\n" TWO_ERRORS "$");
    assert_file("errors", "^" TWO_ERRORS "$");
    again = log_and_listen("both", "both");
    assert_file("both", "^" TWO_ERRORS "$");
}

static void test_rotation(void)
{
    GStatBuf status;

    fill("r");
    g_chmod("r", 0644);
    scratch_write("r.1", "older\n");
    scratch_write("r.2", "oldest\n");
    open_logs("r", NULL, 1, 2);
    log_info("new");
    log_close();
    assert_file("r", "^" STAMP "INFO new\n$");
    assert_file("r.1", "^old\n");
    assert_file("r.2", "^older\n");
    g_assert_false(g_file_test("r.3", G_FILE_TEST_EXISTS));
    g_assert_cmpint(g_stat("r", &status), ==, 0);
    g_assert_cmpint(status.st_mode & 0777, ==, 0644);
}

static void assert_only_appends(int megabytes, int backups)
{
    GStatBuf before;
    GStatBuf after;

    g_assert_cmpint(g_stat("full", &before), ==, 0);
    open_logs("full", NULL, megabytes, backups);
    log_info("more");
    log_close();
    g_assert_cmpint(g_stat("full", &after), ==, 0);
    g_assert_cmpint(after.st_size, >, before.st_size);
}

static void test_no_rotation(void)
{
    int fd = -1;

    fill("full");
    assert_only_appends(0, 1);
    assert_only_appends(1, 0);
    fd = open("full", O_RDONLY);
    g_assert_cmpint(flock(fd, LOCK_EX), ==, 0);
    assert_only_appends(1, 1);
    close(fd);
}

static void test_many_writers(void)
{
    enum { WRITERS = 4, LINES = 600, WIDTH = 4000, BACKUPS = 20 };
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (int writer = 0; writer < WRITERS; writer++) {
        if (fork() != 0)
            continue;
        open_logs("m", NULL, 1, BACKUPS);
        for (int i = 0; i < LINES; i++)
            log_info("%0*d", WIDTH, writer * LINES + i);
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    g_assert_true(g_file_test("m.2", G_FILE_TEST_EXISTS));
    for (int i = 0; i <= BACKUPS; i++) {
        g_autofree char *name = i ? g_strdup_printf("m.%d", i) : g_strdup("m");
        g_autofree char *text = g_file_test(name, G_FILE_TEST_EXISTS) ? scratch_read(name) : NULL;
        g_auto(GStrv) words = text_split(text, " \n");

        for (char **word = words; *word; word++) {
            if (strlen(*word) == WIDTH)
                g_assert_true(g_hash_table_add(seen, g_strdup(*word)));
        }
    }
    g_assert_cmpuint(g_hash_table_size(seen), ==, WRITERS * LINES);
}

static void test_error_is_reported_once(void)
{
    g_autofree char *said = log_and_listen("absent/info", "/dev/full");
    g_autofree char *of_pipe = NULL;

    g_assert_cmpstr(said, ==,
                    "gpu-checker: log file absent/info: No such file or directory\n"
                    "gpu-checker: log file /dev/full: No space left on device\n"
                    "gpu-checker: no Slurm\n");
    g_assert_cmpint(mkfifo("pipe", 0600), ==, 0);
    g_assert_cmpint(symlink("loop", "loop"), ==, 0);
    of_pipe = log_and_listen("pipe", "loop");
    assert_contains(of_pipe, "log file pipe: ");
    assert_contains(of_pipe, "log file loop: Too many levels");
}

static void test_special_files(void)
{
    g_autofree char *said = log_and_listen("/dev/null", "/dev/stderr");

    assert_file("stderr", "^" TWO_ERRORS "gpu-checker: no Slurm\n$");
}

static void test_own_links(void)
{
    g_autofree char *said = NULL;

    g_assert_cmpint(g_mkdir("real", 0700), ==, 0);
    g_assert_cmpint(symlink("real", "folder"), ==, 0);
    g_assert_cmpint(symlink("../real/file", "real/link"), ==, 0);
    fill("real/file");
    said = log_and_listen("folder/link", NULL);
    assert_file("real/file", "^" TWO_ERRORS "$");
    assert_file("real/file.1", "^old\n");
}

static void test_planted_links(void)
{
    g_autofree char *said = NULL;

    scratch_write("victim", "kept\n");
    g_assert_cmpint(symlink("victim", "planted"), ==, 0);
    g_assert_cmpint(symlink(".", "planted-folder"), ==, 0);
    if (geteuid() != 0 || lchown("planted", 1, 1) < 0 || lchown("planted-folder", 1, 1) < 0) {
        g_test_skip("only root can make another user's link");
        return;
    }
    said = log_and_listen("planted", "planted-folder/victim");
    assert_contains(said, "planted: it leads through another user's symbolic link");
    assert_file("victim", "^kept\n$");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/log/lines", test_lines);
    g_test_add_func("/log/rotation", test_rotation);
    g_test_add_func("/log/no-rotation", test_no_rotation);
    g_test_add_func("/log/many-writers", test_many_writers);
    g_test_add_func("/log/error-is-reported-once", test_error_is_reported_once);
    g_test_add_func("/log/special-files", test_special_files);
    g_test_add_func("/log/own-links", test_own_links);
    g_test_add_func("/log/planted-links", test_planted_links);
    return scratch_run_tests();
}
