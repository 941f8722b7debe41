/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Multiplies two matrices of whole numbers again and again, and checks each product. */
#include <inttypes.h>

#include "cuda/exercises.h"
#include "cuda/monotonic.h"
#include "cuda/say.h"
#include "cuda/workload.h"

typedef struct {
    size_t order;
    DeviceBuffer matrices;
    uint64_t checksum;
} Product;

static size_t matrices_bytes(size_t order)
{
    return 2 * order * order * sizeof(uint32_t);
}

/* By the total memory and not the free, so that like GPUs do the same work. */
static size_t choose_order(const Device *device)
{
    size_t order = MAX_ORDER;

    while (order > MIN_ORDER && matrices_bytes(order) > device->total_bytes / 16)
        order /= 2;
    return order;
}

/* With the weights as vectors u and v, the checksum u(AB)v is (uA)(Bv), which needs no product. */
static uint64_t compute_checksum(size_t order)
{
    uint64_t checksum = 0;

    for (size_t k = 0; k < order; k++) {
        uint64_t left = 0;
        uint64_t right = 0;

        for (size_t i = 0; i < order; i++) {
            left += row_weight(i) * matrix_entry(k * order + i);
            right += column_weight(i) * matrix_entry((order + k) * order + i);
        }
        checksum += left * right;
    }
    return checksum;
}

/* Gives its seconds. The round is the salt, so that an earlier round's sums cannot pass. */
static double multiply_once(const Device *device, const Product *product, uint64_t round)
{
    device_start_timer(device);
    device_launch(device, "multiply", product->matrices, product->order, round);

    double seconds = device_stop_timer(device);
    uint64_t checksum = device_add_sums(device) - round * device->threads;
    if (checksum != product->checksum)
        say_wrong_and_exit("arithmetic",
                           "matrix product %" PRIu64 " has the checksum %016" PRIx64
                           ", and the CPU gives %016" PRIx64,
                           round, checksum, product->checksum);
    return seconds;
}

void exercise_product(const Device *device, int seconds)
{
    size_t order = choose_order(device);
    Product product = { order, device_allocate(device, matrices_bytes(order)),
                        compute_checksum(order) };
    double start = monotonic_s();
    uint64_t round = 1;
    double operations = 0;
    double busy_s = 0;

    device_launch(device, "write_matrices", product.matrices, order, 0);
    /* The first half is not timed: the clocks rise, and then fall if the GPU gets too hot. */
    do {
        multiply_once(device, &product, round++);
    } while (monotonic_s() < start + seconds / 2.0);
    do {
        busy_s += multiply_once(device, &product, round++);
        operations += 2.0 * (double)(order * order * order);
    } while (monotonic_s() < start + seconds);
    say_speed("compute", operations / busy_s, "Gop/s");
    device_free(device, product.matrices);
}
