/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How Slurm is set up, and what it would let us do. A child makes each call, as in controller.c. */
#include "slurm/private.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"

enum { NAME_WAIT_S = 3 };

static GVariant *fetch_location(G_GNUC_UNUSED gconstpointer data, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GString) text = g_string_new("slurmctld");

    if (&slurm_conf && slurm_conf.control_cnt > 0)
        g_string_append_printf(text, " on %s:%u", slurm_conf.control_machine[0],
                               slurm_conf.slurmctld_port);
    if (&slurm_conf && slurm_conf.slurm_conf)
        g_string_append_printf(text, " (from %s)", slurm_conf.slurm_conf);
    return g_variant_new_bytestring(text->str);
}

char *controller_describe(gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = controller_call(fetch_location, NULL, deadline_ms, error);

    return answer ? g_variant_dup_bytestring(answer, NULL) : NULL;
}

static GVariant *fetch_cluster_name(G_GNUC_UNUSED gconstpointer data, G_GNUC_UNUSED GError **error)
{
    return g_variant_new_bytestring(text_or_empty(&slurm_conf ? slurm_conf.cluster_name : NULL));
}

/* Not from the controller, since the notice may be that it does not answer. */
const char *controller_cluster_name(void)
{
    static const char *name;

    if (!name) {
        g_autoptr(GVariant) answer =
            controller_call(fetch_cluster_name, NULL, clock_after_s(NAME_WAIT_S), NULL);
        g_autofree char *clean =
            text_clean(answer ? g_variant_get_bytestring(answer) : NULL, MAX_NAME);

        name = g_intern_string(clean);
    }
    return *name ? name : NULL;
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

/* Seconds, or 0 for no limit. */
static int read_limit(guint16 limit_s)
{
    return limit_s >= NO_VAL16 ? 0 : limit_s;
}

static int find_health_check_limit(G_GNUC_UNUSED const slurm_conf_t *conf)
{
#ifdef HAVE_SLURM_CONF_T_HEALTH_CHECK_TIMEOUT
    return read_limit(conf->health_check_timeout);
#else
    return 0;
#endif
}

/* Its patterns, the setting that limits its time, and that limit. */
#define SCRIPT_TYPE "(aaysi)"

static GVariant *pack_script(const slurm_conf_t *conf, gboolean is_prolog)
{
#ifdef HAVE_SLURM_CONF_T_PROLOG_CNT
    char *const *patterns = is_prolog ? conf->prolog : conf->epilog;
    guint32 count = is_prolog ? conf->prolog_cnt : conf->epilog_cnt;
#else
    char *const *patterns = is_prolog ? &conf->prolog : &conf->epilog;
    guint32 count = *patterns != NULL;
#endif
#ifdef HAVE_SLURM_CONF_T_PROLOG_TIMEOUT
    const char *setting = is_prolog ? "PrologTimeout" : "EpilogTimeout";
    guint16 limit_s = is_prolog ? conf->prolog_timeout : conf->epilog_timeout;
#else
    const char *setting = "PrologEpilogTimeout";
    guint16 limit_s = conf->prolog_epilog_timeout;
#endif

    return g_variant_new("(@aaysi)", g_variant_new_bytestring_array((const char **)patterns, count),
                         setting, read_limit(limit_s));
}

static void unpack_script(GVariant *packed, ScriptSetup *script)
{
    g_variant_get(packed, "(^aaysi)", &script->patterns, &script->limit_setting, &script->limit_s);
}

static guint convert_prolog_flags(guint16 theirs)
{
    guint ours = theirs & PROLOG_FLAG_ALLOC ? PROLOG_AT_ALLOCATION : 0;

#ifdef PROLOG_FLAG_DEFER_BATCH
    if (theirs & PROLOG_FLAG_DEFER_BATCH)
        ours |= PROLOG_DEFERS_BATCH;
#endif
#ifdef PROLOG_FLAG_RUN_IN_JOB
    if (theirs & PROLOG_FLAG_RUN_IN_JOB)
        ours |= PROLOG_RUNS_IN_JOB;
#endif
    return ours;
}

/* The PowerAction's name if there is one, the program, and whether the controller runs it. */
#define REBOOT_TYPE "(ayayb)"

/* The controller's own file is the one that counts, if this machine has it. */
static GVariant *pack_reboot(const slurm_conf_t *conf)
{
    const char *value = text_or_empty(conf->reboot_program);
    const char *files[] = { conf->slurm_conf, &slurm_conf ? slurm_conf.slurm_conf : NULL };
    PowerAction action = { 0 };

    for (gsize i = 0; i < G_N_ELEMENTS(files) && *value && !g_path_is_absolute(value); i++) {
        if (files[i] &&
            power_action_look_up(files[i], text_or_empty(conf->cluster_name), value, &action))
            return g_variant_new("(^ay^ayb)", value, action.program, action.on_controller);
    }
    return g_variant_new(
        "(^ay^ayb)", "", value,
        !!strcasestr(text_or_empty(conf->slurmctld_params), "reboot_from_controller"));
}

#define SETUP_FORMAT "(^ay^ay^ay^ayb@" REBOOT_TYPE "ibi@" SCRIPT_TYPE "@" SCRIPT_TYPE "ui)"

static GVariant *fetch_setup(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    const slurm_conf_t *conf = controller_load_conf(error);

    if (!conf)
        return NULL;
    return g_variant_new(
        SETUP_FORMAT, text_or_empty(conf->version), text_or_empty(conf->slurm_conf),
        text_or_empty(conf->slurm_user_name), text_or_empty(conf->health_check_program),
        runs_health_check(conf), pack_reboot(conf), (int)conf->resume_timeout,
        (conf->private_data & PRIVATE_DATA_JOBS) && conf->slurm_user_id != getuid(),
        find_health_check_limit(conf), pack_script(conf, TRUE), pack_script(conf, FALSE),
        convert_prolog_flags(conf->prolog_flags), (int)conf->batch_start_timeout);
}

SlurmSetup *controller_load_setup(gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = controller_call(fetch_setup, NULL, deadline_ms, error);
    g_autoptr(GVariant) reboot = NULL;
    g_autoptr(GVariant) prolog = NULL;
    g_autoptr(GVariant) epilog = NULL;

    if (!answer)
        return NULL;
    SlurmSetup *setup = g_new0(SlurmSetup, 1);
    g_variant_get(answer, SETUP_FORMAT, &setup->version, &setup->path, &setup->user,
                  &setup->health_check_program, &setup->runs_health_check, &reboot,
                  &setup->resume_timeout_s, &setup->hides_jobs, &setup->health_check_limit_s,
                  &prolog, &epilog, &setup->prolog_flags, &setup->batch_start_s);
    g_variant_get(reboot, "(^ay^ayb)", &setup->reboot_action, &setup->reboot_program,
                  &setup->reboots_from_controller);
    unpack_script(prolog, &setup->prolog);
    unpack_script(epilog, &setup->epilog);
    return setup;
}

static void clear_script(ScriptSetup *script)
{
    g_strfreev(script->patterns);
    g_free(script->limit_setting);
}

void controller_setup_free(SlurmSetup *setup)
{
    if (!setup)
        return;
    g_free(setup->version);
    g_free(setup->path);
    g_free(setup->user);
    g_free(setup->health_check_program);
    g_free(setup->reboot_action);
    g_free(setup->reboot_program);
    clear_script(&setup->prolog);
    clear_script(&setup->epilog);
    g_free(setup);
}

/* An update that names no node and sets nothing. Slurm checks the user before the names. */
static GVariant *update_nothing(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    update_node_msg_t update;

    slurm_init_update_node_msg(&update);
    if (slurm_update_node(&update) == SLURM_SUCCESS || errno == ESLURM_INVALID_NODE_NAME)
        return g_variant_new_boolean(TRUE);
    if (errno == ESLURM_USER_ID_MISSING || errno == ESLURM_ACCESS_DENIED)
        return g_variant_new_boolean(FALSE);
    return controller_fail(error);
}

gboolean controller_may_drain(gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = controller_call(update_nothing, NULL, deadline_ms, error);

    return answer && g_variant_get_boolean(answer);
}

gboolean controller_may_hide_jobs(gint64 deadline_ms)
{
    if (getuid() == 0)
        return FALSE;
    g_autoptr(SlurmSetup) setup = controller_load_setup(deadline_ms, NULL);
    return !setup || setup->hides_jobs;
}
