/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One run of a load test on one node, and what it showed. Times are seconds since the epoch. */
#pragma once

#include "model/verdict.h"

/* What a test can time. The store has a column for each. */
typedef enum {
    MEASURE_COMPUTE,  /* matrix products, in billions of operations a second */
    MEASURE_TO_GPU,   /* copies from the host, in GB/s like the rest */
    MEASURE_FROM_GPU, /* copies to the host */
    MEASURE_PEER,     /* copies to another GPU */
    MEASURE_BUS,      /* NCCL's bus bandwidth, which all the GPUs of a run share */
    MEASURE_COUNT
} Measure;

typedef struct {
    const char *name;  /* in JSON, metrics and the store */
    const char *label; /* for people */
    const char *unit;
} MeasureInfo;

extern const MeasureInfo measures[MEASURE_COUNT];

typedef struct {
    GpuId id;
    char *model;      /* may be NULL */
    gboolean ignored; /* by ignore_gpus, so that it only keeps its place among the indexes */
    gboolean tested;  /* the test did its work there */
    double speeds[MEASURE_COUNT]; /* -1 if not measured */
} TestedGpu;

/* Adds one that is not tested and has no speeds to an array from tested_gpus_new(). */
TestedGpu *tested_gpus_add(GPtrArray *gpus, const GpuId *id, const char *model);
GPtrArray *tested_gpus_new(void) G_GNUC_WARN_UNUSED_RESULT;

/* The memo keeps the names. */
typedef enum {
    /* These fail the test. */
    PROBLEM_ARITHMETIC,
    PROBLEM_MEMORY,
    PROBLEM_COPY,
    PROBLEM_FAILURE, /* another hardware error that the tool names, or a command's exit status */
    /* These do not. */
    PROBLEM_WARNING, /* the tool calls a GPU slow, hot or noisy */
    PROBLEM_SETUP,   /* such as persistence mode that is off */
    PROBLEM_SLOW,    /* against like GPUs; no reader gives this or the next */
    PROBLEM_NO_RESULT,
} ProblemKind;

enum { MAX_PROBLEM_TEXT = 200 };

typedef struct {
    ProblemKind kind;
    GpuId gpu;  /* not known if it is about the whole node */
    char *text; /* cleaned, and at most about MAX_PROBLEM_TEXT bytes */

    /* Only in the memo; see model/test-memo.h. */
    char *test;
    gboolean is_builtin;
    gboolean was_drained; /* the node, when the test ran */
    gint64 time;
    gint64 passed; /* for a failure, when the test had last passed on the node; else 0 */
    gint64 until;  /* when it no longer counts; 0 for never */
} TestProblem;

/* Adds one to an array from test_problems_new(), and cleans the text. `gpu` may be NULL. */
TestProblem *test_problems_add(GPtrArray *problems, ProblemKind kind, const GpuId *gpu,
                               const char *text);
GPtrArray *test_problems_new(void) G_GNUC_WARN_UNUSED_RESULT;

gboolean problem_fails_test(ProblemKind kind);

/* The first that fails its test, or NULL. */
const TestProblem *test_problems_find_failure(const GPtrArray *problems);

/* The store keeps the names of both enums. */
typedef enum { ORIGIN_MANUAL, ORIGIN_SCHEDULE, ORIGIN_RESUME } TestOrigin;

typedef enum {
    RUN_RUNNING,
    RUN_PASSED,
    RUN_FAILED,
    RUN_UNKNOWN,
    RUN_GAVE_WAY, /* to a user's job, which is unknown too, but no sign of trouble */
} RunResult;

extern const char *const test_origin_names[];
extern const char *const run_result_names[];

typedef struct {
    char *token; /* random; it names the run in the store, in its job and on its node */
    char *node;
    char *test; /* the NAME of its section */
    TestOrigin origin;
    gint64 uid;  /* of its job's user; -1 for a run over the probe's transport */
    guint32 job; /* 0 until Slurm has accepted it */
    gint64 started;
    int limit_s;
    gboolean has_folder; /* its folder may still be on the node */

    RunResult result;
    gint64 ended;    /* 0 while it is running */
    char *detail;    /* why it did not pass, or is giving way; cleaned, and may be NULL */
    char *setup;     /* speeds are compared only between runs in which this is the same */
    GPtrArray *gpus; /* TestedGpu: the node's when it started, with nvidia-smi's indexes */

    gboolean changed; /* since it was read from the store */
} TestRun;

/* It is running and has no GPUs, and its texts are NULL. */
TestRun *test_run_new(void) G_GNUC_WARN_UNUSED_RESULT;
void test_run_free(TestRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestRun, test_run_free)

/* An empty array that owns its runs. */
GPtrArray *test_runs_new(void) G_GNUC_WARN_UNUSED_RESULT;

/* The one among them that is running, or NULL. A node has at most one. */
TestRun *test_runs_find_running(const GPtrArray *runs);

/* Of a node's runs, of which there must be one, the one that began or ended last. */
const TestRun *test_runs_last(const GPtrArray *runs);

/* How the name of each run's folder on that node starts. The caller frees it. */
char *test_folder_prefix(const char *node) G_GNUC_WARN_UNUSED_RESULT;

/* A test with every_s that was due on a node at the latest sweep, and was not running there. */
typedef struct {
    char *node;
    char *test;
    gint64 last; /* when it last passed or failed there; 0 if never */
} OverdueTest;

/* An empty array that owns them. */
GPtrArray *overdue_tests_new(void) G_GNUC_WARN_UNUSED_RESULT;
void overdue_tests_add(GPtrArray *overdue, const char *node, const char *test, gint64 last);
