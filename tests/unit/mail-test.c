/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of mails and webhook posts, and the way to sendmail. SMTP would need a server. */
#include <jansson.h>
#include <signal.h>

#include "notify/private.h"
#include "scratch.h"
#include "util/child.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/http.h"
#include "util/text.h"

static Message *sample(const char *subject, const char *body, const char *to, const char *cc)
{
    Message *message = message_new(subject, body, 1700000000);

    text_set(&message->id, "1@head");
    g_strfreev(message->to);
    g_strfreev(message->cc);
    message->to = text_split(to, ",");
    message->cc = text_split(cc, ",");
    return message;
}

static void test_plain(void)
{
    g_autoptr(Message) message = sample("gpu017 drained: GPU lost", "a=b \n.\n", "a@x,b@x", "c@x");
    g_autofree char *text = mime_compose(message, "\"Ops, HPC\" <o@x>", "Ops", "\r\n");

    g_assert_cmpstr(text, ==,
                    "Date: Tue, 14 Nov 2023 22:13:20 +0000\r\n"
                    "From: \"Ops, HPC\" <o@x>\r\n"
                    "To: a@x, b@x\r\n"
                    "Cc: c@x\r\n"
                    "Subject: gpu017 drained: GPU lost\r\n"
                    "Message-ID: <1@head>\r\n"
                    "Auto-Submitted: auto-generated\r\n"
                    "MIME-Version: 1.0\r\n"
                    "Content-Type: text/plain; charset=UTF-8\r\n"
                    "Content-Transfer-Encoding: quoted-printable\r\n"
                    "\r\n"
                    "a=3Db=20\r\n.\r\n\r\nOps\r\n");
}

static void test_no_injection(void)
{
    g_autoptr(Message) message = sample("a\r\nBcc: e@x", "\xff\rb", "a@x,b@x\r\nBcc: e@x", "");
    g_autofree char *text = NULL;

    text_set(&message->id, "1>\nBcc: e@x");
    text = mime_compose(message, "o@x", NULL, "\n");
    g_assert_null(strstr(text, "\nBcc"));
    g_assert_null(strchr(text, '\r'));
    assert_contains(text, "\nTo: a@x\nSubject: a\\x0d\\x0aBcc: e@x\n");
    assert_contains(text, "\n\n=EF=BF=BD=0Db\n");
}

static char *random_text(GRand *dice, int words, gboolean ascii, const char *gap)
{
    static const char *const pieces[] = { "gpu017", " ", "a: b", "=", "_?", ".", "=?", "é", "€😀" };
    GString *text = g_string_new("x");

    while (words-- > 0) {
        g_string_append(text, pieces[g_rand_int_range(dice, 0, ascii ? 5 : G_N_ELEMENTS(pieces))]);
        if (g_rand_int_range(dice, 0, 40) == 0)
            g_string_append(text, gap);
    }
    return g_string_free(g_string_append_c(text, 'x'), FALSE);
}

static void test_python_reads_it_back(void)
{
    static const char script[] =
        "import email, email.policy, sys\n"
        "for raw in sys.stdin.buffer.read().split(b'\\f')[:-1]:\n"
        "    assert all(len(line) <= 78 for line in raw.decode('ascii').split('\\n')), raw\n"
        "    m = email.message_from_bytes(raw, policy=email.policy.strict)\n"
        "    assert not any(header.defects for header in m.values()), raw\n"
        "    parts = m['from'].addresses[0].display_name, m['subject'], m.get_content()\n"
        "    sys.stdout.buffer.write('|'.join(parts).encode())\n";
    g_autofree char *python = g_find_program_in_path("python3");
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    g_autoptr(GString) mails = g_string_new(NULL);
    g_autoptr(GString) expected = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autofree char *decoded = NULL;

    if (!python) {
        g_test_skip("there is no python3");
        return;
    }
    for (int i = 0; i < 100; i++) {
        g_autofree char *subject = random_text(dice, i, i % 2, " ");
        g_autofree char *body = random_text(dice, 300, i % 3, " \t\n");
        g_autoptr(Message) message = sample(subject, body, "a@x", "");
        g_autofree char *text = mime_compose(message, "Zoë <z@x>", NULL, "\n");

        g_string_append_printf(mails, "%s\f", text);
        g_string_append_printf(expected, "Zoë|%s|%s\n", subject, body);
    }
    if (!child_run((const char *const[]){ python, "-c", script, NULL }, mails->str,
                   clock_after_s(60), &decoded, &error))
        g_assert_no_error(error);
    g_assert_cmpstr(decoded, ==, expected->str);
}

static gboolean send_through(const char *script, const Message *message, GError **error)
{
    EmailSettings settings = { .from = "Ops <o@x>", .smtp_timeout_s = 30 };
    g_autofree char *before = g_strdup(g_getenv("PATH"));
    g_autofree char *path = scratch_path(":/usr/bin:/bin");
    gboolean sent = FALSE;

    scratch_write("sendmail", script);
    g_assert_cmpint(g_chmod("sendmail", 0700), ==, 0);
    /* Were it not found, the machine's real sendmail would be. */
    g_assert_cmpint(g_access("sendmail", X_OK), ==, 0);
    g_setenv("PATH", path, TRUE);
    sent = mail_send(&settings, message, NULL, error);
    g_setenv("PATH", before, TRUE);
    return sent;
}

static void test_sendmail(void)
{
    static const char recorder[] = "#!/bin/sh\n{ echo \"$@\"; cat; } >mailed\n";
    g_autoptr(Message) message = sample("s", "b", "a@x,-oQ,root", "a@x,|cmd,c@x");
    g_autoptr(GError) error = NULL;
    g_autofree char *first = NULL;
    g_autofree char *second = NULL;

    g_assert_true(send_through(recorder, message, NULL));
    first = scratch_read("mailed");
    assert_contains(first, "-oi -f o@x a@x root c@x\nDate: ");
    message->pending = text_split("c@x", ",");
    g_assert_true(send_through(recorder, message, NULL));
    second = scratch_read("mailed");
    assert_contains(second, "-oi -f o@x c@x\nDate: ");
    g_assert_cmpstr(strchr(first, '\n'), ==, strchr(second, '\n'));
    g_assert_false(send_through("#!/bin/sh\necho queue full >&2; exit 75\n", message, &error));
    assert_contains(error->message, "sendmail: exit status 75 (queue full)");
}

static char *posted_text(const char *subject, const char *body)
{
    g_autoptr(Message) message = sample(subject, body, "", "");
    g_autofree char *payload = webhook_payload(message);
    json_t *document = json_loads(payload, 0, NULL);
    char *text = g_strdup(json_string_value(json_object_get(document, "text")));

    g_assert_nonnull(text);
    json_decref(document);
    return text;
}

static void test_webhook_markup(void)
{
    static const char words[] = "<!channel> @here [a](b) http://h evil.org ~town ``` \xff\033";
    static const char *const live[] = {
        "<", "@here", "](", "://", ".org", "~town", "``` ", "\033"
    };
    g_autofree char *plain = posted_text("gpu[01-02]: 0000:3b:00.0", "a & b > c < d &lt;\n\nc\n");
    g_autofree char *hostile = posted_text(words, words);

    g_assert_cmpstr(plain, ==,
                    "gpu[01-02]: 0000:3b:00.0\n```\na & b > c \u2039 d &\u200blt;\n\nc\n```");
    for (guint i = 0; i < G_N_ELEMENTS(live); i++)
        g_assert_null(strstr(hostile, live[i]));
}

static void test_webhook_commands(void)
{
#define COMMAND "    gpu-checker -c '/home/a@b/site.ini' drain 'n[1-2].example.org'  #now"
    g_autofree char *text = posted_text("s", "    site.ini\n  Next:\n" COMMAND "\n" COMMAND
                                             "\n  Where:\n    evil.org\n");
    g_autofree char *long_list = g_strnfill(5000, 'n');
    g_autofree char *body = g_strconcat("  Next:\n    gpu-checker drain ", long_list, NULL);
    g_autofree char *cut = posted_text("s", body);

    g_assert_cmpstr(text, ==,
                    "s\n```\n    site.\u200bini\n  Next:\n" COMMAND "\n" COMMAND
                    "\n  Where:\n    evil.\u200borg\n```");
    g_assert_cmpstr(cut, ==, "s\n```\n  Next:\n```\n(cut short)");
}

static void test_webhook_size(void)
{
    for (const char *filler = "&x\n"; *filler; filler++) {
        g_autofree char *huge = g_strnfill(100000, *filler);
        g_autofree char *text = posted_text(huge, huge);

        g_assert_cmpuint(strlen(text), <, 4000);
        g_assert_true(g_str_has_suffix(text, "\n```\n(cut short)"));
    }
}

static void test_url_stays_secret(void)
{
    g_autofree char *host = http_host("https://user:p@ss@chat.example.org:8065/hooks/a@b?c");
    g_autoptr(Message) message = sample("s", "b", "", "");
    g_autoptr(GError) error = NULL;

    g_assert_cmpstr(host, ==, "chat.example.org:8065");
    g_assert_false(webhook_send("file:///token", message, 30, &error));
    assert_contains(error->message, "must start with http");
    g_assert_null(strstr(error->message, "token"));
}

static void test_password_from_open_pipe(void)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = NULL;
    g_autofree char *password = NULL;
    int ends[2];

    g_assert_cmpint(pipe(ends), ==, 0);
    g_assert_true(child_write_all(ends[1], "secret\nmore", strlen("secret\nmore")));
    path = g_strdup_printf("/dev/fd/%d", ends[0]);
    password = file_read_secret(path, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(password, ==, "secret");
    close(ends[0]);
    close(ends[1]);
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "UTC", TRUE);
    (void)signal(SIGPIPE, SIG_IGN);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mail/plain", test_plain);
    g_test_add_func("/mail/no-injection", test_no_injection);
    g_test_add_func("/mail/python-reads-it-back", test_python_reads_it_back);
    g_test_add_func("/mail/sendmail", test_sendmail);
    g_test_add_func("/mail/password-from-open-pipe", test_password_from_open_pipe);
    g_test_add_func("/webhook/markup", test_webhook_markup);
    g_test_add_func("/webhook/commands", test_webhook_commands);
    g_test_add_func("/webhook/size", test_webhook_size);
    g_test_add_func("/webhook/url-stays-secret", test_url_stays_secret);
    return scratch_run_tests();
}
