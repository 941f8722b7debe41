/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The poll loop: starts the requests that are due, reads the workers, and keeps the deadlines. */
#include "probe/prober.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

#include "probe/command.h"
#include "probe/framing.h"
#include "probe/script.h"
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
    gint64 quiet_ms; /* the deadline for its next sign of progress */
    gint64 final_ms;
} Slot;

struct Prober {
    const Settings *settings;
    TransportFunc func;
    gconstpointer transport;
    SshTransport *ssh;
    HostKeys *host_keys;
    NewKeys new_keys;
    int grace_s;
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

Prober *prober_new(const Settings *settings, Transport transport, NewKeys new_keys, GError **error)
{
    g_autoptr(Prober) prober = NULL;

    g_return_val_if_fail(settings, NULL);
    g_return_val_if_fail(transport != TRANSPORT_COMMAND || settings->probe.command, NULL);

    prober = g_new0(Prober, 1);
    prober->settings = settings;
    prober->new_keys = new_keys;
    prober->grace_s = transport == TRANSPORT_LOCAL ? LOCAL_GRACE_S : REPORT_GRACE_S;
    prober->slot_count = count_possible_workers((guint)settings->ssh.fanout);
    prober->slots = g_new0(Slot, prober->slot_count);
    if (transport != TRANSPORT_SSH) {
        prober->func = command_transport;
        prober->transport = transport == TRANSPORT_COMMAND ? settings->probe.command : NULL;
        return g_steal_pointer(&prober);
    }
    prober->host_keys = host_keys_load(settings, error);
    if (prober->host_keys)
        prober->ssh = ssh_transport_new(&settings->ssh, prober->host_keys, error);
    prober->func = ssh_transport;
    prober->transport = prober->ssh;
    return prober->ssh ? g_steal_pointer(&prober) : NULL;
}

void prober_free(Prober *prober)
{
    if (!prober)
        return;
    g_list_free_full(prober->waiting.head, g_free);
    ssh_transport_free(prober->ssh);
    host_keys_free(prober->host_keys);
    g_free(prober->slots);
    g_free(prober);
}

void prober_add(Prober *prober, const ProbeRequest *request)
{
    Task *task = NULL;
    GList *before = NULL;

    g_return_if_fail(prober && request && request->node);

    task = g_new(Task, 1);
    before = prober->waiting.tail;
    *task = (Task){ *request, clock_after_s(request->delay_s) };
    while (before && ((Task *)before->data)->start_ms > task->start_ms)
        before = before->prev;
    g_queue_insert_after(&prober->waiting, before, task);
}

/* Gives the caller the evidence that the slot's task has so far. */
static void finish_task(Prober *prober, Slot *slot, CheckerError code, const char *cause)
{
    g_autofree Task *task = g_steal_pointer(&slot->task);
    g_autoptr(Framing) framing = g_steal_pointer(&slot->framing);
    Evidence *evidence = NULL;

    if (!task)
        return;
    evidence = framing_close(framing, code, cause);
    evidence->taken = clock_now();
    g_clear_pointer(&slot->stage, g_free);
    prober->done(&task->request, evidence, prober->data);
}

static void abandon(Prober *prober, Slot *slot, CheckerError code, const char *cause)
{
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
    int login_s = prober->transport ? 2 * settings->ssh.connect_timeout_s : 0;

    slot->busy = TRUE;
    slot->task = task;
    slot->framing = framing_new(node->name, mark);
    slot->received = 0;
    slot->quiet_ms = clock_after_s(settings->ssh.connect_timeout_s);
    slot->final_ms = clock_after_s((gint64)script_budget_s(settings, &task->request) + login_s +
                                   prober->grace_s);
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
        if (!slot->worker.pid &&
            !worker_start(&slot->worker, prober->func, prober->transport, &error) &&
            any_busy(prober))
            break;
        start(prober, slot, g_queue_pop_head(&prober->waiting), error);
    }
    return G_MAXINT64;
}

static void keep_host_key(Prober *prober, const char *line)
{
    g_autoptr(GError) error = NULL;

    if (prober->new_keys == NEW_KEYS_FORGET || host_keys_remember(prober->host_keys, line, &error))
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
        host_keys_add_matches(prober->host_keys, packet->payload);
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
    gint64 polled_ms = 0;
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
    poll(polls, prober->slot_count, clock_left_ms(wake_ms));
    polled_ms = clock_ms();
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

void prober_run(Prober *prober, ProbeDone done, gpointer data)
{
    g_autofree struct pollfd *polls = NULL;
    g_autofree Packet *packet = NULL;

    g_return_if_fail(prober && done);

    polls = g_new(struct pollfd, prober->slot_count);
    packet = g_new(Packet, 1);
    prober->done = done;
    prober->data = data;
    while (has_tasks(prober) && poll_workers(prober, start_due(prober), polls, packet))
        continue;
    for (guint i = 0; i < prober->slot_count; i++)
        abandon(prober, &prober->slots[i], CHECKER_ERROR_FAILED, NULL);
    if (prober->ssh && prober->new_keys == NEW_KEYS_KEEP)
        host_keys_save_matches(prober->host_keys);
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
