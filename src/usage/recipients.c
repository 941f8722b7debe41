/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the site's templates and address maps, and finds the addresses of a workload's owner. */
#include "usage/private.h"

#include <string.h>

#include "util/address.h"
#include "util/error.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

enum { MAX_NAME = 200, MAX_TEMPLATE_BYTES = 64 << 10, MAX_MAP_BYTES = 16 << 20 };

/* Both tables go by the path of the file, since each [idle NAME] may have its own. */
struct Reminder {
    GHashTable *templates;
    GHashTable *maps; /* each is from a user to a list of addresses */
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

static gboolean add_map(Reminder *reminder, const char *path, GError **error)
{
    GHashTable *map =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);

    g_hash_table_insert(reminder->maps, (char *)path, map);
    return read_map(map, path, error);
}

static gboolean add_template(Reminder *reminder, const char *path, GError **error)
{
    char *template = read_text(path, MAX_TEMPLATE_BYTES, error);

    g_hash_table_insert(reminder->templates, (char *)path, template);
    return template && idle_mail_check(template, error);
}

static gboolean add_files(Reminder *reminder, const char *section, const IdleSettings *idle,
                          GError **error)
{
    if (idle->address_map && !add_map(reminder, idle->address_map, error)) {
        g_prefix_error(error, "[%s] address_map: ", section);
        return FALSE;
    }
    if (idle->template_file && !add_template(reminder, idle->template_file, error)) {
        g_prefix_error(error, "[%s] template: ", section);
        return FALSE;
    }
    return TRUE;
}

Reminder *reminder_new(const Settings *settings, GError **error)
{
    g_autoptr(Reminder) reminder = g_new0(Reminder, 1);

    reminder->templates = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    reminder->maps =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
    if (!add_files(reminder, "idle", &settings->idle, error))
        return NULL;
    FOR_EACH (const IdleGroup, group, settings->idle_groups) {
        if (!add_files(reminder, group->section, &group->values, error))
            return NULL;
    }
    return g_steal_pointer(&reminder);
}

void reminder_free(Reminder *reminder)
{
    g_hash_table_unref(reminder->templates);
    g_hash_table_unref(reminder->maps);
    g_free(reminder);
}

const char *recipients_template(const Reminder *reminder, const IdleSettings *rules)
{
    return rules->template_file ? g_hash_table_lookup(reminder->templates, rules->template_file)
                                : NULL;
}

/* NULL if there are none. A number in place of a name is no address. */
static char **addresses_of(const Reminder *reminder, const IdleSettings *idle, const char *user)
{
    GHashTable *map =
        idle->address_map ? g_hash_table_lookup(reminder->maps, idle->address_map) : NULL;
    char **mapped = map ? g_hash_table_lookup(map, user) : NULL;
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

char **recipients_of_user(const Reminder *reminder, const IdleSettings *rules, const char *user)
{
    char **to = addresses_of(reminder, rules, user);

    if (!to)
        log_failure("there is no address for user %s; set mail_domain or address_map in [idle]",
                    user);
    return to;
}

char **recipients_find(const Settings *settings, const Reminder *reminder, const Workload *workload)
{
    if (!workload_is_pod(workload))
        return recipients_of_user(reminder, &workload->rules, workload->user);
    char **to = addresses_for_pod(reminder, &workload->rules, workload);
    if (!to)
        log_failure("there is no address for namespace %s; annotate it with %s, or see "
                    "role_bindings in [kubernetes]",
                    workload->user, settings->kubernetes.mail_annotation);
    return to;
}

void recipients_add_copies(Message *message, const IdleSettings *rules)
{
    for (char **address = rules->cc; address && *address; address++) {
        guint count = g_strv_length(message->cc);

        if (g_strv_contains((const char **)message->cc, *address))
            continue;
        message->cc = g_renew(char *, message->cc, count + 2);
        message->cc[count] = g_strdup(*address);
        message->cc[count + 1] = NULL;
    }
    if (!message->reply_to)
        message->reply_to = g_strdupv(rules->reply_to);
}

void recipients_address(Message *message, char **to, const IdleSettings *rules)
{
    g_strfreev(message->to);
    message->to = to;
    recipients_add_copies(message, rules);
}
