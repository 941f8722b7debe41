/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls libslurm, from 21.08 to 26.05. A child process makes each call, and sends a GVariant. */
#include "slurm/private.h"

#include <errno.h>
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

const slurm_conf_t *controller_load_conf(GError **error)
{
    slurm_conf_t *conf = NULL;

    if (slurm_load_ctl_conf(0, &conf) == SLURM_SUCCESS)
        return conf;
    controller_fail(error);
    return NULL;
}

/* These run in a child that exits at once, so they free nothing of libslurm's. */
static GVariant *fetch_controller(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    const slurm_conf_t *conf = controller_load_conf(error);

    return conf ? pack_controller(conf) : NULL;
}

gboolean controller_complete_node(Node *node, gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = controller_call(fetch_controller, NULL, deadline_ms, error);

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
    g_autoptr(GVariant) answer = controller_call(fetch_nodes, NULL, deadline_ms, error);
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

    if (slurm_load_node_single(&nodes, (char *)name, SHOW_ALL | SHOW_MIXED) != SLURM_SUCCESS)
        return controller_fail(error);
    if (nodes->record_count == 0 || !nodes->node_array[0].name)
        return error_set_null(error, "Slurm has no such node");
    return pack_node(&nodes->node_array[0]);
}

Node *controller_load_node(const char *name, gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = controller_call(fetch_node, name, deadline_ms, error);

    if (!answer) {
        g_prefix_error(error, "cannot read node %s from Slurm: ", name);
        return NULL;
    }
    return unpack_node(answer);
}

static int update_nodes(const Change *change, const char *names)
{
    static const guint32 states[] = {
        [CHANGE_DRAIN] = NODE_STATE_DRAIN,
        [CHANGE_UNDRAIN] = NODE_STATE_UNDRAIN,
        [CHANGE_RESUME] = NODE_RESUME,
        [CHANGE_POWER_UP] = NODE_STATE_POWER_UP,
    };
    update_node_msg_t update;

    slurm_init_update_node_msg(&update);
    update.node_names = (char *)names;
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

static gboolean names_one_node(const Change *change, GError **error)
{
    if (g_ascii_strcasecmp(change->node, "ALL") == 0)
        return error_set(error, "to Slurm, this name means every node");
    return TRUE;
}

static GVariant *check_and_change(gconstpointer data, GError **error)
{
    const Change *change = data;
    GVariant *packed = names_one_node(change, error) ? fetch_node(change->node, error) : NULL;

    if (!packed)
        return NULL;
    gboolean allowed = change->allowed(unpack_node(packed), change->data);
    if (allowed && change->kind != CHANGE_REBOOT &&
        update_nodes(change, change->node) != SLURM_SUCCESS && !is_resumed_anyway(change))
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
    g_autoptr(GVariant) answer = controller_call(check_and_change, change, deadline_ms, error);
    if (!answer)
        return NULL;
    g_variant_get(answer, "(b@" NODE_TYPE ")", made, &packed);
    if (*made && change->kind == CHANGE_REBOOT && !reboot_node(change->node, deadline_ms, error)) {
        *made = FALSE;
        return NULL;
    }
    return unpack_node(packed);
}

static GHashTable *index_nodes(const node_info_msg_t *nodes)
{
    GHashTable *by_name = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint32 i = 0; i < nodes->record_count; i++) {
        if (nodes->node_array[i].name)
            g_hash_table_insert(by_name, nodes->node_array[i].name, &nodes->node_array[i]);
    }
    return by_name;
}

static GVariant *check_and_drain(gconstpointer data, GError **error)
{
    const GArray *drains = data;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_auto(GVariantBuilder) answer = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(b" NODE_TYPE ")"));
    node_info_msg_t *nodes = NULL;

    if (slurm_load_node(0, &nodes, SHOW_ALL | SHOW_MIXED) != SLURM_SUCCESS)
        return controller_fail(error);
    g_autoptr(GHashTable) by_name = index_nodes(nodes);
    for (guint i = 0; i < drains->len; i++) {
        const Change *drain = &g_array_index(drains, Change, i);
        const node_info_t *info = g_hash_table_lookup(by_name, drain->node);

        if (!info)
            return error_set_null(error, "Slurm has no node %s", drain->node);
        if (!names_one_node(drain, error))
            return NULL;
        GVariant *packed = pack_node(info);
        g_autoptr(Node) node = unpack_node(packed);
        gboolean allowed = drain->allowed(node, drain->data);
        if (allowed)
            g_ptr_array_add(names, info->name);
        g_variant_builder_add(&answer, "(b@" NODE_TYPE ")", allowed, packed);
    }
    g_autofree char *list = hostlist_fold(names);
    if (names->len > 0 && update_nodes(&g_array_index(drains, Change, 0), list) != SLURM_SUCCESS)
        return controller_fail(error);
    return g_variant_builder_end(&answer);
}

GPtrArray *controller_drain_together(const GArray *drains, gint64 deadline_ms, gboolean *made,
                                     GError **error)
{
    g_return_val_if_fail(drains && drains->len > 0 && made, NULL);
    g_autoptr(GVariant) answer = controller_call(check_and_drain, drains, deadline_ms, error);

    if (!answer)
        return NULL;
    GPtrArray *nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);
    for (guint i = 0; i < drains->len; i++) {
        g_autoptr(GVariant) packed = NULL;

        g_variant_get_child(answer, i, "(b@" NODE_TYPE ")", &made[i], &packed);
        g_ptr_array_add(nodes, unpack_node(packed));
    }
    return nodes;
}
