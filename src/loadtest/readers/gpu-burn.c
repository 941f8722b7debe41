/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads gpu-burn, which has one worker for each GPU. Its last words are not enough: it says OK for
 * a worker that did nothing, and FAULTY for one that died. So the progress lines decide what those
 * words are worth.
 */
#include <string.h>

#include "loadtest/readers/reading.h"
#include "util/scan.h"

enum { KEPT_ROUNDS = 3 };

/* A worker hangs if it ends no round in the time of so many, and in that share of the run. */
enum { HUNG_ROUNDS = 3, HUNG_PERCENT = 10 };

/* One worker's part of a progress line. */
typedef struct {
    double gflops;
    int products;
    gboolean has_errors;
    gboolean died;
} Progress;

typedef struct {
    char *uuid;
    int products;
    int rounds;                 /* that were seen to end */
    double gflops[KEPT_ROUNDS]; /* of the latest rounds, the latest first */
    double percent;             /* of the run, when its latest round ended; -1 if not known */
    gboolean died;
    gboolean is_wrong;
    gboolean has_verdict;
} Worker;

typedef struct {
    Worker workers[READING_MAX_GPUS];
    int count;
    int listed; /* by nvidia-smi, at the start */
    int products_per_round;
    double percent; /* of the latest progress line */
    gboolean in_summary;
    char *last_words; /* of the first worker that failed */
    const char *precision;
    gboolean uses_tensor_cores;
} Burn;

static gboolean scan_word(const char **at, const char *word)
{
    *at = scan_blanks(*at);
    return scan_literal(at, word);
}

/* "2261 (7150 Gflop/s) - -1 (0 Gflop/s)". Returns how many workers it names, or 0. */
static int scan_speeds(const char **at, Progress *line)
{
    int count = 0;

    do {
        if (count == READING_MAX_GPUS)
            return 0;
        Progress *worker = &line[count++];

        worker->died = scan_word(at, "-");
        worker->products = scan_number(at);
        if (worker->products < 0 || !scan_word(at, "("))
            return 0;
        worker->gflops = scan_seconds(at);
        *at += strcspn(*at, ")");
        if (!scan_literal(at, ")"))
            return 0;
    } while (scan_word(at, "- "));
    return count;
}

/* "0 - -524288000  (WARNING!)- 7  (DIED!)". A count can overflow. */
static gboolean scan_errors(const char **at, Progress *line, int count)
{
    for (int i = 0; i < count; i++) {
        if (i > 0 && !scan_word(at, "- "))
            return FALSE;
        scan_word(at, "-");
        int errors = scan_number(at);

        if (errors < 0)
            return FALSE;
        line[i].has_errors = scan_word(at, "(WARNING!)") && errors > 0;
        line[i].died |= scan_word(at, "(DIED!)");
    }
    return !scan_word(at, "- ");
}

static void update_worker(Worker *worker, const Progress *progress, double percent)
{
    worker->died |= progress->died;
    if (worker->died)
        return;
    if (progress->products > 0 && progress->products != worker->products) {
        memmove(&worker->gflops[1], &worker->gflops[0], sizeof(double) * (KEPT_ROUNDS - 1));
        worker->rounds++;
        worker->percent = percent;
    }
    worker->products = progress->products;
    worker->gflops[0] = progress->gflops;
    worker->is_wrong |= progress->has_errors && progress->products > 0;
}

static void read_progress(Burn *burn, const char *line, const char *at)
{
    Progress progress[READING_MAX_GPUS] = { 0 };
    double percent = scan_seconds(&line);
    int count = scan_speeds(&at, progress);

    if (count == 0 || !scan_word(&at, "errors:") || !scan_errors(&at, progress, count))
        return;
    /* A line that was joined across a cut can have lost or gained workers. */
    if (burn->count > 0 && count != burn->count)
        return;
    burn->count = count;
    burn->in_summary = FALSE;
    burn->percent = *line == '%' ? percent : -1;
    for (int i = 0; i < count; i++) {
        update_worker(&burn->workers[i], &progress[i], burn->percent);
        burn->workers[i].has_verdict = FALSE;
    }
}

/* "GPU 0: MODEL (UUID: GPU-...)" at the start, and "GPU 0: OK" at the end. */
static void read_gpu_line(Burn *burn, const char *at)
{
    int index = scan_number(&at);
    const char *uuid = strstr(at, "(UUID: ");

    if (index < 0 || index >= READING_MAX_GPUS || !scan_literal(&at, ":"))
        return;
    Worker *worker = &burn->workers[index];

    if (uuid) {
        g_free(worker->uuid);
        worker->uuid = scan_uuid(uuid + strlen("(UUID: "));
        burn->listed = MAX(burn->listed, index + 1);
    } else if (burn->in_summary && scan_word(&at, "FAULTY")) {
        worker->has_verdict = TRUE;
        worker->is_wrong |= !worker->died && worker->products > 0;
    } else if (burn->in_summary && scan_word(&at, "OK")) {
        worker->has_verdict = TRUE;
    }
}

static void read_summary_heading(Burn *burn, const char *at)
{
    int count = scan_number(&at);

    if (count > 0 && count <= READING_MAX_GPUS && scan_word(&at, "GPU")) {
        burn->count = MAX(burn->count, count);
        burn->in_summary = TRUE;
    }
}

static const char *after(const char *line, const char *words)
{
    const char *found = strstr(line, words);

    return found ? found + strlen(words) : NULL;
}

static void read_line(Burn *burn, const char *line)
{
    const char *progress = after(line, "proc'd:");
    const char *round = after(line, "thus performing ");
    /* They follow a progress line, which has no end of its own. */
    const char *last_words = strstr(line, "Failure during compute");

    if (progress)
        read_progress(burn, scan_blanks(line), progress);
    if (last_words && !burn->last_words)
        burn->last_words = g_strdup(last_words);
    if (round)
        burn->products_per_round = scan_number(&round);
    if (strstr(line, "using FLOATS"))
        burn->precision = "FLOATS";
    if (strstr(line, "using DOUBLES"))
        burn->precision = "DOUBLES";
    if (strstr(line, "using Tensor Cores"))
        burn->uses_tensor_cores = TRUE;

    if (scan_word(&line, "GPU "))
        read_gpu_line(burn, line);
    else if (scan_word(&line, "Tested "))
        read_summary_heading(burn, line);
}

/* Progress lines end with a carriage return alone. */
static void read_lines(Burn *burn, const GString *output)
{
    GString *text = g_string_new_len(output->str, (gssize)output->len);
    g_auto(Lines) lines = lines_of(text);

    for (gsize at = 0; at < text->len; at++) {
        if (text->str[at] == '\r')
            text->str[at] = '\n';
    }
    for (const char *line; (line = lines_next(&lines));)
        read_line(burn, line);
    g_string_free(text, TRUE);
}

/* The time of the first round includes the start of CUDA, and any one round can be disturbed. */
static double steady_gflops(const Burn *burn, const Worker *worker)
{
    const double *last = worker->gflops;

    if (worker->products == burn->products_per_round)
        return -1;
    if (worker->rounds <= KEPT_ROUNDS)
        return last[0];
    return CLAMP(last[0], MIN(last[1], last[2]), MAX(last[1], last[2]));
}

static gboolean has_stalled(const Burn *burn, const Worker *worker)
{
    double silence = burn->percent - worker->percent;

    return worker->percent >= 0 && silence > HUNG_PERCENT &&
           silence * worker->rounds > HUNG_ROUNDS * worker->percent;
}

static const char *find_doubt(const Burn *burn, const Worker *worker)
{
    if (worker->died)
        return "died";
    if (worker->products == 0)
        return "did no work";
    if (!worker->has_verdict)
        return "gave no result";
    if (has_stalled(burn, worker))
        return "stopped working before the end of the run";
    return NULL;
}

static void judge_worker(TestReport *report, const Burn *burn, int index, const GString *output)
{
    const Worker *worker = &burn->workers[index];
    const char *doubt = find_doubt(burn, worker);
    GpuId id = { .index = index, .uuid = burn->listed == burn->count ? worker->uuid : NULL };
    TestedGpu *gpu = tested_gpus_add(report->gpus, &id, NULL);

    if (worker->is_wrong)
        reading_add_problem(report, PROBLEM_ARITHMETIC, &id,
                            "gpu-burn got different results for the same matrix product");
    if (worker->died && burn->last_words)
        reading_set_unknown(report, "gpu-burn's worker for GPU %d died: %s", index,
                            burn->last_words);
    if (doubt) {
        reading_set_unknown_quoting(report, output, "gpu-burn's worker for GPU %d %s", index,
                                    doubt);
        return;
    }
    gpu->tested = TRUE;
    gpu->speeds[MEASURE_COMPUTE] =
        reading_check_speed(MEASURE_COMPUTE, steady_gflops(burn, worker));
}

void gpu_burn_read(TestReport *report, const GString *output, int status)
{
    Burn burn = { 0 };

    read_lines(&burn, output);
    report->counts_visible = TRUE;
    if (burn.precision)
        report->version =
            g_strconcat(burn.precision, burn.uses_tensor_cores ? ", Tensor Cores" : "", NULL);

    for (int i = 0; i < burn.count; i++)
        judge_worker(report, &burn, i, output);
    if (burn.count == 0)
        reading_set_unknown_quoting(report, output, "gpu-burn tested no GPU");
    if (status != 0)
        reading_set_unknown_quoting(report, output, "gpu-burn ended with exit status %d", status);

    for (int i = 0; i < burn.listed; i++)
        g_free(burn.workers[i].uuid);
    g_free(burn.last_words);
}
