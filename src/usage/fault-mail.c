/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells the owners of the jobs that faults hit. An owner gets one mail for all that a sweep has
 * found, however many tasks and nodes that is. It goes to the same address as the mail on idle
 * GPUs.
 */
#include "usage/private.h"

#include "util/log.h"
#include "util/text.h"

enum { MOST_LISTED = 20 };

/* One owner's mail, while it is written. */
typedef struct {
    const NodeRun *first;
    const char *node; /* of the first */
    GHashTable *jobs; /* their handles */
    GString *paragraphs;
    guint count;
} Letter;

static void letter_free(Letter *letter)
{
    g_hash_table_unref(letter->jobs);
    g_string_free(letter->paragraphs, TRUE);
    g_free(letter);
}

static void add_hit(Letter *letter, const Impact *impact, const NodeRun *hit)
{
    g_autofree char *when = impact_describe_time(impact);

    g_hash_table_add(letter->jobs, hit->handle);
    if (letter->count++ >= MOST_LISTED)
        return;
    g_string_append_printf(letter->paragraphs, "\n  Job %s on %s: %s, %s.\n", hit->handle,
                           impact->node, impact->cause, when);
    if (!hit->is_certain)
        g_string_append(letter->paragraphs, "  The job may not have been running then.\n");
    if (hit->held_gpu != FLAG_UNKNOWN)
        g_string_append_printf(letter->paragraphs, "  The job %s the faulty GPU.\n",
                               hit->held_gpu == FLAG_YES ? "held" : "did not hold");
}

static Letter *letter_for(GPtrArray *letters, const Impact *impact, const NodeRun *hit)
{
    FOR_EACH (Letter, letter, letters) {
        if (g_str_equal(letter->first->user, hit->user))
            return letter;
    }
    Letter *letter = g_new(Letter, 1);
    *letter = (Letter){ hit, impact->node, g_hash_table_new(g_str_hash, g_str_equal),
                        g_string_new(NULL), 0 };
    g_ptr_array_add(letters, letter);
    return letter;
}

static GPtrArray *write_letters(const GPtrArray *impacts)
{
    GPtrArray *letters = g_ptr_array_new_with_free_func((GDestroyNotify)letter_free);

    FOR_EACH (const Impact, impact, impacts) {
        FOR_EACH (const NodeRun, hit, impact->hits) {
            if (hit->is_mail_due)
                add_hit(letter_for(letters, impact, hit), impact, hit);
        }
    }
    return letters;
}

static Message *compose(const Letter *letter, gint64 now)
{
    guint jobs = g_hash_table_size(letter->jobs);
    g_autofree char *subject = NULL;
    g_autoptr(GString) body = g_string_new(NULL);

    if (jobs == 1)
        subject =
            g_strdup_printf(MESSAGE_TAG "a hardware fault on %s may have affected your job %s",
                            letter->node, letter->first->handle);
    else
        subject =
            g_strdup_printf(MESSAGE_TAG "a hardware fault may have affected %u of your jobs", jobs);
    g_string_printf(body,
                    "Hello %s,\n\nA node that was given to your job%s had a hardware fault.\n%s",
                    letter->first->user, text_plural(jobs), letter->paragraphs->str);
    if (letter->count > MOST_LISTED)
        g_string_append_printf(body, "\n  And %u more.\n", letter->count - MOST_LISTED);
    g_string_append_printf(body,
                           "\nIf %s failed or hung, the hardware may be why.\n"
                           "If it finished, check its results.\n",
                           jobs == 1 ? "the job" : "one of these jobs");
    return message_new(subject, body->str, now);
}

/* Without [idle] cc, which is for those who look after idle GPUs. NULL if there is no address. */
static Message *address(const Settings *settings, const Reminder *reminder, const Letter *letter,
                        gint64 now)
{
    const NodeRun *job = letter->first;
    IdleSettings rules = workloads_find_rules(settings, job->partition, job->qos, job->interactive);
    char **to = recipients_of_user(reminder, &rules, job->user);

    if (!to)
        return NULL;
    Message *message = compose(letter, now);
    message_add_origin(message, controller_cluster_name());
    rules.cc = NULL;
    recipients_address(message, to, &rules);
    return message;
}

static gboolean queue(const Settings *settings, Store *store, gint64 now, GError **store_error)
{
    g_autoptr(GPtrArray) impacts = store_load_unmailed_impacts(store, store_error);
    g_autoptr(GPtrArray) messages = g_ptr_array_new_with_free_func((GDestroyNotify)message_free);
    g_autoptr(GError) error = NULL;

    if (!impacts || impacts->len == 0)
        return impacts != NULL;
    g_autoptr(Reminder) reminder = reminder_new(settings, &error);
    if (!reminder) {
        log_failure("%s; the mail to the owners of jobs that a fault hit waits for the next run",
                    error->message);
        return TRUE;
    }
    g_autoptr(GPtrArray) letters = write_letters(impacts);
    FOR_EACH (const Letter, letter, letters) {
        Message *message = address(settings, reminder, letter, now);

        if (message)
            g_ptr_array_add(messages, message);
    }
    return store_queue_impact_mail(store, messages, impacts, store_error);
}

void fault_mail_queue(const Settings *settings, StoreHandle *store, gint64 now)
{
    g_autoptr(GError) error = NULL;

    if (settings->jobs.notify_owner && settings->email.enabled && store_handle_can_write(store) &&
        !queue(settings, store->store, now, &error))
        store_handle_fail(store, error);
}
