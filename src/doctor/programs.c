/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tests of the programs that slurm.conf names: the hook, and the RebootProgram. */
#include "doctor/private.h"

#include <glob.h>
#include <string.h>

#include "config/config.h"
#include "util/file.h"

/* What slurm.conf says */

enum {
    MAX_WRAPPER_BYTES = 65536,
    USUAL_BOOT_S = 600, /* a server with eight GPUs may need this long */
    HOOK_LONGEST_S = 55,
    ADVISED_LIMIT_S = 60,
};

/* A line that runs gpu-checker-hook, and one that runs "gpu-checker hook". */
#define CALLS_GUARD "^(?!\\s*#).*" PACKAGE_NAME "-hook\\b(?!/)"
#define CALLS_COMMAND "^(?!\\s*#).*" PACKAGE_NAME "['\"]?\\h(?:[^;&|\\n]*\\h)?hook\\b"

static gboolean has_line(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

/* The text of a script that this machine has too, for the caller to free; else NULL. */
static char *read_wrapper(const char *program)
{
    g_autoptr(GString) text = NULL;

    if (g_file_test(program, G_FILE_TEST_IS_REGULAR))
        text = file_read(program, MAX_WRAPPER_BYTES, NULL);
    return text && strlen(text->str) == text->len ? g_strdup(text->str) : NULL;
}

/* Slurm passes no arguments, so this would sweep. */
static gboolean is_main_program(const char *program)
{
    return g_regex_match_simple("/" PACKAGE_NAME "($|\\s)", program, G_REGEX_RAW, 0);
}

/* Whether the program is our hook, or a script that calls it and that this machine has too. */
static gboolean is_hook(const char *program)
{
    if (is_main_program(program))
        return FALSE;
    if (has_line(program, CALLS_GUARD "|" CALLS_COMMAND))
        return TRUE;
    g_autofree char *wrapper = read_wrapper(program);
    return wrapper && has_line(wrapper, CALLS_GUARD "|" CALLS_COMMAND);
}

static gboolean lacks_guard(const char *program)
{
    g_autofree char *wrapper = read_wrapper(program);

    return wrapper && has_line(wrapper, CALLS_COMMAND);
}

static gboolean is_too_short(int limit_s)
{
    return limit_s > 0 && limit_s < HOOK_LONGEST_S;
}

static void test_hook(Checklist *list, const SlurmSetup *slurm, gboolean standalone)
{
    const char *program = slurm->health_check_program;
    gboolean has_hook = is_hook(program);

    checklist_begin(list, "hook");
    if (is_main_program(program)) {
        checklist_add(list, GRADE_FAILED,
                      "%s: HealthCheckProgram=%s never runs the hook, since Slurm "
                      "passes no arguments",
                      slurm->path, program);
        checklist_fix(list, "name " PACKAGE_NAME "-hook there, and run \"scontrol reconfigure\"");
    } else if (*program && !slurm->runs_health_check) {
        checklist_add(list, has_hook ? GRADE_FAILED : GRADE_WARNING,
                      "%s: HealthCheckProgram=%s never runs, since HealthCheckInterval is 0",
                      slurm->path, program);
        checklist_fix(list, "set HealthCheckInterval=300 there, and run \"scontrol reconfigure\"");
    } else if (has_hook && is_too_short(slurm->health_check_limit_s)) {
        checklist_add(list, GRADE_WARNING,
                      "%s: HealthCheckTimeout is %d s, so slurmd may end the hook before it has "
                      "drained a node",
                      slurm->path, slurm->health_check_limit_s);
        checklist_fix(list, "set it to %d or more", ADVISED_LIMIT_S);
    } else if (has_hook) {
        checklist_add(list, GRADE_OK, "HealthCheckProgram is %s", program);
    } else if (standalone) {
        checklist_add(list, GRADE_WARNING,
                      "[hook] standalone is set, but %s does not name the hook", slurm->path);
        checklist_fix(list,
                      "set HealthCheckProgram to " PACKAGE_NAME "-hook, or turn standalone off");
    } else {
        checklist_add(list, GRADE_SKIPPED,
                      "slurm.conf does not name the hook, and a sweep works without it");
    }
}

typedef struct {
    const char *test;
    const char *setting;
    const char *command; /* that tests it on a node */
} ScriptKind;

static const ScriptKind prolog = { "prolog", "Prolog", "has-prolog" };
static const ScriptKind epilog = { "epilog", "Epilog", "has-epilog" };

/* The first such program, for the caller to free; or NULL. A pattern matches on this machine. */
static char *find_script(const ScriptSetup *script, gboolean (*is_such)(const char *program))
{
    char *found = NULL;

    for (char **pattern = script->patterns; *pattern && !found; pattern++) {
        glob_t matches = { 0 };

        glob(*pattern, GLOB_NOCHECK, NULL, &matches);
        for (gsize i = 0; i < matches.gl_pathc && !found; i++) {
            if (is_such(matches.gl_pathv[i]))
                found = g_strdup(matches.gl_pathv[i]);
        }
        globfree(&matches);
    }
    return found;
}

static void test_prolog_settings(Checklist *list, const SlurmSetup *slurm)
{
    if (!(slurm->prolog_flags & PROLOG_AT_ALLOCATION)) {
        checklist_add(list, GRADE_WARNING,
                      "%s: PrologFlags lacks Alloc, so a job's other nodes are checked only when a "
                      "step starts there, and a fault then requeues a job that is at work",
                      slurm->path);
        checklist_fix(list, "add Alloc to PrologFlags, and DeferBatch from Slurm 22.05");
    }
    if (is_too_short(slurm->batch_start_s)) {
        checklist_add(list, GRADE_WARNING,
                      "%s: BatchStartTimeout is %d s, so a slow nvidia-smi in the Prolog may make "
                      "Slurm give up a job's start",
                      slurm->path, slurm->batch_start_s);
        checklist_fix(list, "set it to %d or more", ADVISED_LIMIT_S);
    }
}

/* These two do no harm until the package is removed, or a job has several nodes. */
static void report_working(Checklist *list, const SlurmSetup *slurm, const ScriptKind *kind,
                           const char *hook)
{
    g_autofree char *wrapper = read_wrapper(hook);
    gboolean is_bare = !wrapper && g_file_test(hook, G_FILE_TEST_EXISTS);
    gboolean starts_early = kind == &prolog && !(slurm->prolog_flags & PROLOG_DEFERS_BATCH);

    checklist_add(list, GRADE_OK, "%s is %s%s%s", kind->setting, hook,
                  is_bare ? "; change that before you remove the package" : "",
                  starts_early ? "; without PrologFlags=DeferBatch, a batch script starts before "
                                 "its other nodes are checked"
                               : "");
}

static void test_script(Checklist *list, const SlurmSetup *slurm, const ScriptKind *kind,
                        const ScriptSetup *script)
{
    g_autofree char *main_program = find_script(script, is_main_program);
    g_autofree char *hook = find_script(script, is_hook);

    checklist_begin(list, kind->test);
    if (main_program) {
        checklist_add(list, GRADE_FAILED,
                      "%s: %s=%s sweeps the cluster for each job, since Slurm passes no arguments",
                      slurm->path, kind->setting, main_program);
        checklist_fix(list, "name " PACKAGE_NAME "-hook there, and run \"scontrol reconfigure\"");
        return;
    }
    if (!hook && *script->patterns)
        checklist_add(list, GRADE_SKIPPED, "no %s calls the hook, as far as this machine can see",
                      kind->setting);
    if (!hook)
        return;
    if (is_too_short(script->limit_s)) {
        checklist_add(list, GRADE_FAILED,
                      "%s: %s is %d s, and Slurm drains a node whose %s takes longer, past any cap",
                      slurm->path, script->limit_setting, script->limit_s, kind->setting);
        checklist_fix(list, "set it to %d or more; the hook ends itself in time for that",
                      ADVISED_LIMIT_S);
    }
    if (slurm->prolog_flags & PROLOG_RUNS_IN_JOB) {
        checklist_add(
            list, GRADE_WARNING,
            "%s: with PrologFlags=RunInJob, the %s runs in a job's cgroup, which may hide "
            "GPUs, so the node is unknown",
            slurm->path, kind->setting);
        checklist_fix(list, "remove RunInJob from PrologFlags");
    }
    if (lacks_guard(hook)) {
        checklist_add(list, GRADE_WARNING,
                      "%s runs \"" PACKAGE_NAME
                      " hook\", whose crash or missing library would make "
                      "Slurm drain every node that runs a job",
                      hook);
        checklist_fix(list, "run " PACKAGE_NAME "-hook there");
    }
    if (kind == &prolog)
        test_prolog_settings(list, slurm);
    if (!checklist_has_item(list))
        report_working(list, slurm, kind, hook);
}

/* The setting that has the program's path. The caller frees it. */
static char *name_reboot_setting(const SlurmSetup *slurm)
{
    if (*slurm->reboot_action)
        return g_strdup_printf("PowerAction=%s Program", slurm->reboot_action);
    return g_strdup("RebootProgram");
}

static void test_reboot(Checklist *list, const SlurmSetup *slurm)
{
    g_autofree char *setting = name_reboot_setting(slurm);

    checklist_begin(list, "reboot");
    if (!*slurm->reboot_program) {
        checklist_add(list, GRADE_FAILED, "[resume] reboot is set, but %s has no RebootProgram",
                      slurm->path);
        checklist_fix(list,
                      "set RebootProgram=/sbin/reboot there, and run \"scontrol reconfigure\"");
    } else if (!g_path_is_absolute(slurm->reboot_program)) {
        /* This only warns, since this machine may have an old copy of slurm.conf. */
        checklist_add(list, GRADE_WARNING, "%s: %s=%s is not an absolute path%s", slurm->path,
                      setting, slurm->reboot_program,
                      *slurm->reboot_action ? "" : ", and no PowerAction of that name was found");
        checklist_fix(list, "give the program's whole path, or from Slurm 26.05 define the "
                            "PowerAction, and run \"scontrol reconfigure\"");
    }
    if (slurm->resume_timeout_s < USUAL_BOOT_S) {
        checklist_add(
            list, GRADE_WARNING,
            "%s: ResumeTimeout is %d s, and Slurm sets a node DOWN if its reboot takes longer",
            slurm->path, slurm->resume_timeout_s);
        checklist_fix(list, "set it above the time that a node takes to boot, for example to %d",
                      USUAL_BOOT_S);
    }
    if (!checklist_has_item(list))
        checklist_add(list, GRADE_OK, "%s is %s%s, with %d s for a node to boot", setting,
                      slurm->reboot_program,
                      slurm->reboots_from_controller ? " on the controller" : "",
                      slurm->resume_timeout_s);
}

void doctor_test_programs(Checklist *list, const SlurmSetup *slurm, const Settings *settings)
{
    test_hook(list, slurm, settings->hook.standalone);
    test_script(list, slurm, &prolog, &slurm->prolog);
    test_script(list, slurm, &epilog, &slurm->epilog);
    if (settings->resume.reboot)
        test_reboot(list, slurm);
}

/* What the nodes have */

enum { TEST_TIMEOUT_S = 10 };

/* The names of the commands that test for a file on a node. */
#define HAS_HOOK "has-hook"
#define HAS_CONFIG "has-config"
#define HOOK_STARTS "hook-starts"
#define HAS_REBOOT "has-reboot"

/* slurmd runs the program as root, so only root can test whether it is executable. */
static void add_program_test(GPtrArray *commands, const char *code, const char *program)
{
    g_autofree char *path = g_strndup(program, strcspn(program, " "));
    g_autofree char *quoted = g_shell_quote(path);

    if (g_path_is_absolute(path))
        probe_commands_add(commands, code, TEST_TIMEOUT_S,
                           "test -f %s && { test -x %s || test \"$(id -u)\" != 0; }", quoted,
                           quoted);
}

/* Each pattern must match, and each match be executable, whoever it belongs to. */
static void add_script_test(GPtrArray *commands, const ScriptKind *kind, const ScriptSetup *script)
{
    g_autoptr(GString) patterns = g_string_new(NULL);

    for (char **pattern = script->patterns; *pattern; pattern++) {
        g_autofree char *quoted = g_shell_quote(*pattern);

        if (g_path_is_absolute(*pattern))
            g_string_append_printf(patterns, " %s", quoted);
    }
    probe_commands_add(commands, kind->command, TEST_TIMEOUT_S,
                       "IFS=; for pattern in%s; do for file in $pattern; do test -f \"$file\" && "
                       "{ test -x \"$file\" || test \"$(id -u)\" != 0; } || exit; done; done",
                       patterns->str);
}

/* The path of gpu-checker-hook itself, for the caller to free; NULL if a wrapper does not say. */
static char *find_hook_path(const char *program)
{
    g_autofree char *wrapper = read_wrapper(program);
    g_autoptr(GRegex) path =
        g_regex_new("^(?!\\s*#).*?(?<![\\w$}])(/[-+./\\w]*/" PACKAGE_NAME "-hook)\\b(?![-./])",
                    G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(path, wrapper ? wrapper : program, 0, &match))
        return NULL;
    return g_match_info_fetch(match, 1);
}

/* A Prolog or an Epilog that cannot start passes, so nothing else would show it. No script runs. */
static void add_start_test(GPtrArray *commands, const char *program)
{
    g_autofree char *path = find_hook_path(program);

    if (path)
        probe_commands_add(commands, HOOK_STARTS, TEST_TIMEOUT_S,
                           "head -c 2 %s | grep -q '#!' || %s --help", path, path);
}

/* Gives one of the programs that run the hook, for the caller to free; or NULL. */
static char *add_script_tests(GPtrArray *commands, const SlurmSetup *slurm)
{
    g_autofree char *in_prolog = find_script(&slurm->prolog, is_hook);
    g_autofree char *in_epilog = find_script(&slurm->epilog, is_hook);

    if (in_prolog)
        add_script_test(commands, &prolog, &slurm->prolog);
    if (in_epilog)
        add_script_test(commands, &epilog, &slurm->epilog);
    return g_strdup(in_epilog ? in_epilog : in_prolog);
}

GPtrArray *doctor_plan_file_tests(const SlurmSetup *slurm, gboolean reboots)
{
    GPtrArray *commands = probe_commands_new();

    if (!slurm)
        return commands;
    if (is_hook(slurm->health_check_program))
        add_program_test(commands, HAS_HOOK, slurm->health_check_program);
    g_autofree char *script = add_script_tests(commands, slurm);
    if (script)
        add_start_test(commands, script);
    /* Only a wrapper could name another file. */
    if (g_str_has_suffix(slurm->health_check_program, "/" PACKAGE_NAME "-hook") ||
        (script && g_str_has_suffix(script, "/" PACKAGE_NAME "-hook")))
        probe_commands_add(commands, HAS_CONFIG, TEST_TIMEOUT_S, "test -e '%s'",
                           CONFIG_SYSTEM_FILE);
    if (reboots && !slurm->reboots_from_controller)
        add_program_test(commands, HAS_REBOOT, slurm->reboot_program);
    return commands;
}

/* The nodes on which that command failed, as a host list for the caller to free; or NULL. */
static char *find_failing(const GPtrArray *evidence, const char *command)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    FOR_EACH (const Evidence, one, evidence) {
        const Section *section = evidence_section(one, command);

        if (section && section->end == SECTION_DONE && section->status != 0)
            g_ptr_array_add(names, one->node);
    }
    return names->len > 0 ? hostlist_fold(names) : NULL;
}

static void report_program(Checklist *list, const SlurmSetup *slurm, const char *name,
                           const char *nodes, const char *setting, const char *program)
{
    if (!nodes)
        return;
    checklist_reopen(list, name);
    checklist_add(list, GRADE_FAILED, "%s: %s=%s never runs: it is missing or not executable",
                  nodes, setting, program);
    checklist_fix(list, "install it on every GPU node, or correct %s in %s", setting, slurm->path);
}

static void report_script(Checklist *list, const SlurmSetup *slurm, const ScriptKind *kind,
                          const GPtrArray *evidence)
{
    g_autofree char *nodes = find_failing(evidence, kind->command);

    if (!nodes)
        return;
    checklist_reopen(list, kind->test);
    checklist_add(list, GRADE_FAILED,
                  "%s: a program of %s is missing or not executable, so Slurm drains the node at "
                  "its next job",
                  nodes, kind->setting);
    checklist_fix(list, "install it on every node, or correct %s in %s", kind->setting,
                  slurm->path);
}

static void report_start(Checklist *list, const SlurmSetup *slurm, const GPtrArray *evidence)
{
    g_autofree char *nodes = find_failing(evidence, HOOK_STARTS);
    g_autofree char *in_epilog = find_script(&slurm->epilog, is_hook);

    if (!nodes)
        return;
    checklist_reopen(list, in_epilog ? epilog.test : prolog.test);
    checklist_add(list, GRADE_FAILED,
                  "%s: " PACKAGE_NAME "-hook cannot start, so nothing is checked between jobs",
                  nodes);
    checklist_fix(list, "run \"" PACKAGE_NAME "-hook --help\" there for the cause; after an "
                        "upgrade of Slurm, build " PACKAGE_NAME " again");
}

void doctor_report_file_tests(Checklist *list, const SlurmSetup *slurm, const GPtrArray *evidence)
{
    g_autofree char *no_hook = find_failing(evidence, HAS_HOOK);
    g_autofree char *no_config = find_failing(evidence, HAS_CONFIG);
    g_autofree char *no_reboot = find_failing(evidence, HAS_REBOOT);
    g_autofree char *reboot_setting = name_reboot_setting(slurm);

    report_program(list, slurm, "hook", no_hook, "HealthCheckProgram", slurm->health_check_program);
    /* This is only a warning, since the nodes' build may have another sysconfdir. */
    if (no_config) {
        checklist_reopen(list, "hook");
        checklist_add(list, GRADE_WARNING,
                      "%s: there is no " CONFIG_SYSTEM_FILE
                      ", and the hook checks nothing without its file",
                      no_config);
        checklist_fix(list, "copy the configuration there, on every GPU node");
    }
    report_script(list, slurm, &prolog, evidence);
    report_script(list, slurm, &epilog, evidence);
    report_start(list, slurm, evidence);
    report_program(list, slurm, "reboot", no_reboot, reboot_setting, slurm->reboot_program);
}
