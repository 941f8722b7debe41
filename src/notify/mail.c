/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides who gets a message and by which way, and reports the recipients that were refused. */
#include "notify/private.h"

#include <string.h>

#include "util/address.h"
#include "util/child.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

/* Not g_find_program_in_path(): with no PATH, as in the hook, that tries the working directory. */
char *mail_program(const EmailSettings *settings)
{
    const char *path = g_getenv("PATH");
    g_autofree char *all = g_strconcat(text_or_empty(path), ":/usr/sbin:/usr/lib", NULL);
    g_auto(GStrv) directories = text_split(all, ":");

    if (settings->smtp_server)
        return NULL;
    for (char **directory = directories; *directory; directory++) {
        g_autofree char *program = g_build_filename(*directory, "sendmail", NULL);

        if (g_path_is_absolute(program) && g_file_test(program, G_FILE_TEST_IS_REGULAR) &&
            g_file_test(program, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&program);
    }
    return NULL;
}

static void add_recipients(GPtrArray *recipients, char *const *addresses)
{
    for (; *addresses; addresses++) {
        if (!address_is_valid(*addresses))
            log_problem("no mail for \"%s\": it is not a mail address", *addresses);
        else if (!g_ptr_array_find_with_equal_func(recipients, *addresses, g_str_equal, NULL))
            g_ptr_array_add(recipients, *addresses);
    }
}

static gboolean send_by_program(const char *program, const EmailSettings *settings,
                                const char *text, const char *sender, const char *const *recipients,
                                GError **error)
{
    /* With -oi, a line that holds only a dot does not end the message. */
    const char *const start[] = { program, "-oi", "-f", sender };
    guint count = g_strv_length((char **)recipients);
    g_autofree const char **argv = g_new0(const char *, G_N_ELEMENTS(start) + count + 1);

    memcpy(argv, start, sizeof start);
    memcpy(argv + G_N_ELEMENTS(start), recipients, count * sizeof *argv);
    return child_run(argv, text, clock_after_s(settings->smtp_timeout_s), NULL, error);
}

static void prefix_server(const EmailSettings *settings, GError **error)
{
    g_autofree char *name = smtp_address(settings);

    g_prefix_error(error, "mail server %s%s: ", name,
                   settings->smtp_server ? ""
                                         : " (smtp_server is not set, and no sendmail was found)");
}

/* A strict server refuses an address without a full domain. The refusals have the site's spelling.
 */
static gboolean send_by_smtp(const EmailSettings *settings, const char *text, const char *sender,
                             const char *const *recipients, GPtrArray *refusals, GError **error)
{
    guint count = g_strv_length((char **)recipients);
    g_autofree char *from = mime_qualify(sender);
    g_auto(GStrv) to = g_new0(char *, count + 1);

    for (guint i = 0; i < count; i++)
        to[i] = mime_qualify(recipients[i]);
    gboolean sent = smtp_send(settings, from, (const char *const *)to, text, refusals, error);
    FOR_EACH (SmtpRefusal, refusal, refusals) {
        int place = text_index((const char *const *)to, refusal->address);

        if (place >= 0)
            text_set(&refusal->address, recipients[place]);
    }
    if (!sent)
        prefix_server(settings, error);
    return sent;
}

static guint count_permanent(const GPtrArray *refusals)
{
    guint count = 0;

    FOR_EACH (const SmtpRefusal, refusal, refusals)
        count += !refusal->temporary;
    return count;
}

static char *find_sender(const EmailSettings *settings, GError **error)
{
    char *sender = settings->from ? address_of_mailbox(settings->from, NULL) : NULL;

    if (!sender)
        error_set(error, "the mail has no valid sender; set \"from\" in [email]");
    return sender;
}

static gboolean deliver(const EmailSettings *settings, const Message *message, GPtrArray *refusals,
                        GError **error)
{
    g_autofree char *sender = find_sender(settings, error);
    g_autofree char *program = mail_program(settings);
    g_autoptr(GPtrArray) list = g_ptr_array_new();

    if (!sender)
        return FALSE;
    add_recipients(list, message->pending ? message->pending : message->to);
    if (!message->pending)
        add_recipients(list, message->cc);
    if (list->len == 0)
        return error_set(error, "the mail has no valid recipient");
    g_ptr_array_add(list, NULL);
    const char *const *recipients = (const char *const *)list->pdata;
    g_autofree char *text =
        mime_compose(message, settings->from, settings->signature, program ? "\n" : "\r\n");
    if (program)
        return send_by_program(program, settings, text, sender, recipients, error);
    if (send_by_smtp(settings, text, sender, recipients, refusals, error))
        return TRUE;
    if (count_permanent(refusals) == list->len - 1)
        error_change_code(error, CHECKER_ERROR_REFUSED);
    return FALSE;
}

static char *describe_refusal(const SmtpRefusal *refusal)
{
    return g_strdup_printf("recipient %s %s: %s", refusal->address,
                           refusal->temporary ? "deferred" : "refused", refusal->reply);
}

static gboolean was_refused(gconstpointer refusal, gconstpointer address)
{
    return g_str_equal(((const SmtpRefusal *)refusal)->address, address);
}

static gboolean has_reached_to(const Message *message, GPtrArray *refusals)
{
    for (char **to = message->to; *to; to++) {
        if (address_is_valid(*to) &&
            (!message->pending || g_strv_contains((const char **)message->pending, *to)) &&
            !g_ptr_array_find_with_equal_func(refusals, *to, was_refused, NULL))
            return TRUE;
    }
    return FALSE;
}

gboolean mail_send(const EmailSettings *settings, const Message *message, Delivery *delivery,
                   GError **error)
{
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(smtp_refusal_free);
    g_autofree char *server = smtp_address(settings);
    gboolean sent = deliver(settings, message, refusals, error);
    g_auto(GStrv) later = g_new0(char *, refusals->len + 1);
    guint count = 0;

    FOR_EACH (const SmtpRefusal, refusal, refusals) {
        g_autofree char *refused = describe_refusal(refusal);

        log_problem("mail server %s: %s", server, refused);
        if (refusal->temporary)
            later[count++] = g_strdup(refusal->address);
    }
    if (delivery && sent) {
        delivery->deferred = count > 0 ? g_steal_pointer(&later) : NULL;
        delivery->reached_to = has_reached_to(message, refusals);
    }
    return sent;
}

gboolean mail_send_to_all(const EmailSettings *settings, const Message *message, GError **error)
{
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(smtp_refusal_free);
    g_autoptr(GString) text = g_string_new(NULL);

    if (!deliver(settings, message, refusals, error)) {
        if (error && error_code(*error) == CHECKER_ERROR_REFUSED)
            error_change_code(error, CHECKER_ERROR_RECIPIENT);
        return FALSE;
    }
    if (refusals->len == 0)
        return TRUE;
    FOR_EACH (const SmtpRefusal, refusal, refusals) {
        g_autofree char *refused = describe_refusal(refusal);

        g_string_append_printf(text, "%s%s", text->len ? "; " : "", refused);
    }
    error_set_code(error, CHECKER_ERROR_RECIPIENT, "%s", text->str);
    prefix_server(settings, error);
    return FALSE;
}

gboolean mail_check_server(const EmailSettings *settings, GError **error)
{
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(smtp_refusal_free);
    g_autofree char *sender = find_sender(settings, error);

    if (!sender)
        return FALSE;
    return send_by_smtp(settings, NULL, sender, (const char *const[]){ NULL }, refusals, error);
}
