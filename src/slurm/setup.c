/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asks Slurm how it is set up, and what it would let us do. */
#include "slurm/controller.h"

#include <errno.h>
#include <string.h>

#include "slurm/private.h"
#include "util/child.h"

/* What slurm_init() has read. libslurm exports it without declaring it, so it may go away. */
extern slurm_conf_t slurm_conf __attribute__((weak));

static GVariant *fetch_location(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    g_autoptr(GString) text = g_string_new("slurmctld");

    if (!controller_begin(error))
        return NULL;
    if (&slurm_conf && slurm_conf.control_cnt > 0)
        g_string_append_printf(text, " on %s:%u", slurm_conf.control_machine[0],
                               slurm_conf.slurmctld_port);
    if (&slurm_conf && slurm_conf.slurm_conf)
        g_string_append_printf(text, " (from %s)", slurm_conf.slurm_conf);
    return g_variant_new_bytestring(text->str);
}

char *controller_describe(gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = child_call(fetch_location, NULL, deadline_ms, error);

    return answer ? g_variant_dup_bytestring(answer, NULL) : NULL;
}

static gboolean runs_health_check(const slurm_conf_t *conf)
{
    guint without_interval = 0;

#ifdef HEALTH_CHECK_START_ONLY
    without_interval |= HEALTH_CHECK_START_ONLY;
#endif
#ifdef HEALTH_CHECK_REBOOT_ONLY
    without_interval |= HEALTH_CHECK_REBOOT_ONLY;
#endif
    return conf->health_check_interval > 0 || (conf->health_check_node_state & without_interval);
}

static GVariant *fetch_setup(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    slurm_conf_t *conf = NULL;

    if (!controller_begin(error))
        return NULL;
    if (slurm_load_ctl_conf(0, &conf) != SLURM_SUCCESS)
        return controller_fail(error);
    return g_variant_new(
        "(^ay^ay^ay^ay^aybbi)", controller_text(conf->version), controller_text(conf->slurm_conf),
        controller_text(conf->slurm_user_name), controller_text(conf->health_check_program),
        controller_text(conf->reboot_program), runs_health_check(conf),
        !!strcasestr(controller_text(conf->slurmctld_params), "reboot_from_controller"),
        (int)conf->resume_timeout);
}

SlurmSetup *controller_load_setup(gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = child_call(fetch_setup, NULL, deadline_ms, error);
    SlurmSetup *setup = NULL;

    if (!answer)
        return NULL;
    setup = g_new0(SlurmSetup, 1);
    g_variant_get(answer, "(^ay^ay^ay^ay^aybbi)", &setup->version, &setup->path, &setup->user,
                  &setup->health_check_program, &setup->reboot_program, &setup->runs_health_check,
                  &setup->reboots_from_controller, &setup->resume_timeout_s);
    return setup;
}

void controller_setup_free(SlurmSetup *setup)
{
    if (!setup)
        return;
    g_free(setup->version);
    g_free(setup->path);
    g_free(setup->user);
    g_free(setup->health_check_program);
    g_free(setup->reboot_program);
    g_free(setup);
}

/* An update that names no node and sets nothing. Slurm checks the user before the names. */
static GVariant *update_nothing(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    update_node_msg_t update;

    if (!controller_begin(error))
        return NULL;
    slurm_init_update_node_msg(&update);
    if (slurm_update_node(&update) == SLURM_SUCCESS || errno == ESLURM_INVALID_NODE_NAME)
        return g_variant_new_boolean(TRUE);
    if (errno == ESLURM_USER_ID_MISSING || errno == ESLURM_ACCESS_DENIED)
        return g_variant_new_boolean(FALSE);
    return controller_fail(error);
}

gboolean controller_may_drain(gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = child_call(update_nothing, NULL, deadline_ms, error);

    return answer && g_variant_get_boolean(answer);
}
