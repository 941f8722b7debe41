/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * After adding a step to the schema, write its fixture, and never change the older ones:
 *
 *     store-test --write-fixture tests/fixtures/store/N
 */
#include "store/store.h"

#include "scratch.h"
#include "store/sql.h"
#include "util/error.h"

#define THEN G_GINT64_CONSTANT(1700000000)
#define HOUR G_GINT64_CONSTANT(3600)
#define REASON "Xid 48 at 0000:3b:00.0 [gpu-checker:xid-reset]"
#define PCI ((char *)"0000:3b:00.0")

static const GpuId board = { 1, PCI, (char *)"GPU-aaaa", (char *)"1650001" };
static const GpuId spare = { 1, PCI, (char *)"GPU-bbbb", (char *)"1650002" };

static Store *must_open(const char *dir, StoreMode mode)
{
    g_autoptr(GError) error = NULL;
    Store *store = store_open(dir, mode, &error);

    g_assert_no_error(error);
    return store;
}

/* The one case of that node, with its history. */
static GPtrArray *load(Store *store, const char *node, gint64 now)
{
    GPtrArray *cases = case_array_new();

    case_array_add(cases, node_new(node));
    g_assert_true(store_load_cases(store, cases, now, NULL));
    return cases;
}

static const Part port = { (char *)"mlx5_1 port 1", (char *)"0000:37:00.0" };

static Incident *begin_incident(Case *c, gint64 now)
{
    Finding *finding = finding_new("xid-reset", SEVERITY_FAULT, REMEDY_RESET);
    Incident *incident = incident_new(c->node->name, finding, now);

    finding->cause = g_strdup("Xid 48 at 0000:3b:00.0");
    finding->message = g_strdup("it's \"quoted\"; --");
    finding->needs_boot = TRUE;
    gpu_id_copy(&finding->gpu, &board);
    part_copy(&finding->part, &port);
    incident->gpus = 4;
    incident->drained = now;
    incident->phase = PHASE_DRAINED;
    return incident;
}

static void add_event(Case *c, EventKind kind, const char *text, gint64 now)
{
    Event *event = event_new(c->node->name, kind, "Xid 48 at 0000:3b:00.0", now);

    event->since = now;
    event->code = g_strdup("xid-reset");
    event->text = g_strdup(text);
    gpu_id_copy(&event->gpu, &board);
    part_copy(&event->part, &port);
    g_ptr_array_add(c->events, event);
}

/* The board failed in gpu01 for two hours, and was taken out. */
static void write_closed_incident(Store *store)
{
    g_autoptr(GPtrArray) cases = load(store, "gpu01", THEN);
    Case *c = cases->pdata[0];
    Incident *incident = begin_incident(c, THEN);

    gpu_id_array_add(c->history->boards, &board);
    c->history->boards_changed = TRUE;
    g_assert_true(store_save_cases(store, cases, THEN, NULL));
    incident->closed = THEN + 2 * HOUR;
    g_ptr_array_add(c->closed, incident);
    add_event(c, EVENT_RESUMED, NULL, incident->closed);
    gpu_id_copy(c->history->boards->pdata[0], &spare);
    c->history->boards_changed = TRUE;
    g_assert_true(store_save_cases(store, cases, incident->closed, NULL));
}

/* It failed again in gpu02. */
static void write_open_incident(Store *store)
{
    g_autoptr(GPtrArray) cases = load(store, "gpu02", THEN);
    Case *c = cases->pdata[0];
    Incident *incident = c->history->incident = begin_incident(c, THEN + 3 * HOUR);

    incident->reason = g_strdup(REASON);
    incident->reason_time = THEN + 5;
    incident->last_action = g_strdup("rebooting");
    incident->reported = 1U << EVENT_DRAINED | 1U << EVENT_OVER_CAP;
    incident->cap_reported = THEN + 1;
    incident->intent = ACT_UNDRAIN;
    incident->intended = THEN + 2;
    incident->boot_id = g_strdup("boot-2");
    log_position_set(&incident->seen, "boot-3", 12.000345);
    incident->passes = 2;
    incident->passing_since = THEN + 3;
    incident->rebooted = THEN + 4;
    incident->reboot_from = g_strdup("boot-1");
    incident->tests = 5;
    incident->phase = PHASE_TESTING;
    incident->over_limit = TRUE;
    incident->dropped = DROP_REBOOT;
    incident->outlived = incident->powered_up = incident->test_failed = TRUE;
    incident->was_put_back = incident->was_handed_over = TRUE;
    gpu_id_array_add(incident->worn, &board);
    c->history->last_out = (Sighting){ NODE_DRAIN | NODE_IDLE, THEN + 6, THEN + 7 };
    c->evidence = g_strdup("the evidence\n");
    c->history->unknown_sweeps = 3;
    c->history->unknown_reported = TRUE;
    c->history->log_misses = 2;
    c->history->memo = g_strdup("[boot]\nid=boot-1\n");
    log_position_set(&c->history->acknowledged, "boot-0", 99.5);
    *history_streak(c->history, "power-brake 0000:3b:00.0") = (Streak){ 2, TRUE };
    gpu_id_array_add(c->history->boards, &board);
    c->history->boards_changed = TRUE;
    add_event(c, EVENT_DRAINED, "gpu02 drained\n", incident->opened);
    g_assert_true(store_save_cases(store, cases, incident->opened, NULL));
}

static void add_node(Overview *overview, const char *name, gint64 now)
{
    NodeOverview *node = g_new(NodeOverview, 1);

    *node = (NodeOverview){
        g_strdup(name),
        now,
        RESULT_FAULTY,
        g_strdup("ofom"),
        g_strdup("Xid 48"),
        g_strdup("drained"),
        g_strdup("gpu-hot"),
        g_strdup("GPU hot"),
        0,
        FALSE,
        NULL,
    };
    g_ptr_array_add(overview->nodes, node);
}

static void write_overview(Store *store)
{
    g_autoptr(Overview) overview = overview_new();
    IdleJob *job = g_new(IdleJob, 1);

    *job = (IdleJob){ g_strdup("88"), g_strdup("alice"), g_strdup("gpu[01-02]"), THEN, 8, 3 };
    g_ptr_array_add(overview->idle_jobs, job);
    add_node(overview, "gpu02", THEN + 3 * HOUR);
    overview->ended = THEN + 3 * HOUR + 1;
    overview->jobs = 5;
    overview->jobs_unknown = 2;
    g_assert_true(store_save_overview(store, overview, TRUE, NULL));
}

/* Task 88_3 holds two GPUs, of which it is known to use one. */
static Workload *add_task(GPtrArray *workloads)
{
    Workload *task = workload_new(WORKLOAD_SLURM_JOB, "91", "1700000000");

    task->handle = g_strdup("88_3");
    task->parent = g_strdup("88");
    task->user = g_strdup("alice");
    task->account = g_strdup("lab");
    task->launched = task->started = THEN;
    workload_add_holding(task, "gpu01", 2);
    g_ptr_array_add(workloads, task);
    return task;
}

static void write_task(Store *store)
{
    g_autoptr(GPtrArray) workloads = workload_array_new();
    Workload *task = add_task(workloads);
    GpuUse *gpu = holding_add(task->holdings->pdata[0]);
    HourlyAccount hour = { THEN / HOUR, { 600, 300, { 600, 600 * 45 } } };

    gpu_id_copy(&gpu->id, &board);
    track_add(&gpu->samples, THEN + 300, 90);
    track_add(&gpu->series, THEN + 300, 87.25);
    gpu->life = (Mean){ 300, 300 * 90 };
    gpu->peak_memory_mib = 8000;
    task->life = hour.account;
    task->timeline = (Timeline){ 60, { { 120, 120 * 45 } } };
    g_array_append_val(task->hours, hour);
    g_assert_true(store_save_workloads(store, workloads, THEN + 300, NULL));
}

static void add_impact(GPtrArray *impacts, gint64 incident, const char *node, guint32 job)
{
    Impact *impact = impact_array_add(impacts);
    NodeRun *hit = node_run_new(job, "70_1", "bob", 1001);

    impact->incident = incident;
    impact->node = g_strdup(node);
    impact->code = g_strdup("xid-reset");
    impact->cause = g_strdup("Xid 48 at 0000:3b:00.0");
    impact->keys = g_strdup("xid-reset@0000:3b:00.0");
    impact->since = THEN - 300;
    impact->until = THEN;
    gpu_id_copy(&impact->gpu, &board);
    hit->parent = 70;
    hit->started = THEN - HOUR;
    hit->held_gpu = FLAG_YES;
    hit->is_certain = hit->is_mail_due = TRUE;
    g_ptr_array_add(impact->hits, hit);
}

static void write_impacts(Store *store)
{
    g_autoptr(GPtrArray) impacts = impact_array_new();

    add_impact(impacts, 1, "gpu01", 71);
    add_impact(impacts, 2, "gpu02", 71);
    g_assert_true(store_save_impacts(store, impacts, NULL));
}

static void write_test_run(Store *store)
{
    g_autoptr(GPtrArray) cases = load(store, "gpu05", THEN);
    g_autoptr(GPtrArray) overdue = overdue_tests_new();
    TestRun *run = test_run_new();
    TestedGpu *gpu = tested_gpus_add(run->gpus, &spare, "NVIDIA H100");

    run->token = g_strdup("0123abcd");
    run->node = g_strdup("gpu05");
    run->test = g_strdup("burn");
    run->origin = ORIGIN_SCHEDULE;
    run->uid = 1001;
    run->job = 93;
    run->started = THEN;
    run->limit_s = 360;
    run->has_folder = run->changed = gpu->tested = TRUE;
    run->result = RUN_FAILED;
    run->ended = THEN + 70;
    run->detail = g_strdup("wrong results");
    run->setup = g_strdup("floats");
    gpu->speeds[MEASURE_COMPUTE] = 51000.5;
    gpu->speeds[MEASURE_BUS] = 0;
    g_ptr_array_add(((Case *)cases->pdata[0])->history->runs, run);
    overdue_tests_add(overdue, "gpu06", "burn", THEN - HOUR);
    g_assert_true(store_save_cases(store, cases, THEN, NULL));
    g_assert_true(store_save_overdue(store, overdue, NULL));
}

/* Puts a row in each table of versions 1, 3 and 10, and in those of 7 and 9 that describe a job. */
/* A note and the board's make, and a digest with which the command was told of the closed one. */
static void write_eleventh_step(Store *store, Message *message)
{
    g_autoptr(GPtrArray) open = store_load_open_incidents(store, NULL);
    g_autoptr(GPtrArray) told = event_array_new();
    g_autoptr(Snapshot) snapshot = snapshot_new();
    Gpu gpu = { board, (char *)"NVIDIA H100", (char *)"96.00.74", .state = GPU_READ };
    Event *event = event_new("gpu01", EVENT_DRAINED, "Xid 48", THEN);

    g_assert_true(store_add_note(
        store, open, &(Note){ .time = THEN + 8, .by = (char *)"root", .text = (char *)"RMA 'é'" },
        NULL));
    snapshot->driver_version = g_strdup("550.54");
    g_ptr_array_set_free_func(snapshot->gpus, NULL);
    g_ptr_array_add(snapshot->gpus, &gpu);
    makes_save(store, snapshot);
    event->incident = 1;
    event->text = g_strdup("gpu01 drained\n");
    g_ptr_array_add(told, event);
    message->document = g_strdup("{}\n");
    g_assert_true(store_queue(store, message, CHANNEL_COMMAND, told, 0, NULL));
}

static void fill(const char *dir)
{
    g_autoptr(Store) store = must_open(dir, STORE_WRITE);
    g_autoptr(Message) message = message_new("caf\xc3\xa9", "two\nlines\n", THEN);
    char *nodes[] = { (char *)"gpu03", NULL };
    char *pending[] = { (char *)"b@example.org", NULL };
    Silence silence = { NULL, THEN + 9 * HOUR, (char *)"new PSU", (char *)"root" };

    write_closed_incident(store);
    write_open_incident(store);
    write_overview(store);
    write_task(store);
    write_impacts(store);
    write_test_run(store);
    g_free(message->id);
    message->id = g_strdup("1@example.org");
    g_assert_true(store_set_silence(store, nodes, &silence, THEN, NULL));
    g_assert_true(store_queue(store, message, CHANNEL_MAIL | CHANNEL_WEBHOOK, NULL, 0, NULL));
    g_assert_true(store_mark_delivered(store, CHANNEL_MAIL, message, pending, NULL));
    write_eleventh_step(store, message);
}

static void check_incident(const Incident *incident)
{
    g_assert_cmpint(incident->id, ==, 2);
    g_assert_cmpstr(incident->finding->code, ==, "xid-reset");
    g_assert_cmpstr(incident->finding->message, ==, "it's \"quoted\"; --");
    g_assert_cmpstr(incident->finding->gpu.serial, ==, board.serial);
    g_assert_cmpint(incident->finding->remedy, ==, REMEDY_RESET);
    g_assert_cmpstr(incident->reason, ==, REASON);
    g_assert_cmpstr(incident->last_action, ==, "rebooting");
    g_assert_cmpint(incident->drained, ==, THEN + 3 * HOUR);
    g_assert_cmpuint(incident->reported, ==, 1U << EVENT_DRAINED | 1U << EVENT_OVER_CAP);
    g_assert_cmpint(incident->cap_reported, ==, THEN + 1);
    g_assert_cmpint(incident->intent, ==, ACT_UNDRAIN);
    g_assert_cmpint(incident->intended, ==, THEN + 2);
}

static void check_way_back(const Incident *incident)
{
    g_assert_cmpstr(incident->boot_id, ==, "boot-2");
    g_assert_cmpstr(incident->seen.boot_id, ==, "boot-3");
    g_assert_cmpfloat(incident->seen.uptime_s, ==, 12.000345);
    g_assert_cmpint(incident->passes, ==, 2);
    g_assert_cmpint(incident->passing_since, ==, THEN + 3);
    g_assert_cmpint(incident->rebooted, ==, THEN + 4);
    g_assert_cmpstr(incident->reboot_from, ==, "boot-1");
    g_assert_cmpint(incident->tests, ==, 5);
    g_assert_true(incident->finding->needs_boot && incident->over_limit);
    g_assert_cmpint(incident->phase, ==, PHASE_TESTING);
    g_assert_true(!incident->adopted && !incident->unselected);
}

static void check_histories(Store *store)
{
    g_autoptr(GPtrArray) first = load(store, "gpu01", THEN + 4 * HOUR);
    g_autoptr(GPtrArray) later = load(store, "gpu01", THEN + (7 * 24 + 2) * HOUR);
    g_autoptr(GPtrArray) second = load(store, "gpu02", THEN + 4 * HOUR);
    History *history = ((Case *)first->pdata[0])->history;

    g_assert_null(history->incident);
    g_assert_cmpint(history->resumes, ==, 1);
    g_assert_cmpint(((Case *)later->pdata[0])->history->resumes, ==, 0);
    g_assert_cmpuint(history->boards->len, ==, 1);
    g_assert_cmpstr(((GpuId *)history->boards->pdata[0])->serial, ==, spare.serial);
    history = ((Case *)second->pdata[0])->history;
    g_assert_true(history->unknown_sweeps == 3 && history->unknown_reported);
    g_assert_cmpstr(history->acknowledged.boot_id, ==, "boot-0");
    g_assert_cmpfloat(history->acknowledged.uptime_s, ==, 99.5);
    g_assert_cmpint(history_streak(history, "power-brake 0000:3b:00.0")->sweeps, ==, 2);
    check_incident(history->incident);
    check_way_back(history->incident);
}

static void check_past(Store *store)
{
    g_autoptr(GPtrArray) events = store_load_events(store, board.serial, 0, NULL);
    g_autoptr(GPtrArray) placements = store_load_placements(store, "gpu-AAAA", NULL);
    g_autoptr(GPtrArray) worst = store_load_worst(store, TRUE, 0, THEN + 4 * HOUR, 9, NULL);
    g_autoptr(Warranty) claim = store_load_warranty(store, board.serial, 0, NULL);
    const Offender *offender = worst->pdata[0];

    g_assert_cmpuint(events->len, ==, 2);
    g_assert_cmpint(((Event *)events->pdata[0])->kind, ==, EVENT_RESUMED);
    g_assert_cmpint(((Event *)events->pdata[1])->incident, ==, 2);
    g_assert_cmpuint(placements->len, ==, 2);
    g_assert_cmpint(((Placement *)placements->pdata[0])->until, ==, THEN + 2 * HOUR);
    g_assert_cmpstr(offender->node, ==, "gpu02");
    g_assert_cmpint(offender->faults, ==, 2);
    g_assert_cmpfloat(offender->gpu_hours_lost, ==, 4 * (2 + 1));
    g_assert_cmpstr(claim->evidence, ==, "the evidence\n");
}

static void check_pending(Store *store)
{
    gint64 last = 0;
    g_autoptr(GPtrArray) untold = store_load_unreported(store, CHANNEL_MAIL, &last, NULL);
    g_autoptr(GPtrArray) mail = store_load_outbox(store, CHANNEL_MAIL, NULL);
    g_autoptr(GPtrArray) posts = store_load_outbox(store, CHANNEL_WEBHOOK, NULL);
    g_autoptr(GHashTable) silences = store_load_silences(store, THEN, NULL);
    const Message *message = mail->pdata[0];

    g_assert_true(untold->len == 1 && mail->len == 1 && posts->len == 1);
    g_assert_cmpstr(((Event *)untold->pdata[0])->text, ==, "gpu02 drained\n");
    g_assert_cmpstr(message->id, ==, "1@example.org");
    g_assert_cmpstr(message->subject, ==, "caf\xc3\xa9");
    g_assert_cmpstr(message->body, ==, "two\nlines\n");
    g_assert_cmpstr(message->pending[0], ==, "b@example.org");
    g_assert_cmpstr(((Silence *)g_hash_table_lookup(silences, "gpu03"))->reason, ==, "new PSU");
}

static void check_whole(const char *dir, StoreMode mode)
{
    g_autoptr(Store) store = must_open(dir, mode);

    check_histories(store);
    check_past(store);
    check_pending(store);
}

static void check_overview(const Overview *overview)
{
    const NodeOverview *node = overview->nodes->pdata[0];
    const IdleJob *job = overview->idle_jobs->pdata[0];
    g_autofree char *words = g_strjoin("|", node->name, node->gpu_marks, node->detail, node->action,
                                       job->id, job->user, job->nodes, NULL);

    g_assert_cmpstr(words, ==, "gpu02|ofom|Xid 48|drained|88|alice|gpu[01-02]");
    g_assert_true(node->checked == THEN + 3 * HOUR && node->result == RESULT_FAULTY);
    g_assert_true(job->started == THEN && job->gpus_held == 8 && job->gpus_idle == 3);
    g_assert_true(overview->jobs == 5 && overview->jobs_unknown == 2);
}

/* What came with version 3 reads as not known in an older store. */
static void check_third_step(const char *dir, int version)
{
    g_autoptr(Store) store = must_open(dir, STORE_READ);
    g_autoptr(Overview) overview = store_load_overview(store, NULL);
    g_autoptr(GPtrArray) open = store_load_open_incidents(store, NULL);

    g_assert_cmpint(((Incident *)open->pdata[0])->reason_time, ==, version < 3 ? 0 : THEN + 5);
    g_assert_cmpuint(overview->nodes->len, ==, version >= 3);
    if (version < 3)
        g_assert_true(overview->ended == 0 && overview->jobs == -1);
    else
        check_overview(overview);
}

static void check_fifth_step(const char *dir, int version)
{
    g_autoptr(Store) store = must_open(dir, STORE_READ);
    g_autoptr(GPtrArray) cases = load(store, "gpu02", THEN);
    const History *history = ((Case *)cases->pdata[0])->history;

    g_assert_cmpint(history->log_misses, ==, version < 5 ? -1 : 2);
    g_assert_cmpstr(history->memo, ==, version < 5 ? NULL : "[boot]\nid=boot-1\n");
}

static void check_sixth_step(const char *dir, int version)
{
    g_autoptr(Store) store = must_open(dir, STORE_READ);
    g_autoptr(GPtrArray) cases = load(store, "gpu02", THEN);
    const History *history = ((Case *)cases->pdata[0])->history;
    const Incident *incident = history->incident;
    Sighting expected = { NODE_DRAIN | NODE_IDLE, THEN + 6, THEN + 7 };

    if (version < 6)
        expected = (Sighting){ NODE_DRAIN, 0, version < 3 ? 0 : THEN + 3 * HOUR + 1 };
    g_assert_cmpuint(history->last_out.state, ==, expected.state);
    g_assert_true(history->last_out.boot_time == expected.boot_time &&
                  history->last_out.controller_start == expected.controller_start);
    g_assert_cmpint(incident->dropped, ==, version < 6 ? DROP_NONE : DROP_REBOOT);
    g_assert_cmpint(incident->outlived + incident->powered_up + incident->test_failed +
                        incident->was_put_back + incident->was_handed_over +
                        (gpu_id_array_find(incident->worn, PCI) != NULL),
                    ==, version < 6 ? 0 : 6);
}

static void check_eighth_step(const char *dir, int version)
{
    g_autoptr(Store) store = must_open(dir, STORE_READ);
    g_autoptr(GPtrArray) incidents = store_load_open_incidents(store, NULL);
    g_autoptr(GPtrArray) events = store_load_events(store, "gpu02", 0, NULL);
    g_autofree char *of_incident = part_describe(&((Incident *)incidents->pdata[0])->finding->part);
    g_autofree char *of_event = part_describe(&((Event *)events->pdata[0])->part);

    g_assert_cmpstr(of_incident, ==, version < 8 ? NULL : "mlx5_1 port 1 (0000:37:00.0)");
    g_assert_cmpstr(of_event, ==, of_incident);
}

static void check_ninth_step(const char *dir, int version)
{
    g_autoptr(Store) store = must_open(dir, STORE_READ);
    g_autoptr(GPtrArray) impacts = store_load_impacts(store, board.serial, 0, NULL);
    g_autoptr(JobHistory) hit = store_load_job_history(store, "70", 0, NULL);
    g_autoptr(JobHistory) other = store_load_job_history(store, "88_3", 0, NULL);

    g_assert_cmpuint(impacts->len, ==, version < 9 ? 0 : 2);
    g_assert_cmpuint(hit->impacts->len, ==, impacts->len);
    /* An older store has the job, and no record of what hit it. */
    g_assert_cmpint(other->limit, ==, version < 7 ? LIMIT_UNKNOWN_JOB : LIMIT_NOT_CLEAN);
    if (version < 9)
        return;
    const Impact *impact = impacts->pdata[1];
    const NodeRun *run = impact->hits->pdata[0];
    g_assert_true(impact->incident == 2 && impact->since == THEN - 300 && impact->until == THEN);
    g_assert_true(run->id == 71 && run->uid == 1001 && run->started == THEN - HOUR);
    g_assert_true(run->is_certain && run->is_mail_due && run->held_gpu == FLAG_YES);
    g_assert_cmpstr(run->user, ==, "bob");
}

static void check_task(Store *store)
{
    g_autoptr(GPtrArray) workloads = workload_array_new();
    g_autoptr(GPtrArray) records = store_load_records(store, "88", "88_3", NULL);
    const Workload *task = add_task(workloads);
    const Workload *record = records->pdata[0];

    g_assert_true(store_load_workloads(store, workloads, NULL));
    const GpuUse *gpu = holding_gpu(task->holdings->pdata[0], 0);
    g_assert_cmpfloat(g_array_index(gpu->series.points, Point, 0).percent, ==, 87.25);
    g_assert_cmpfloat(gpu->samples.latest.compute_percent, ==, 90);
    g_assert_cmpfloat(mean_percent(task->timeline.cells[0]), ==, 45);
    g_assert_cmpfloat(task->life.idle_s, ==, 300);
    gpu = holding_gpu(record->holdings->pdata[0], 0);
    g_assert_true(workload_count_gpus(record) == 2 && gpu->peak_memory_mib == 8000);
    g_assert_cmpstr(gpu->id.serial, ==, board.serial);
    g_assert_cmpfloat(mean_percent(gpu->life), ==, 90);
    g_assert_cmpfloat(mean_percent(record->timeline.cells[0]), ==, 45);
    g_assert_cmpstr(record->account, ==, "lab");
}

static void check_seventh_step(const char *dir, int version)
{
    g_autoptr(Store) store = must_open(dir, STORE_READ);
    g_autoptr(GPtrArray) sums = store_load_waste(store, 0, G_MAXINT64, NULL);

    g_assert_cmpuint(sums->len, ==, version >= 7);
    if (version < 7)
        return;
    g_assert_cmpfloat(mean_percent(((const Waste *)sums->pdata[0])->sum.use), ==, 45);
    check_task(store);
}

static GBytes *read_file(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, "gpu-checker.db", NULL);
    char *bytes = NULL;
    gsize length = 0;

    if (!g_file_get_contents(path, &bytes, &length, NULL))
        g_error("%s is missing; the top of %s says how to write a fixture", path, __FILE__);
    return g_bytes_new_take(bytes, length);
}

static void write_file(const char *dir, const void *bytes, gsize length)
{
    g_autofree char *path = g_build_filename(dir, "gpu-checker.db", NULL);

    g_assert_cmpint(g_mkdir_with_parents(dir, 0700), ==, 0);
    g_assert_true(g_file_set_contents(path, bytes, (gssize)length, NULL));
}

static void assert_unchanged(const char *dir, GBytes *before)
{
    g_autoptr(GBytes) after = read_file(dir);

    g_assert_true(g_bytes_equal(before, after));
}

/* The first column of each row, one a line. */
static char *ask(const char *dir, StoreMode mode, const char *sql)
{
    g_autoptr(Store) store = must_open(dir, mode);
    GString *answer = g_string_new(NULL);

    for (Row row = sql_query(store, sql, NULL); sql_next(&row);)
        g_string_append_printf(answer, "%s\n", sql_peek(&row));
    g_assert_true(sql_check(store, NULL));
    return g_string_free(answer, FALSE);
}

static void assert_schema_is_current(const char *dir)
{
    static const char sql[] = "SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY name";
    g_autofree char *migrated = ask(dir, STORE_READ, sql);
    g_autofree char *fresh = ask("fresh", STORE_WRITE, sql);

    g_assert_cmpstr(migrated, ==, fresh);
}

/* The header's user_version is big-endian, and ends at this byte. */
enum { VERSION_BYTE = 63 };

static int version_of(GBytes *file)
{
    return ((const guchar *)g_bytes_get_data(file, NULL))[VERSION_BYTE];
}

static void assert_takes_writes(const char *dir)
{
    g_autoptr(Store) store = must_open(dir, STORE_WRITE);
    g_autoptr(GPtrArray) cases = load(store, "gpu04", THEN);
    Case *c = cases->pdata[0];

    c->history->incident = begin_incident(c, THEN);
    g_assert_true(store_save_cases(store, cases, THEN, NULL));
    g_assert_cmpint(c->history->incident->id, ==, 3);
    g_assert_true(store_prune(store, THEN + 99 * HOUR, NULL));
}

static void check_test_run(const TestRun *run)
{
    const TestedGpu *gpu = run->gpus->pdata[0];
    g_autofree char *words =
        g_strjoin("|", run->token, run->node, run->test, run->detail, run->setup, gpu->id.pci,
                  gpu->id.uuid, gpu->id.serial, gpu->model, NULL);

    g_assert_cmpstr(
        words, ==,
        "0123abcd|gpu05|burn|wrong results|floats|0000:3b:00.0|GPU-bbbb|1650002|NVIDIA H100");
    g_assert_true(run->origin == ORIGIN_SCHEDULE && run->uid == 1001 && run->job == 93);
    g_assert_true(run->started == THEN && run->limit_s == 360 && run->ended == THEN + 70);
    g_assert_true(run->has_folder && !run->changed && run->result == RUN_FAILED);
    g_assert_true(gpu->id.index == 1 && gpu->tested && gpu->speeds[MEASURE_COMPUTE] == 51000.5);
    g_assert_true(gpu->speeds[MEASURE_PEER] == -1 && gpu->speeds[MEASURE_BUS] == 0);
}

static void check_tenth_step(const char *dir, int version)
{
    g_autoptr(Store) store = must_open(dir, STORE_READ);
    g_autoptr(GPtrArray) runs = store_load_latest_runs(store, NULL);
    g_autoptr(GPtrArray) overdue = store_load_overdue(store, NULL);

    g_assert_cmpuint(runs->len, ==, version >= 10);
    g_assert_cmpuint(overdue->len, ==, version >= 10);
    if (version < 10)
        return;
    const OverdueTest *one = overdue->pdata[0];
    check_test_run(runs->pdata[0]);
    g_assert_cmpstr(one->node, ==, "gpu06");
    g_assert_cmpstr(one->test, ==, "burn");
    g_assert_cmpint(one->last, ==, THEN - HOUR);
}

static void check_eleventh_step(const char *dir, int version)
{
    g_autoptr(Store) store = must_open(dir, STORE_READ);
    g_autoptr(Warranty) claim = store_load_warranty(store, NULL, 2, NULL);
    g_autoptr(GPtrArray) notes = store_load_notes(store, board.serial, 0, NULL);
    g_autoptr(GPtrArray) digests = store_load_outbox(store, CHANNEL_COMMAND, NULL);
    gint64 last = 0;
    g_autoptr(GPtrArray) untold = store_load_unreported(store, CHANNEL_COMMAND, &last, NULL);

    warranty_add_board(claim, &board);
    g_assert_true(store_load_warranty_boards(store, claim, NULL));
    const WarrantyBoard *found = claim->boards->pdata[0];
    g_assert_true(found->first_seen == THEN && found->earlier->len == 1);
    g_assert_cmpuint(notes->len, ==, version >= 11);
    g_assert_cmpuint(digests->len, ==, version >= 11);
    g_assert_cmpuint(untold->len, ==, 1 + (version >= 11));
    if (version < 11)
        return;
    const Note *note = claim->incident->notes->pdata[0];
    g_autofree char *words =
        g_strjoin("|", note->node, note->by, note->text, found->model, found->vbios_version,
                  found->driver_version, ((Message *)digests->pdata[0])->document, NULL);
    g_assert_cmpstr(words, ==, "gpu02|root|RMA 'é'|NVIDIA H100|96.00.74|550.54|{}\n");
    g_assert_true(note->time == THEN + 8 && note->incident == 2);
    g_assert_cmpint(((Event *)untold->pdata[0])->kind, ==, EVENT_RESUMED);
}

static void test_fixtures(void)
{
    for (int version = 1; version <= schema_version(); version++) {
        g_autofree char *dir = g_strdup_printf("%d", version);
        g_autofree char *source = g_test_build_filename(G_TEST_DIST, "fixtures/store", dir, NULL);
        g_autoptr(GBytes) fixture = read_file(source);
        g_autoptr(GBytes) migrated = NULL;

        g_assert_cmpint(version_of(fixture), ==, version);
        write_file(dir, g_bytes_get_data(fixture, NULL), g_bytes_get_size(fixture));
        check_whole(dir, STORE_READ);
        check_third_step(dir, version);
        check_fifth_step(dir, version);
        check_sixth_step(dir, version);
        check_seventh_step(dir, version);
        check_eighth_step(dir, version);
        check_ninth_step(dir, version);
        check_tenth_step(dir, version);
        check_eleventh_step(dir, version);
        assert_unchanged(dir, fixture);
        check_whole(dir, STORE_WRITE);
        migrated = read_file(dir);
        g_assert_cmpint(version_of(migrated), ==, schema_version());
        assert_schema_is_current(dir);
        assert_takes_writes(dir);
    }
}

/* The fixture of that version, with its open incident changed, in a folder of its own. */
static void copy_and_change(int version, const char *dir, const char *assignments)
{
    g_autofree char *name = g_strdup_printf("%d", version);
    g_autofree char *source = g_test_build_filename(G_TEST_DIST, "fixtures/store", name, NULL);
    g_autoptr(GBytes) fixture = read_file(source);
    g_autofree char *path = g_build_filename(dir, "gpu-checker.db", NULL);
    g_autofree char *sql = g_strdup_printf(
        "UPDATE incidents SET test_open = 0, passes = 0, held_told = 0 WHERE closed = 0;"
        "UPDATE incidents SET %s WHERE closed = 0",
        assignments);
    sqlite3 *db = NULL;

    write_file(dir, g_bytes_get_data(fixture, NULL), g_bytes_get_size(fixture));
    g_assert_cmpint(sqlite3_open(path, &db), ==, SQLITE_OK);
    g_assert_cmpint(sqlite3_exec(db, sql, NULL, NULL, NULL), ==, SQLITE_OK);
    sqlite3_close(db);
}

static void test_phases_from_version_3(void)
{
    static const struct {
        const char *assignments;
        Phase phase;
        gboolean adopted;
        gboolean unselected;
    } rows[] = {
        { "drained = 0, reason = NULL, told = 'would drain;drain failed;'", PHASE_OPEN, 0, 0 },
        { "drained = 0, reason = NULL, told = '', held_told = 5", PHASE_OVER_CAP, 0, 0 },
        { "standing = 'kept out', held_told = 5", PHASE_DRAINED, 0, 0 },
        { "standing = NULL, told = 'would drain;'", PHASE_DRAINED, TRUE, 0 },
        { "standing = 'not followed: the settings no longer select'", PHASE_DRAINED, 0, TRUE },
        { "standing = 'rebooting'", PHASE_REBOOTING, 0, 0 },
        { "passes = 1", PHASE_PROVING, 0, 0 },
        { "passes = 1, told = 'drained;needs replacement;'", PHASE_PROVING, 0, 0 },
        { "passes = 3, test_open = 1", PHASE_TESTING, 0, 0 },
        { "passes = 3, standing = 'kept out: for a person to resume'", PHASE_WAITING, 0, 0 },
        { "told = 'drained;needs replacement;'", PHASE_NEEDS_REPLACEMENT, 0, 0 },
        { "told = 'drained;needs replacement;', reason = NULL", PHASE_HANDED_OVER, 0, 0 },
    };

    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *dir = g_strdup_printf("phase-%u", i);
        g_autoptr(Store) store = NULL;
        g_autoptr(GPtrArray) cases = NULL;
        const Incident *incident = NULL;

        copy_and_change(3, dir, rows[i].assignments);
        store = must_open(dir, STORE_WRITE);
        cases = load(store, "gpu02", THEN);
        incident = ((Case *)cases->pdata[0])->history->incident;
        g_assert_cmpstr(phase_names[incident->phase], ==, phase_names[rows[i].phase]);
        g_assert_cmpint(gpu_id_array_find(incident->worn, PCI) != NULL, ==,
                        strstr(rows[i].assignments, "needs replacement") != NULL);
        g_assert_cmpint(incident->adopted, ==, rows[i].adopted);
        g_assert_cmpint(incident->unselected, ==, rows[i].unselected);
    }
}

static void test_software_fault_from_version_3(void)
{
    g_autoptr(Store) store = NULL;
    g_autoptr(GPtrArray) open = NULL;

    copy_and_change(3, "software", "code = 'driver-mismatch', told = 'needs replacement;'");
    store = must_open("software", STORE_WRITE);
    open = store_load_open_incidents(store, NULL);
    const Incident *incident = open->pdata[0];
    g_assert_true(incident->outlived && incident->worn->len == 0);
    g_assert_cmpint(incident->finding->remedy, ==, REMEDY_REBOOT);
}

static void test_use_from_version_3(void)
{
    g_autoptr(GPtrArray) workloads = workload_array_new();
    const Workload *task = add_task(workloads);
    Workload *resumed = workload_new(WORKLOAD_SLURM_JOB, "92", "1699990000");

    resumed->user = g_strdup("bob");
    resumed->launched = THEN - 10000;
    resumed->started = THEN;
    g_ptr_array_add(workloads, resumed);
    copy_and_change(
        3, "use",
        "passes = 0; INSERT INTO waste VALUES (19674, 'alice', 900, 800, 700),"
        " (19675, 'alice', 90, 80, 70), (19675, 'bob', 9, 8, 7);"
        "INSERT INTO workloads VALUES ('slurm-job 91 1700000000', 1700000900, 1700000600),"
        " ('slurm-job 92 1700000000', 1700000900, 0); UPDATE sweep SET tried = 1700000900;"
        "INSERT INTO samples VALUES ('slurm-job 91 1700000000', 'gpu01', 1, 0, 0,"
        " '1700000300:7 300:2619 300:nan ', NULL, 'GPU-a', NULL, 0, NULL, -1, -1, 5, 9);"
        "UPDATE incidents SET passes = 0");
    g_autoptr(Store) store = must_open("use", STORE_WRITE);
    g_autoptr(GPtrArray) sums = store_load_waste(store, 0, G_MAXINT64, NULL);
    const Waste *alice = sums->pdata[0];
    g_assert_cmpuint(sums->len, ==, 2);
    g_assert_cmpstr(alice->user, ==, "alice");
    g_assert_true(alice->sum.held_s == 990 && alice->sum.use.seconds == 880 &&
                  alice->sum.idle_s == 770 && alice->measured_s == 0 && !alice->account);

    /* The last sweep was in the 23rd hour of its day. */
    g_autoptr(GPtrArray) last = store_load_waste(store, THEN, G_MAXINT64, NULL);
    g_assert_cmpfloat(((const Waste *)last->pdata[0])->sum.held_s, ==, 90 - 86);

    g_assert_true(store_load_workloads(store, workloads, NULL));
    g_assert_cmpint(resumed->counted, ==, THEN + 900);
    const GArray *points = holding_gpu(task->holdings->pdata[0], 0)->samples.points;
    g_assert_true(task->counted == THEN + 900 && task->warnings.notified == THEN + 600);
    g_assert_cmpfloat(task->life.held_s, ==, 2 * 900);
    g_assert_true(points->len == 2 && g_array_index(points, Point, 0).percent == 7);
    g_assert_true(g_array_index(points, Point, 1).time == THEN + 900 &&
                  isnan(g_array_index(points, Point, 1).percent));
}

/* Both runs have loaded the job before either has saved it. */
static void test_time_is_counted_once(void)
{
    g_autoptr(Store) store = must_open("once", STORE_WRITE);

    write_task(store);
    write_task(store);
    g_autoptr(GPtrArray) sums = store_load_waste(store, 0, G_MAXINT64, NULL);
    g_assert_cmpfloat(((const Waste *)sums->pdata[0])->sum.held_s, ==, 600);
    check_task(store);
}

static void test_unknown_phase(void)
{
    g_autoptr(Store) store = NULL;
    g_autoptr(GError) error = NULL;

    copy_and_change(schema_version(), "unknown-phase", "phase = 'asleep'");
    store = must_open("unknown-phase", STORE_READ);
    g_assert_null(store_load_open_incidents(store, &error));
    assert_contains(error->message, "unknown phase");
}

static void test_round_trip(void)
{
    fill("round-trip");
    check_whole("round-trip", STORE_READ);
    check_third_step("round-trip", schema_version());
    check_sixth_step("round-trip", schema_version());
    check_seventh_step("round-trip", schema_version());
    check_tenth_step("round-trip", schema_version());
}

static void test_next_overview(void)
{
    g_autoptr(Store) store = must_open("overview", STORE_WRITE);
    g_autoptr(Overview) next = overview_new();
    g_autoptr(Overview) kept = NULL;

    write_overview(store);
    add_node(next, "gpu03", THEN + 4 * HOUR);
    next->failure = g_strdup("no Slurm");
    g_assert_true(store_save_overview(store, next, TRUE, NULL));
    kept = store_load_overview(store, NULL);
    check_overview(kept);
    g_assert_cmpstr(kept->failure, ==, "no Slurm");
    g_assert_cmpint(store_load_last_complete(store, NULL, NULL), ==, THEN + 3 * HOUR);

    g_clear_pointer(&next->failure, g_free);
    g_assert_true(store_save_overview(store, next, FALSE, NULL));
    g_assert_cmpint(store_load_last_complete(store, NULL, NULL), ==, THEN + 4 * HOUR);
    g_assert_cmpint(store_load_last_complete(store, "gpu02", NULL), ==, THEN + 3 * HOUR);
    g_assert_true(store_save_overview(store, next, TRUE, NULL));
    g_assert_cmpint(store_load_last_complete(store, "gpu02", NULL), ==, 0);
}

static void assert_uses_indexes(Store *store, const char *sql)
{
    g_autofree char *explain = g_strconcat("EXPLAIN QUERY PLAN ", sql, NULL);
    sqlite3_stmt *plan = NULL;

    g_assert_cmpint(sqlite3_prepare_v2(store->db, explain, -1, &plan, NULL), ==, SQLITE_OK);
    while (sqlite3_step(plan) == SQLITE_ROW) {
        const char *step = (const char *)sqlite3_column_text(plan, 3);

        if (g_regex_match_simple(
                "^SCAN (TABLE )?(incidents|events|evidence|placements|samples|waste|records"
                "|test_runs|tested_gpus)\\b(?!.*(incidents_open|test_runs_(open|latest)))",
                step, 0, 0))
            g_error("%s: %s", sql, step);
    }
    sqlite3_finalize(plan);
}

/* What "status", "history NODE" and "jobs" ask never reads through a table that grows. */
static void test_plans(void)
{
    g_autoptr(Store) store = must_open("plans", STORE_WRITE);
    g_autoptr(GPtrArray) workloads = workload_array_new();
    g_autoptr(GList) statements = NULL;

    add_task(workloads);
    g_assert_true(store_load_workloads(store, workloads, NULL));
    g_ptr_array_unref(load(store, "gpu01", THEN));
    g_ptr_array_unref(store_load_open_incidents(store, NULL));
    g_ptr_array_unref(store_load_events(store, "gpu01", THEN, NULL));
    g_ptr_array_unref(store_load_placements(store, "gpu01", NULL));
    g_ptr_array_unref(store_load_notes(store, "gpu01", THEN, NULL));
    g_ptr_array_unref(store_load_incident_notes(store, 1, NULL));
    g_ptr_array_unref(store_load_waste(store, THEN, G_MAXINT64, NULL));
    g_ptr_array_unref(store_load_records(store, "88", NULL, NULL));
    g_ptr_array_unref(store_load_unpublished(store, 1, NULL));
    g_ptr_array_unref(store_load_incident_impacts(store, 1, NULL));
    g_ptr_array_unref(store_load_impacts(store, "gpu01", THEN, NULL));
    g_ptr_array_unref(store_load_job_impacts(store, 88, NULL));
    g_ptr_array_unref(store_load_unmailed_impacts(store, NULL));
    g_ptr_array_unref(store_load_open_runs(store, NULL));
    g_ptr_array_unref(store_load_latest_runs(store, NULL));
    g_ptr_array_unref(store_load_test_history(store, "gpu01", THEN, NULL));
    statements = g_hash_table_get_keys(store->statements);
    g_assert_cmpuint(g_list_length(statements), >=, 10);
    for (const GList *link = statements; link; link = link->next)
        assert_uses_indexes(store, link->data);
}

static void test_prune(void)
{
    g_autoptr(Store) store = NULL;
    g_autofree char *left = NULL;

    fill("prune");
    store = must_open("prune", STORE_WRITE);
    g_assert_true(store_prune(store, THEN + 2 * HOUR - 1, NULL));
    check_whole("prune", STORE_READ);
    g_assert_true(store_prune(store, THEN + 99 * HOUR, NULL));
    left = ask("prune", STORE_READ,
               "SELECT node FROM incidents UNION ALL SELECT kind FROM events UNION ALL"
               " SELECT text FROM evidence UNION ALL SELECT serial FROM placements UNION ALL"
               " SELECT 'impact ' || node FROM impacts UNION ALL SELECT handle FROM hits UNION ALL"
               " SELECT text FROM notes UNION ALL SELECT vbios FROM makes UNION ALL"
               " SELECT 'told ' || incident FROM announced UNION ALL"
               " SELECT node FROM silences UNION ALL SELECT message_id FROM outbox ORDER BY 1");
    g_assert_cmpstr(left, ==,
                    "1650001\n1650002\n1@example.org\n1@example.org\n1@example.org\n"
                    "70_1\n96.00.74\nRMA 'é'\ndrained\ngpu02\nimpact gpu02\nthe evidence\n\n");
}

static void assert_refused(const char *bytes, gsize length, const char *words, CheckerError code)
{
    g_autoptr(GBytes) before = g_bytes_new(bytes, length);
    g_autoptr(GError) error = NULL;

    write_file("refused", bytes, length);
    g_assert_null(store_open("refused", STORE_WRITE, &error));
    assert_contains(error->message, "refused/gpu-checker.db");
    assert_contains(error->message, words);
    g_assert_cmpint(error_code(error), ==, code);
    assert_unchanged("refused", before);
}

static void test_refused(void)
{
    const gsize page = 4096;
    const gsize application_id = 68;
    gsize length = 0;
    g_autofree char *bytes = NULL;

    fill("intact");
    bytes = g_bytes_unref_to_data(read_file("intact"), &length);
    assert_refused("S", 1, "corrupt", CHECKER_ERROR_FAILED);
    assert_refused(bytes, length / 2, "malformed", CHECKER_ERROR_FAILED);
    assert_refused(bytes + 1, length - 1, "not a database", CHECKER_ERROR_FAILED);
    bytes[VERSION_BYTE]++;
    assert_refused(bytes, length, "newer", CHECKER_ERROR_VERSION);
    bytes[VERSION_BYTE]--;
    bytes[application_id]++;
    assert_refused(bytes, length, "not a gpu-checker store", CHECKER_ERROR_FAILED);
    bytes[application_id]--;
    bytes[3 * page] = 'X';
    assert_refused(bytes, length, "corrupt", CHECKER_ERROR_FAILED);
}

static void test_large_store_is_checked_daily(void)
{
    g_autoptr(Store) store = must_open("large", STORE_WRITE);
    g_autoptr(GError) error = NULL;
    gsize length = 0;

    sql_script(store, "INSERT INTO evidence (text) VALUES (zeroblob(9000000));"
                      "CREATE TABLE last (number)");
    g_clear_pointer(&store, store_close);
    store = must_open("large", STORE_WRITE);
    g_clear_pointer(&store, store_close);
    g_autofree char *bytes = g_bytes_unref_to_data(read_file("large"), &length);
    bytes[length - 4096] = 'X';
    write_file("large", bytes, length);
    store = must_open("large", STORE_WRITE);
    sql_script(store, "UPDATE sweep SET checked = checked - 86400");
    g_assert_true(sql_check(store, NULL));
    g_assert_null(store_open("large", STORE_WRITE, &error));
    assert_contains(error->message, "corrupt");
}

/* A result is never kept without its notice. */
static void test_full(void)
{
    g_autoptr(Store) store = NULL;
    g_autoptr(GPtrArray) cases = NULL;
    g_autoptr(GPtrArray) open = NULL;
    g_autoptr(GError) error = NULL;
    g_autofree char *long_text = g_strnfill(100000, 'x');
    Case *c = NULL;

    fill("full");
    store = must_open("full", STORE_WRITE);
    sql_script(store, "PRAGMA max_page_count = 1");
    cases = load(store, "gpu04", THEN);
    c = cases->pdata[0];
    c->history->incident = begin_incident(c, THEN);
    add_event(c, EVENT_DRAINED, long_text, THEN);
    g_assert_false(store_save_cases(store, cases, THEN, &error));
    assert_contains(error->message, "full");
    g_assert_cmpuint(c->events_saved, ==, 0);
    open = store_load_open_incidents(store, NULL);
    g_assert_cmpuint(open->len, ==, 1);
    check_whole("full", STORE_WRITE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    if (argc == 3 && g_str_equal(argv[1], "--write-fixture")) {
        fill(argv[2]);
        return 0;
    }
    g_test_add_func("/store/phases-from-version-3", test_phases_from_version_3);
    g_test_add_func("/store/software-fault-from-version-3", test_software_fault_from_version_3);
    g_test_add_func("/store/use-from-version-3", test_use_from_version_3);
    g_test_add_func("/store/time-is-counted-once", test_time_is_counted_once);
    g_test_add_func("/store/unknown-phase", test_unknown_phase);
    g_test_add_func("/store/round-trip", test_round_trip);
    g_test_add_func("/store/fixtures", test_fixtures);
    g_test_add_func("/store/next-overview", test_next_overview);
    g_test_add_func("/store/plans", test_plans);
    g_test_add_func("/store/prune", test_prune);
    g_test_add_func("/store/refused", test_refused);
    g_test_add_func("/store/large-is-checked-daily", test_large_store_is_checked_daily);
    g_test_add_func("/store/full", test_full);
    return scratch_run_tests();
}
