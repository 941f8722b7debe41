/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cuda/steps.h"

#include <ctype.h>
#include <unistd.h>

#include "cuda/exercises.h"
#include "cuda/numa.h"
#include "cuda/say.h"

void steps_list_gpus(Crew *crew)
{
    int count = 0;

    CUDA(cuInit, (0));
    CUDA(cuDeviceGetCount, (&count));
    if (count < 1 || count > MAX_GPUS)
        say_error_and_exit("CUDA sees %d GPUs", count);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        char *pci = crew->gpus[ordinal].pci;

        CUDA(cuDeviceGetPCIBusId, (pci, sizeof crew->gpus->pci - 1, device_id(ordinal)));
        for (char *at = pci; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        say_line("gpu %s", pci);
    }
    crew->count = count;
    /* Without persistence mode, the driver would shut the GPUs down if this process ended now. */
    worker_await_turn(&crew->lister);
    _exit(STATUS_PASSED);
}

static bool can_access(int ordinal, int peer)
{
    int can = 0;

    CUDA(cuDeviceCanAccessPeer, (&can, device_id(ordinal), device_id(peer)));
    return can;
}

/* A GPU that has failed is left alone, or it would take this one's result with it. */
static bool can_copy_to(const Crew *crew, int ordinal, int peer)
{
    return peer != ordinal && crew->gpus[peer].status == STATUS_PASSED &&
           can_access(ordinal, peer) && can_access(peer, ordinal);
}

static double copy_to_peer(const Crew *crew, const Device *device, int peer)
{
    Device other;

    device_open(&other, peer, crew->gpus[peer].pci);

    double speed = exercise_peer_copies(device, &other);
    device_close(&other);
    return speed;
}

/*
 * The faster of the two neighbours counts. Where bridges or switches join GPUs in pairs, the other
 * link is slow by design, and a GPU with a bad link must not make its neighbour look slow.
 */
static void copy_to_neighbours(const Crew *crew, int ordinal)
{
    int next = (ordinal + 1) % crew->count;
    int previous = (ordinal + crew->count - 1) % crew->count;
    bool to_next = can_copy_to(crew, ordinal, next);
    bool to_previous = previous != next && can_copy_to(crew, ordinal, previous);
    Device device;

    if (!to_next && !to_previous)
        return;
    device_open(&device, ordinal, crew->gpus[ordinal].pci);

    double next_speed = to_next ? copy_to_peer(crew, &device, next) : 0;
    double previous_speed = to_previous ? copy_to_peer(crew, &device, previous) : 0;
    say_speed("peer", next_speed > previous_speed ? next_speed : previous_speed, "GB/s");
    device_close(&device);
}

void steps_test_gpu(Crew *crew, int ordinal, int seconds)
{
    Worker *self = &crew->gpus[ordinal];
    Device device;

    say_set_gpu(self->pci);
    numa_prefer_near(self->pci);
    CUDA(cuInit, (0));
    device_open(&device, ordinal, self->pci);
    exercise_memory(&device);
    exercise_product(&device, seconds);

    worker_await_turn(self);
    exercise_host_copies(&device);
    /* In exclusive-process mode, its neighbours could not open it otherwise. */
    device_close(&device);

    worker_await_turn(self);
    copy_to_neighbours(crew, ordinal);
    say_line("passed %s", self->pci);
    _exit(STATUS_PASSED);
}
