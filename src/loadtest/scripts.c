/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts together what a node runs: runner.sh with its test, and the calls of folder.sh. */
#include "loadtest/private.h"

#include <sys/utsname.h>

#include "rule/source.h"
#include "util/text.h"

#define BUILTIN_NAME PACKAGE_NAME "-load"
#define BUILTIN_PATH PKGLIBEXECDIR "/" BUILTIN_NAME

extern const char embedded_builtin_sh[];
extern const char embedded_runner_sh[];
extern const char embedded_folder_sh[];

enum { KEPT_BYTES = 512 << 10 };

/* The one beside this program comes first, so that a build that is not installed works. */
static char *encode_builtin(void)
{
    g_autofree char *own = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(own ? own : BUILTIN_PATH);
    g_autofree char *beside = g_build_filename(folder, BUILTIN_NAME, NULL);
    g_autofree char *bytes = NULL;
    gsize length = 0;

    if (!g_file_get_contents(beside, &bytes, &length, NULL) &&
        !g_file_get_contents(BUILTIN_PATH, &bytes, &length, NULL))
        return NULL;
    return g_base64_encode((const guchar *)bytes, length);
}

static char *write_builtin_command(const LoadTest *test)
{
    g_autofree char *encoded = encode_builtin();
    GString *script = g_string_new(NULL);
    struct utsname machine = { 0 };

    uname(&machine);
    g_string_append_printf(script, "name=" BUILTIN_NAME " seconds=%d\n", test->duration_s);
    source_append_quoted(script, "installed=", BUILTIN_PATH);
    source_append_quoted(script, "cpu=", machine.machine);
    source_append_quoted(script, "encoded=", text_or_empty(encoded));
    g_string_append(script, embedded_builtin_sh);
    return g_string_free(script, FALSE);
}

static void append_folder(GString *script, const Settings *settings, const TestRun *run)
{
    g_autofree char *prefix = test_folder_prefix(run->node);
    g_autofree char *path = g_strconcat(settings->testing.work_dir, "/", prefix, run->token, NULL);

    source_append_quoted(script, "folder=", path);
    g_string_append_printf(script, "kept=%d\n", KEPT_BYTES);
}

/* A GPU that is ignored may be broken, and would keep every run from passing. */
static void append_visible_gpus(GString *script, const TestRun *run)
{
    g_autoptr(GString) uuids = g_string_new(NULL);
    gboolean hides_any = FALSE;

    FOR_EACH (const TestedGpu, gpu, run->gpus) {
        hides_any |= gpu->ignored;
        if (!gpu->ignored && gpu->id.uuid)
            g_string_append_printf(uuids, "%s%s", uuids->len ? "," : "", gpu->id.uuid);
    }
    if (hides_any)
        source_append_quoted(script, "export CUDA_VISIBLE_DEVICES=", uuids->str);
}

char *scripts_runner(const Settings *settings, const TestRun *run)
{
    const LoadTest *test = settings_find_test(settings, run->test);
    g_autofree char *builtin = test->builtin ? write_builtin_command(test) : NULL;
    /* The braces make a shell that gets it from a pipe read it all first. */
    GString *script = g_string_new("#!/bin/sh\n{\n");

    append_folder(script, settings, run);
    source_append_quoted(script, "command=", builtin ? builtin : test->command);
    append_visible_gpus(script, run);
    g_string_append(script, "script=" TEST_SCRIPT_NAME "\n");
    g_string_append_printf(script, "limit=%d\n%s} </dev/null\n", run->limit_s, embedded_runner_sh);
    return g_string_free(script, FALSE);
}

char *scripts_folder_call(const Settings *settings, const TestRun *run, const char *function,
                          const char *argument)
{
    GString *script = g_string_new("owner=");

    if (run->uid >= 0)
        g_string_append_printf(script, "%" G_GINT64_FORMAT, run->uid);
    g_string_append_c(script, '\n');
    append_folder(script, settings, run);
    g_string_append_printf(script, "%s%s", embedded_folder_sh, function);
    if (argument)
        source_append_quoted(script, " ", argument);
    return g_string_free(script, FALSE);
}
