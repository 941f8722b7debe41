/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is learned of ports over sweeps. A node's ports are written as words, one for each: a kind,
 * a bus number, and marks. The kinds are "i" for InfiniBand and "r" for Ethernet, both of one model
 * at 400 Gb/s, and "e" for a model of Ethernet at 100. The marks are:
 *
 *   .N its function    - down    ~ INIT    ? not read    * has the default route
 *   @N its rate        +N its count of flaps    !N of symbol errors    xN/N its PCIe link and slot
 */
#include <string.h>

#include "check/check.h"
#include "model/handback.h"
#include "rules-fixture.h"
#include "util/scan.h"
#include "util/span.h"
#include "util/text.h"

enum { MOST_NODES = 6 };

typedef struct {
    GPtrArray *cases;
    gint64 now;
    const char *boot_id;
    const char *uptime;
    int ports;
    int rate_gbps;
} Lab;

static Lab lab_new(void)
{
    Lab lab = { case_array_new(), 1800000000, "boot-1", "200000", -1, -1 };

    for (int i = 0; i < MOST_NODES; i++)
        case_array_add(lab.cases, node_new("gpu"));
    return lab;
}

static void lab_clear(Lab *lab)
{
    g_ptr_array_unref(lab->cases);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lab, lab_clear)

static Case *case_at(const Lab *lab, guint at)
{
    return lab->cases->pdata[at];
}

static int after(const char *word, char mark, int otherwise)
{
    const char *at = strchr(word, mark);

    if (!at++)
        return otherwise;
    return scan_number(&at);
}

static void add_port(Evidence *evidence, int index, const char *word)
{
    GString *listing = evidence_section(evidence, SECTION_ADAPTERS)->text;
    GString *readings = evidence_section(evidence, SECTION_PORTS)->text;

    g_string_append_printf(listing, "port=mlx5_%d 1 %s 0000:%02d:00.%d %s %s\n", index,
                           *word == 'i' ? "InfiniBand" : "Ethernet", after(word, *word, 0),
                           after(word, '.', 0), strchr(word, '*') ? "default" : "-",
                           *word == 'e' ? "MT4125 B" : "MT4129 A");
    g_string_append_printf(readings, "port=mlx5_%d 1", index);
    if (strchr(word, '-'))
        g_string_append(readings, FIXTURE_PORT_DOWN "\n");
    else if (strchr(word, '~'))
        g_string_append(readings, "|2: INIT|5: LinkUp\n");
    else if (strchr(word, '?'))
        g_string_append(readings, "||\n");
    else
        g_string_append_printf(readings,
                               "|4: ACTIVE|5: LinkUp|%d Gb/sec (4X)|%d|0|%d|0|0|0|16|16|%d|%d\n",
                               after(word, '@', *word == 'e' ? 100 : 400), after(word, '+', 0),
                               after(word, '!', 0), after(word, 'x', 16), after(word, '/', 16));
}

static Evidence *probe(const Lab *lab, const Case *c, const char *ports)
{
    Evidence *evidence = fixture_node();
    g_auto(GStrv) words = text_split(ports, " ");

    evidence->taken = lab->now;
    evidence->criteria->memo = g_strdup(c->history->memo);
    evidence->criteria->expect.ports = lab->ports;
    evidence->criteria->expect.port_rate_gbps = lab->rate_gbps;
    fixture_replace(evidence, SECTION_HOST, FIXTURE_BOOT_ID, lab->boot_id);
    fixture_replace(evidence, SECTION_HOST, "200000", lab->uptime);
    fixture_put(evidence, SECTION_ADAPTERS, 0, "listed\n");
    fixture_put(evidence, SECTION_PORTS, 0, "");
    for (int i = 0; words[i]; i++)
        add_port(evidence, i, words[i]);
    return evidence;
}

/*
 * Sweeps nodes whose ports are separated by commas; "skip" stands for one that is not probed. Each
 * gives its findings' codes, or else its result. "(outage)" follows if it is part of one.
 */
static void sweep(Lab *lab, const char *nodes, const char *expected)
{
    g_auto(GStrv) ports = g_strsplit(nodes, ",", -1);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)evidence_free);
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    g_autoptr(GString) seen = g_string_new(NULL);

    lab->now += 600;
    for (guint i = 0; ports[i]; i++) {
        Case *c = case_at(lab, i);

        c->outage_nodes = 0;
        g_clear_pointer(&c->verdict, verdict_free);
        g_ptr_array_add(cases, c);
        g_ptr_array_add(all, probe(lab, c, ports[i]));
        if (strstr(ports[i], "skip"))
            continue;
        examine_judge(c, all->pdata[i]);
        text_set(&c->history->memo, c->verdict->memo);
    }
    g_autoptr(GPtrArray) changed = sources_compare(cases, lab->now);
    for (guint i = 0; ports[i]; i++) {
        Case *c = case_at(lab, i);

        if (g_ptr_array_find(changed, c, NULL)) {
            verdict_free(c->verdict);
            c->verdict = rules_judge(c->snapshot, ((Evidence *)all->pdata[i])->criteria);
        } else if (c->verdict) {
            g_autofree char *summary = fixture_summary(c->verdict);

            fixture_expect(all->pdata[i], summary);
        }
        g_string_append(seen, i ? "," : "");
        if (!c->verdict || c->verdict->findings->len == 0)
            g_string_append_printf(seen, " %s", result_names[case_result(c)]);
        for (guint j = 0; c->verdict && j < c->verdict->findings->len; j++)
            g_string_append_printf(seen, " %s", ((Finding *)c->verdict->findings->pdata[j])->code);
        g_string_append(seen, c->outage_nodes ? "(outage)" : "");
    }
    g_test_message("%s", nodes);
    g_assert_cmpstr(seen->str + 1, ==, expected);
}

static void learn(Lab *lab, const char *nodes, const char *expected)
{
    for (int i = 0; i < 3; i++)
        sweep(lab, nodes, expected);
}

static void expect_message(const Lab *lab, const char *part)
{
    const char *message = ((Finding *)case_at(lab, 0)->verdict->findings->pdata[0])->message;

    if (!strstr(message, part))
        g_assert_cmpstr(message, ==, part);
}

static char **memo_of(const Lab *lab, guint at)
{
    return &case_at(lab, at)->history->memo;
}

static void test_one_look(void)
{
    static const struct {
        int ports;
        int rate_gbps;
        const char *node;
        const char *expected;
    } cases[] = {
        { -1, -1, " ", "ok" },
        { -1, -1, "i1- i2-", "ok" },
        { -1, -1, "i1 i2-", "ok" },
        { -1, -1, "i1 i2 i3-", "port-never-up" },
        { -1, -1, "r1 r2 r3-", "port-never-up" },
        { -1, -1, "i1 i2 i3 i1.1 i2.1 i3.1-", "ok" },
        { -1, -1, "i1 i2 e3 e4 e5-", "ok" },
        { -1, -1, "i1 i2 r3-", "ok" },
        { -1, -1, "i1~ i1.1~", "port-not-active" },
        { -1, -1, "i1 i2 i3@200", "port-slow" },
        { -1, -1, "r1 r2 r3@200", "port-slow" },
        { -1, -1, "r1 r2 r3@200* e4@25 e5 e6", "ok" },
        { -1, -1, "i1 i2@200", "ok" },
        { -1, -1, "i1 i2 i3x8", "adapter-narrow" },
        { -1, -1, "i1 i2 i3x8/8", "ok" },
        { -1, -1, "i1 i2 i3x63", "ok" },
        { -1, -1, "i1+254!65535 r2+255 r3", "ok" },
        { -1, -1, "i1+255", "port-errors" },

        { 2, -1, "i1 i2 i3-", "ok" },
        { 2, -1, " ", "port-count" },
        { 2, -1, "i1 i2- r3 e4 e5", "port-count" },
        { 2, -1, "i1 i2~", "port-count port-not-active" },
        { 2, -1, "i1 i2?", "ok" },
        { 1, -1, "i1- e2*", "port-count" },
        { 1, -1, "r1 r1.1-", "ok" },
        { 1, -1, "r1* r1.1-", "ok" },
        { 2, -1, "r1 r2- e3", "port-count" },
        { 3, -1, "r1* r2 r3", "ok" },
        { 3, -1, "r1 r2 r3- r4*", "port-count port-never-up" },
        { 3, -1, "r1 r2 r3@200", "port-slow" },
        { 2, 400, "i1@200 i2@200", "port-slow port-slow" },
        { -1, 200, "i1 i2 i3@200", "ok" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Lab) lab = lab_new();

        lab.ports = cases[i].ports;
        lab.rate_gbps = cases[i].rate_gbps;
        sweep(&lab, cases[i].node, cases[i].expected);
    }
}

static void test_learning(void)
{
    g_auto(Lab) lab = lab_new();

    sweep(&lab, "i1", "ok");
    sweep(&lab, "i1", "ok");
    sweep(&lab, "i1-", "ok");
    sweep(&lab, "i1", "ok");
    sweep(&lab, "i1?", "ok");
    g_assert_cmpint(verdict_outcome(case_at(&lab, 0)->verdict, "port-down"), ==, OUTCOME_UNKNOWN);
    sweep(&lab, "i1-", "port-down");
    expect_message(&lab, "mlx5_0 port 1 (0000:01:00.0) is down");
    sweep(&lab, "i1~", "port-not-active");
    g_assert_cmpint(verdict_outcome(case_at(&lab, 0)->verdict, "port-down"), ==, OUTCOME_UNKNOWN);
    lab.boot_id = "boot-2";
    lab.uptime = "100";
    sweep(&lab, "i1-", "unknown");
    sweep(&lab, "i1~", "ok");
    lab.uptime = "400";
    sweep(&lab, "e7 i1-", "port-down");
    expect_message(&lab, "mlx5_1 port 1 (0000:01:00.0)");
    sweep(&lab, " ", "adapter-missing");
    sweep(&lab, "i1", "ok");
}

static void test_ethernet(void)
{
    g_auto(Lab) lab = lab_new();

    learn(&lab, "r1 r2 r3* e4 e5", "ok");
    sweep(&lab, "r1 r2 r3-* e4- e5-", "ok");
    sweep(&lab, "r1 r2- r3* e4 e5", "port-down");
    /* The slower ports do not become the fabric while that is down. */
    learn(&lab, "r1- r2- e4 e5", "port-down port-down");
    sweep(&lab, "r1- r2- e4- e5", "port-down port-down");
    sweep(&lab, "r1@200 r2", "port-slow");
    expect_message(&lab, "runs at 200 Gb/s, and has run at 400");
}

static void test_moves(void)
{
    g_auto(Lab) lab = lab_new();

    learn(&lab, "i1 i2 i3 e9", "ok");
    sweep(&lab, "i1 i2 e9", "adapter-missing");
    expect_message(&lab, "mlx5_2 port 1 (0000:03:00.0)");
    sweep(&lab, "i1 i2 i8? e9", "ok");
    g_assert_cmpint(verdict_outcome(case_at(&lab, 0)->verdict, "adapter-missing"), ==,
                    OUTCOME_UNKNOWN);
    sweep(&lab, "i1 i2 i8.1-", "adapter-missing");
    sweep(&lab, "i2 i3 i4 e9", "ok");
    sweep(&lab, "i2 i3 i4- e9", "port-down");
    /* An unused port now has a remembered address. */
    sweep(&lab, "e2- i5 i6 i7", "ok");
    learn(&lab, "i11 i12", "adapter-missing");
    sweep(&lab, "i11 i12", "adapter-missing");
    expect_message(&lab, "a fabric port is missing");
    sweep(&lab, "i11 i12 i13", "ok");
    sweep(&lab, "i11 i12 i13", "ok");
}

static void test_old_port_hides_no_loss(void)
{
    g_auto(Lab) lab = lab_new();

    learn(&lab, "i1 i2 i2.1~", "ok");
    learn(&lab, "i2 i2.1~", "adapter-missing");
    sweep(&lab, "i2? i2.1?", "adapter-missing");
    learn(&lab, "i2 i2.1~ i7~", "port-not-active");
    sweep(&lab, "i2 i2.1~ i7", "ok");
}

static void test_resume(void)
{
    g_auto(Lab) lab = lab_new();

    learn(&lab, "i1 i2 i3 i4", "ok");
    sweep(&lab, "i1- i2 i3", "adapter-missing port-down");
    handback_note_resume(memo_of(&lab, 0), RESUMED_OURS);
    sweep(&lab, "i1- i2- i3", "port-down");
    expect_message(&lab, "0000:02:00.0");
    sweep(&lab, "i1- i2 i3-", "port-down");
    handback_note_resume(memo_of(&lab, 0), RESUMED_OTHER);
    learn(&lab, "i1- i2- i3-", "ok");
}

static void test_flaps(void)
{
    g_auto(Lab) lab = lab_new();

    sweep(&lab, "i1+40 e2+1", "ok");
    sweep(&lab, "i1+42 e2+9", "port-flapped");
    sweep(&lab, "i1+0", "port-flapped");
    sweep(&lab, "i1+1", "port-flapping");
    sweep(&lab, "i1+1", "port-flapping");
    lab.now += DAY_S - 1500;
    sweep(&lab, "i1+1", "port-flapped");
    lab.now += DAY_S;
    sweep(&lab, "i1+9", "port-flapped");
    lab.boot_id = "boot-2";
    sweep(&lab, "i1+20", "ok");
    handback_note_work(memo_of(&lab, 0));
    sweep(&lab, "i1+30!7", "ok");
    sweep(&lab, "i1+33!8", "port-flapping port-errors");
    handback_note_resume(memo_of(&lab, 0), RESUMED_OURS);
    sweep(&lab, "i1+33!8", "ok");
    sweep(&lab, "i1+33!9", "port-errors");
    sweep(&lab, "i1+33!9", "port-errors");
    expect_message(&lab, "within a day: symbol_error;");
    lab.now += DAY_S;
    sweep(&lab, "i1+33!9", "ok");
}

static void test_like_nodes(void)
{
    g_auto(Lab) lab = lab_new();

    sweep(&lab, "i1-, i1", "ok, ok");
    sweep(&lab, "i1-, i1, i1-, i1", "ok, ok, ok, ok");
    sweep(&lab, "i1-, i1 e2, i1 e2, i1 e2", "ok, ok, ok, ok");
    sweep(&lab, "i1 e2-, i1 e2, i1 e2, i1 e2", "ok, ok, ok, ok");
    sweep(&lab, "i3-, i3, i3", "port-never-up, ok, ok");
    sweep(&lab, "i3-", "port-never-up");
}

#define SIX_OK "ok, ok, ok, ok, ok, ok"
#define HELD "port-down(outage), "

static void test_outage(void)
{
    g_auto(Lab) lab = lab_new();

    learn(&lab, "i1, i1, i1, i1, i1, i1", SIX_OK);
    sweep(&lab, "i1-, i1-, i1-, i1, i1, i1", "port-down, port-down, port-down, ok, ok, ok");
    sweep(&lab, "i1-, i1-, i1-, i1-, i1, i1", "port-down, port-down, port-down, port-down, ok, ok");
    sweep(&lab, "i1, i1, i1, i1, i1, i1", SIX_OK);

    sweep(&lab, "i1-, i1-, i1-, i1~, i1, skip",
          HELD HELD HELD "port-not-active(outage), ok, skipped");
    sweep(&lab, "i1-, i1-, i1-, skip, i1-, i1-",
          HELD HELD HELD "skipped(outage), port-down, port-down(outage)");
    sweep(&lab, "i1+9, i1+9, i1-, i1-, i1-, i1-",
          "ok, ok, port-down, port-down, port-down, port-down");
    sweep(&lab, "i1+9, i1+9, i1+9, i1+9, i1+1, i1+9", "ok, ok, ok, ok, port-flapped, ok");
}

static void test_two_outages(void)
{
    g_auto(Lab) lab = lab_new();

    learn(&lab, "i1 i2, i1 i2, i1 i2, i1 i2, i1 i2, i1 i2", SIX_OK);
    sweep(&lab, "i1- i2, i1- i2, i1- i2, i1- i2, i1 i2, i1 i2", HELD HELD HELD HELD "ok, ok");
    sweep(&lab, "i1- i2, i1- i2, skip, i1- i2, i1 i2, i1 i2",
          HELD HELD "skipped(outage), " HELD "ok, ok");
    sweep(&lab, "i1- i2, i1- i2, i1- i2-, i1- i2-, i1 i2-, i1 i2-",
          HELD HELD "port-down " HELD "port-down " HELD HELD "port-down(outage)");
    sweep(&lab, "i1- i2, i1- i2, skip, i1- i2-, i1 i2-, i1 i2-",
          HELD HELD "skipped(outage), port-down " HELD HELD "port-down(outage)");
    /* What is left of the first does not keep the second alive. */
    case_at(&lab, 0)->node->state = NODE_DRAIN;
    sweep(&lab, "i1- i2, i1 i2, i1 i2-, i1 i2-, i1 i2-, i1 i2-",
          "port-down, ok, " HELD HELD HELD "port-down(outage)");
    sweep(&lab, "i1- i2, i1 i2, i1 i2-, i1 i2-, i1 i2-, i1 i2",
          "port-down, ok, port-down, port-down, port-down, ok");
}

static void test_outage_leaves_out_older_work(void)
{
    g_auto(Lab) lab = lab_new();

    learn(&lab, "i1, i1, i1, i1, i1", "ok, ok, ok, ok, ok");
    case_at(&lab, 0)->silenced = TRUE;
    sweep(&lab, "i1-, i1, i1, i1, i1", "port-down, ok, ok, ok, ok");
    sweep(&lab, "i1-, i1-, i1-, i1-, i1-", "port-down, " HELD HELD HELD "port-down(outage)");
    sweep(&lab, "i1-, i1-, i1-, i1-, i1", "port-down, port-down, port-down, port-down, ok");
}

static void test_outage_of_flaps(void)
{
    g_auto(Lab) lab = lab_new();

    sweep(&lab, "i1, i1, i1, i1", "ok, ok, ok, ok");
    sweep(&lab, "i1+3!5, i1+3, i1+3, i1+1", "ok(outage), ok(outage), ok(outage), ok(outage)");
    sweep(&lab, "i1+3!5, i1+3, i1+4, i1+1", "ok, ok, port-flapped, ok");
}

static void test_outage_needs_nodes_in_service(void)
{
    g_auto(Lab) lab = lab_new();

    learn(&lab, "i1, i1, i1, i1", "ok, ok, ok, ok");
    case_at(&lab, 0)->silenced = TRUE;
    sweep(&lab, "i1-, i1-, i1-, i1-", "port-down, port-down, port-down, port-down");
    sweep(&lab, "i1, i1, i1, i1", "ok, ok, ok, ok");
    FOR_EACH (Case, c, lab.cases)
        c->silenced = TRUE;
    sweep(&lab, "i1-, i1-, i1-, i1-", "port-down, port-down, port-down, port-down");
    FOR_EACH (Case, c, lab.cases)
        c->silenced = FALSE;
    sweep(&lab, "i1-, i1-, i1-, i1-", HELD HELD HELD "port-down(outage)");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ports/one-look", test_one_look);
    g_test_add_func("/ports/learning", test_learning);
    g_test_add_func("/ports/ethernet", test_ethernet);
    g_test_add_func("/ports/moves", test_moves);
    g_test_add_func("/ports/old-port-hides-no-loss", test_old_port_hides_no_loss);
    g_test_add_func("/ports/resume", test_resume);
    g_test_add_func("/ports/flaps", test_flaps);
    g_test_add_func("/ports/like-nodes", test_like_nodes);
    g_test_add_func("/ports/outage", test_outage);
    g_test_add_func("/ports/two-outages", test_two_outages);
    g_test_add_func("/ports/outage-leaves-out-older-work", test_outage_leaves_out_older_work);
    g_test_add_func("/ports/outage-of-flaps", test_outage_of_flaps);
    g_test_add_func("/ports/outage-needs-nodes-in-service", test_outage_needs_nodes_in_service);
    return g_test_run();
}
