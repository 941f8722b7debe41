/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Drives the policy and the real store through long random histories on a model of Slurm. The
 * model knows the truth about each node, and holds every act and notice against the promises.
 * A failure names its seed. "-m thorough" tries many more.
 */
#include "policy/policy.h"

#include "policy/reason.h"
#include "scratch.h"
#include "store/sql.h"
#include "util/text.h"

#define CHECKED "A node that was not checked is never called healthy, and never drained"
#define HEALTHY "A healthy node is never drained"
#define OWN_ONLY "It touches only its own drains"
#define TOLD_ONCE "Each change is told once, and no notice is lost"
#define COMES_BACK "A node comes back on proof of repair"

#define promise(which, condition)                                                                  \
    do {                                                                                           \
        if (!(condition))                                                                          \
            g_error("seed %u, sweep %d: %s: %s", world.seed, world.sweeps, which, #condition);     \
    } while (0)

enum {
    NODES = 10,
    CAP = 2,
    PASSES = 3,
    SWEEPS = 400,
    CALM_SWEEPS = 40,
    SWEEP_S = 300,
    DAY_S = 86400
};

static const char *const faults[] = {
    "GPU lost [gpu-checker:gpu-lost]",
    "driver mismatch [gpu-checker:driver-mismatch]",
    "uncorrectable ECC [gpu-checker:ecc-uncorrectable]",
    "row remap failed [gpu-checker:remap-failed]",
};

/* One time under our drain. */
typedef struct {
    const char *fault;
    int boot;
    int reboots;
    int told_drained;
    int told_resumed;
    gboolean resumed; /* by the sweep, with nobody draining it since */
} Spell;

typedef struct {
    Node *node; /* as Slurm has it */
    gboolean ours;
    gboolean unseen_return; /* it has left our drain since the store was last written */
    gboolean unseen_drain;  /* and the hook has drained it again since */
    Spell spell;

    const char *fault;
    gboolean unreachable;
    gboolean blind; /* it answers, but no rule can tell */
    gboolean silenced;
    int boot;
    gint64 uptime_s;

    int faulty_probes;  /* in this sweep */
    int clean_probes;   /* likewise */
    int clean_sweeps;   /* running */
    gboolean seen_ours; /* by this sweep */
    int notices_owed;
} Machine;

static struct {
    guint32 seed;
    GRand *random;
    int sweeps;
    gint64 now;
    gboolean calm; /* nothing happens by chance any more */
    Settings settings;
    Machine machines[NODES];
    Store *store;
    GHashTable *inbox; /* Message-IDs */
} world;

/* Over all seeds, to show that the histories get everywhere. */
static int events_seen[EVENT_KINDS];
static int crashes;
static int second_drains;

static gboolean chance(int percent)
{
    return !world.calm && g_rand_int_range(world.random, 0, 100) < percent;
}

static int pick(int count)
{
    return g_rand_int_range(world.random, 0, count);
}

static gboolean crash(void)
{
    gboolean now = chance(4);

    crashes += now;
    return now;
}

/* Slurm, the machines and the people */

static void set_drain(Machine *m, const char *reason, gboolean ours)
{
    m->node->state |= NODE_DRAIN;
    m->node->reason_time = world.now;
    /* Nothing could see through a Slurm that dates a past boot after the drain. */
    m->node->boot_time = MIN(m->node->boot_time, world.now);
    text_set(&m->node->reason, reason);
    m->unseen_return |= m->ours;
    m->ours = ours;
    m->spell.resumed = FALSE;
    if (ours)
        m->spell = (Spell){ .fault = m->fault, .boot = m->boot };
}

/* The reason stays, as on some releases. */
static void lift(Machine *m, guint flags)
{
    m->node->state &= ~flags;
    m->unseen_return |= m->ours;
    m->ours = FALSE;
}

static void append_to_reason(Machine *m, const char *words)
{
    g_autofree char *longer = g_strconcat(m->node->reason, words, NULL);

    text_set(&m->node->reason, longer);
    m->node->reason_time = world.now + 1;
}

static void boot(Machine *m)
{
    if (m->node->state & NODE_REBOOTING && m->node->state & NODE_DRAIN)
        append_to_reason(m, " : reboot issued");
    if (m->node->state & NODE_REBOOTING && m->spell.reboots && m->ours && chance(30)) {
        append_to_reason(m, " : reboot timed out");
        m->node->state = (m->node->state | NODE_DOWN) & ~(guint)NODE_DRAIN;
    }
    m->node->state &= ~(guint)NODE_REBOOTING;
    m->node->boot_time = world.now + 1;
    m->boot++;
    m->uptime_s = 0;
    m->fault = chance(30) ? m->fault : NULL;
}

static void meddle(Machine *m)
{
    int what = pick(6);

    if (what == 0) {
        set_drain(m, "RMA 4711", FALSE);
    } else if (what == 1 && m->ours) {
        g_autofree char *edited = g_strconcat(m->node->reason, ", keep out", NULL);

        set_drain(m, edited, FALSE);
    } else if (what == 2 && !m->unseen_drain) {
        /* With "reason=", which moves the reason's time though the words are the same. */
        if (m->ours && chance(50))
            m->node->reason_time = world.now + 2;
        m->node->state |= NODE_REBOOT_REQUESTED;
    } else {
        lift(m, NODE_OUT);
    }
}

static void drain_by_hook(Machine *m)
{
    m->unseen_drain = m->unseen_return;
    second_drains += m->unseen_drain;
    set_drain(m, m->fault, TRUE);
    m->node->reason_time += 3;
}

static void wear(Machine *m)
{
    if (chance(m->fault ? 10 : 4))
        m->fault = m->fault ? NULL : faults[pick(G_N_ELEMENTS(faults))];
    m->unreachable ^= chance(m->unreachable ? 30 : 2);
    m->blind ^= chance(m->blind ? 30 : 2);
    m->silenced ^= chance(m->silenced ? 20 : 1);
    if (chance(10))
        m->node->state ^= NODE_IDLE | NODE_ALLOCATED;
    if (m->node->state & NODE_REBOOTING && !chance(50)) {
        boot(m);
    } else if (m->ours && chance(3)) {
        boot(m);
        m->node->state |= NODE_DOWN;
    }
    if (chance(m->node->state & NODE_OUT ? 6 : 1))
        meddle(m);
    /* The hook. A reboot before the next sweep would hide that its drain is a second one. */
    if (m->fault && !(m->node->state & (NODE_OUT | NODE_REBOOTING)) && !m->spell.resumed &&
        chance(m->unseen_return ? 50 : 10))
        drain_by_hook(m);
}

static void let_time_pass(void)
{
    const char *epidemic = chance(1) ? faults[pick(G_N_ELEMENTS(faults))] : NULL;

    for (Machine *m = world.machines; m < world.machines + NODES; m++) {
        m->fault = epidemic && chance(60) ? epidemic : m->fault;
        wear(m);
        m->uptime_s += SWEEP_S;
    }
    world.now += SWEEP_S + (chance(3) ? pick(6 * DAY_S) - 2 * DAY_S : 0);
}

/* The sweep, in the order of run/sweep.c */

static void probe(Machine *m, Case *c)
{
    gboolean suspected = case_result(c) == RESULT_FAULTY;
    gboolean answers = !m->unreachable && !chance(2);
    const char *fault = !m->fault && !suspected && chance(3) ? faults[0] : m->fault;

    g_clear_pointer(&c->snapshot, snapshot_free);
    verdict_free(c->verdict);
    c->snapshot = snapshot_new();
    c->verdict = verdict_new();
    c->reached |= answers;
    c->verdict->unknown = answers ? NULL : g_strdup("no answer");
    c->snapshot->boot_id = answers ? g_strdup_printf("boot-%d", m->boot) : NULL;
    c->snapshot->uptime_s = answers ? (double)m->uptime_s : -1;
    for (gsize i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autoptr(Finding) finding = reason_finding(faults[i]);
        RuleOutcome rule = { g_intern_string(finding->code), OUTCOME_UNKNOWN, NULL };

        if (answers && !m->blind)
            rule.outcome = fault == faults[i] ? OUTCOME_FAIL : OUTCOME_PASS;
        if (rule.outcome == OUTCOME_FAIL)
            g_ptr_array_add(c->verdict->findings, g_steal_pointer(&finding));
        g_array_append_val(c->verdict->outcomes, rule);
    }
    verdict_conclude(c->verdict);
    c->confirmed = suspected && case_result(c) == RESULT_FAULTY;
    c->doubt = suspected && !c->confirmed ? g_strdup("a fault") : NULL;
    m->faulty_probes += answers && !m->blind && fault;
    m->clean_probes += answers && !m->blind && !fault;
}

static void examine(const Policy *policy, Machine *m, Case *c)
{
    m->faulty_probes = m->clean_probes = 0;
    m->seen_ours = m->ours;
    c->silenced = m->silenced;
    policy_reconcile(policy, c);
    if (m->node->state & NODE_REBOOTING || (m->node->state & NODE_OUT && !m->ours && chance(50)))
        return;
    probe(m, c);
    /* The hook may have no time for a second. */
    if (policy_wants_confirmation(c) && !chance(5))
        probe(m, c);
}

static void note_event(Machine *m, const Case *c, Event *event)
{
    events_seen[event->kind]++;
    /* A return that is learnt along with a second drain ends the spell before. */
    m->spell.told_resumed += event->kind == EVENT_RESUMED && !m->unseen_drain;
    m->spell.told_drained += event->kind == EVENT_DRAINED;
    promise(TOLD_ONCE, m->spell.told_drained <= 1 && m->spell.told_resumed <= 1);
    promise(CHECKED, event->kind != EVENT_RECOVERED || !event->code || m->clean_probes > 0);
    if (event_kind_is_told(event->kind) && !c->silenced) {
        event->text = g_strdup_printf("%c", (char)('a' + (m - world.machines)));
        m->notices_owed++;
    }
}

static void save(const GPtrArray *cases)
{
    for (guint i = 0; i < NODES; i++) {
        const Case *c = cases->pdata[i];
        const Incident *incident = c->history->incident;

        promise(HEALTHY, !incident || incident->id || incident->drained ||
                             world.machines[i].faulty_probes == 2);
        for (guint j = c->events_saved; j < c->events->len; j++)
            note_event(&world.machines[i], c, c->events->pdata[j]);
    }
    g_assert_true(store_save_cases(world.store, cases, world.now, NULL));
}

/* Our drains: all, or those for that fault in the last day. */
static int count_drains(const char *fault)
{
    int count = 0;

    for (Machine *m = world.machines; m < world.machines + NODES; m++)
        count += m->ours &&
                 (!fault || (m->spell.fault == fault && world.now - m->node->reason_time < DAY_S));
    return count;
}

static void drain(Machine *m, const Case *c)
{
    promise(CHECKED, m->faulty_probes > 0);
    promise(HEALTHY, m->fault && m->faulty_probes == 2 && !m->silenced);
    promise(HEALTHY, count_drains(m->fault) < CAP && count_drains(NULL) < 3 * CAP);
    promise(OWN_ONLY, !(m->node->state & NODE_OUT));
    set_drain(m, c->decision.reason, TRUE);
    m->seen_ours = TRUE;
}

static void resume(Machine *m, Act act)
{
    g_autoptr(Finding) fault = reason_finding(m->spell.fault);

    promise(CHECKED, m->clean_sweeps >= PASSES);
    promise(COMES_BACK, !fault->needs_boot || m->boot != m->spell.boot);
    promise(COMES_BACK, !(m->node->state & NODE_DOWN) || act == ACT_RESUME);
    lift(m, act == ACT_RESUME ? NODE_OUT : NODE_DRAIN);
    m->spell.resumed = TRUE;
}

static void change(Machine *m, const Case *c)
{
    promise(OWN_ONLY, world.settings.misc.do_drain_nodes && !(m->node->state & NODE_REBOOTING));
    promise(OWN_ONLY, c->decision.act == ACT_DRAIN || (m->ours && !m->unseen_drain));
    if (c->decision.act == ACT_DRAIN) {
        drain(m, c);
    } else if (c->decision.act == ACT_REBOOT) {
        promise(COMES_BACK, ++m->spell.reboots == 1 && !(m->node->state & NODE_BUSY));
        m->node->state |= NODE_REBOOT_REQUESTED;
    } else {
        resume(m, c->decision.act);
    }
}

/* A person or the hook may get in first. Slurm may refuse, or miss its deadline and do it all the
 * same. */
static void act(const Policy *policy, Machine *m, Case *c)
{
    g_autoptr(Node) before = NULL;
    gboolean made = FALSE;

    if (chance(10)) {
        meddle(m);
    } else if (m->ours && world.now - m->node->reason_time < DAY_S && chance(5)) {
        /* Only a drain that the cap has counted already: no plan can allow for another. */
        m->fault = m->spell.fault;
        m->seen_ours = FALSE;
        lift(m, NODE_OUT);
        drain_by_hook(m);
    }
    if (chance(5)) {
        policy_failed(policy, c, "refused", FALSE);
        return;
    }
    before = node_copy(m->node);
    made = policy_allows(c, before);
    if (made)
        change(m, c);
    if (chance(5)) {
        policy_failed(policy, c, "no answer", TRUE);
        m->seen_ours = FALSE;
    } else {
        policy_acted(policy, c, before, made);
        if (c->decision.action == ACTION_DRAINED)
            policy_note_drain(c, m->node);
    }
}

/* A notice is one letter, which stands for its node. */
static void queue(void)
{
    gint64 last = 0;
    g_autoptr(GPtrArray) events = store_load_unreported(world.store, &last, NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(Message) digest = NULL;

    for (guint i = 0; i < events->len; i++)
        g_string_append(body, ((const Event *)events->pdata[i])->text);
    digest = message_new("digest", body->str, world.now);
    g_assert_true(!body->len || store_queue(world.store, digest, CHANNEL_MAIL, last, NULL));
}

static void deliver(void)
{
    g_autoptr(GPtrArray) messages = store_load_outbox(world.store, CHANNEL_MAIL, NULL);

    for (guint i = 0; i < messages->len && !chance(20); i++) {
        const Message *message = messages->pdata[i];
        gboolean fresh = g_hash_table_add(world.inbox, g_strdup(message->id));

        for (const char *letter = message->body; fresh && *letter; letter++)
            world.machines[*letter - 'a'].notices_owed--;
        if (crash())
            return;
        g_assert_true(store_mark_delivered(world.store, CHANNEL_MAIL, message, NULL, NULL));
    }
}

/* Once the plan is in the store, the policy has no excuse for not knowing what it saw. */
static void note_plan(Machine *m)
{
    m->clean_sweeps = m->clean_probes > 0 && m->faulty_probes == 0 ? m->clean_sweeps + 1 : 0;
    m->unseen_return &= (m->node->state & NODE_OUT) != 0;
    m->unseen_drain = FALSE;
    promise(TOLD_ONCE, !m->spell.resumed || m->spell.told_resumed == 1);
    m->spell.resumed = FALSE;
}

static void sweep(void)
{
    g_autoptr(GPtrArray) cases = case_array_new();
    g_autoptr(GPtrArray) cluster = g_ptr_array_new();
    Policy policy = { &world.settings, world.now, TRUE, NODES };

    for (guint i = 0; i < NODES; i++) {
        g_ptr_array_add(cluster, world.machines[i].node);
        g_ptr_array_add(cases, case_new(node_copy(world.machines[i].node)));
    }
    g_assert_true(store_load_cases(world.store, cases, world.now, NULL));
    for (guint i = 0; i < NODES; i++)
        examine(&policy, &world.machines[i], cases->pdata[i]);
    policy_decide(&policy, cluster, cases);
    if (crash())
        return;
    save(cases);
    for (guint i = 0; i < NODES; i++)
        note_plan(&world.machines[i]);
    for (guint i = 0; i < NODES; i++) {
        if (((Case *)cases->pdata[i])->decision.act == ACT_NONE)
            continue;
        if (crash())
            return;
        act(&policy, &world.machines[i], cases->pdata[i]);
    }
    if (crash())
        return;
    save(cases);
    for (Machine *m = world.machines; m < world.machines + NODES; m++)
        promise(TOLD_ONCE, !m->seen_ours || m->silenced || m->spell.told_drained == 1);
    if (!crash())
        queue();
    deliver();
}

static void run_sweeps(int count)
{
    for (int i = 0; i < count; i++, world.sweeps++) {
        let_time_pass();
        sweep();
    }
}

/* Left to itself, it delivers what is owed and then falls silent. */
static void check_calm(void)
{
    guint mails = 0;

    world.calm = TRUE;
    run_sweeps(CALM_SWEEPS);
    mails = g_hash_table_size(world.inbox);
    run_sweeps(PASSES + 1);
    for (Machine *m = world.machines; m < world.machines + NODES; m++)
        promise(TOLD_ONCE, m->notices_owed == 0);
    /* Only the cap's daily reminder is left. */
    promise(TOLD_ONCE, g_hash_table_size(world.inbox) <= mails + 1);
}

static void check_repair(void)
{
    for (Machine *m = world.machines; m < world.machines + NODES; m++) {
        m->unreachable = m->blind = m->silenced = FALSE;
        boot(m);
    }
    run_sweeps(CALM_SWEEPS);
    promise(COMES_BACK, count_drains(NULL) == 0 || !world.settings.misc.do_drain_nodes);
}

static void live(guint32 seed)
{
    g_autofree char *dir = g_strdup_printf("%u", seed);

    memset(&world, 0, sizeof world);
    world.seed = seed;
    world.random = g_rand_new_with_seed(seed);
    world.now = 1700000000;
    world.inbox = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    world.settings.misc.do_drain_nodes = seed % 8 != 0;
    world.settings.drain.max_drained_nodes.value = CAP;
    world.settings.resume = (ResumeSettings){ .enabled = TRUE,
                                              .after_passes = PASSES,
                                              .after_s = pick(4) * SWEEP_S,
                                              .max_per_week = SWEEPS,
                                              .reboot = chance(50),
                                              .max_rebooting = 2 };
    world.store = store_open(dir, STORE_WRITE, NULL);
    sql_script(world.store, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY");
    for (int i = 0; i < NODES; i++) {
        g_autofree char *name = g_strdup_printf("gpu%d", i);

        world.machines[i].node = node_new(name);
        world.machines[i].node->state = NODE_IDLE;
    }
    run_sweeps(SWEEPS);
    check_calm();
    check_repair();
    for (int i = 0; i < NODES; i++)
        node_free(world.machines[i].node);
    store_close(world.store);
    g_hash_table_unref(world.inbox);
    g_rand_free(world.random);
}

static void test_promises(void)
{
    static const EventKind expected[] = {
        EVENT_HELD,     EVENT_DRAIN_FAILED, EVENT_DRAINED,         EVENT_WOULD_DRAIN,
        EVENT_REPLACE,  EVENT_LEFT_ALONE,   EVENT_HANDED_OVER,     EVENT_UNKNOWN,
        EVENT_REPAIRED, EVENT_RECOVERED,    EVENT_RESUMED_BY_HAND, EVENT_RESUMED,
    };

    for (guint32 seed = 1; seed <= (g_test_thorough() ? 500 : 24); seed++)
        live(seed);
    for (gsize i = 0; i < G_N_ELEMENTS(expected); i++)
        g_assert_cmpint(events_seen[expected[i]], >, 10);
    g_assert_cmpint(crashes, >, 100);
    g_assert_cmpint(second_drains, >, 100);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/policy/promises", test_promises);
    return scratch_run_tests();
}
