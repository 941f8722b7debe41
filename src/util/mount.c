/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A call on a dead mount never returns, so a child tries first, and is killed at its deadline. */
#include "util/mount.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "util/array.h"
#include "util/child.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/fd.h"

/* The hook must have time left for its probe after two logs and state_dir. */
enum { WAIT_S = 8, GOOD_FOR_S = 2 };

typedef struct {
    char *path;
    gboolean is_dead;
    gint64 good_until_ms;
} Answer;

static GPtrArray *answers;

/* statfs() always goes to the server, while a cache may answer the rest. Errors are answers too. */
static GVariant *touch(gconstpointer path, G_GNUC_UNUSED GError **error)
{
    g_autofree char *existing = g_strdup(path);
    struct statfs system;
    struct stat status;
    char byte = 0;

    while (statfs(existing, &system) < 0 && errno == ENOENT && strlen(existing) > 1) {
        g_autofree char *below = existing;

        existing = g_path_get_dirname(below);
    }
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return g_variant_new_boolean(TRUE);
    g_auto(Fd) fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return g_variant_new_boolean(fd >= 0 && read(fd, &byte, 1) >= 0);
}

static Answer *find_answer(const char *path)
{
    if (!answers)
        answers = g_ptr_array_new();
    FOR_EACH (Answer, answer, answers) {
        if (g_str_equal(path, answer->path) ||
            (answer->is_dead && g_str_has_prefix(path, answer->path) &&
             path[strlen(answer->path)] == '/'))
            return answer;
    }
    Answer *answer = g_new0(Answer, 1);
    answer->path = g_strdup(path);
    g_ptr_array_add(answers, answer);
    return answer;
}

gboolean mount_answers(const char *path, GError **error)
{
    g_return_val_if_fail(path, FALSE);
    Answer *answer = find_answer(path);

    if (!answer->is_dead && clock_ms() >= answer->good_until_ms) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(GVariant) done = child_call(touch, path, clock_after_s(WAIT_S), &failure);

        answer->is_dead = !done && error_code(failure) == CHECKER_ERROR_TIMEOUT;
        answer->good_until_ms = clock_after_s(GOOD_FOR_S);
    }
    if (answer->is_dead)
        return error_set_code(error, CHECKER_ERROR_TIMEOUT,
                              "its file system gave no answer within %d s", WAIT_S);
    return TRUE;
}
