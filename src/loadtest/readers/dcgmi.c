/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Judges "dcgmi diag -j". It prints Fail for a warning or its own set-up, and exits 0 when it has
 * skipped everything, so the errors decide. Its tests are checks of the software, which are all
 * that level 1 has, and load tests, of which each GPU must finish one if any was asked for.
 */
#include <string.h>

#include "loadtest/readers/dcgmi-json.h"
#include "loadtest/readers/reading.h"
#include "util/scan.h"
#include "util/text.h"

enum { MAX_VERSION_TEXT = 40 };

/* These two say only that the document has an error. */
enum { STATUS_ISOLATE = 205, STATUS_OTHER_ERROR = 226 };

static const struct {
    int status;
    const char *meaning;
} statuses[] = {
    { 203, "dcgmi's diagnostic was killed" },
    { 204, "dcgmi cannot find its nvvs program" },
    { 217, "another DCGM diagnostic is running" },
    { 233, "dcgmi cannot test GPUs of different models together" },
    { 235, "dcgmi cannot connect to the host engine" },
    { 245, "dcgmi's diagnostic timed out" },
    { 250, "dcgmi does not support this driver" },
};

static const struct {
    Measure measure;
    const char *before;
    const char *unit;
} speed_phrases[] = {
    { MEASURE_COMPUTE, "approximately", "gigaflops" },
    { MEASURE_TO_GPU, "Host to GPU bandwidth:", "GB/s" },
    { MEASURE_FROM_GPU, "GPU to Host bandwidth:", "GB/s" },
};

typedef enum { GRADE_PASS, GRADE_SKIP, GRADE_FAIL } Grade;

/* Each guint64 has a bit for each GPU. */
typedef struct {
    TestReport *report;
    char *serials[READING_MAX_GPUS];
    double speeds[READING_MAX_GPUS][MEASURE_COUNT];
    guint64 listed;  /* beside the results */
    guint64 checked; /* by the checks of the software */
    guint64 asked;   /* in a load test */
    guint64 loaded;  /* in a load test that ran */

    gboolean is_damaged;
    gboolean has_tests;
    gboolean has_load_tests;
    gboolean has_errors;
    gboolean is_from_nvvs;
    const char *obstacle; /* a set-up error that may have kept the load tests from starting */
} Diagnostic;

typedef struct {
    const char *name;
    gboolean is_load;
    GHashTable *errors; /* of its results, by key_of() */
    gboolean has_failure;
    gboolean has_bare_failure; /* a result that failed and gave no error */
} Test;

/* Its number if there is just one, or -1. */
static int only_gpu(guint64 gpus)
{
    for (int index = 0; index < READING_MAX_GPUS; index++) {
        if (gpus == dcgm_gpu_bit(index))
            return index;
    }
    return -1;
}

static guint64 gpus_in_text(const char *text)
{
    guint64 gpus = 0;

    while ((text = strstr(text, "GPU "))) {
        text += strlen("GPU ");
        gpus |= dcgm_gpu_bit(scan_number(&text));
    }
    return gpus;
}

/* DCGM 3 has one result for a check of all GPUs. It names none, or that of its last error. */
static gboolean is_about_node(const Test *test, const json_t *result)
{
    return !test->is_load && !json_object_get(result, "entity_id");
}

static int find_culprit(const Test *test, const json_t *result, const DcgmError *error)
{
    int of_result = only_gpu(dcgm_json_gpus(result));
    int of_text = only_gpu(gpus_in_text(error->text));

    if (dcgm_json_is_other_entity(result))
        return -1;
    if (of_result < 0 || (of_text >= 0 && is_about_node(test, result)))
        return of_text;
    return of_result;
}

static Grade grade_of(const json_t *result)
{
    static const char *const skipped[] = { "Skip", "Skipped", "Not Run", NULL };
    const char *status = dcgm_json_text(result, "status");

    if (g_ascii_strcasecmp(status, "Pass") == 0)
        return GRADE_PASS;
    return text_index(skipped, status) >= 0 ? GRADE_SKIP : GRADE_FAIL;
}

/* Returns FALSE if the error shows that the test did not do its work. */
static gboolean judge_error(Diagnostic *diagnostic, const Test *test, const json_t *result,
                            const DcgmError *error)
{
    ProblemKind kind = PROBLEM_WARNING;
    DcgmMeaning meaning = dcgm_error_classify(error, &kind);
    gboolean failed = grade_of(result) == GRADE_FAIL;
    gboolean is_setup = meaning == DCGM_PROBLEM && kind == PROBLEM_SETUP;
    int index = find_culprit(test, result, error);
    GpuId id = { .index = index, .serial = index >= 0 ? diagnostic->serials[index] : NULL };
    g_autofree char *text =
        *error->text ? g_strdup(error->text) : g_strdup_printf("error %d", error->id);

    diagnostic->has_errors = TRUE;
    if (meaning == DCGM_COULD_NOT_RUN || (is_setup && failed && test->is_load)) {
        reading_set_unknown(diagnostic->report, "dcgmi could not run its %s test: %s", test->name,
                            text);
        return FALSE;
    }
    if (meaning == DCGM_UNRECOGNIZED && failed) {
        reading_set_unknown(diagnostic->report, "dcgmi's %s test gave an unknown error: %s",
                            test->name, text);
        return FALSE;
    }
    if (is_setup && !dcgm_error_is_harmless(error))
        diagnostic->obstacle = error->text;
    if (meaning == DCGM_PROBLEM)
        reading_add_problem(diagnostic->report, kind, &id, "dcgmi's %s test: %s", test->name, text);
    return TRUE;
}

static char *key_of(const DcgmError *error)
{
    return error->id > 0 ? g_strdup_printf("%d", error->id) : g_strdup(error->text);
}

static void read_speeds(double *speeds, const char *info)
{
    for (gsize i = 0; i < G_N_ELEMENTS(speed_phrases); i++) {
        const char *at = strstr(info, speed_phrases[i].before);

        if (!at)
            continue;
        at = scan_blanks(at + strlen(speed_phrases[i].before));
        double speed = scan_seconds(&at);

        if (g_str_has_prefix(scan_blanks(at), speed_phrases[i].unit))
            speeds[speed_phrases[i].measure] = speed;
    }
}

static void read_result(Diagnostic *diagnostic, Test *test, const json_t *result)
{
    g_autoptr(GArray) errors = dcgm_json_errors(result);
    g_autofree char *info = dcgm_json_info(result);
    const char *no_memory = strstr(info, "Couldn't allocate");
    Grade grade = grade_of(result);
    guint64 gpus = dcgm_json_gpus(result);
    int index = only_gpu(gpus);
    gboolean did_work = grade == GRADE_PASS || (grade == GRADE_FAIL && errors->len > 0);

    for (guint i = 0; i < errors->len; i++) {
        const DcgmError *error = &g_array_index(errors, DcgmError, i);

        did_work &= judge_error(diagnostic, test, result, error);
        g_hash_table_add(test->errors, key_of(error));
    }
    /* The memory test can pass with no memory to test. */
    if (no_memory)
        did_work &= judge_error(diagnostic, test, result, &(DcgmError){ .text = no_memory });
    test->has_failure |= grade == GRADE_FAIL;
    test->has_bare_failure |= grade == GRADE_FAIL && errors->len == 0;
    diagnostic->is_from_nvvs |= g_str_equal(dcgm_json_text(result, "status"), "PASS");
    diagnostic->has_tests |= grade != GRADE_SKIP || test->is_load;

    if (test->is_load) {
        diagnostic->asked |= gpus;
        diagnostic->loaded |= did_work ? gpus : 0;
    } else if (!is_about_node(test, result)) {
        diagnostic->checked |= gpus;
    }
    if (did_work && index >= 0)
        read_speeds(diagnostic->speeds[index], info);
}

/* From 4.5 it repeats the errors of the results. Returns whether it has any of its own. */
static gboolean read_summary(Diagnostic *diagnostic, Test *test, const json_t *summary)
{
    g_autoptr(GArray) errors = dcgm_json_errors(summary);
    gboolean has_own = FALSE;

    for (guint i = 0; i < errors->len; i++) {
        const DcgmError *error = &g_array_index(errors, DcgmError, i);
        g_autofree char *key = key_of(error);

        if (!g_hash_table_contains(test->errors, key)) {
            judge_error(diagnostic, test, summary, error);
            has_own = TRUE;
        }
    }
    if (json_object_get(summary, "status") && grade_of(summary) == GRADE_FAIL)
        test->has_bare_failure |= !test->has_failure;
    return has_own;
}

static void read_test(Diagnostic *diagnostic, const json_t *object, const char *category)
{
    const json_t *results = json_object_get(object, "results");
    g_autoptr(GHashTable) errors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Test test = { .name = dcgm_json_text(object, "name"), .errors = errors };

    test.is_load = g_ascii_strcasecmp(category, "Deployment") != 0 &&
                   g_ascii_strcasecmp(test.name, "software") != 0;
    diagnostic->has_load_tests |= test.is_load;
    for (gsize i = 0; i < json_array_size(results); i++) {
        if (json_is_object(json_array_get(results, i)))
            read_result(diagnostic, &test, json_array_get(results, i));
    }
    if (!read_summary(diagnostic, &test, json_object_get(object, "test_summary")) &&
        test.has_bare_failure)
        reading_set_unknown(diagnostic->report, "dcgmi's %s test did not pass, and gave no reason",
                            test.name);
}

static void read_category(Diagnostic *diagnostic, const json_t *category)
{
    const json_t *tests = json_object_get(category, "tests");

    for (gsize i = 0; i < json_array_size(tests); i++) {
        if (json_is_object(json_array_get(tests, i)))
            read_test(diagnostic, json_array_get(tests, i), dcgm_json_text(category, "category"));
    }
}

/* A result from a test whose end is missing. */
static void read_stray_result(Diagnostic *diagnostic, const json_t *result)
{
    g_autoptr(GHashTable) errors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    read_result(diagnostic, &(Test){ .name = "last", .is_load = TRUE, .errors = errors }, result);
}

static void read_header(Diagnostic *diagnostic, const json_t *object)
{
    TestReport *report = diagnostic->report;
    const char *version = dcgm_json_text(object, "version");

    diagnostic->listed |= dcgm_json_read_serials(object, diagnostic->serials);
    if (*version && !report->version)
        report->version = text_clean(version, MAX_VERSION_TEXT);
    if (*dcgm_json_text(object, "runtime_error"))
        reading_set_unknown(report, "dcgmi could not run: %s",
                            dcgm_json_text(object, "runtime_error"));
}

/*
 * Tests lie at any depth: the root's name varies, and --iterations wraps it. Outer objects are read
 * first, so that the serial numbers are known before the results.
 */
static void read_objects(Diagnostic *diagnostic, json_t *objects)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new();

    g_ptr_array_add(queue, objects);
    for (guint next = 0; next < queue->len; next++) {
        json_t *value = queue->pdata[next];
        const char *key = NULL;
        json_t *member = NULL;

        read_header(diagnostic, value);
        if (json_object_get(value, "tests")) {
            read_category(diagnostic, value);
        } else if (json_object_get(value, "results")) {
            read_test(diagnostic, value, "");
        } else if (diagnostic->is_damaged && json_object_get(value, "status")) {
            read_stray_result(diagnostic, value);
        } else {
            for (gsize i = 0; i < json_array_size(value); i++)
                g_ptr_array_add(queue, json_array_get(value, i));
            json_object_foreach(value, key, member) g_ptr_array_add(queue, member);
        }
    }
}

static void judge_status(const Diagnostic *diagnostic, const GString *output, int status)
{
    gboolean is_explained =
        diagnostic->has_errors && (status == STATUS_ISOLATE || status == STATUS_OTHER_ERROR);

    for (gsize i = 0; i < G_N_ELEMENTS(statuses); i++) {
        if (statuses[i].status == status)
            reading_set_unknown_quoting(diagnostic->report, output, "%s", statuses[i].meaning);
    }
    if (status != 0 && !is_explained)
        reading_set_unknown_quoting(diagnostic->report, output, "dcgmi ended with exit status %d",
                                    status);
}

static void judge_coverage(const Diagnostic *diagnostic, const GString *output)
{
    TestReport *report = diagnostic->report;
    guint64 left_out = (diagnostic->asked | diagnostic->checked) & ~diagnostic->loaded;

    if (!diagnostic->has_tests) {
        reading_set_unknown_quoting(report, output, "dcgmi printed no results in JSON (-j)");
    } else if (!diagnostic->has_load_tests) {
        if (diagnostic->obstacle)
            reading_set_unknown(report, "dcgmi ran no load test: %s", diagnostic->obstacle);
        if (diagnostic->is_from_nvvs)
            reading_set_unknown(report, "nvvs ran no load test; run dcgmi diag instead");
    } else if (!diagnostic->loaded) {
        reading_set_unknown(report, "dcgmi skipped every load test; "
                                    "this model of GPU may need -p TEST.is_allowed=true");
    } else if (left_out) {
        reading_set_unknown(report, "dcgmi skipped every load test on GPU %d",
                            only_gpu(left_out & -left_out));
    }
}

static void add_gpus(const Diagnostic *diagnostic)
{
    guint64 known = diagnostic->listed | diagnostic->checked | diagnostic->asked;
    guint64 tested = diagnostic->is_damaged ? 0 : diagnostic->loaded;

    if (!diagnostic->has_load_tests && !diagnostic->report->unknown)
        tested = diagnostic->checked ? diagnostic->checked : diagnostic->listed;
    for (int index = 0; index < READING_MAX_GPUS; index++) {
        GpuId id = { .index = index, .serial = diagnostic->serials[index] };

        if (!(known & dcgm_gpu_bit(index)))
            continue;
        TestedGpu *gpu = tested_gpus_add(diagnostic->report->gpus, &id, NULL);

        gpu->tested = (tested & dcgm_gpu_bit(index)) != 0;
        for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
            gpu->speeds[measure] = reading_check_speed(measure, diagnostic->speeds[index][measure]);
    }
}

void dcgmi_read(TestReport *report, const GString *output, int status)
{
    Diagnostic diagnostic = { .report = report };
    json_t *objects = dcgm_json_find_objects(output, &diagnostic.is_damaged);

    if (diagnostic.is_damaged)
        reading_set_unknown(report, "a part of dcgmi's JSON is missing or damaged");
    read_objects(&diagnostic, objects);
    judge_status(&diagnostic, output, status);
    judge_coverage(&diagnostic, output);
    add_gpus(&diagnostic);

    for (int index = 0; index < READING_MAX_GPUS; index++)
        g_free(diagnostic.serials[index]);
    json_decref(objects);
}
