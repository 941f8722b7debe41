/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs the real sweep, on a real store, through long random histories. Slurm, the probe, the resume
 * test, the mail server and the calendar are replaced by a model, which knows the truth about each
 * node and checks every act and notice against the promises. A failure names its seed.
 * "-m thorough" tries more.
 */
#include "sweep/steps.h"

#include "config/config.h"
#include "health/health.h"
#include "notify/notify.h"
#include "nvidia/nvidia.h"
#include "policy/policy.h"
#include "scratch.h"
#include "store/sql.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/mount.h"
#include "util/span.h"
#include "util/text.h"

/* The linker sends the program's calls of NAME to fake_NAME; see --wrap in tests/local.mk. */
#define REPLACE(name) __typeof__(name) fake_##name __asm__("__wrap_" #name)
REPLACE(clock_now);
REPLACE(controller_change);
REPLACE(controller_drain_together);
REPLACE(controller_load_jobs);
REPLACE(impacts_record);
REPLACE(controller_cluster_name);
REPLACE(controller_load_node);
REPLACE(controller_load_nodes);
REPLACE(g_usleep);
REPLACE(log_failure);
REPLACE(log_problem);
REPLACE(mail_send);
REPLACE(mount_answers);
REPLACE(prober_add);
REPLACE(prober_free);
REPLACE(prober_new);
REPLACE(prober_run);
REPLACE(prober_set_deadline);
REPLACE(resume_test_read);
REPLACE(resume_test_read_all);
REPLACE(resume_test_start);
REPLACE(store_handle_clear);
REPLACE(store_handle_fail);
REPLACE(store_handle_open);
REPLACE(store_save_cases);
REPLACE(store_save_failed_sweeps);
__typeof__(store_save_cases) real_store_save_cases __asm__("__real_store_save_cases");
__typeof__(store_save_failed_sweeps)
    real_save_failed_sweeps __asm__("__real_store_save_failed_sweeps");

#define CHECKED "A node that was not checked is never called healthy, drained or resumed"
#define HEALTHY "A healthy node is never drained"
#define OWN_ONLY "It touches only its own drains, and leaves alone a node that a person works on"
#define REPORTED_ONCE "Each change is reported once, and no notice is lost"
#define REPAIRED "A fault ends on proof of repair, or by a person's decision"
#define PHASE "An incident's phase agrees with its drain"

#define promise(which, condition)                                                                  \
    do {                                                                                           \
        if (!(condition))                                                                          \
            g_error("seed %u, sweep %d: %s: %s", world.seed, world.sweeps, which, #condition);     \
    } while (0)

enum { NODES = 10, CAP = 2, PASSES = 3, SWEEPS = 300, CALM_SWEEPS = 40, SWEEP_S = 300 };

typedef struct {
    const char *reason;
    const char *list; /* what nvidia-smi -L prints for it; NULL if only a reading shows it */
    int status;
    int xid; /* if only the kernel log shows it */
} Fault;

enum { LOST, MISMATCH, ECC, REMAP, XID_RESET, XID_REPLACE, FAULTS };

static const Fault faults[FAULTS] = {
    [LOST] = { "GPU lost at 0000:0a:00.0 [gpu-checker:gpu-lost]",
               "Unable to determine the device handle for gpu 0000:0A:00.0: Unknown Error\n", 255,
               0 },
    [MISMATCH] = { "driver mismatch [gpu-checker:driver-mismatch]",
                   "Failed to initialize NVML: Driver/library version mismatch\n", 18, 0 },
    [ECC] = { "uncorrectable ECC at 0000:0a:00.0 [gpu-checker:ecc-uncorrectable]", NULL, 0, 0 },
    [REMAP] = { "row remap failed at 0000:0a:00.0 [gpu-checker:remap-failed]", NULL, 0, 0 },
    [XID_RESET] = { "Xid 48 at 0000:0a:00.0 [gpu-checker:xid-reset]", NULL, 0, 48 },
    [XID_REPLACE] = { "Xid 64 at 0000:0a:00.0 [gpu-checker:xid-replace]", NULL, 0, 64 },
};

/* One period under our drain. */
typedef struct {
    const Fault *fault;
    int boot;
    int board;
    int reboots;
    int power_ups;
    gboolean needs_board;  /* its fault says so, or has outlived our reboot */
    gboolean needs_person; /* a test has failed, or a software fault has outlived our reboot */
    gboolean may_be_old;   /* it stands in for one that Slurm dropped */
    gboolean is_tested;
    gboolean is_known; /* the store has it */
    int drained_events;
    int put_back_events;
    int resumed_events;
    gboolean resumed; /* by the sweep, with nobody draining it since */
} Drain;

typedef struct {
    Node *node; /* as Slurm has it */
    gboolean ours;
    gboolean unseen_return;   /* it has left our drain since the store was last written */
    gboolean unseen_drain;    /* and the hook has drained it again since */
    gboolean dropped;         /* Slurm has dropped our drain, and the store must know that */
    gboolean may_put_back;    /* Slurm shows what could have dropped one */
    gboolean is_reboot_known; /* the store has its pending reboot */
    int put_back_in;          /* which sweep */
    Drain drain;

    const Fault *fault;
    gint64 line_s; /* the time stamp of the fault's kernel line; 0 once that has left the log */
    gboolean has_needed_person; /* in this incident, which may span several drains */
    gboolean has_open_line;     /* a sweep has confirmed one, and no boot or person has followed */
    int board;
    TestState test;
    gint64 test_of;          /* the incident */
    gboolean has_test_ended; /* since the last probe */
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
    gint64 controller_start;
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
static int wrapped_logs;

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

void fake_log_problem(G_GNUC_UNUSED const char *format, ...)
{
}

void fake_g_usleep(G_GNUC_UNUSED gulong microseconds)
{
}

gboolean fake_mount_answers(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED GError **error)
{
    return TRUE;
}

/* The machines, the hook and the people */

static gboolean is_left_to_people(const Machine *m)
{
    return m->silenced || m->node->state & NODE_MAINTENANCE;
}

static gboolean shows_fault(const Machine *m)
{
    return m->fault && (!m->fault->xid || m->line_s);
}

static void set_fault(Machine *m, const Fault *fault)
{
    m->fault = fault;
    m->line_s = m->uptime_s + 1;
}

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
    m->dropped = FALSE;
    if (ours)
        m->drain = (Drain){
            .fault = m->fault,
            .boot = m->boot,
            .board = m->board,
            .may_be_old = m->may_put_back,
            .needs_board = m->fault == &faults[REMAP] || m->fault == &faults[XID_REPLACE],
        };
}

/* The reason stays, as on some releases. */
static void lift(Machine *m, guint flags)
{
    m->node->state &= ~flags;
    m->unseen_return |= m->ours;
    m->ours = FALSE;
}

/* As Slurm does by itself. Until the store has the drain, nothing can know that it was there. */
static void drop(Machine *m, guint flags)
{
    m->dropped |= m->ours && m->drain.is_known && !m->unseen_drain;
    m->may_put_back = TRUE;
    /* A reboot that was never recorded, and never happened, may be asked for again. */
    if (m->node->state & flags & NODE_REBOOTING && !m->is_reboot_known)
        m->drain.reboots = 0;
    lift(m, flags);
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
    m->has_open_line = FALSE;
    m->uptime_s = 0;
    set_fault(m, chance(30) ? m->fault : NULL);
}

static void swap_board(Machine *m)
{
    m->board++;
    boot(m);
}

/* With idle_on_node_suspend, and as on the releases whose power-up erases the reason. */
static void save_power(Machine *m)
{
    Node *node = m->node;

    if (node->state & NODE_POWERING_UP) {
        node->state &= ~(guint)NODE_POWERING_UP;
        m->may_put_back = TRUE;
        boot(m);
    } else if (node->state & NODE_POWER_UP || (node->state & NODE_POWERED_DOWN && chance(15))) {
        node->state =
            (node->state | NODE_POWERING_UP) & ~(guint)(NODE_POWER_UP | NODE_POWERED_DOWN);
        drop(m, 0);
        text_set(&node->reason, NULL);
    } else if (!(node->state & (NODE_BUSY | NODE_REBOOTING | NODE_POWERED_DOWN)) && chance(1)) {
        node->state |= NODE_POWERED_DOWN;
        drop(m, NODE_OUT);
    }
}

static void restart_controller(gboolean loses_state)
{
    world.controller_start++;
    for (Machine *m = world.machines; m < world.machines + NODES; m++) {
        m->may_put_back = TRUE;
        if (!loses_state)
            continue;
        drop(m, NODE_OUT | NODE_REBOOTING);
        text_set(&m->node->reason, NULL);
    }
}

static void act_as_person(Machine *m)
{
    int what = pick(6);

    if (what == 0) {
        set_drain(m, "RMA 4711", FALSE);
    } else if (what == 1 && m->ours) {
        g_autofree char *edited = g_strconcat(m->node->reason, ", keep out", NULL);

        set_drain(m, edited, FALSE);
    } else if (what == 2 && !m->unseen_drain && !(m->node->state & (NODE_OFF | NODE_POWERING_UP))) {
        /* With "reason=", which moves the reason's time though the words are the same. */
        if (m->ours && chance(50))
            m->node->reason_time = world.now + 2;
        m->node->state |= NODE_REBOOT_REQUESTED;
    } else {
        m->dropped &= !(m->node->state & NODE_OUT);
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
    m->has_open_line = FALSE;
    g_assert_true(store_set_silence(world.store, (char *[]){ m->node->name, NULL },
                                    silenced ? &silence : NULL, world.now, NULL));
}

/* A test may pass, and still leave a line in the log. */
static void end_test(Machine *m)
{
    m->test = chance(25) ? TEST_FAILED : TEST_PASSED;
    m->has_test_ended = TRUE;
    m->drain.needs_person |= m->test == TEST_FAILED && m->drain.is_tested;
    if (!m->fault && chance(20))
        set_fault(m, &faults[XID_RESET]);
}

static void age_hardware(Machine *m)
{
    if (chance(m->fault ? 10 : 4))
        set_fault(m, m->fault ? NULL : &faults[pick(FAULTS)]);
    if (m->fault && m->fault->xid && m->line_s && chance(15)) {
        m->line_s = 0;
        wrapped_logs++;
    }
    m->unreachable ^= chance(m->unreachable ? 30 : 2);
    m->blind ^= chance(m->blind ? 30 : 2);
    if (m->test == TEST_RUNNING && !chance(50))
        end_test(m);
}

static void age(Machine *m)
{
    Node *node = m->node;
    gboolean is_off = (node->state & (NODE_OFF | NODE_POWERING_UP)) != 0;

    age_hardware(m);
    if (chance(m->silenced ? 20 : 1))
        set_silence(m, !m->silenced);
    if (chance(node->state & NODE_MAINTENANCE ? 20 : 1))
        node->state ^= NODE_MAINTENANCE;
    if (!is_off && chance(10))
        node->state ^= NODE_IDLE | NODE_ALLOCATED;
    if (node->state & NODE_REBOOTING && m->is_reboot_known && chance(15)) {
        drop(m, NODE_DRAIN | NODE_REBOOTING);
        text_set(&node->reason, NULL);
        return;
    }
    if (node->state & NODE_REBOOTING && !chance(50)) {
        boot(m);
    } else if (m->ours && !is_off && !m->unseen_drain && chance(m->drain.needs_board ? 10 : 3)) {
        m->board += m->drain.needs_board && chance(50);
        boot(m);
        node->state |= NODE_DOWN;
    } else {
        save_power(m);
    }
    if (chance(node->state & NODE_OUT ? 6 : 1))
        act_as_person(m);
    /* The hook. A reboot before the next sweep would hide a second drain, so the model has none. */
    if (shows_fault(m) && !m->drain.resumed &&
        !(node->state & (NODE_OUT | NODE_REBOOTING | NODE_OFF | NODE_POWERING_UP)) &&
        chance(m->unseen_return ? 50 : 10))
        drain_by_hook(m);
}

static void let_time_pass(void)
{
    const Fault *epidemic = chance(1) ? &faults[pick(FAULTS)] : NULL;

    if (chance(3))
        restart_controller(chance(60));
    for (Machine *m = world.machines; m < world.machines + NODES; m++) {
        if (epidemic && chance(60))
            set_fault(m, epidemic);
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
    gboolean is_hidden = m->fault && (m->fault->xid ? !m->line_s : m->blind && !m->fault->list);
    const Fault *fault = is_hidden ? NULL : m->fault;
    g_autofree char *uuid = g_strdup_printf("GPU-%08x-0000-0000-0000-000000000000", m->board);
    g_autofree char *list = g_strdup_printf("GPU 0: Example (UUID: %s)\n", uuid);
    const char *errors = fault == &faults[ECC] ? "2" : "0";
    const char *remap_failed = fault == &faults[REMAP] ? "Yes" : "No";
    g_autofree char *xml = g_strdup_printf(
        "<nvidia_smi_log><gpu id=\"00000000:0A:00.0\"><uuid>%s</uuid><temperature><gpu_temp>40 "
        "C</gpu_temp>"
        "</temperature><ecc_errors><volatile><dram_uncorrectable>%s</dram_uncorrectable>"
        "</volatile></ecc_errors><remapped_rows><remapped_row_failure>%s</remapped_row_failure>"
        "</remapped_rows></gpu></nvidia_smi_log>\n",
        uuid, m->blind ? "N/A" : errors, m->blind ? "N/A" : remap_failed);

    /* A healthy GPU can fail one probe, but not two. */
    if (!m->fault && m->faulty_probes == 0 && chance(3))
        fault = &faults[LOST];
    if (fault && fault->list) {
        add_section(evidence, SECTION_LIST, fault->status, fault->list);
        add_section(evidence, SECTION_XML, fault->status, fault->list);
    } else {
        add_section(evidence, SECTION_LIST, 0, list);
        add_section(evidence, SECTION_XML, 0, xml);
    }
    m->faulty_probes += fault != NULL;
    m->clean_probes += fault == NULL;
    m->has_test_ended = FALSE;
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
    g_autofree char *line = m->fault && m->fault->xid && m->line_s
                                ? g_strdup_printf("[%" G_GINT64_FORMAT ".000000] NVRM: Xid "
                                                  "(PCI:0000:0a:00): %d, pid=1, error\n",
                                                  m->line_s, m->fault->xid)
                                : g_strdup("");
    add_section(evidence, SECTION_KERNEL, 0, line);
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

void fake_prober_set_deadline(G_GNUC_UNUSED Prober *prober, G_GNUC_UNUSED gint64 deadline_ms)
{
}

void fake_prober_add(G_GNUC_UNUSED Prober *prober, const ProbeRequest *request)
{
    /* The model runs no check or command, so it needs no reference to them. */
    if (!request->parts)
        return;
    ProbeRequest *copy = g_new(ProbeRequest, 1);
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

/* The resume test */

gboolean fake_resume_test_start(G_GNUC_UNUSED const Settings *settings, const Case *c,
                                G_GNUC_UNUSED gint64 deadline_ms, GError **error)
{
    Machine *m = machine_named(c->node->name);

    if (crash())
        return error_set(error, "crashed");
    promise(OWN_ONLY, m->ours && !is_left_to_people(m) && !(m->node->state & NODE_BUSY));
    promise(REPAIRED, !m->drain.needs_person && m->test != TEST_RUNNING);
    m->test_of = c->history->incident->id;
    m->drain.is_tested = TRUE;
    m->test = TEST_RUNNING;
    if (chance(20))
        set_silence(m, TRUE);
    if (!chance(50))
        end_test(m);
    return TRUE;
}

static void read_test(Case *c)
{
    const Machine *m = machine_named(c->node->name);

    c->test =
        m->test == TEST_RUNNING || m->test_of == c->history->incident->id ? m->test : TEST_NONE;
}

/* The sweep waits for a running test by the real clock, so this one is not found yet. */
void fake_resume_test_read(G_GNUC_UNUSED const Settings *settings, Case *c)
{
    read_test(c);
    if (c->test == TEST_RUNNING)
        c->test = TEST_NONE;
}

void fake_resume_test_read_all(G_GNUC_UNUSED const Settings *settings, const GPtrArray *cases)
{
    FOR_EACH (Case, c, cases) {
        if (c->history->incident)
            read_test(c);
    }
}

/* Slurm */

GPtrArray *fake_controller_load_nodes(G_GNUC_UNUSED gint64 deadline_ms, char ***partitions,
                                      G_GNUC_UNUSED GError **error)
{
    GPtrArray *nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);

    for (int i = 0; i < NODES; i++) {
        world.machines[i].node->controller_start = world.controller_start;
        g_ptr_array_add(nodes, node_copy(world.machines[i].node));
    }
    *partitions = g_new0(char *, 1);
    return nodes;
}

Node *fake_controller_load_node(const char *name, G_GNUC_UNUSED gint64 deadline_ms,
                                G_GNUC_UNUSED GError **error)
{
    Machine *m = machine_named(name);

    if (m->node->state & NODE_POWER_UP)
        save_power(m);
    return node_copy(m->node);
}

GPtrArray *fake_controller_load_jobs(G_GNUC_UNUSED gint64 deadline_ms, G_GNUC_UNUSED GError **error)
{
    return g_ptr_array_new();
}

const char *fake_controller_cluster_name(void)
{
    return "model";
}

/* The model has no jobs. */
void fake_impacts_record(G_GNUC_UNUSED const Settings *settings, G_GNUC_UNUSED StoreHandle *store,
                         G_GNUC_UNUSED const Cluster *cluster, G_GNUC_UNUSED const GPtrArray *cases)
{
}

/* Our drains: all, or those for that fault in the last day. No plan counts what it puts back. */
static int count_drains(const Fault *fault)
{
    int count = 0;

    for (Machine *m = world.machines; m < world.machines + NODES; m++)
        count +=
            m->ours && m->put_back_in != world.sweeps &&
            (!fault || (!m->drain.may_be_old && g_str_has_prefix(m->node->reason, fault->reason) &&
                        world.now - m->node->reason_time < DAY_S));
    return count;
}

/* It is the same period under our drain, but it is reported anew, unless we caused it. */
static void put_back(Machine *m, const char *reason, Drop drop)
{
    Drain before = m->drain;

    promise(HEALTHY, m->may_put_back);
    promise(OWN_ONLY, !(m->node->state & NODE_OUT) || !m->node->reason);
    set_drain(m, reason, TRUE);
    m->drain = before;
    m->drain.may_be_old = TRUE;
    m->put_back_in = world.sweeps;
    m->drain.put_back_events = 0;
    m->drain.drained_events = drop == DROP_OUR_POWER_UP;
    m->unseen_return = m->seen_ours = FALSE;
}

static void drain(Machine *m, const char *reason)
{
    promise(CHECKED, m->faulty_probes > 0);
    promise(HEALTHY, m->fault && m->faulty_probes == 2);
    promise(HEALTHY, g_str_equal(reason, m->fault->reason));
    promise(HEALTHY, count_drains(m->fault) < CAP && count_drains(NULL) < 3 * CAP);
    promise(OWN_ONLY, !(m->node->state & NODE_OUT));
    set_drain(m, reason, TRUE);
    m->drain.may_be_old = FALSE;
    m->seen_ours = TRUE;
}

static gboolean is_proven(const Machine *m)
{
    const Drain *drain = &m->drain;

    return (drain->fault->list || m->boot != drain->boot) && !drain->needs_person &&
           (!drain->needs_board || m->board != drain->board);
}

static void resume(Machine *m, ChangeKind kind)
{
    gboolean is_in_reading = !m->drain.fault->list && !m->drain.fault->xid;

    promise(CHECKED, m->clean_sweeps >= PASSES && !(m->blind && is_in_reading));
    promise(CHECKED, !m->has_test_ended && m->faulty_probes == 0);
    promise(REPAIRED, is_proven(m));
    promise(REPAIRED, !world.settings->resume.test_command || m->test == TEST_PASSED);
    promise(REPAIRED, !(m->node->state & NODE_DOWN) || kind == CHANGE_RESUME);
    lift(m, kind == CHANGE_RESUME ? NODE_OUT : NODE_DRAIN);
    m->drain.resumed = TRUE;
}

static void make_change(Machine *m, const Change *change)
{
    const Case *c = change->data;
    gboolean is_put_back = c->decision.act == ACT_PUT_BACK;

    promise(OWN_ONLY, world.settings->misc.do_drain_nodes && !is_left_to_people(m));
    promise(OWN_ONLY, is_put_back || !(m->node->state & NODE_REBOOTING));
    promise(OWN_ONLY, change->kind == CHANGE_DRAIN || (m->ours && !m->unseen_drain));
    promise(REPORTED_ONCE, world.planned);
    if (is_put_back) {
        put_back(m, change->reason, c->history->incident->dropped);
    } else if (change->kind == CHANGE_DRAIN) {
        drain(m, change->reason);
    } else if (change->kind == CHANGE_REBOOT) {
        promise(REPAIRED, ++m->drain.reboots == 1 && !(m->node->state & NODE_BUSY));
        m->node->state |= NODE_REBOOT_REQUESTED;
    } else if (change->kind == CHANGE_POWER_UP) {
        promise(REPAIRED, ++m->drain.power_ups == 1 && !m->drain.needs_person);
        m->node->state |= NODE_POWER_UP;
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
    } else if (chance(3)) {
        m->node->state |= NODE_MAINTENANCE;
        m->has_open_line = FALSE;
    } else if (m->ours && world.now - m->node->reason_time < DAY_S &&
               !(m->node->state & NODE_OFF) && chance(5)) {
        /* Only a drain that the cap has counted already: no plan can allow for another. */
        set_fault(m, m->drain.fault);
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

/* A failure may come when some of the nodes are drained already. */
GPtrArray *fake_controller_drain_together(const GArray *drains, gint64 deadline_ms, gboolean *made,
                                          GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);

    for (guint i = 0; i < drains->len; i++) {
        const Change *change = &g_array_index(drains, Change, i);
        Node *before = fake_controller_change(change, deadline_ms, &made[i], error);

        promise(HEALTHY, g_str_equal(change->reason, g_array_index(drains, Change, 0).reason));
        if (!before) {
            while (i-- > 0)
                machine_named(g_array_index(drains, Change, i).node)->seen_ours = FALSE;
            return NULL;
        }
        g_ptr_array_add(nodes, before);
    }
    return g_steal_pointer(&nodes);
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

/* What ends an incident, and what adds to the proof that it needs. */
static void watch_proof(Machine *m, const Event *event)
{
    Drain *drain = &m->drain;

    if (event->kind == EVENT_REPLACE) {
        promise(REPAIRED, m->fault != &faults[MISMATCH]);
        drain->needs_board = TRUE;
        drain->board = m->board;
    }
    drain->needs_person |= event->kind == EVENT_OUTLIVED;
    if (event->kind == EVENT_RECOVERED && event->code) {
        /* A line from before a handback is no fault. */
        promise(CHECKED, m->clean_probes > 0 || (m->faulty_probes > 0 && m->fault->xid));
        promise(REPAIRED, !g_str_has_prefix(event->code, "xid") || !m->has_open_line);
    }
    /* A sweep that died just before its resume may have left that to Slurm. */
    if ((event->kind == EVENT_RECOVERED && event->code) || event->kind == EVENT_RESUMED) {
        promise(REPAIRED, !m->dropped || is_proven(m));
        m->dropped = FALSE;
    }
    m->has_needed_person = (m->has_needed_person && event->kind != EVENT_DRAINED) ||
                           event->kind == EVENT_OUTLIVED || event->kind == EVENT_TEST_FAILED;
    promise(REPAIRED, event->kind != EVENT_RESUMED_MANUALLY || !m->dropped);
}

static void watch_event(Machine *m, const Case *c, const Event *event)
{
    events_seen[event->kind]++;
    /* A resume that is learnt along with a second drain ends the drain before. */
    m->drain.resumed_events += event->kind == EVENT_RESUMED && !m->unseen_drain;
    m->drain.drained_events += event->kind == EVENT_DRAINED;
    m->drain.put_back_events += event->kind == EVENT_DRAINED_AGAIN;
    promise(REPORTED_ONCE, m->drain.put_back_events <= 1);
    promise(REPORTED_ONCE, m->drain.drained_events <= 1 && m->drain.resumed_events <= 1);
    promise(REPORTED_ONCE, !event->text == (c->silenced || event->is_quiet));
    watch_proof(m, event);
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
    m->has_open_line |= m->faulty_probes == 2 && m->fault && m->fault->xid;
    m->has_open_line &= !is_left_to_people(m) && !(m->node->state & NODE_OUT);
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
            watch_event(m, c, c->events->pdata[j]);
        if (!world.planned)
            watch_plan(m);
        m->has_needed_person |= c->history->incident && c->history->incident->was_handed_over;
        m->drain.is_known |=
            m->ours && !m->unseen_drain && incident_has_our_drain(c->history->incident);
        m->is_reboot_known = c->history->last_out.state & NODE_REBOOTING;
    }
    world.planned = TRUE;
    g_assert_true(real_store_save_cases(store, cases, now, NULL));
    crash();
    return TRUE;
}

gboolean fake_store_save_failed_sweeps(Store *store, const Streak *failed, const Event *event,
                                       GError **error)
{
    if (!real_save_failed_sweeps(store, failed, event, error))
        return FALSE;
    if (event)
        g_ptr_array_add(world.pending, g_strdup(event->text));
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
                        G_GNUC_UNUSED Delivery *delivery, GError **error)
{
    /* Never for so long that a summary would replace the notices. */
    gboolean may_fail = store_count_outbox(world.store, NULL) < 2;

    if (world.crashed || (may_fail && (crash() || chance(20))))
        return error_set_code(error, CHECKER_ERROR_TIMEOUT, "no answer");
    if (g_hash_table_add(world.inbox, g_strdup(message->id)))
        receive(message);
    if (may_fail)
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
    for (guint i = 0; i < cases->len && !world.crashed; i++) {
        const Case *c = cases->pdata[i];
        Machine *m = machine_named(c->node->name);
        gboolean is_blocked = is_left_to_people(m) || c->decision.action == ACTION_FAILED ||
                              !world.settings->misc.do_drain_nodes;

        promise(REPORTED_ONCE, !m->seen_ours || is_left_to_people(m) ||
                                   m->drain.drained_events + m->drain.put_back_events > 0);
        promise(REPAIRED, !m->dropped || is_blocked);
        m->may_put_back &= is_blocked || m->node->state & NODE_REBOOTING;
    }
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
        m->node->state = (m->node->state | NODE_IDLE) & ~(guint)(NODE_MAINTENANCE | NODE_BUSY);
        if (m->node->state & NODE_POWERED_DOWN)
            m->node->state |= NODE_POWER_UP;
        set_silence(m, FALSE);
    }
    /* A reboot or a new board counts for certain only if a sweep has seen the one before. */
    run_sweeps(3);
    for (Machine *m = world.machines; m < world.machines + NODES; m++)
        swap_board(m);
    run_sweeps(CALM_SWEEPS);
    for (Machine *m = world.machines; m < world.machines + NODES; m++)
        promise(REPAIRED, !m->ours || m->has_needed_person || !world.settings->misc.do_drain_nodes);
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
        "reboot = %s\nmax_rebooting = 2\ntest_command = %s\n",
        state_dir, seed % 8 == 0 ? "false" : "true", seed % 3 == 0 ? "maintenance" : "drain", CAP,
        PASSES, pick(4) * SWEEP_S, SWEEPS, seed % 2 == 0 ? "false" : "true",
        seed % 4 < 2 ? "burn" : "");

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
    world.now = world.controller_start = 1700000000;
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
        EVENT_OVER_CAP,      EVENT_DRAIN_FAILED, EVENT_DRAINED,          EVENT_WOULD_DRAIN,
        EVENT_REPLACE,       EVENT_LEFT_ALONE,   EVENT_HANDED_OVER,      EVENT_UNKNOWN,
        EVENT_REPAIRED,      EVENT_RECOVERED,    EVENT_RESUMED_MANUALLY, EVENT_RESUMED,
        EVENT_DRAINED_AGAIN, EVENT_TEST_FAILED,  EVENT_UNPROVEN,         EVENT_POWERED_UP,
        EVENT_POWERED_DOWN,
    };

    for (guint32 seed = 1; seed <= (g_test_thorough() ? 200 : 18); seed++)
        live(seed);
    for (gsize i = 0; i < G_N_ELEMENTS(expected); i++)
        g_assert_cmpint(events_seen[expected[i]], >, 10);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        g_assert_cmpint(phases_seen[phase], >, 10);
    g_assert_cmpint(wrapped_logs, >, 30);
    g_assert_cmpint(crashes, >, 100);
    g_assert_cmpint(second_drains, >, 30);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/policy/promises", test_promises);
    return scratch_run_tests();
}
