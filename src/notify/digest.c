/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One message for all the events of a run. Events of the same kind and code share a heading. */
#include "notify/notice.h"

#include <string.h>

#include "util/text.h"

enum {
    SUBJECT_LIMIT = 150,
    SUBJECT_PART_LIMIT = 80,
    /* With more events than this, each group gets only its first few paragraphs. */
    MAX_PARAGRAPHS = 25,
    PARAGRAPHS_OF_A_GROUP = 3,
};

/* The events of one kind and code. */
typedef struct {
    GPtrArray *events;
    GPtrArray *names;
    gboolean same_cause;
} Group;

static void append_out_of_service(GString *body, const GPtrArray *nodes)
{
    int all = 0;
    int out = 0;
    int all_gpus = 0;
    int out_gpus = 0;

    FOR_EACH (const Node, node, nodes) {
        gboolean is_out = (node->state & NODE_OUT) != 0;

        if (node->gpus <= 0)
            continue;
        all++;
        all_gpus += node->gpus;
        out += is_out;
        out_gpus += is_out ? node->gpus : 0;
    }
    g_string_append_printf(body,
                           "Out of service now: %d of %d GPU nodes, with %d of %d GPUs (%.0f%%).\n",
                           out, all, out_gpus, all_gpus, 100.0 * out_gpus / MAX(all_gpus, 1));
}

static void group_clear(gpointer data)
{
    Group *group = data;

    g_ptr_array_unref(group->events);
    g_ptr_array_unref(group->names);
}

static const Event *first_of(const Group *group)
{
    return group->events->pdata[0];
}

static int by_kind(gconstpointer a, gconstpointer b)
{
    return (int)first_of(a)->kind - (int)first_of(b)->kind;
}

static GArray *group_events(const GPtrArray *events)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(Group));

    g_array_set_clear_func(groups, group_clear);
    FOR_EACH (Event, event, events) {
        Group *group = NULL;

        for (guint j = 0; j < groups->len && !group; j++) {
            const Event *first = first_of(&g_array_index(groups, Group, j));

            if (first->kind == event->kind && g_strcmp0(first->code, event->code) == 0)
                group = &g_array_index(groups, Group, j);
        }
        if (!group) {
            g_array_append_vals(groups, &(Group){ g_ptr_array_new(), g_ptr_array_new(), TRUE }, 1);
            group = &g_array_index(groups, Group, groups->len - 1);
        }
        g_ptr_array_add(group->events, event);
        g_ptr_array_add(group->names, event->node);
        group->same_cause &= g_str_equal(first_of(group)->cause, event->cause);
    }
    g_array_sort(groups, by_kind);
    return groups;
}

static char *headline(const Group *group, gsize limit, FoldFunc fold)
{
    const Event *first = first_of(group);
    g_autofree char *folded = fold(group->names);
    g_autofree char *counted = g_strdup_printf("%u nodes", group->names->len);
    g_autofree char *cause = text_clean(first->cause, limit);

    return g_strdup_printf("%s %s%s%s%s", strlen(folded) > limit ? counted : folded,
                           event_kind_label(first->kind), notice_separator(first), cause,
                           group->same_cause ? "" : " and similar");
}

static char *compose_subject(const GArray *groups, FoldFunc fold)
{
    gboolean urgent = first_of(&g_array_index(groups, Group, 0))->kind == EVENT_OVER_CAP;
    GString *subject = g_string_new(urgent ? "[gpu-checker] URGENT: " : "[gpu-checker] ");
    guint left_out = 0;

    for (guint i = 0; i < groups->len; i++) {
        const Group *group = &g_array_index(groups, Group, i);
        g_autofree char *part = headline(group, SUBJECT_PART_LIMIT, fold);

        if (i > 0 && (left_out || subject->len + strlen(part) > SUBJECT_LIMIT))
            left_out += group->events->len;
        else
            g_string_append_printf(subject, "%s%s", i > 0 ? "; " : "", part);
    }
    if (left_out)
        g_string_append_printf(subject, "; and %u more change%s", left_out, text_plural(left_out));
    return g_string_free(subject, FALSE);
}

static void append_paragraphs(GString *body, const Group *group, guint most)
{
    for (guint i = 0; i < MIN(group->events->len, most); i++)
        g_string_append_printf(body, "\n%s", ((const Event *)group->events->pdata[i])->text);
    if (group->events->len > most)
        g_string_append_printf(body, "\nAnd %u similar: see \"gpu-checker status\".\n",
                               group->events->len - most);
}

Message *digest_compose(const GPtrArray *events, const GPtrArray *nodes, const char *store_failure,
                        FoldFunc fold, gint64 now)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GArray) groups = NULL;
    g_autofree char *subject = NULL;

    g_return_val_if_fail(events && events->len > 0 && fold, NULL);

    groups = group_events(events);
    subject = compose_subject(groups, fold);
    for (guint i = 0; i < groups->len && events->len > 1; i++) {
        g_autofree char *line = headline(&g_array_index(groups, Group, i), G_MAXSIZE, fold);

        g_string_append_printf(body, "%s\n", line);
    }
    for (guint i = 0; i < groups->len; i++)
        append_paragraphs(body, &g_array_index(groups, Group, i),
                          events->len > MAX_PARAGRAPHS ? PARAGRAPHS_OF_A_GROUP : MAX_PARAGRAPHS);
    if (nodes || store_failure)
        g_string_append_c(body, '\n');
    if (nodes)
        append_out_of_service(body, nodes);
    if (store_failure)
        g_string_append_printf(body,
                               "The store has failed, so notices may repeat and no node is "
                               "resumed: %s.\n",
                               store_failure);
    return message_new(subject, body->str + (*body->str == '\n'), now);
}
