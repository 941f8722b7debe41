/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/text.h"

#include "scratch.h"

typedef struct {
    const char *text;
    gint64 seconds;
} Span;

static void assert_reads_as(const Span *span)
{
    gint64 seconds = -1;

    g_assert_true(format_parse_span(span->text, &seconds, NULL));
    g_assert_cmpint(seconds, ==, span->seconds);
}

static void test_both_ways(void)
{
    static const Span spans[] = {
        { "0s", 0 },    { "59s", 59 },      { "1m", 60 },         { "1m 1s", 61 },
        { "1h", 3600 }, { "1h 30m", 5400 }, { "23h 59m", 86340 }, { "90d", 7776000 },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(spans); i++) {
        g_autofree char *text = format_span(spans[i].seconds);

        g_assert_cmpstr(text, ==, spans[i].text);
        assert_reads_as(&spans[i]);
    }
}

static void test_rounds_down(void)
{
    static const Span spans[] = { { "0s", -5 }, { "1h", 3659 }, { "1d 1h", 93599 } };

    for (gsize i = 0; i < G_N_ELEMENTS(spans); i++) {
        g_autofree char *text = format_span(spans[i].seconds);

        g_assert_cmpstr(text, ==, spans[i].text);
    }
}

static void test_other_spellings(void)
{
    static const Span spans[] = { { "2w", 1209600 }, { "4H", 14400 }, { "1d12h", 129600 } };

    for (gsize i = 0; i < G_N_ELEMENTS(spans); i++)
        assert_reads_as(&spans[i]);
}

static void test_refused(void)
{
    static const char *const texts[] = {
        "", "4", "h", "-4h", "1.5h", "4x", "4h5", "4 h", "4hours", "99999999999999999999s", "9999w",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        gint64 seconds = 0;

        g_assert_false(format_parse_span(texts[i], &seconds, &error));
        assert_contains(error->message, texts[i]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/span/both-ways", test_both_ways);
    g_test_add_func("/span/rounds-down", test_rounds_down);
    g_test_add_func("/span/other-spellings", test_other_spellings);
    g_test_add_func("/span/refused", test_refused);
    return g_test_run();
}
