/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One message for people with the paragraphs of all events of a run. Events of one kind and code
 * share a heading. Nothing here does I/O or reads a clock.
 */
#include "notify/private.h"

#include <string.h>

#include "util/text.h"

#define STORE_FAILED                                                                               \
    "The store has failed: %s.\nUntil it works again, faulty nodes are still drained and "         \
    "reported, but no node is resumed.\n"

enum {
    MAX_PARTS = 64,
    SUBJECT_LIMIT = 150,
    SUBJECT_PART_LIMIT = 80,
    /* With more events than this, each group gets only its first few paragraphs. */
    MAX_PARAGRAPHS = 25,
    PARAGRAPHS_OF_A_GROUP = 3,
};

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

static const Event *first_of(const GPtrArray *group)
{
    return group->pdata[0];
}

static int by_kind(gconstpointer a, gconstpointer b)
{
    return (int)first_of(*(GPtrArray *const *)a)->kind -
           (int)first_of(*(GPtrArray *const *)b)->kind;
}

static gboolean belongs_to(gconstpointer group, gconstpointer data)
{
    const Event *event = data;

    return first_of(group)->kind == event->kind &&
           g_strcmp0(first_of(group)->code, event->code) == 0;
}

/* A group is an array of the events of one kind and code, which share a heading. */
static GPtrArray *group_events(const GPtrArray *events)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

    FOR_EACH (Event, event, events) {
        guint index = 0;

        if (!g_ptr_array_find_with_equal_func(groups, event, belongs_to, &index)) {
            index = groups->len;
            g_ptr_array_add(groups, g_ptr_array_new());
        }
        g_ptr_array_add(groups->pdata[index], event);
    }
    g_ptr_array_sort(groups, by_kind);
    return groups;
}

static char *headline(const GPtrArray *group, gsize limit, FoldFunc fold)
{
    const Event *first = first_of(group);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *counted = g_strdup_printf("%u nodes", group->len);
    g_autofree char *cause = text_clean(first->cause, limit);
    gboolean same_cause = TRUE;

    FOR_EACH (const Event, event, group) {
        g_ptr_array_add(names, event->node);
        same_cause &= g_str_equal(first->cause, event->cause);
    }
    g_autofree char *folded = fold(names);
    return g_strdup_printf("%s %s%s%s%s", strlen(folded) > limit ? counted : folded,
                           event_kind_label(first->kind), event_separator(first), cause,
                           same_cause ? "" : " and similar");
}

static char *compose_subject(const GPtrArray *groups, FoldFunc fold)
{
    gboolean urgent = notice_has(first_of(groups->pdata[0]), URGENT);
    GString *subject = g_string_new(urgent ? MESSAGE_TAG "URGENT: " : MESSAGE_TAG);
    guint left_out = 0;

    for (guint i = 0; i < groups->len; i++) {
        const GPtrArray *group = groups->pdata[i];
        g_autofree char *part = headline(group, SUBJECT_PART_LIMIT, fold);

        if (i > 0 && (left_out || subject->len + strlen(part) > SUBJECT_LIMIT))
            left_out += group->len;
        else
            g_string_append_printf(subject, "%s%s", i > 0 ? "; " : "", part);
    }
    if (left_out)
        g_string_append_printf(subject, "; and %u more change%s", left_out, text_plural(left_out));
    return g_string_free(subject, FALSE);
}

/* For the nodes that share a paragraph. */
static void append_parts(GString *body, const GPtrArray *group)
{
    int count = 0;

    FOR_EACH (const Event, event, group) {
        g_autofree char *part = part_describe(&event->part);

        if (part && count++ < MAX_PARTS)
            g_string_append_printf(body, "%s    %s: %s\n", count == 1 ? "  Where:\n" : "",
                                   event->node, part);
    }
    if (count > MAX_PARTS)
        g_string_append_printf(body, "    and %d more\n", count - MAX_PARTS);
}

static void append_paragraphs(GString *body, const GPtrArray *group, guint most, FoldFunc fold)
{
    if (notice_has(first_of(group), ONE_FOR_ALL)) {
        g_autofree char *heading = headline(group, G_MAXSIZE, fold);
        const char *text = first_of(group)->text;

        g_string_append_printf(body, "\n%s%s", heading, text + strcspn(text, "\n"));
        append_parts(body, group);
        return;
    }
    for (guint i = 0; i < MIN(group->len, most); i++)
        g_string_append_printf(body, "\n%s", ((const Event *)group->pdata[i])->text);
    if (group->len > most)
        g_string_append_printf(body, "\nAnd %u similar: see \"gpu-checker status\".\n",
                               group->len - most);
}

/* It stands before the paragraphs, which a digest and the webhook may cut short. */
static void append_drain_command(GString *body, const Digest *digest)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    FOR_EACH (const Event, event, digest->events) {
        if (notice_has(event, DRAIN_ALL))
            g_ptr_array_add(names, event->node);
    }
    if (names->len == 0)
        return;
    g_autofree char *list = digest->fold(names);
    g_autofree char *word = notice_quote(list);
    g_string_append_printf(
        body,
        "\nIf the faults that the cap holds back are real, this probes again and "
        "drains the faulty.\n" NEXT_STEPS "    %s drain %s\n",
        digest->program, word);
}

Message *digest_compose(const Digest *digest)
{
    const GPtrArray *events = digest->events;
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GPtrArray) groups = group_events(events);
    g_autofree char *subject = compose_subject(groups, digest->fold);

    for (guint i = 0; i < groups->len && events->len > 1; i++) {
        g_autofree char *line = headline(groups->pdata[i], G_MAXSIZE, digest->fold);

        g_string_append_printf(body, "%s\n", line);
    }
    append_drain_command(body, digest);
    FOR_EACH (const GPtrArray, group, groups)
        append_paragraphs(body, group,
                          events->len > MAX_PARAGRAPHS ? PARAGRAPHS_OF_A_GROUP : MAX_PARAGRAPHS,
                          digest->fold);
    if (digest->nodes || digest->store_failure)
        g_string_append_c(body, '\n');
    if (digest->nodes)
        append_out_of_service(body, digest->nodes);
    if (digest->store_failure)
        g_string_append_printf(body, STORE_FAILED, digest->store_failure);
    return message_new(subject, body->str + (*body->str == '\n'), digest->now);
}

Message *digest_store_failure(const char *failure, gint64 now)
{
    g_autofree char *body = g_strdup_printf(STORE_FAILED, failure);

    return message_new(MESSAGE_TAG "the store has failed", body, now);
}
