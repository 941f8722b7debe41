/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Checks the keys of a [test NAME] section against each other, and fills in the defaults that
 * depend on them. [DEFAULT] may have been written for other sections, so where one of its values
 * conflicts with the section's own, it is left out and is no error.
 */
#include "config/private.h"

#include "util/error.h"
#include "util/text.h"

#define TOOLS                                                                                      \
    "dcgmi|gpu[-_]burn|(reduce|gather|scatter|broadcast|alltoallv?|sendrecv|hypercube)_perf"

typedef struct {
    LoadTest *test;
    const Ini *ini;
    const char *section; /* as the file writes it */
} TestSection;

static int own_line(const TestSection *s, const char *key)
{
    return ini_line(s->ini, s->section, key);
}

static gboolean is_stated(const TestSection *s, const char *key)
{
    return own_line(s, key) || ini_line(s->ini, INI_DEFAULT, key);
}

static gboolean refuse(const TestSection *s, const char *key, const char *why, GError **error)
{
    int line = own_line(s, key);

    return ini_fail(s->ini, line ? line : own_line(s, NULL), error, "[%s] %s: %s", s->test->section,
                    key, why);
}

static gboolean complete_command(const TestSection *s, GError **error)
{
    LoadTest *test = s->test;

    if (!test->command)
        return ini_fail(s->ini, own_line(s, NULL), error,
                        "[%s] has nothing to run; set command, or builtin = true", test->section);
    if (own_line(s, "duration_s") && !ini_is_referred_to(s->ini, "duration_s"))
        return refuse(s, "duration_s",
                      "it needs builtin = true; the time limit for a command is timeout_s", error);
    if (is_stated(s, "format"))
        return TRUE;
    if (g_regex_match_simple(TOOLS, test->command, 0, 0))
        return refuse(s, "command",
                      "this tool's exit status does not tell whether the GPUs passed; set format "
                      "to dcgmi, gpu-burn, nccl-tests or exit-status",
                      error);
    test->format = FORMAT_EXIT_STATUS;
    return TRUE;
}

static gboolean choose_times(const TestSection *s, GError **error)
{
    LoadTest *test = s->test;
    gboolean has_duration = is_stated(s, "duration_s");
    gboolean has_timeout = is_stated(s, "timeout_s");

    if (has_duration && has_timeout && test->duration_s >= test->timeout_s) {
        if (own_line(s, "duration_s") && own_line(s, "timeout_s"))
            return refuse(s, "duration_s", "it must be less than timeout_s", error);
        has_timeout = own_line(s, "timeout_s") != 0;
        has_duration = !has_timeout;
    }
    if (!has_timeout)
        test->timeout_s = test->duration_s + BUILTIN_MARGIN_S;
    else if (!has_duration)
        test->duration_s = CLAMP(test->timeout_s / 2, 1, BUILTIN_DURATION_S);
    return TRUE;
}

static gboolean complete_builtin(const TestSection *s, GError **error)
{
    LoadTest *test = s->test;

    if (test->command && own_line(s, "command"))
        return refuse(s, "command", "builtin is true too; keep one of them", error);
    if (own_line(s, "format"))
        return refuse(s, "format", "it is only for a command, and builtin is true", error);
    g_clear_pointer(&test->command, g_free);
    test->format = FORMAT_BUILTIN;
    return choose_times(s, error);
}

gboolean load_test_complete(LoadTest *test, const Ini *ini, const char *section, GError **error)
{
    const TestSection s = { test, ini, section };

    if (!own_line(&s, "builtin") && (own_line(&s, "command") || own_line(&s, "format")))
        test->builtin = FALSE;
    return test->builtin ? complete_builtin(&s, error) : complete_command(&s, error);
}

char *config_hint_test(const Settings *settings, const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (settings->tests->len == 0)
        return g_strdup("the file has no [" TABLE_TEST " NAME] section");
    FOR_EACH (const LoadTest, test, settings->tests)
        g_ptr_array_add(names, test->name);
    g_ptr_array_add(names, NULL);
    return spelling_hint(name, (const char *const *)names->pdata);
}

gboolean load_tests_check_resume(Settings *settings, const Ini *ini, GError **error)
{
    /* A file from before this setting may have a variable of that name. */
    if (settings->tests->len == 0 && ini_is_referred_to(ini, "tests"))
        g_clear_pointer(&settings->resume.tests, g_strfreev);
    for (char **name = settings->resume.tests; name && *name; name++) {
        if (settings_find_test(settings, *name))
            continue;
        g_autofree char *shown = text_clean(*name, 80);
        g_autofree char *hint = config_hint_test(settings, shown);
        return error_set(error, "%s: [resume] tests: unknown test \"%s\"; %s",
                         settings_origin(settings, "resume", "tests"), shown, hint);
    }
    return TRUE;
}
