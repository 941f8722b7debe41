/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tests what works in an administrator's shell, and would not in the systemd service: its unit
 * (etc/confinement.in) makes some folders read-only, and it has no SLURM_CONF. A site may use cron,
 * so these only warn.
 */
#include "doctor/private.h"

#include <stdlib.h>
#include <string.h>

#include "config/config.h"
#include "util/child.h"
#include "util/clock.h"
#include "util/mount.h"

#define SERVICE PACKAGE_NAME ".service"

enum { SYSTEMCTL_WAIT_S = 5 };

/* What the shipped unit makes read-only. */
static const struct {
    const char *folder;
    const char *lifted_by; /* a pattern for the unit's property */
} read_only[] = {
    { "/usr", "^ProtectSystem=no$" },    { "/boot", "^ProtectSystem=no$" },
    { "/efi", "^ProtectSystem=no$" },    { "/etc", "^ProtectSystem=(no|yes)$" },
    { "/home", "^ProtectHome=no$" },     { "/root", "^ProtectHome=no$" },
    { "/run/user", "^ProtectHome=no$" },
};

/* The path without symbolic links, as far as it exists. The caller frees it. */
static char *resolve(const char *path)
{
    g_autofree char *existing = g_strdup(path);
    g_autofree char *real = NULL;

    if (!mount_answers(path, NULL))
        return g_strdup(path);
    while (!(real = realpath(existing, NULL)) && strlen(existing) > 1) {
        g_autofree char *below = existing;

        existing = g_path_get_dirname(below);
    }
    return g_build_filename(real ? real : existing, path + strlen(existing), NULL);
}

static gboolean is_within(const char *real_path, const char *folder)
{
    g_autofree char *real = resolve(folder);
    g_autofree char *above = g_build_filename(real, "/", NULL);
    g_autofree char *below = g_build_filename(real_path, "/", NULL);

    return g_str_has_prefix(below, above);
}

static gboolean has_line(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

/* As the site has changed them, if systemd has the unit. The caller frees the text. */
static char *load_properties(void)
{
    static const char *const argv[] = {
        "systemctl", "show", "--property=LoadState,ProtectSystem,ProtectHome,ReadWritePaths",
        (SERVICE), NULL
    };
    g_autofree char *text = NULL;

    if (child_run(argv, NULL, clock_after_s(SYSTEMCTL_WAIT_S), &text, NULL) &&
        has_line(text, "^LoadState=loaded$"))
        return g_steal_pointer(&text);
    return g_strdup("ReadWritePaths=" LOCALSTATEDIR);
}

/* The deeper of two rules wins, so an exception counts only inside the read-only folder. */
static gboolean is_excepted(const char *real_path, const char *folder, const char *properties)
{
    const char *line = strstr(properties, "ReadWritePaths=");
    g_autofree char *value = line ? g_strndup(line, strcspn(line, "\n")) : NULL;
    g_auto(GStrv) words = NULL;

    if (!value || !g_shell_parse_argv(strchr(value, '=') + 1, NULL, &words, NULL))
        return FALSE;
    for (char **word = words; *word; word++) {
        g_autofree char *writable = resolve(*word + strspn(*word, "-+"));

        if (is_within(writable, folder) && is_within(real_path, writable))
            return TRUE;
    }
    return FALSE;
}

/* The read-only folder that the path is in, or NULL. */
static const char *find_read_only(const char *real_path)
{
    for (gsize i = 0; i < G_N_ELEMENTS(read_only); i++) {
        if (!is_within(real_path, read_only[i].folder))
            continue;
        g_autofree char *properties = load_properties();
        if (!has_line(properties, read_only[i].lifted_by) &&
            !is_excepted(real_path, read_only[i].folder, properties))
            return read_only[i].folder;
    }
    return NULL;
}

gboolean doctor_test_confinement(Checklist *list, const WrittenPath *written)
{
    /* Where /dev/stdout leads for this run says nothing about the service. */
    if (g_str_has_prefix(written->path, "/dev/") || g_str_has_prefix(written->path, "/proc/"))
        return TRUE;
    g_autofree char *real = resolve(written->path);
    /* A file is made, replaced and rotated in its folder. */
    g_autofree char *changed = written->is_folder ? g_strdup(real) : g_path_get_dirname(real);
    const char *folder = find_read_only(changed);

    if (!folder)
        return TRUE;
    checklist_add(list, GRADE_WARNING, SERVICE " cannot write %s, since it has %s read-only",
                  written->path, folder);
    checklist_fix(list,
                  "set %s to an absolute path %s, or add its directory to ReadWritePaths with "
                  "\"systemctl edit\", for " SERVICE " and " PACKAGE_NAME
                  "-idle.service; cron needs neither",
                  written->setting, written->better);
    return FALSE;
}

void doctor_test_slurm_conf(Checklist *list, const Settings *settings)
{
    /* libslurm does not tell where it looks. These are its usual places. */
    static const char *const usual[] = { "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf",
                                         NULL };
    const char *variable = controller_conf_variable();
    const char *setting = settings->misc.slurm_conf;

    if (!variable || g_strv_contains(usual, variable))
        return;
    /* Without the setting, only the file that the service and the hook read needs it. */
    if (setting ? !controller_conf_is_missing(setting)
                : !g_str_equal(settings->path, CONFIG_SYSTEM_FILE))
        return;
    checklist_add(list, GRADE_WARNING,
                  "the timer and the hook get no SLURM_CONF, and [misc] slurm_conf %s, so they may "
                  "not find slurm.conf",
                  setting ? "names a missing file" : "is not set");
    checklist_fix(list, "set [misc] slurm_conf = %s", variable);
}
