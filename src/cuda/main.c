/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * gpu-checker-load, the built-in load test. It may be sent to a node for one run, so it needs only
 * the C library and the driver. Each GPU has its own process, so that one which hangs or crashes
 * does not hide the results of the others.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "cuda/digits.h"
#include "cuda/driver.h"
#include "cuda/monotonic.h"
#include "cuda/say.h"
#include "cuda/steps.h"
#include "cuda/workload.h"

#define PROGRAM PACKAGE_NAME "-load"
#define USAGE "Usage: " PROGRAM " [--grace SECONDS] SECONDS\n"

enum { DEFAULT_GRACE_S = 60 };

typedef struct {
    int seconds;
    int grace_s;
} Options;

static void print_help(void)
{
    printf(USAGE
           "\n"
           "Tests every NVIDIA GPU that CUDA sees. All at once, each must hold a pattern in\n"
           "most of its memory, and multiply matrices for SECONDS with the result that the\n"
           "CPU gives. Then each in turn copies to and from the host and to its neighbours.\n"
           "It prints their speeds, and does not compare them. Run it only on idle GPUs.\n"
           "\n"
           "  --grace SECONDS  how long a step may overrun before it counts as hung (%d)\n"
           "  -h, --help       print this\n"
           "\n"
           "Exit status: 0 passed, 1 a wrong result, 2 bad usage, 3 not every GPU was tested.\n",
           DEFAULT_GRACE_S);
}

static bool parse_options(int count, char **words, Options *options)
{
    options->grace_s = DEFAULT_GRACE_S;
    if (count == 3 && strcmp(words[0], "--grace") == 0)
        options->grace_s = digits_parse(words[1], '\0');
    else if (count != 1)
        return false;
    options->seconds = digits_parse(words[count - 1], '\0');
    return options->seconds >= 0 && options->grace_s > 0;
}

static Crew *share_crew(void)
{
    Crew *crew =
        mmap(NULL, sizeof *crew, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (crew == MAP_FAILED)
        say_error_and_exit("cannot map memory: %s", strerror(errno));
    return crew;
}

static bool list_gpus(Crew *crew, const Options *options)
{
    if (worker_fork(&crew->lister))
        steps_list_gpus(crew);
    worker_await_step(&crew->lister, monotonic_s() + options->grace_s);
    return !crew->lister.has_ended;
}

static void load_all_at_once(Crew *crew, const Options *options)
{
    double deadline = monotonic_s() + options->seconds + options->grace_s;

    for (int i = 0; i < crew->count; i++) {
        if (worker_fork(&crew->gpus[i]))
            steps_test_gpu(crew, i, options->seconds);
    }
    for (int i = 0; i < crew->count; i++)
        worker_await_step(&crew->gpus[i], deadline);
}

static void run_step(Worker *worker, const Options *options)
{
    worker_allow_step(worker);
    worker_await_step(worker, monotonic_s() + options->grace_s);
}

/* GPUs share switches and the host's memory, and would slow each other down. */
static void copy_in_turns(Crew *crew, const Options *options)
{
    for (int step = 0; step < COPY_STEPS; step++) {
        for (int i = 0; i < crew->count; i++)
            run_step(&crew->gpus[i], options);
    }
}

static int worst_status(const Crew *crew)
{
    int status = STATUS_PASSED;

    for (int i = 0; i < crew->count; i++) {
        if (crew->gpus[i].status == STATUS_WRONG)
            return STATUS_WRONG;
        if (crew->gpus[i].status != STATUS_PASSED)
            status = STATUS_UNKNOWN;
    }
    return status;
}

static int test_gpus(const Options *options)
{
    say_line(PROGRAM " format %d workload %d", FORMAT_VERSION, WORKLOAD_VERSION);
    cuda_driver_load();

    Crew *crew = share_crew();
    if (!list_gpus(crew, options))
        return STATUS_UNKNOWN;
    load_all_at_once(crew, options);
    copy_in_turns(crew, options);
    run_step(&crew->lister, options);
    say_line("end %d", crew->count);
    return worst_status(crew);
}

int main(int argc, char **argv)
{
    Options options;

    if (argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
        print_help();
        return STATUS_PASSED;
    }
    if (!parse_options(argc - 1, argv + 1, &options)) {
        fputs(USAGE, stderr);
        return STATUS_USAGE;
    }
    return test_gpus(&options);
}
