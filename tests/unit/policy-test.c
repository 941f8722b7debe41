/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs the real sweep, on a real store, through long random histories. Slurm, the probe, the mail
 * server and the calendar are replaced by a model, which knows the truth about each node and checks
 * every act and notice against the promises. A failure names its seed. "-m thorough" tries more.
 */
#include "sweep/sweep.h"

#include "config/config.h"
#include "health/health.h"
#include "notify/notify.h"
#include "nvidia/nvidia.h"
#include "policy/policy.h"
#include "scratch.h"
#include "store/sql.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/* The linker sends the program's calls of NAME to fake_NAME; see --wrap in tests/local.mk. */
#define REPLACE(name) __typeof__(name) fake_##name __asm__("__wrap_" #name)
REPLACE(clock_now);
REPLACE(controller_change);
REPLACE(controller_load_jobs);
REPLACE(controller_load_node);
REPLACE(controller_load_nodes);
REPLACE(log_failure);
REPLACE(mail_send);
REPLACE(prober_add);
REPLACE(prober_free);
REPLACE(prober_new);
REPLACE(prober_run);
REPLACE(store_handle_clear);
REPLACE(store_handle_fail);
REPLACE(store_handle_open);
REPLACE(store_save_cases);
__typeof__(store_save_cases) real_store_save_cases __asm__("__real_store_save_cases");

#define CHECKED "A node that was not checked is never called healthy, drained or resumed"
#define HEALTHY "A healthy node is never drained"
#define OWN_ONLY "It touches only its own drains"
#define REPORTED_ONCE "Each change is reported once, and no notice is lost"
#define REPAIRED "A node is resumed on proof of repair"
#define PHASE "An incident's phase agrees with its drain"

#define promise(which, condition)                                                                  \
    do {                                                                                           \
        if (!(condition))                                                                          \
            g_error("seed %u, sweep %d: %s: %s", world.seed, world.sweeps, which, #condition);     \
    } while (0)

enum {
    NODES = 10,
    CAP = 2,
    PASSES = 3,
    SWEEPS = 300,
    CALM_SWEEPS = 40,
    SWEEP_S = 300,
    DAY_S = 86400
};

typedef struct {
    const char *reason;
    const char *list; /* what nvidia-smi -L prints for it; NULL if only a reading shows it */
    int status;
} Fault;

enum { LOST, MISMATCH, ECC, REMAP, FAULTS };

static const Fault faults[FAULTS] = {
    [LOST] = { "GPU lost at 0000:0a:00.0 [gpu-checker:gpu-lost]",
               "Unable to determine the device handle for gpu 0000:0A:00.0: Unknown Error\n", 255 },
    [MISMATCH] = { "driver mismatch [gpu-checker:driver-mismatch]",
                   "Failed to initialize NVML: Driver/library version mismatch\n", 18 },
    [ECC] = { "uncorrectable ECC at 0000:0a:00.0 [gpu-checker:ecc-uncorrectable]", NULL, 0 },
    [REMAP] = { "row remap failed at 0000:0a:00.0 [gpu-checker:remap-failed]", NULL, 0 },
};

/* One period under our drain. */
typedef struct {
    const Fault *fault;
    int boot;
    int reboots;
    int drained_events;
    int resumed_events;
    gboolean resumed; /* by the sweep, with nobody draining it since */
} Drain;

typedef struct {
    Node *node; /* as Slurm has it */
    gboolean ours;
    gboolean unseen_return; /* it has left our drain since the store was last written */
    gboolean unseen_drain;  /* and the hook has drained it again since */
    Drain drain;

    const Fault *fault;
    gboolean unreachable;
    gboolean blind; /* it answers, but without the readings that show a fault */
    gboolean silenced;
    int boot;
    gint64 uptime_s;

    int faulty_probes;  /* in this sweep */
    int clean_probes;   /* likewise */
    int clean_sweeps;   /* consecutive */
    gboolean seen_ours; /* by this sweep */
} Machine;

static struct {
    guint32 seed;
    GRand *random;
    int sweeps;
    gint64 now;
    gboolean calm; /* nothing happens by chance any more */
    Settings *settings;
    Site *site;
    Machine machines[NODES];
    Store *store;
    GQueue probes;      /* ProbeRequest */
    GPtrArray *pending; /* the paragraphs that are saved and not yet delivered */
    GHashTable *inbox;  /* Message-IDs */

    gboolean planned; /* this sweep has saved its plan */
    gboolean crashed; /* this sweep has died: whatever it still does has no effect */
} world;

/* Over all seeds, to show that the histories get everywhere. */
static int events_seen[EVENT_KINDS];
static int phases_seen[PHASE_COUNT];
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

/* TRUE if the sweep dies here, or has died before. */
static gboolean crash(void)
{
    if (!world.crashed && chance(3)) {
        world.crashed = TRUE;
        crashes++;
        sql_script(world.store, "PRAGMA query_only = 1");
    }
    return world.crashed;
}

static Machine *machine_named(const char *name)
{
    return &world.machines[name[strlen("gpu")] - '0'];
}

gint64 fake_clock_now(void)
{
    return world.now;
}

void fake_log_failure(G_GNUC_UNUSED const char *format, ...)
{
}

/* The machines, the hook and the people */

static void set_drain(Machine *m, const char *reason, gboolean ours)
{
    m->node->state |= NODE_DRAIN;
    m->node->reason_time = world.now;
    /* A past boot that Slurm dated after the drain would fool any program. */
    m->node->boot_time = MIN(m->node->boot_time, world.now);
    text_set(&m->node->reason, reason);
    m->unseen_return |= m->ours;
    m->ours = ours;
    m->drain.resumed = FALSE;
    if (ours)
        m->drain = (Drain){ .fault = m->fault, .boot = m->boot };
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
    if (m->node->state & NODE_REBOOTING && m->drain.reboots && m->ours && chance(30)) {
        append_to_reason(m, " : reboot timed out");
        m->node->state = (m->node->state | NODE_DOWN) & ~(guint)NODE_DRAIN;
    }
    m->node->state &= ~(guint)NODE_REBOOTING;
    m->node->boot_time = world.now + 1;
    m->boot++;
    m->uptime_s = 0;
    m->fault = chance(30) ? m->fault : NULL;
}

static void act_as_person(Machine *m)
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
    set_drain(m, m->fault->reason, TRUE);
    m->node->reason_time += 3;
}

static void set_silence(Machine *m, gboolean silenced)
{
    Silence silence = { .until = G_MAXINT32, .by = (char *)"root" };

    m->silenced = silenced;
    g_assert_true(store_set_silence(world.store, (char *[]){ m->node->name, NULL },
                                    silenced ? &silence : NULL, NULL));
}

static void age(Machine *m)
{
    if (chance(m->fault ? 10 : 4))
        m->fault = m->fault ? NULL : &faults[pick(FAULTS)];
    m->unreachable ^= chance(m->unreachable ? 30 : 2);
    m->blind ^= chance(m->blind ? 30 : 2);
    if (chance(m->silenced ? 20 : 1))
        set_silence(m, !m->silenced);
    if (chance(10))
        m->node->state ^= NODE_IDLE | NODE_ALLOCATED;
    if (m->node->state & NODE_REBOOTING && !chance(50)) {
        boot(m);
    } else if (m->ours && !m->unseen_drain && chance(3)) {
        boot(m);
        m->node->state |= NODE_DOWN;
    }
    if (chance(m->node->state & NODE_OUT ? 6 : 1))
        act_as_person(m);
    /* The hook. A reboot before the next sweep would hide a second drain, so the model has none. */
    if (m->fault && !(m->node->state & (NODE_OUT | NODE_REBOOTING)) && !m->drain.resumed &&
        chance(m->unseen_return ? 50 : 10))
        drain_by_hook(m);
}

static void let_time_pass(void)
{
    const Fault *epidemic = chance(1) ? &faults[pick(FAULTS)] : NULL;

    for (Machine *m = world.machines; m < world.machines + NODES; m++) {
        m->fault = epidemic && chance(60) ? epidemic : m->fault;
        age(m);
        m->uptime_s += SWEEP_S;
    }
    world.now += SWEEP_S + (chance(3) ? pick(6 * DAY_S) - 2 * DAY_S : 0);
}

/* The probe */

static void add_section(Evidence *evidence, const char *name, int status, const char *text)
{
    Section *section = evidence_add(evidence, name);

    section->end = SECTION_DONE;
    section->status = status;
    g_string_assign(section->text, text);
}

static void query_gpu(Machine *m, Evidence *evidence)
{
    const Fault *fault = m->blind && m->fault && !m->fault->list ? NULL : m->fault;
    const char *errors = fault == &faults[ECC] ? "2" : "0";
    const char *remap_failed = fault == &faults[REMAP] ? "Yes" : "No";
    g_autofree char *xml = g_strdup_printf(
        "<nvidia_smi_log><gpu id=\"00000000:0A:00.0\"><temperature><gpu_temp>40 C</gpu_temp>"
        "</temperature><ecc_errors><volatile><dram_uncorrectable>%s</dram_uncorrectable>"
        "</volatile></ecc_errors><remapped_rows><remapped_row_failure>%s</remapped_row_failure>"
        "</remapped_rows></gpu></nvidia_smi_log>\n",
        m->blind ? "N/A" : errors, m->blind ? "N/A" : remap_failed);

    /* A healthy GPU can fail one probe, but not two. */
    if (!m->fault && m->faulty_probes == 0 && chance(3))
        fault = &faults[LOST];
    if (fault && fault->list) {
        add_section(evidence, SECTION_LIST, fault->status, fault->list);
        add_section(evidence, SECTION_XML, fault->status, fault->list);
    } else {
        add_section(evidence, SECTION_LIST, 0, "GPU 0: Example\n");
        add_section(evidence, SECTION_XML, 0, xml);
    }
    m->faulty_probes += fault != NULL;
    m->clean_probes += fault == NULL;
}

static Evidence *probe(Machine *m, ProbeParts parts)
{
    Evidence *evidence = evidence_new(m->node->name);
    g_autofree char *host =
        g_strdup_printf("uptime=%" G_GINT64_FORMAT "\nboot_id=boot-%d\n", m->uptime_s, m->boot);

    if (m->unreachable || chance(2)) {
        evidence->failure = g_strdup("no answer");
        return evidence;
    }
    add_section(evidence, SECTION_HOST, 0, host);
    if (parts & PROBE_GPUS)
        query_gpu(m, evidence);
    add_section(evidence, SECTION_KERNEL, 0, "");
    return evidence;
}

Prober *fake_prober_new(G_GNUC_UNUSED const Settings *settings, G_GNUC_UNUSED NewKeys new_keys,
                        G_GNUC_UNUSED GError **error)
{
    return (Prober *)&world.probes;
}

void fake_prober_free(G_GNUC_UNUSED Prober *prober)
{
}

void fake_prober_add(G_GNUC_UNUSED Prober *prober, const ProbeRequest *request)
{
    ProbeRequest *copy = g_new(ProbeRequest, 1);

    /* The model runs no check or command, so it needs no reference to them. */
    *copy = *request;
    copy->checks = copy->commands = NULL;
    g_queue_push_tail(&world.probes, copy);
}

void fake_prober_run(G_GNUC_UNUSED Prober *prober, ProbeDone done, gpointer data)
{
    while (!g_queue_is_empty(&world.probes)) {
        g_autofree ProbeRequest *request = g_queue_pop_head(&world.probes);

        done(request, probe(machine_named(request->node->name), request->parts), data);
    }
}

/* Slurm */

GPtrArray *fake_controller_load_nodes(G_GNUC_UNUSED gint64 deadline_ms, char ***partitions,
                                      G_GNUC_UNUSED GError **error)
{
    GPtrArray *nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);

    for (int i = 0; i < NODES; i++)
        g_ptr_array_add(nodes, node_copy(world.machines[i].node));
    *partitions = g_new0(char *, 1);
    return nodes;
}

Node *fake_controller_load_node(const char *name, G_GNUC_UNUSED gint64 deadline_ms,
                                G_GNUC_UNUSED GError **error)
{
    return node_copy(machine_named(name)->node);
}

GPtrArray *fake_controller_load_jobs(G_GNUC_UNUSED gint64 deadline_ms, G_GNUC_UNUSED GError **error)
{
    return g_ptr_array_new();
}

/* Our drains: all, or those for that fault in the last day. */
static int count_drains(const Fault *fault)
{
    int count = 0;

    for (Machine *m = world.machines; m < world.machines + NODES; m++)
        count += m->ours &&
                 (!fault || (m->drain.fault == fault && world.now - m->node->reason_time < DAY_S));
    return count;
}

static void drain(Machine *m, const char *reason)
{
    promise(CHECKED, m->faulty_probes > 0);
    promise(HEALTHY, m->fault && m->faulty_probes == 2 && !m->silenced);
    promise(HEALTHY, g_str_equal(reason, m->fault->reason));
    promise(HEALTHY, count_drains(m->fault) < CAP && count_drains(NULL) < 3 * CAP);
    promise(OWN_ONLY, !(m->node->state & NODE_OUT));
    set_drain(m, reason, TRUE);
    m->seen_ours = TRUE;
}

static void resume(Machine *m, ChangeKind kind)
{
    gboolean is_in_reading = !m->drain.fault->list;

    promise(CHECKED, m->clean_sweeps >= PASSES && !(m->blind && is_in_reading));
    promise(REPAIRED, !is_in_reading || m->boot != m->drain.boot);
    promise(REPAIRED, !(m->node->state & NODE_DOWN) || kind == CHANGE_RESUME);
    lift(m, kind == CHANGE_RESUME ? NODE_OUT : NODE_DRAIN);
    m->drain.resumed = TRUE;
}

static void make_change(Machine *m, const Change *change)
{
    promise(OWN_ONLY, world.settings->misc.do_drain_nodes && !(m->node->state & NODE_REBOOTING));
    promise(OWN_ONLY, change->kind == CHANGE_DRAIN || (m->ours && !m->unseen_drain));
    promise(REPORTED_ONCE, world.planned);
    if (change->kind == CHANGE_DRAIN) {
        drain(m, change->reason);
    } else if (change->kind == CHANGE_REBOOT) {
        promise(REPAIRED, ++m->drain.reboots == 1 && !(m->node->state & NODE_BUSY));
        m->node->state |= NODE_REBOOT_REQUESTED;
    } else {
        resume(m, change->kind);
    }
}

/* A person or the hook may get in first. Slurm may refuse, or do it and miss its deadline. */
Node *fake_controller_change(const Change *change, G_GNUC_UNUSED gint64 deadline_ms, gboolean *made,
                             GError **error)
{
    Machine *m = machine_named(change->node);
    g_autoptr(Node) before = NULL;

    if (crash() || chance(5)) {
        error_set(error, "refused");
        return NULL;
    }
    if (chance(10)) {
        act_as_person(m);
    } else if (m->ours && world.now - m->node->reason_time < DAY_S && chance(5)) {
        /* Only a drain that the cap has counted already: no plan can allow for another. */
        m->fault = m->drain.fault;
        m->seen_ours = FALSE;
        lift(m, NODE_OUT);
        drain_by_hook(m);
    }
    before = node_copy(m->node);
    *made = change->allowed(before, change->data);
    if (*made)
        make_change(m, change);
    if (!chance(5))
        return g_steal_pointer(&before);
    *made = m->seen_ours = FALSE;
    error_set_code(error, CHECKER_ERROR_TIMEOUT, "no answer");
    return NULL;
}

/* The store, which stays open from sweep to sweep and is watched as it is written */

void fake_store_handle_open(StoreHandle *handle, G_GNUC_UNUSED const char *state_dir,
                            StoreMode mode)
{
    *handle = (StoreHandle){ .store = world.store, .mode = mode };
}

void fake_store_handle_fail(StoreHandle *handle, G_GNUC_UNUSED const GError *error)
{
    g_assert_true(world.crashed);
    handle->store = NULL;
}

void fake_store_handle_clear(G_GNUC_UNUSED StoreHandle *handle)
{
}

static void watch_event(Machine *m, const Event *event)
{
    events_seen[event->kind]++;
    /* A resume that is learnt along with a second drain ends the drain before. */
    m->drain.resumed_events += event->kind == EVENT_RESUMED && !m->unseen_drain;
    m->drain.drained_events += event->kind == EVENT_DRAINED;
    promise(REPORTED_ONCE, m->drain.drained_events <= 1 && m->drain.resumed_events <= 1);
    promise(REPORTED_ONCE, !event->text == (m->silenced || !event_kind_is_reported(event->kind)));
    promise(CHECKED, event->kind != EVENT_RECOVERED || !event->code || m->clean_probes > 0);
    if (event->text)
        g_ptr_array_add(world.pending, g_strdup(event->text));
}

static void watch_incident(const Machine *m, const Incident *incident)
{
    phases_seen[incident->phase]++;
    promise(HEALTHY, incident->id || incident->drained || m->faulty_probes == 2);
    promise(PHASE, incident_was_drained(incident) == (incident->drained != 0));
    promise(PHASE, incident_has_our_drain(incident) == (incident->reason != NULL));
}

/* Once the plan is in the store, later sweeps must know what this one saw. */
static void watch_plan(Machine *m)
{
    m->clean_sweeps = m->clean_probes > 0 && m->faulty_probes == 0 ? m->clean_sweeps + 1 : 0;
    m->unseen_return &= (m->node->state & NODE_OUT) != 0;
    m->unseen_drain = FALSE;
    promise(REPORTED_ONCE, !m->drain.resumed || m->drain.resumed_events == 1);
    m->drain.resumed = FALSE;
}

gboolean fake_store_save_cases(Store *store, const GPtrArray *cases, gint64 now, GError **error)
{
    if (crash())
        return error_set(error, "crashed");
    for (guint i = 0; i < cases->len; i++) {
        const Case *c = cases->pdata[i];
        Machine *m = machine_named(c->node->name);

        if (c->history->incident)
            watch_incident(m, c->history->incident);
        for (guint j = c->events_saved; j < c->events->len; j++)
            watch_event(m, c->events->pdata[j]);
        if (!world.planned)
            watch_plan(m);
    }
    world.planned = TRUE;
    g_assert_true(real_store_save_cases(store, cases, now, NULL));
    crash();
    return TRUE;
}

/* The mail server. Each paragraph has one line with its time. */

static void receive(const Message *message)
{
    g_auto(GStrv) parts = g_regex_split_simple("\n  (?:First seen|As of) ", message->body, 0, 0);
    guint paragraphs = g_strv_length(parts) - 1;

    for (; paragraphs > 0; paragraphs--) {
        guint i = 0;

        while (i < world.pending->len && !strstr(message->body, world.pending->pdata[i]))
            i++;
        promise(REPORTED_ONCE, i < world.pending->len);
        g_ptr_array_remove_index(world.pending, i);
    }
}

gboolean fake_mail_send(G_GNUC_UNUSED const EmailSettings *settings, const Message *message,
                        G_GNUC_UNUSED char ***deferred, GError **error)
{
    if (crash() || chance(20))
        return error_set_code(error, CHECKER_ERROR_TIMEOUT, "no answer");
    if (g_hash_table_add(world.inbox, g_strdup(message->id)))
        receive(message);
    crash();
    return TRUE;
}

/* The histories */

static void sweep(void)
{
    g_autoptr(GPtrArray) cases = NULL;

    for (Machine *m = world.machines; m < world.machines + NODES; m++) {
        m->faulty_probes = m->clean_probes = 0;
        m->seen_ours = m->ours;
    }
    world.planned = world.crashed = FALSE;
    cases = sweep_run(world.site, (SweepOptions){ 0 });
    g_assert_nonnull(cases);
    sql_script(world.store, "PRAGMA query_only = 0");
    for (Machine *m = world.machines; m < world.machines + NODES && !world.crashed; m++)
        promise(REPORTED_ONCE, !m->seen_ours || m->silenced || m->drain.drained_events == 1);
}

static void run_sweeps(int count)
{
    for (int i = 0; i < count; i++, world.sweeps++) {
        let_time_pass();
        sweep();
    }
}

/* Left to itself, it delivers the pending notices and then sends no more. */
static void check_calm(void)
{
    guint mails = 0;

    world.calm = TRUE;
    run_sweeps(CALM_SWEEPS);
    mails = g_hash_table_size(world.inbox);
    run_sweeps(PASSES + 1);
    promise(REPORTED_ONCE, world.pending->len == 0);
    /* Only the cap's daily reminder is left. */
    promise(REPORTED_ONCE, g_hash_table_size(world.inbox) <= mails + 1);
}

static void check_repair(void)
{
    for (Machine *m = world.machines; m < world.machines + NODES; m++) {
        m->unreachable = m->blind = FALSE;
        set_silence(m, FALSE);
    }
    /* A reboot counts for certain only if a sweep has seen the boot before it. */
    run_sweeps(1);
    for (Machine *m = world.machines; m < world.machines + NODES; m++)
        boot(m);
    run_sweeps(CALM_SWEEPS);
    promise(REPAIRED, count_drains(NULL) == 0 || !world.settings->misc.do_drain_nodes);
}

static void configure(guint32 seed)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *dir = g_strdup_printf("state-%u", seed);
    g_autofree char *state_dir = scratch_path(dir);
    g_autofree char *text = g_strdup_printf(
        "[misc]\nstate_dir = %s\ndo_drain_nodes = %s\n"
        "[nodes]\nstates_to_check = idle,allocated\nstates_not_to_check = %s\n"
        "[drain]\nmax_drained_nodes = %d\nboot_grace_s = 0\n"
        "[email]\nenabled = true\nto = admin@example.org\n"
        "[resume]\nenabled = true\nafter_passes = %d\nafter_s = %d\nmax_per_week = %d\n"
        "reboot = %s\nmax_rebooting = 2\n",
        state_dir, seed % 8 == 0 ? "false" : "true", seed % 3 == 0 ? "maintenance" : "drain", CAP,
        PASSES, pick(4) * SWEEP_S, SWEEPS, seed % 2 == 0 ? "false" : "true");

    scratch_write("site.ini", text);
    world.settings = config_load("site.ini", CONFIG_REQUIRED, rules_codes(), &error);
    g_assert_no_error(error);
    world.site = site_new(world.settings, NULL);
    world.store = store_open(state_dir, STORE_WRITE, NULL);
    sql_script(world.store, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY");
}

static void live(guint32 seed)
{
    memset(&world, 0, sizeof world);
    world.seed = seed;
    world.random = g_rand_new_with_seed(seed);
    world.now = 1700000000;
    world.pending = g_ptr_array_new_with_free_func(g_free);
    world.inbox = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    configure(seed);
    for (int i = 0; i < NODES; i++) {
        g_autofree char *name = g_strdup_printf("gpu%d", i);

        world.machines[i].node = node_new(name);
        world.machines[i].node->state = NODE_IDLE;
        world.machines[i].node->gpus = 1;
    }
    run_sweeps(SWEEPS);
    check_calm();
    check_repair();
    for (int i = 0; i < NODES; i++)
        node_free(world.machines[i].node);
    store_close(world.store);
    site_free(world.site);
    config_free(world.settings);
    g_ptr_array_unref(world.pending);
    g_hash_table_unref(world.inbox);
    g_rand_free(world.random);
}

static void test_promises(void)
{
    static const EventKind expected[] = {
        EVENT_OVER_CAP, EVENT_DRAIN_FAILED, EVENT_DRAINED,          EVENT_WOULD_DRAIN,
        EVENT_REPLACE,  EVENT_LEFT_ALONE,   EVENT_HANDED_OVER,      EVENT_UNKNOWN,
        EVENT_REPAIRED, EVENT_RECOVERED,    EVENT_RESUMED_MANUALLY, EVENT_RESUMED,
    };

    for (guint32 seed = 1; seed <= (g_test_thorough() ? 200 : 8); seed++)
        live(seed);
    for (gsize i = 0; i < G_N_ELEMENTS(expected); i++)
        g_assert_cmpint(events_seen[expected[i]], >, 10);
    /* test_command runs in a process of its own, so recovery.bats has that phase. */
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        g_assert_true(phase == PHASE_TESTING || phases_seen[phase] > 10);
    g_assert_cmpint(crashes, >, 100);
    g_assert_cmpint(second_drains, >, 30);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/policy/promises", test_promises);
    return scratch_run_tests();
}
