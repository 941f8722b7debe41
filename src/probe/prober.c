/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives each request that is due to a worker as a script, reads the answer, and keeps deadlines. */
#include "probe/prober.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

#include "probe/framing.h"
#include "probe/ssh/ssh.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

enum {
    /* How long after a step's limit the node may take to say that the step ran out of time. */
    REPORT_GRACE_S = 10,
    LOCAL_GRACE_S = 2,
    /* How long a worker may take to disconnect after the probe's last line. */
    DISCONNECT_S = 1,
    SPARE_DESCRIPTORS = 16,
    BATCH_US_PER_WORKER = 300,
    MAX_BATCH_US = 20000,
    PACKETS_PER_TURN = 32,
};

typedef struct {
    ProbeRequest request;
    gint64 start_ms; /* not before */
} Task;

/* A worker and what it is doing. It is free, probing (with a task), or disconnecting (busy). */
typedef struct {
    Worker worker;
    gboolean busy;
    Task *task;
    Framing *framing;
    char *stage; /* the failure to report at a deadline */
    CheckerError stage_code;
    gsize received;
    gboolean has_left_call; /* its last probe has left a call running */
    gint64 quiet_ms;        /* the deadline for its next sign of progress */
    gint64 final_ms;
} Slot;

struct Prober {
    const Settings *settings;
    SshTransport *ssh; /* NULL for the other transports */
    NewKeys new_keys;
    gint64 deadline_ms;
    GQueue waiting; /* Task, by start time */
    Slot *slots;
    guint slot_count;
    ProbeDone done;
    gpointer data;
};

/* Each worker takes a descriptor. Free ones are counted, since any number may be inherited. */
static guint count_possible_workers(guint wanted)
{
    struct rlimit files;
    guint unused = 0;
    rlim_t fd = 0;

    if (getrlimit(RLIMIT_NOFILE, &files) < 0)
        return wanted;
    for (; fd < files.rlim_max && unused < wanted + SPARE_DESCRIPTORS; fd++)
        unused += fcntl((int)fd, F_GETFD) < 0;
    files.rlim_cur = MAX(files.rlim_cur, fd);
    setrlimit(RLIMIT_NOFILE, &files);
    return unused > SPARE_DESCRIPTORS ? unused - SPARE_DESCRIPTORS : 1;
}

Prober *prober_new(const Settings *settings, NewKeys new_keys, GError **error)
{
    g_return_val_if_fail(settings, NULL);
    g_return_val_if_fail(settings->probe.transport != TRANSPORT_COMMAND || settings->probe.command,
                         NULL);
    g_autoptr(Prober) prober = g_new0(Prober, 1);
    prober->settings = settings;
    prober->new_keys = new_keys;
    prober->deadline_ms = CLOCK_NEVER;
    prober->slot_count = count_possible_workers((guint)settings->ssh.fanout);
    prober->slots = g_new0(Slot, prober->slot_count);
    if (settings->probe.transport == TRANSPORT_SSH) {
        prober->ssh = ssh_transport_new(settings, error);
        if (!prober->ssh)
            return NULL;
    }
    return g_steal_pointer(&prober);
}

void prober_set_deadline(Prober *prober, gint64 deadline_ms)
{
    prober->deadline_ms = deadline_ms;
}

static void task_free(Task *task)
{
    g_clear_pointer(&task->request.checks, g_ptr_array_unref);
    g_clear_pointer(&task->request.commands, g_ptr_array_unref);
    g_free(task);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Task, task_free)

void prober_free(Prober *prober)
{
    if (!prober)
        return;
    g_list_free_full(prober->waiting.head, (GDestroyNotify)task_free);
    g_clear_pointer(&prober->ssh, ssh_transport_free);
    g_free(prober->slots);
    g_free(prober);
}

void prober_add(Prober *prober, const ProbeRequest *request)
{
    g_return_if_fail(prober && request && request->node);
    Task *task = g_new(Task, 1);
    GList *before = prober->waiting.tail;
    *task = (Task){ *request, clock_after_s(request->delay_s) };
    if (request->checks)
        g_ptr_array_ref(request->checks);
    if (request->commands)
        g_ptr_array_ref(request->commands);
    while (before && ((Task *)before->data)->start_ms > task->start_ms)
        before = before->prev;
    g_queue_insert_after(&prober->waiting, before, task);
}

static gboolean was_cut(const Evidence *evidence)
{
    FOR_EACH (const Section, section, evidence->sections) {
        if (section->end == SECTION_CUT)
            return TRUE;
    }
    return FALSE;
}

/* Gives the caller the evidence that the slot's task has so far. */
static void finish_task(Prober *prober, Slot *slot, CheckerError code, const char *cause)
{
    g_autoptr(Task) task = g_steal_pointer(&slot->task);
    g_autoptr(Framing) framing = g_steal_pointer(&slot->framing);

    if (!task)
        return;
    Evidence *evidence = framing_close(framing, code, cause);
    evidence->taken = clock_now();
    if (framing->began_ms)
        evidence->began = evidence->taken - (clock_ms() - framing->began_ms) / 1000;
    slot->has_left_call = task->request.leave_calls && framing->finished && was_cut(evidence);
    g_clear_pointer(&slot->stage, g_free);
    prober->done(&task->request, evidence, prober->data);
}

static void abandon(Prober *prober, Slot *slot, CheckerError code, const char *cause)
{
    if (slot->has_left_call)
        worker_leave(&slot->worker);
    else
        worker_stop(&slot->worker);
    slot->busy = FALSE;
    finish_task(prober, slot, code, cause);
}

static gboolean any_busy(const Prober *prober)
{
    for (guint i = 0; i < prober->slot_count; i++) {
        if (prober->slots[i].busy)
            return TRUE;
    }
    return FALSE;
}

/* For the stages that the prober names itself, and that any transport has. */
static void set_stage(const Prober *prober, Slot *slot, const char *message)
{
    text_set(&slot->stage, message);
    slot->stage_code = prober->ssh ? CHECKER_ERROR_UNREACHABLE : CHECKER_ERROR_FAILED;
}

/* Without a worker, `no_worker` becomes the failure of the task. */
static void start(Prober *prober, Slot *slot, Task *task, const GError *no_worker)
{
    const Node *node = task->request.node;
    const Settings *settings = prober->settings;
    g_autofree char *mark = g_uuid_string_random();
    g_autofree char *script = script_build(settings, &task->request, mark);
    gboolean is_local = settings->probe.transport == TRANSPORT_LOCAL;
    int extra_s = is_local ? LOCAL_GRACE_S : 2 * settings->ssh.connect_timeout_s + REPORT_GRACE_S;

    slot->busy = TRUE;
    slot->task = task;
    slot->framing = framing_new(node->name, mark);
    slot->received = 0;
    slot->has_left_call = FALSE;
    slot->quiet_ms = clock_after_s(settings->ssh.connect_timeout_s);
    slot->final_ms = clock_after_s((gint64)script_budget_s(settings, &task->request) + extra_s);
    set_stage(prober, slot, "the probe timed out before it started");
    if (no_worker)
        abandon(prober, slot, CHECKER_ERROR_FAILED, no_worker->message);
    else if (!worker_assign(&slot->worker, node->name, node->address, script))
        abandon(prober, slot, CHECKER_ERROR_FAILED, "the worker process died");
}

/* A free slot, with a live worker if there is one. NULL if all are busy. */
static Slot *free_slot(const Prober *prober)
{
    Slot *found = NULL;

    for (Slot *slot = prober->slots; slot < prober->slots + prober->slot_count; slot++) {
        if (!slot->busy && slot->worker.pid)
            return slot;
        if (!slot->busy && !found)
            found = slot;
    }
    return found;
}

static gboolean start_worker(const Prober *prober, Worker *worker, GError **error)
{
    const ProbeSettings *probe = &prober->settings->probe;

    if (prober->ssh)
        return worker_start(worker, ssh_transport, prober->ssh, error);
    return worker_start(worker, worker_run_command,
                        probe->transport == TRANSPORT_COMMAND ? probe->command : NULL, error);
}

/* Starts what is due. Returns when the next is, if a slot is free for it. */
static gint64 start_due(Prober *prober)
{
    Task *task = NULL;
    Slot *slot = NULL;

    while ((task = g_queue_peek_head(&prober->waiting)) && (slot = free_slot(prober))) {
        g_autoptr(GError) error = NULL;

        if (task->start_ms > clock_ms())
            return task->start_ms;
        /* When this machine has no room for one more worker, the task waits for a busy one. */
        if (!slot->worker.pid && !start_worker(prober, &slot->worker, &error) && any_busy(prober))
            break;
        start(prober, slot, g_queue_pop_head(&prober->waiting), error);
    }
    return G_MAXINT64;
}

static void keep_host_key(Prober *prober, const char *line)
{
    g_autoptr(GError) error = NULL;

    if (prober->new_keys == NEW_KEYS_FORGET || host_keys_remember(prober->ssh, line, &error))
        return;
    if (prober->new_keys == NEW_KEYS_KEEP)
        log_problem("new host keys are not remembered: %s", error->message);
    prober->new_keys = NEW_KEYS_FORGET;
}

/*
 * Silence past a step's limit is the connection's fault and not the GPU's: a node whose
 * nvidia-smi hangs says so itself.
 */
static void take_output(Prober *prober, Slot *slot, const Packet *packet)
{
    Framing *framing = slot->framing;

    framing_feed(framing, packet->payload, packet->length, clock_ms());
    if (framing->finished) {
        slot->quiet_ms = slot->final_ms = clock_after_s(DISCONNECT_S);
        finish_task(prober, slot, CHECKER_ERROR_FAILED, NULL);
    } else if (framing->changed_ms) {
        gint64 allowed_s = (gint64)(framing->open ? framing->open_limit_s : 0) + REPORT_GRACE_S;

        slot->quiet_ms = framing->changed_ms + allowed_s * 1000;
        set_stage(prober, slot, "the node stopped answering");
    }
}

static void receive(Prober *prober, Slot *slot, Packet *packet)
{
    if (!worker_receive(slot->worker.channel, packet)) {
        abandon(prober, slot, CHECKER_ERROR_FAILED, "the worker process died");
        return;
    }
    slot->received += packet->length;
    if (packet->type == PACKET_END) {
        slot->busy = FALSE;
        finish_task(prober, slot, packet->code, packet->payload);
    } else if (!slot->task) {
        return;
    } else if (slot->received > PROBER_MAX_OUTPUT_BYTES) {
        g_autofree char *cause = g_strdup_printf("the node's output is over the limit of %d MiB",
                                                 PROBER_MAX_OUTPUT_BYTES >> 20);

        abandon(prober, slot, CHECKER_ERROR_FAILED, cause);
    } else if (packet->type == PACKET_STDOUT) {
        take_output(prober, slot, packet);
    } else if (packet->type == PACKET_STDERR) {
        framing_add_unframed(slot->framing, packet->payload, packet->length);
    } else if (packet->type == PACKET_HOST_KEY) {
        keep_host_key(prober, packet->payload);
    } else if (packet->type == PACKET_HOST_MATCHES) {
        host_keys_add_matches(prober->ssh, packet->payload);
    } else if (packet->type == PACKET_STAGE) {
        text_set(&slot->stage, packet->payload);
        slot->stage_code = packet->code;
    } else if (packet->type == PACKET_STARTED) {
        set_stage(prober, slot, "the login timed out before it ran the probe");
        slot->quiet_ms = clock_after_s(prober->settings->ssh.connect_timeout_s);
    }
}

/* Takes what is waiting, but leaves a turn to the other slots. */
static void receive_some(Prober *prober, Slot *slot, Packet *packet)
{
    struct pollfd more = { slot->worker.channel, POLLIN, 0 };
    int left = PACKETS_PER_TURN;

    do
        receive(prober, slot, packet);
    while (--left > 0 && slot->busy && poll(&more, 1, 0) > 0);
}

/* Waits for the busy workers, until `wake_ms` at the latest. FALSE if there is nothing to await. */
static gboolean poll_workers(Prober *prober, gint64 wake_ms, struct pollfd *polls, Packet *packet)
{
    guint busy = 0;

    for (guint i = 0; i < prober->slot_count; i++) {
        const Slot *slot = &prober->slots[i];

        polls[i] = (struct pollfd){ slot->busy ? slot->worker.channel : -1, POLLIN, 0 };
        busy += slot->busy;
        if (slot->busy)
            wake_ms = MIN(wake_ms, MIN(slot->quiet_ms, slot->final_ms));
    }
    if (wake_ms == G_MAXINT64)
        return FALSE;
    /* A node sends dozens of packets. A pause saves a poll of all the workers for each. */
    if (busy > 1)
        g_usleep(MIN(busy * BATCH_US_PER_WORKER, MAX_BATCH_US));
    poll(polls, prober->slot_count, clock_left_ms(MIN(wake_ms, prober->deadline_ms)));
    gint64 polled_ms = clock_ms();
    for (guint i = 0; i < prober->slot_count; i++) {
        Slot *slot = &prober->slots[i];

        if (polls[i].revents)
            receive_some(prober, slot, packet);
        /* Unread packets may be progress that we were too busy to see. */
        if (slot->busy &&
            (polled_ms >= slot->final_ms || (polled_ms >= slot->quiet_ms && !polls[i].revents)))
            abandon(prober, slot, slot->stage_code, slot->stage);
    }
    return TRUE;
}

static gboolean has_tasks(const Prober *prober)
{
    for (guint i = 0; i < prober->slot_count; i++) {
        if (prober->slots[i].task)
            return TRUE;
    }
    return prober->waiting.length > 0;
}

/* What a node has sent by now still counts. */
static void give_up(Prober *prober)
{
    static const char cause[] = "the sweep ran out of time for its probes; see sweep_timeout_s";
    Task *task = NULL;

    for (guint i = 0; i < prober->slot_count; i++)
        abandon(prober, &prober->slots[i], CHECKER_ERROR_FAILED, cause);
    while ((task = g_queue_pop_head(&prober->waiting))) {
        Slot slot = { .task = task, .framing = framing_new(task->request.node->name, "") };

        finish_task(prober, &slot, CHECKER_ERROR_FAILED, cause);
    }
}

void prober_run(Prober *prober, ProbeDone done, gpointer data)
{
    g_return_if_fail(prober && done);
    g_autofree struct pollfd *polls = g_new(struct pollfd, prober->slot_count);
    g_autofree Packet *packet = g_new(Packet, 1);
    prober->done = done;
    prober->data = data;
    while (has_tasks(prober) && clock_left_ms(prober->deadline_ms) > 0 &&
           poll_workers(prober, start_due(prober), polls, packet))
        continue;
    if (has_tasks(prober))
        give_up(prober);
    for (guint i = 0; i < prober->slot_count; i++)
        abandon(prober, &prober->slots[i], CHECKER_ERROR_FAILED, NULL);
    if (prober->ssh && prober->new_keys == NEW_KEYS_KEEP)
        host_keys_save_matches(prober->ssh);
}

static void keep_evidence(G_GNUC_UNUSED const ProbeRequest *request, Evidence *evidence,
                          gpointer data)
{
    *(Evidence **)data = evidence;
}

Evidence *prober_run_one(Prober *prober, const ProbeRequest *request)
{
    Evidence *evidence = NULL;

    prober_add(prober, request);
    prober_run(prober, keep_evidence, &evidence);
    return evidence;
}
