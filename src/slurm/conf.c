/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Chooses slurm.conf, and starts each child that calls libslurm with that file read. The choice is
 * put in SLURM_CONF, so that scontrol and the site's commands get the same file.
 */
#include "slurm/private.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/mount.h"

#define VARIABLE "SLURM_CONF"
#define SETTING "[misc] slurm_conf"

static struct {
    gboolean by_setting; /* which gave the variable its value */
    char *passed_over;   /* the setting's file, if that is missing */
} choice;

const char *controller_conf_variable(void)
{
    const char *path = g_getenv(VARIABLE);

    return path && *path && !choice.by_setting ? path : NULL;
}

/* A file on a dead mount is not missing, and another cluster's must not stand in for it. */
gboolean controller_conf_is_missing(const char *path)
{
    return mount_answers(path, NULL) && access(path, F_OK) < 0 &&
           (errno == ENOENT || errno == ENOTDIR);
}

void controller_choose_conf(const char *setting)
{
    if (controller_conf_variable())
        return;
    g_clear_pointer(&choice.passed_over, g_free);
    choice.by_setting = setting && !controller_conf_is_missing(setting);
    if (choice.by_setting) {
        g_setenv(VARIABLE, setting, TRUE);
    } else {
        g_unsetenv(VARIABLE);
        choice.passed_over = g_strdup(setting);
    }
}

typedef struct {
    ChildFunc func;
    gconstpointer data;
    gboolean *has_conf; /* shared with the parent: libslurm exits if it has no usable file */
} SlurmCall;

static GVariant *read_conf_and_call(gconstpointer data, GError **error)
{
    const SlurmCall *call = data;
    const char *path = g_getenv(VARIABLE);

    /* libslurm would wait a minute for the file to appear. */
    if (path && access(path, R_OK) < 0)
        return error_set_null(error, "%s", g_strerror(errno));
    slurm_init(NULL);
    *call->has_conf = TRUE;
    return call->func(call->data, error);
}

static void explain_no_conf(GError **error)
{
    const char *path = g_getenv(VARIABLE);

    if (path)
        g_prefix_error(error, "%s names %s: ", choice.by_setting ? SETTING : VARIABLE, path);
    else if (choice.passed_over)
        g_prefix_error(error, SETTING " names %s, which is missing, and no other was usable: ",
                       choice.passed_over);
    else
        g_prefix_error(error, "no usable slurm.conf was found; give its path in " SETTING ": ");
}

GVariant *controller_call(ChildFunc func, gconstpointer data, gint64 deadline_ms, GError **error)
{
    gboolean *has_conf =
        mmap(NULL, sizeof *has_conf, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (has_conf == MAP_FAILED)
        g_error("out of memory");
    gboolean has_time = clock_left_ms(deadline_ms) > 0;
    GVariant *answer =
        child_call(read_conf_and_call, &(SlurmCall){ func, data, has_conf }, deadline_ms, error);
    if (!answer && has_time && !*has_conf)
        explain_no_conf(error);
    munmap(has_conf, sizeof *has_conf);
    return answer;
}
