/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Times copies between a GPU and the host or another GPU. The fastest of several counts, since an
 * idle link is slow to wake. Each is checked, and overwrites other data, so that a lost one shows.
 */
#include <inttypes.h>

#include "cuda/exercises.h"
#include "cuda/say.h"
#include "cuda/workload.h"

#define MAX_COPY_BYTES ((size_t)256 << 20)
#define CORRUPT " had %" PRIu64 " of %zu words wrong"
#define CORRUPT_PEER "a copy from %s to %s" CORRUPT "; the cause may be either GPU, or their link"

enum { COPIES = 10 };

static size_t choose_bytes(const Device *device)
{
    return device->total_bytes / 16 < MAX_COPY_BYTES ? device->total_bytes / 16 : MAX_COPY_BYTES;
}

static void keep_best(double *per_second, size_t bytes, double seconds)
{
    if ((double)bytes / seconds > *per_second)
        *per_second = (double)bytes / seconds;
}

static double copy_to_gpu(const Device *device, DeviceBuffer buffer, uint64_t *host)
{
    size_t words = buffer.bytes / sizeof *host;
    double best = 0;

    for (size_t i = 0; i < words; i++)
        host[i] = pattern_word(i);
    for (int copy = 0; copy < COPIES; copy++) {
        device_write_pattern(device, buffer, UINT64_MAX);
        device_start_timer(device);
        CUDA(cuMemcpyHtoD_v2, (buffer.address, host, buffer.bytes));
        keep_best(&best, buffer.bytes, device_stop_timer(device));

        uint64_t wrong = device_count_wrong_words(device, buffer, 0);
        if (wrong > 0)
            say_wrong_and_exit("copy", "a copy from the host" CORRUPT, wrong, words);
    }
    return best;
}

static double copy_from_gpu(const Device *device, DeviceBuffer buffer, uint64_t *host)
{
    size_t words = buffer.bytes / sizeof *host;
    double best = 0;

    for (int copy = 0; copy < COPIES; copy++) {
        uint64_t salt = pattern_word(copy);
        uint64_t wrong = 0;

        device_write_pattern(device, buffer, salt);
        device_start_timer(device);
        CUDA(cuMemcpyDtoH_v2, (host, buffer.address, buffer.bytes));
        keep_best(&best, buffer.bytes, device_stop_timer(device));
        for (size_t i = 0; i < words; i++)
            wrong += host[i] != (pattern_word(i) ^ salt);
        if (wrong > 0)
            say_wrong_and_exit("copy", "a copy to the host" CORRUPT, wrong, words);
    }
    return best;
}

void exercise_host_copies(const Device *device)
{
    DeviceBuffer buffer = device_allocate(device, choose_bytes(device));
    void *host = NULL;

    CUDA(cuMemAllocHost_v2, (&host, buffer.bytes));
    say_speed("to_gpu", copy_to_gpu(device, buffer, host), "GB/s");
    say_speed("from_gpu", copy_from_gpu(device, buffer, host), "GB/s");
    CUDA(cuMemFreeHost, (host));
    device_free(device, buffer);
}

/* Without this, the driver copies by way of the host. */
static void enable_access(const Device *device, const Device *peer)
{
    device_select(device);
    CUDA(cuCtxEnablePeerAccess, (peer->context, 0));
}

static void disable_access(const Device *device, const Device *peer)
{
    device_select(device);
    CUDA(cuCtxDisablePeerAccess, (peer->context));
}

double exercise_peer_copies(const Device *from, const Device *to)
{
    DeviceBuffer source = device_allocate(from, choose_bytes(from));
    DeviceBuffer target = device_allocate(to, source.bytes);
    size_t words = source.bytes / sizeof(uint64_t);
    double best = 0;

    enable_access(from, to);
    enable_access(to, from);
    device_write_pattern(from, source, 0);
    for (int copy = 0; copy < COPIES; copy++) {
        device_write_pattern(to, target, UINT64_MAX);
        device_start_timer(from);
        CUDA(cuMemcpyPeerAsync,
             (target.address, to->context, source.address, from->context, source.bytes, NULL));
        keep_best(&best, source.bytes, device_stop_timer(from));

        uint64_t wrong = device_count_wrong_words(to, target, 0);
        if (wrong > 0) {
            say_line("wrong %s copy " CORRUPT_PEER, to->pci, from->pci, to->pci, wrong, words);
            say_wrong_and_exit("copy", CORRUPT_PEER, from->pci, to->pci, wrong, words);
        }
    }
    disable_access(from, to);
    disable_access(to, from);
    device_free(from, source);
    device_free(to, target);
    return best;
}
