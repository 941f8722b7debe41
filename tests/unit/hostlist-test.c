/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/cluster.h"

#include "scratch.h"

static void assert_expands(const char *text, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) names = hostlist_expand(text, &error);
    g_autofree char *joined = NULL;

    g_assert_no_error(error);
    joined = g_strjoinv(" ", names);
    g_assert_cmpstr(joined, ==, expected);
}

static void assert_refused(const char *text, const char *cause)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) names = hostlist_expand(text, &error);

    g_assert_null(names);
    assert_contains(error->message, cause);
}

static void assert_folds(const char *names, const char *expected)
{
    g_auto(GStrv) words = g_strsplit(names, " ", -1);
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    g_autofree char *folded = NULL;

    for (char **word = words; *word; word++)
        g_ptr_array_add(list, *word);
    folded = hostlist_fold(list);
    g_assert_cmpstr(folded, ==, expected);
}

static void test_expand(void)
{
    assert_expands(NULL, "");
    assert_expands(" ,\n", "");
    assert_expands("gpu[08-10,12]", "gpu08 gpu09 gpu10 gpu12");
    assert_expands("n[9-10]", "n9 n10");
    assert_expands("a, B\tc,\r\nd.example.org,", "a B c d.example.org");
    assert_expands("r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2");
    assert_expands("x1000c0s0b0n1", "x1000c0s0b0n1");
}

static void test_malformed(void)
{
    static const char *const lists[] = {
        "n[1-",  "n[1-2",  "n1]",    "n[]", "n[2-1]", "n[a-b]",        "n[1,]",
        "n[-1]", "n[[1]]", "n[1 2]", "n*",  "a;b",    "n[1234567890]", "caf\xc3\xa9",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        assert_refused(lists[i], "is not a host list");
    assert_refused("n\033[2J", "n\\x1b[2J");
}

static void test_size(void)
{
    g_auto(GStrv) names = hostlist_expand("n[1-65536]", NULL);

    g_assert_cmpuint(g_strv_length(names), ==, 65536);
    assert_refused("n[1-999999999]", "over the limit");
    assert_refused("a[1-999]b[1-999]c[1-999]", "over the limit");
    assert_refused("a[1-60000],b[1-60000],c[1-60000],d[1-60000]", "over the limit");
}

static void test_fold(void)
{
    assert_folds("", "");
    assert_folds("gpu03 gpu01 gpu02 gpu07 gpu01", "gpu[01-03,07]");
    assert_folds("login n9 n10", "login,n[9-10]");
    assert_folds("not[a,list", "not[a,list");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/hostlist/expand", test_expand);
    g_test_add_func("/hostlist/malformed", test_malformed);
    g_test_add_func("/hostlist/size", test_size);
    g_test_add_func("/hostlist/fold", test_fold);
    return g_test_run();
}
