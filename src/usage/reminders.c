/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/reminders.h"

#include <stdio.h>
#include <string.h>

#include "usage/idle-mail.h"
#include "usage/idle.h"
#include "util/address.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/state-dir.h"
#include "util/text.h"

enum {
    MAX_NAME = 200,
    LOCK_WAIT_S = 30,
    SHELF_LIFE_S = 86400,
    MAX_TEMPLATE_BYTES = 64 << 10,
    MAX_MAP_BYTES = 16 << 20
};

struct Reminder {
    char *template;        /* NULL for our own */
    GHashTable *addresses; /* from a user to a list */
};

static char *read_text(const char *path, gsize limit, GError **error)
{
    g_autofree char *text = g_malloc(limit + 1);
    FILE *file = fopen(path, "re");
    gsize length = file ? fread(text, 1, limit + 1, file) : 0;
    gboolean ok = FALSE;

    if (!file || ferror(file))
        error_set_errno(error, "cannot read %s", path);
    else if (length > limit)
        error_set(error, "%s is over the limit of %" G_GSIZE_FORMAT " KiB", path, limit >> 10);
    else
        ok = g_utf8_validate(text, (gssize)length, NULL) ||
             error_set(error, "%s is not UTF-8 text", path);
    if (file)
        (void)fclose(file);
    return ok ? g_strndup(text, length) : NULL;
}

/* A Kubernetes user's name may hold a colon or a #, as in oidc:alice or a URL. */
static char **split_entry(char *line)
{
    char *rest = line + strcspn(g_strchug(line), " \t,");

    if (*line == '#')
        return g_new0(char *, 1);
    rest[strcspn(rest, "#")] = '\0';
    /* A colon may also divide the name from the addresses. */
    g_strdelimit(*g_strchomp(rest) && rest > line ? rest - 1 : line, ":", ' ');
    return text_split(line, " \t\r,");
}

static gboolean read_map(GHashTable *addresses, const char *path, GError **error)
{
    g_autofree char *text = read_text(path, MAX_MAP_BYTES, error);
    g_auto(GStrv) lines = text ? g_strsplit(text, "\n", -1) : NULL;

    for (guint i = 0; lines && lines[i]; i++) {
        g_auto(GStrv) words = split_entry(lines[i]);

        if (!words[0])
            continue;
        for (guint j = 1; j == 1 || words[j]; j++) {
            if (!words[j] || !address_is_valid(words[j]))
                return error_set(error, "%s:%u: this is not a user followed by mail addresses",
                                 path, i + 1);
        }
        g_hash_table_insert(addresses, g_strdup(words[0]), g_strdupv(words + 1));
    }
    return lines != NULL;
}

Reminder *reminder_new(const IdleSettings *idle, GError **error)
{
    g_autoptr(Reminder) reminder = g_new0(Reminder, 1);

    reminder->addresses =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
    if (idle->address_map && !read_map(reminder->addresses, idle->address_map, error)) {
        g_prefix_error(error, "[idle] address_map: ");
        return NULL;
    }
    if (idle->template_file &&
        (!(reminder->template = read_text(idle->template_file, MAX_TEMPLATE_BYTES, error)) ||
         !idle_mail_check(reminder->template, error))) {
        g_prefix_error(error, "[idle] template: ");
        return NULL;
    }
    return g_steal_pointer(&reminder);
}

void reminder_free(Reminder *reminder)
{
    if (!reminder)
        return;
    g_free(reminder->template);
    g_hash_table_unref(reminder->addresses);
    g_free(reminder);
}

gboolean remind_lock(const Settings *settings, GError **error)
{
    g_autofree char *path = g_build_filename(settings->misc.state_dir, "idle.lock", NULL);
    GError *failure = NULL;

    if (state_dir_lock(path, clock_after_s(LOCK_WAIT_S), &failure) >= 0)
        return TRUE;
    if (failure)
        g_propagate_error(error, failure);
    else
        error_set(error, "another run is still mailing the owners of idle GPUs");
    return FALSE;
}

/* NULL if there are none. A number in place of a name is no address. */
static char **addresses_of(const Reminder *reminder, const IdleSettings *idle, const char *user)
{
    char **mapped = g_hash_table_lookup(reminder->addresses, user);
    g_autofree char *address =
        strchr(user, '@') ? g_strdup(user) : g_strconcat(user, "@", idle->mail_domain, NULL);

    if (mapped)
        return g_strdupv(mapped);
    if (!idle->mail_domain || !user[strspn(user, G_CSET_DIGITS)] || !address_is_valid(address))
        return NULL;
    return g_strdupv((char *[]){ address, NULL });
}

/* NULL if there are none. One user who has no address does not silence the others. */
static char **addresses_for_pod(const Reminder *reminder, const IdleSettings *idle,
                                const Workload *pod)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);

    if (pod->addresses)
        return g_strdupv(pod->addresses);
    for (char **user = pod->people; user && *user; user++) {
        g_auto(GStrv) found = addresses_of(reminder, idle, *user);
        g_autofree char *name = text_clean(*user, MAX_NAME);

        if (!found)
            log_problem(
                "there is no address for user %s of namespace %s; see address_map in [idle]", name,
                pod->user);
        for (char **address = found; address && *address; address++) {
            if (!g_ptr_array_find_with_equal_func(all, *address, g_str_equal, NULL))
                g_ptr_array_add(all, g_strdup(*address));
        }
    }
    g_ptr_array_add(all, NULL);
    return all->len > 1 ? g_strdupv((char **)all->pdata) : NULL;
}

/* NULL if there are none, which it logs. */
static char **recipients(const Settings *settings, const Reminder *reminder, const Workload *first)
{
    gboolean pod = workload_is_pod(first);
    char **to = pod ? addresses_for_pod(reminder, &settings->idle, first)
                    : addresses_of(reminder, &settings->idle, first->user);

    if (!to && pod)
        log_problem("there is no address for namespace %s; annotate it with %s, or see "
                    "role_bindings in [kubernetes]",
                    first->user, settings->kubernetes.mail_annotation);
    else if (!to)
        log_problem("there is no address for user %s; set mail_domain or address_map in [idle]",
                    first->user);
    return to;
}

static void note_all(const GPtrArray *workloads, const char *what)
{
    for (guint i = 0; i < workloads->len; i++)
        ((Workload *)workloads->pdata[i])->mail = what;
}

/* The message comes first: a crash between the two steps repeats it, and does not lose it. */
static gboolean queue(StoreHandle *store, const Message *message, const GPtrArray *workloads,
                      gint64 now)
{
    g_autoptr(GError) error = NULL;
    gboolean queued = store->store && store_queue(store->store, message, CHANNEL_MAIL, 0, &error);

    if (queued)
        store_mark_notified(store->store, workloads, now, &error);
    if (error)
        store_handle_fail(store, error);
    return queued;
}

static Message *remind(const Settings *settings, StoreHandle *store, const Reminder *reminder,
                       const GPtrArray *workloads, gint64 now)
{
    const IdleSettings *idle = &settings->idle;
    char **to = recipients(settings, reminder, workloads->pdata[0]);
    g_autoptr(Message) message = NULL;

    if (!to) {
        log_count_failure();
        note_all(workloads, "no address");
        return NULL;
    }
    message = idle_mail_compose(reminder->template, workloads, idle, now);
    g_strfreev(message->to);
    message->to = to;
    if (idle->cc) {
        g_strfreev(message->cc);
        message->cc = g_strdupv(idle->cc);
    }
    if (store->mode == STORE_WRITE && !queue(store, message, workloads, now)) {
        note_all(workloads, "failed");
        return NULL;
    }
    note_all(workloads, store->mode == STORE_READ ? "would mail" : "queued");
    return g_steal_pointer(&message);
}

GPtrArray *remind_owners(const Settings *settings, StoreHandle *store, const Reminder *reminder,
                         const GPtrArray *workloads, gint64 now)
{
    const IdleSettings *idle = &settings->idle;
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_user = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *messages = g_ptr_array_new_with_free_func((GDestroyNotify)message_free);

    for (guint i = 0; i < workloads->len; i++) {
        Workload *workload = workloads->pdata[i];

        if (workload->use != USE_IDLE)
            continue;
        if (idle_is_exempt(workload, idle))
            workload->mail = "exempt";
        else if (workload->notified && now - workload->notified < idle->repeat_s)
            workload->mail = "told already";
        if (workload->mail)
            continue;
        if (!g_hash_table_contains(by_user, workload->user)) {
            g_ptr_array_add(groups, g_ptr_array_new());
            g_hash_table_insert(by_user, workload->user, groups->pdata[groups->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(by_user, workload->user), workload);
    }
    for (guint i = 0; i < groups->len; i++) {
        Message *message = remind(settings, store, reminder, groups->pdata[i], now);

        if (message)
            g_ptr_array_add(messages, message);
    }
    return messages;
}

void remind_expire(StoreHandle *store, gint64 now)
{
    g_autoptr(GError) error = NULL;
    int count = store_handle_can_write(store)
                    ? store_drop_reminders(store->store, now - SHELF_LIFE_S, &error)
                    : 0;

    if (error)
        store_handle_fail(store, error);
    if (count > 0)
        log_problem("gave up %d mail%s about idle GPUs, undelivered for a day", count,
                    text_plural(count));
}
