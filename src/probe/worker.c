/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "probe/wire.h"
#include "util/child.h"
#include "util/text.h"

static void end_group(int number)
{
    (void)signal(number, SIG_DFL);
    kill(0, number);
}

/*
 * A session of its own keeps a site's ssh command from prompting on our terminal, and makes a
 * process group that ends as one, also when the prober is killed outright.
 */
static void detach(void)
{
    int null = open("/dev/null", O_RDWR);
    sigset_t none;

    if (setsid() < 0)
        _exit(1);
    (void)signal(SIGTERM, end_group);
    /* Whoever started us may have blocked it. */
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (null > STDERR_FILENO) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
        close(null);
    }
}

static void serve(int wire, TransportFunc func, gconstpointer transport)
{
    g_autofree WirePacket *packet = g_new(WirePacket, 1);
    g_autoptr(GString) script = g_string_new(NULL);
    g_autofree char *name = NULL;
    g_autofree char *address = NULL;

    while (wire_receive(wire, packet)) {
        g_autoptr(GError) end = NULL;

        if (packet->type == WIRE_NAME)
            text_set(&name, packet->payload);
        if (packet->type == WIRE_ADDRESS)
            text_set(&address, packet->payload);
        if (packet->type == WIRE_SCRIPT)
            g_string_append(script, packet->payload);
        if (packet->type != WIRE_GO)
            continue;
        func(transport, &(Errand){ wire, name, address, script->str }, &end);
        wire_send_failure(wire, WIRE_END, error_code(end), end->message);
        g_string_truncate(script, 0);
    }
}

gboolean worker_start(Worker *worker, TransportFunc func, gconstpointer transport, GError **error)
{
    int ends[2];
    pid_t pid = 0;

    if (!wire_open(ends, error))
        return FALSE;
    pid = child_fork(ends[1], error);
    if (pid == 0) {
        detach();
        serve(ends[1], func, transport);
        _exit(0);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return FALSE;
    }
    *worker = (Worker){ pid, ends[0] };
    return TRUE;
}

gboolean worker_send(const Worker *worker, const char *name, const char *address,
                     const char *script)
{
    return wire_send(worker->wire, WIRE_NAME, name, -1) &&
           wire_send(worker->wire, WIRE_ADDRESS, address, -1) &&
           wire_send(worker->wire, WIRE_SCRIPT, script, -1) &&
           wire_send(worker->wire, WIRE_GO, "", 0);
}

void worker_stop(Worker *worker)
{
    if (!worker->pid)
        return;
    /* Not SIGKILL: a local probe still has its nvidia-smi to end. */
    kill(-worker->pid, SIGTERM);
    child_kill(worker->pid);
    close(worker->wire);
    *worker = (Worker){ 0, -1 };
}
