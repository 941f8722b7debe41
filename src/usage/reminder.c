/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides which owners of idle workloads get a mail, and at which addresses, and puts that mail in
 * the outbox.
 */
#include "usage/private.h"

#include <string.h>

#include "util/address.h"
#include "util/error.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

enum {
    MAX_NAME = 200,
    LOCK_WAIT_S = 30,
    MAX_PENDING_S = 86400,
    MAX_TEMPLATE_BYTES = 64 << 10,
    MAX_MAP_BYTES = 16 << 20
};

struct Reminder {
    char *template;        /* NULL for our own */
    GHashTable *addresses; /* from a user to a list */
};

static char *read_text(const char *path, gsize limit, GError **error)
{
    g_autoptr(GString) text = file_read(path, limit, error);

    if (!text)
        return NULL;
    if (!g_utf8_validate(text->str, (gssize)text->len, NULL))
        return error_set_null(error, "%s is not UTF-8 text", path);
    return g_strdup(text->str);
}

/* A Kubernetes user's name may contain a colon or a #, as in oidc:alice or a URL. */
static char **split_entry(char *line)
{
    char *rest = line + strcspn(g_strchug(line), " \t,");

    if (*line == '#')
        return g_new0(char *, 1);
    rest[strcspn(rest, "#")] = '\0';
    /* A colon may also separate the name from the addresses. */
    g_strdelimit(*g_strchomp(rest) && rest > line ? rest - 1 : line, ":", ' ');
    return text_split(line, " \t\r,");
}

static gboolean read_map(GHashTable *addresses, const char *path, GError **error)
{
    g_autofree char *text = read_text(path, MAX_MAP_BYTES, error);

    if (!text)
        return FALSE;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (guint i = 0; lines[i]; i++) {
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
    return TRUE;
}

static gboolean read_template(Reminder *reminder, const char *path, GError **error)
{
    reminder->template = read_text(path, MAX_TEMPLATE_BYTES, error);
    return reminder->template && idle_mail_check(reminder->template, error);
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
    if (idle->template_file && !read_template(reminder, idle->template_file, error)) {
        g_prefix_error(error, "[idle] template: ");
        return NULL;
    }
    return g_steal_pointer(&reminder);
}

void reminder_free(Reminder *reminder)
{
    g_free(reminder->template);
    g_hash_table_unref(reminder->addresses);
    g_free(reminder);
}

gboolean reminder_lock(const Settings *settings, GError **error)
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

/* NULL if there are none. If one user has no address, the others still get the mail. */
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

/* NULL, with the cause logged, if there are none. */
static char **find_recipients(const Settings *settings, const Reminder *reminder,
                              const Workload *first)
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

static void set_mail(const GPtrArray *workloads, OwnerMail mail)
{
    FOR_EACH (Workload, workload, workloads)
        workload->mail = mail;
}

/* The message comes first: a crash between the two steps repeats it, and does not lose it. */
static gboolean queue(StoreHandle *store, const Message *message, const GPtrArray *workloads,
                      gint64 now)
{
    g_autoptr(GError) error = NULL;

    if (!store_handle_can_write(store))
        return FALSE;
    if (!store_queue(store->store, message, CHANNEL_MAIL, 0, &error)) {
        store_handle_fail(store, error);
        return FALSE;
    }
    if (!store_mark_notified(store->store, workloads, now, &error))
        store_handle_fail(store, error);
    return TRUE;
}

static Message *mail_owner(const Settings *settings, StoreHandle *store, const Reminder *reminder,
                           const GPtrArray *workloads, gint64 now)
{
    const IdleSettings *idle = &settings->idle;
    char **to = find_recipients(settings, reminder, workloads->pdata[0]);

    if (!to) {
        log_count_failure();
        set_mail(workloads, OWNER_MAIL_NO_ADDRESS);
        return NULL;
    }
    g_autoptr(Message) message = idle_mail_compose(reminder->template, workloads, idle, now);
    g_strfreev(message->to);
    message->to = to;
    if (idle->cc) {
        g_strfreev(message->cc);
        message->cc = g_strdupv(idle->cc);
    }
    if (store->mode == STORE_WRITE && !queue(store, message, workloads, now)) {
        set_mail(workloads, OWNER_MAIL_FAILED);
        return NULL;
    }
    set_mail(workloads, store->mode == STORE_READ ? OWNER_MAIL_DRY_RUN : OWNER_MAIL_QUEUED);
    return g_steal_pointer(&message);
}

GPtrArray *reminder_queue(const Settings *settings, StoreHandle *store, const Reminder *reminder,
                          const GPtrArray *workloads, gint64 now)
{
    const IdleSettings *idle = &settings->idle;
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_user = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *messages = g_ptr_array_new_with_free_func((GDestroyNotify)message_free);

    FOR_EACH (Workload, workload, workloads) {
        if (workload->use != USE_IDLE)
            continue;
        if (idle_is_exempt(workload, idle))
            workload->mail = OWNER_MAIL_EXEMPT;
        else if (workload->notified && now - workload->notified < idle->repeat_s)
            workload->mail = OWNER_MAIL_SENT_BEFORE;
        if (workload->mail != OWNER_MAIL_NONE)
            continue;
        if (!g_hash_table_contains(by_user, workload->user)) {
            g_ptr_array_add(groups, g_ptr_array_new());
            g_hash_table_insert(by_user, workload->user, groups->pdata[groups->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(by_user, workload->user), workload);
    }
    FOR_EACH (const GPtrArray, group, groups) {
        Message *message = mail_owner(settings, store, reminder, group, now);

        if (message)
            g_ptr_array_add(messages, message);
    }
    return messages;
}

void reminder_expire(StoreHandle *store, gint64 now)
{
    g_autoptr(GError) error = NULL;

    if (!store_handle_can_write(store))
        return;
    int count = store_drop_reminders(store->store, now - MAX_PENDING_S, &error);
    if (error)
        store_handle_fail(store, error);
    if (count > 0)
        log_problem("gave up %d mail%s about idle GPUs, undelivered for a day", count,
                    text_plural(count));
}
