/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads secrets from files and programs, in a child and within a deadline. No error quotes them,
 * which rules out child_run(): its errors quote the output.
 */
#include "kube/private.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/child.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

enum {
    MAX_BYTES = 4 << 20
};

typedef struct {
    const char *const *argv;
    char **environment;
} Program;

static GVariant *read_in_child(gconstpointer path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) text = NULL;

    if (fd < 0) {
        error_set_errno(error, "cannot read it");
        return NULL;
    }
    text = file_read_fd(fd, MAX_BYTES, CLOCK_NEVER, error);
    return text ? g_variant_new_bytestring(text->str) : NULL;
}

char *secret_from_file(const char *path, gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) text = child_call(read_in_child, path, deadline_ms, error);

    if (!text) {
        g_prefix_error(error, "%s: ", path);
        error_change_code(error, CHECKER_ERROR_SECRET_FILE);
        return NULL;
    }
    return g_variant_dup_bytestring(text, NULL);
}

static GVariant *run_in_child(gconstpointer data, GError **error)
{
    const Program *program = data;
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    g_autoptr(GString) text = NULL;
    GPid pid = 0;
    int output = -1;
    int status = 0;

    (void)signal(SIGPIPE, SIG_DFL);
    if (!g_spawn_async_with_pipes(NULL, (char **)program->argv, program->environment, flags, NULL,
                                  NULL, &pid, NULL, &output, NULL, error))
        return NULL;
    text = file_read_fd(output, MAX_BYTES, CLOCK_NEVER, error);
    if (!text) {
        child_kill(pid);
        return NULL;
    }
    waitpid(pid, &status, 0);
    if (!child_check_status(status, error))
        return NULL;
    return g_variant_new_bytestring(text->str);
}

/* A program's error output may quote a token, so this hides long words that have digits. */
static void hide_tokens(GError *error)
{
    g_autoptr(GRegex) token = g_regex_new("(?=[\\w+=-]*[0-9])[\\w+=-]{16,}", G_REGEX_RAW, 0, NULL);
    g_autofree char *message =
        g_regex_replace_literal(token, error->message, -1, 0, "[hidden]", 0, NULL);

    text_set(&error->message, message ? message : "failed");
}

json_t *secret_from_program(const char *const *argv, char **environment, gint64 deadline_ms,
                            GError **error)
{
    Program program = { argv, environment };
    GError *failure = NULL;
    g_autoptr(GVariant) text = child_call(run_in_child, &program, deadline_ms, &failure);
    g_autofree char *name = text_clean(argv[0], 200);
    json_t *answer = NULL;

    if (!text) {
        hide_tokens(failure);
        g_propagate_prefixed_error(error, failure, "%s: ", name);
        return NULL;
    }
    answer = json_loads(g_variant_get_bytestring(text), 0, NULL);
    if (!answer)
        error_set(error, "%s: its output is not JSON", name);
    return answer;
}
