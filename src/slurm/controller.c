/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls libslurm, from 21.08 to 26.05. A child process makes each call, and sends a GVariant. */
#include "slurm/private.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/child.h"
#include "util/error.h"
#include "util/text.h"

/* Name, address, state, GPUs, GRES types, features, partitions, reason, its time, boot time. */
#define NODE_TYPE "(ayayuiayayayayxx)"
/* What a Node has of slurmctld itself. */
#define CONTROLLER_TYPE "(xb)"

static const struct {
    guint32 theirs;
    NodeState ours;
} flags[] = {
    { NODE_STATE_CLOUD, NODE_CLOUD },
    { NODE_STATE_COMPLETING, NODE_COMPLETING },
    { NODE_STATE_DRAIN, NODE_DRAIN },
    { NODE_STATE_INVALID_REG, NODE_INVALID_REG },
    { NODE_STATE_FAIL, NODE_FAIL },
    { NODE_STATE_MAINT, NODE_MAINTENANCE },
    { NODE_STATE_POWER_DOWN, NODE_POWER_DOWN },
    { NODE_STATE_POWER_UP, NODE_POWER_UP },
    { NODE_STATE_POWERED_DOWN, NODE_POWERED_DOWN },
    { NODE_STATE_POWERING_DOWN, NODE_POWERING_DOWN },
    { NODE_STATE_POWERING_UP, NODE_POWERING_UP },
    { NODE_STATE_REBOOT_REQUESTED, NODE_REBOOT_REQUESTED },
    { NODE_STATE_REBOOT_ISSUED, NODE_REBOOT_ISSUED },
    { NODE_STATE_RES, NODE_RESERVED },
    { NODE_STATE_PLANNED, NODE_PLANNED },
    { NODE_STATE_NO_RESPOND, NODE_NOT_RESPONDING },
#ifdef NODE_STATE_DYNAMIC
    { NODE_STATE_DYNAMIC, NODE_DYNAMIC },
#endif
#ifdef NODE_STATE_DYNAMIC_NORM
    { NODE_STATE_DYNAMIC_FUTURE, NODE_DYNAMIC_FUTURE },
    { NODE_STATE_DYNAMIC_NORM, NODE_DYNAMIC_NORM },
#endif
#ifdef NODE_STATE_NET
    { NODE_STATE_NET, NODE_PERFCTRS },
#endif
#ifdef NODE_STATE_BLOCKED
    { NODE_STATE_BLOCKED, NODE_BLOCKED },
#endif
#ifdef NODE_STATE_EXTERNAL
    { NODE_STATE_EXTERNAL, NODE_EXTERNAL },
#endif
};

char *controller_library_version(void)
{
    return g_strdup_printf("%02d.%02d.%d", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
                           SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER),
                           SLURM_VERSION_MICRO(SLURM_VERSION_NUMBER));
}

gboolean controller_begin(GError **error)
{
    const char *path = g_getenv("SLURM_CONF");

    /* libslurm would wait a minute for the file to appear. */
    if (path && access(path, R_OK) < 0)
        return error_set_errno(error, "SLURM_CONF names %s", path);
    slurm_init(NULL);
    return TRUE;
}

/* libslurm's messages for these, such as "Invalid user id", do not say what to do. */
static const struct {
    int number;
    CheckerError code;
    const char *hint;
} known_errors[] = {
    { ESLURM_USER_ID_MISSING, CHECKER_ERROR_DENIED, "only root or SlurmUser may change a node" },
    { ESLURM_ACCESS_DENIED, CHECKER_ERROR_DENIED, "run it as root or SlurmUser" },
    { SLURM_PROTOCOL_AUTHENTICATION_ERROR, CHECKER_ERROR_LOGIN,
      "is munged running, with the cluster's key?" },
    { SLURM_PROTOCOL_VERSION_ERROR, CHECKER_ERROR_VERSION,
      "build " PACKAGE_NAME " again after an upgrade of Slurm" },
};

GVariant *controller_fail(GError **error)
{
    int number = errno;

    error_set(error, "%s", slurm_strerror(number));
    if (number == SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT ||
        (number >= SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR &&
         number <= SLURMCTLD_COMMUNICATIONS_SHUTDOWN_ERROR))
        error_change_code(error, CHECKER_ERROR_TIMEOUT);
    for (gsize i = 0; i < G_N_ELEMENTS(known_errors); i++) {
        if (known_errors[i].number == number) {
            error_change_code(error, known_errors[i].code);
            error_append(error, " (%s)", known_errors[i].hint);
        }
    }
    return NULL;
}

static guint convert_state(guint32 theirs)
{
    static const NodeState bases[] = {
        [NODE_STATE_UNKNOWN] = NODE_UNKNOWN, [NODE_STATE_DOWN] = NODE_DOWN,
        [NODE_STATE_IDLE] = NODE_IDLE,       [NODE_STATE_ALLOCATED] = NODE_ALLOCATED,
        [NODE_STATE_ERROR] = NODE_ERROR,     [NODE_STATE_MIXED] = NODE_MIXED,
        [NODE_STATE_FUTURE] = NODE_FUTURE,
    };
    guint32 base = theirs & NODE_STATE_BASE;
    guint state = base < G_N_ELEMENTS(bases) ? bases[base] : NODE_UNKNOWN;

    for (gsize i = 0; i < G_N_ELEMENTS(flags); i++) {
        if (theirs & flags[i].theirs)
            state |= flags[i].ours;
    }
    return state;
}

static GVariant *pack_node(const node_info_t *info)
{
    g_autofree char *types = gres_list_types(info->gres);

    return g_variant_new(
        "(^ay^ayui^ay^ay^ay^ayxx)", info->name, info->node_addr ? info->node_addr : info->name,
        convert_state(info->node_state), gres_count_gpus(info->gres), text_or_empty(types),
        text_or_empty(info->features_act ? info->features_act : info->features),
        text_or_empty(info->partitions), text_or_empty(info->reason), (gint64)info->reason_time,
        (gint64)info->boot_time);
}

static Node *unpack_node(GVariant *packed)
{
    Node *node = g_new0(Node, 1);
    const char *types = NULL;
    const char *features = NULL;
    const char *partitions = NULL;
    const char *reason = NULL;

    g_variant_get(packed, "(^ay^ayui^&ay^&ay^&ay^&ayxx)", &node->name, &node->address, &node->state,
                  &node->gpus, &types, &features, &partitions, &reason, &node->reason_time,
                  &node->boot_time);
    node->gres_types = *types ? g_strdup(types) : NULL;
    node->features = text_split(features, ",");
    node->partitions = text_split(partitions, ",");
    node->reason = *reason ? g_strdup(reason) : NULL;
    return node;
}

static GVariant *pack_controller(const slurm_conf_t *conf)
{
    return g_variant_new(CONTROLLER_TYPE, (gint64)conf->boot_time, conf->ret2service == 2);
}

static void unpack_controller(GVariant *packed, Node *node)
{
    g_variant_get(packed, CONTROLLER_TYPE, &node->controller_start, &node->returns_if_down);
}

/* These run in a child that exits at once, so they free nothing of libslurm's. */
static const slurm_conf_t *load_conf(GError **error)
{
    slurm_conf_t *conf = NULL;

    if (!controller_begin(error))
        return NULL;
    if (slurm_load_ctl_conf(0, &conf) == SLURM_SUCCESS)
        return conf;
    controller_fail(error);
    return NULL;
}

static GVariant *fetch_controller(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    const slurm_conf_t *conf = load_conf(error);

    return conf ? pack_controller(conf) : NULL;
}

gboolean controller_complete_node(Node *node, gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = child_call(fetch_controller, NULL, deadline_ms, error);

    if (!answer) {
        g_prefix_error(error, "cannot read from Slurm when slurmctld started: ");
        return FALSE;
    }
    unpack_controller(answer, node);
    return TRUE;
}

static GVariant *fetch_nodes(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    node_info_msg_t *nodes = NULL;
    partition_info_msg_t *partitions = NULL;
    slurm_conf_t *conf = NULL;
    GVariantBuilder packed;
    GVariantBuilder names;

    if (!controller_begin(error))
        return NULL;
    if (slurm_load_node(0, &nodes, SHOW_ALL | SHOW_MIXED) != SLURM_SUCCESS ||
        slurm_load_ctl_conf(0, &conf) != SLURM_SUCCESS ||
        slurm_load_partitions(0, &partitions, SHOW_ALL) != SLURM_SUCCESS)
        return controller_fail(error);
    slurm_populate_node_partitions(nodes, partitions);
    g_variant_builder_init(&packed, G_VARIANT_TYPE("a" NODE_TYPE));
    for (guint32 i = 0; i < nodes->record_count; i++) {
        /* Hidden nodes and unused slots have no name. */
        if (nodes->node_array[i].name)
            g_variant_builder_add_value(&packed, pack_node(&nodes->node_array[i]));
    }
    g_variant_builder_init(&names, G_VARIANT_TYPE_BYTESTRING_ARRAY);
    for (guint32 i = 0; i < partitions->record_count; i++)
        g_variant_builder_add(&names, "^ay", text_or_empty(partitions->partition_array[i].name));
    return g_variant_new("(a" NODE_TYPE "aay@" CONTROLLER_TYPE ")", &packed, &names,
                         pack_controller(conf));
}

GPtrArray *controller_load_nodes(gint64 deadline_ms, char ***partitions, GError **error)
{
    g_autoptr(GVariant) answer = child_call(fetch_nodes, NULL, deadline_ms, error);
    g_autoptr(GVariant) packed = NULL;
    g_autoptr(GVariant) controller = NULL;

    if (!answer) {
        g_prefix_error(error, "cannot read the nodes from Slurm: ");
        return NULL;
    }
    g_variant_get(answer, "(@a" NODE_TYPE "^aay@" CONTROLLER_TYPE ")", &packed, partitions,
                  &controller);
    GPtrArray *nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);
    for (gsize i = 0; i < g_variant_n_children(packed); i++) {
        g_autoptr(GVariant) one = g_variant_get_child_value(packed, i);
        Node *node = unpack_node(one);

        unpack_controller(controller, node);
        g_ptr_array_add(nodes, node);
    }
    return nodes;
}

static GVariant *fetch_node(gconstpointer name, GError **error)
{
    node_info_msg_t *nodes = NULL;

    if (!controller_begin(error))
        return NULL;
    if (slurm_load_node_single(&nodes, (char *)name, SHOW_ALL | SHOW_MIXED) != SLURM_SUCCESS)
        return controller_fail(error);
    if (nodes->record_count == 0 || !nodes->node_array[0].name)
        return error_set_null(error, "Slurm has no such node");
    return pack_node(&nodes->node_array[0]);
}

Node *controller_load_node(const char *name, gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = child_call(fetch_node, name, deadline_ms, error);

    if (!answer) {
        g_prefix_error(error, "cannot read node %s from Slurm: ", name);
        return NULL;
    }
    return unpack_node(answer);
}

static int update_node(const Change *change)
{
    static const guint32 states[] = {
        [CHANGE_DRAIN] = NODE_STATE_DRAIN,
        [CHANGE_UNDRAIN] = NODE_STATE_UNDRAIN,
        [CHANGE_RESUME] = NODE_RESUME,
        [CHANGE_POWER_UP] = NODE_STATE_POWER_UP,
    };
    update_node_msg_t update;

    slurm_init_update_node_msg(&update);
    update.node_names = (char *)change->node;
    update.node_state = states[change->kind];
    update.reason = change->kind == CHANGE_DRAIN ? (char *)change->reason : NULL;
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(22, 5, 0)
    update.reason_uid = getuid();
#endif
    return slurm_update_node(&update);
}

/* For a node that has yet to register, Slurm lifts the drain and still reports an error. */
static gboolean is_resumed_anyway(const Change *change)
{
    int number = errno;
    gboolean may_be = change->kind == CHANGE_UNDRAIN && number == ESLURM_INVALID_NODE_STATE;
    GVariant *after = may_be ? fetch_node(change->node, NULL) : NULL;

    errno = number;
    return after && !(unpack_node(after)->state & NODE_DRAIN);
}

static GVariant *check_and_change(gconstpointer data, GError **error)
{
    const Change *change = data;
    GVariant *packed = fetch_node(change->node, error);

    if (!packed)
        return NULL;
    gboolean allowed = change->allowed(unpack_node(packed), change->data);
    if (allowed && change->kind != CHANGE_REBOOT && update_node(change) != SLURM_SUCCESS &&
        !is_resumed_anyway(change))
        return controller_fail(error);
    return g_variant_new("(b@" NODE_TYPE ")", allowed, packed);
}

/*
 * libslurm has no call for this. "nextstate=resume" is left out on purpose: it would return the
 * node even if it came back broken.
 */
static gboolean reboot_node(const char *name, gint64 deadline_ms, GError **error)
{
    const char *argv[] = { "scontrol", "reboot", name, NULL };
    g_autofree char *found = g_find_program_in_path(argv[0]);

    /* The hook has no PATH. */
    if (!found)
        argv[0] = SLURM_BINDIR "/scontrol";
    return child_run(argv, NULL, deadline_ms, NULL, error);
}

Node *controller_change(const Change *change, gint64 deadline_ms, gboolean *made, GError **error)
{
    g_autoptr(GVariant) packed = NULL;

    g_return_val_if_fail(change && change->node && change->allowed && made, NULL);
    g_return_val_if_fail(change->kind != CHANGE_DRAIN || change->reason, NULL);
    *made = FALSE;
    if (g_ascii_strcasecmp(change->node, "ALL") == 0)
        return error_set_null(error, "to Slurm, this name means every node");
    g_autoptr(GVariant) answer = child_call(check_and_change, change, deadline_ms, error);
    if (!answer)
        return NULL;
    g_variant_get(answer, "(b@" NODE_TYPE ")", made, &packed);
    if (*made && change->kind == CHANGE_REBOOT && !reboot_node(change->node, deadline_ms, error)) {
        *made = FALSE;
        return NULL;
    }
    return unpack_node(packed);
}

/* How Slurm is set up, and what it would let us do */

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
    const slurm_conf_t *conf = load_conf(error);

    if (!conf)
        return NULL;
    return g_variant_new(
        "(^ay^ay^ay^ay^aybbib)", text_or_empty(conf->version), text_or_empty(conf->slurm_conf),
        text_or_empty(conf->slurm_user_name), text_or_empty(conf->health_check_program),
        text_or_empty(conf->reboot_program), runs_health_check(conf),
        !!strcasestr(text_or_empty(conf->slurmctld_params), "reboot_from_controller"),
        (int)conf->resume_timeout,
        (conf->private_data & PRIVATE_DATA_JOBS) && conf->slurm_user_id != getuid());
}

SlurmSetup *controller_load_setup(gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = child_call(fetch_setup, NULL, deadline_ms, error);

    if (!answer)
        return NULL;
    SlurmSetup *setup = g_new0(SlurmSetup, 1);
    g_variant_get(answer, "(^ay^ay^ay^ay^aybbib)", &setup->version, &setup->path, &setup->user,
                  &setup->health_check_program, &setup->reboot_program, &setup->runs_health_check,
                  &setup->reboots_from_controller, &setup->resume_timeout_s, &setup->hides_jobs);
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

gboolean controller_may_hide_jobs(gint64 deadline_ms)
{
    if (getuid() == 0)
        return FALSE;
    g_autoptr(SlurmSetup) setup = controller_load_setup(deadline_ms, NULL);
    return !setup || setup->hides_jobs;
}
