/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads nccl-tests: a list of ranks, a table with a row for each message size, and two closing
 * lines. The columns differ between versions, so the table's heading says where they are. Wrong
 * values name no GPU, since every rank has had a part in each of them.
 */
#include <string.h>

#include "loadtest/readers/reading.h"
#include "util/array.h"
#include "util/scan.h"
#include "util/text.h"

#define BLANKS " \t"

enum { MAX_ROW_BYTES = 1024 };

typedef struct {
    TestReport *report;
    char **heading; /* the names of the columns; NULL before the table */
    GString *row;   /* NCCL's own messages can break one into pieces */
    gboolean follows_message;

    char *host; /* of the first rank */
    gboolean has_other_hosts;
    int ranks;
    int gpus_asked; /* of each process */

    guint64 largest_size;
    double bus_gb_per_s; /* at that size */
    gboolean has_wrong_values;
    gboolean is_slow;
    gboolean has_failed;
    int tables;
    int closed_tables;
} Nccl;

static gboolean is_whole_number(const char *word)
{
    return *word && word[strspn(word, SCAN_DIGITS)] == '\0';
}

/* -1 if the word is anything else, such as N/A. */
static double number_in(const char *word)
{
    char *end = NULL;
    double number = g_ascii_strtod(word, &end);

    return g_ascii_isdigit(*word) && *end == '\0' ? number : -1;
}

/* A large count is printed as 1.04858e+06. A fraction belongs to some other column. */
static gboolean counts_wrong_values(const char *word)
{
    return number_in(word) > 0 && (is_whole_number(word) || strstr(word, "e+"));
}

/* The older tables have "error" instead, a rounding error that only the closing line judges. */
static gboolean row_has_wrong_values(char **heading, char **words)
{
    for (int i = 0; heading[i] && words[i]; i++) {
        if (g_str_equal(heading[i], "#wrong") && counts_wrong_values(words[i]) && i > 0 &&
            number_in(words[i - 1]) >= 0)
            return TRUE;
    }
    return FALSE;
}

static void note_speed(Nccl *nccl, guint64 size, const char *word)
{
    double speed = reading_check_speed(MEASURE_BUS, number_in(word));

    if (size > nccl->largest_size || (size == nccl->largest_size && speed > nccl->bus_gb_per_s)) {
        nccl->largest_size = size;
        nccl->bus_gb_per_s = speed;
    }
}

static void finish_row(Nccl *nccl)
{
    g_auto(GStrv) words = text_split(nccl->row->str, BLANKS);
    const char *const *heading = (const char *const *)nccl->heading;

    g_string_truncate(nccl->row, 0);
    if (!heading || !words[0])
        return;
    int count = (int)g_strv_length(words);
    int missing = (int)g_strv_length(nccl->heading) - count;
    int wrong = text_index(heading, "#wrong");
    int busbw = text_index(heading, "busbw");

    /* A run that was stopped can end after the first half of a row. */
    if (missing <= 0 || count == wrong + 1)
        nccl->has_wrong_values |= row_has_wrong_values(nccl->heading, words);
    /* The older alltoall leaves its redop empty. */
    if (missing <= 0 || (missing == 1 && wrong < 0))
        note_speed(nccl, g_ascii_strtoull(words[0], NULL, 10), words[busbw - MAX(missing, 0)]);
}

static void add_rank(TestReport *report, const GpuId *id)
{
    FOR_EACH (const TestedGpu, gpu, report->gpus) {
        if (gpu->id.index == id->index && g_strcmp0(gpu->id.pci, id->pci) == 0)
            return;
    }
    if (id->index >= 0 && id->index < READING_MAX_GPUS && report->gpus->len < READING_MAX_GPUS)
        tested_gpus_add(report->gpus, id, NULL);
}

/* The word that is `distance` after `name`, or "". */
static const char *word_after(char **words, const char *name, guint distance)
{
    int at = text_index((const char *const *)words, name);

    return at >= 0 && at + distance < g_strv_length(words) ? words[at + distance] : "";
}

static int number_after(char **words, const char *name)
{
    const char *word = word_after(words, name, 1);

    return scan_number(&word);
}

/* "Rank 0 Group 0 Pid 7 on HOST device 0 [0000:3b:00] MODEL". Older ones have only [0x3b]. */
static void read_rank(Nccl *nccl, char **words)
{
    int rank = number_after(words, "Rank");
    const char *host = word_after(words, "on", 1);
    const char *address = word_after(words, "device", 2);
    g_autofree char *pci = scan_literal(&address, "[") ? scan_pci(&address) : NULL;

    if (rank < 0 || rank == G_MAXINT || !*host)
        return;
    nccl->ranks = MAX(nccl->ranks, rank + 1);
    if (!nccl->host)
        nccl->host = g_strdup(host);
    nccl->has_other_hosts |= !g_str_equal(nccl->host, host);
    add_rank(nccl->report, &(GpuId){ .index = number_after(words, "device"), .pci = pci });
}

/* "Out of bounds values : 0 OK" */
static void read_closing_line(Nccl *nccl, char **words)
{
    int wrong = number_after(words, ":");
    const char *verdict = word_after(words, ":", 2);

    if (wrong > 0 && g_str_equal(verdict, "FAILED"))
        nccl->has_wrong_values = TRUE;
    else if (wrong != 0 || !g_str_equal(verdict, "OK"))
        return;
    nccl->closed_tables++;
}

static void read_comment(Nccl *nccl, const char *text)
{
    g_auto(GStrv) words = text_split(text, BLANKS);

    if (g_str_has_prefix(text, "Rank ")) {
        read_rank(nccl, words);
    } else if (g_str_has_prefix(text, "nThread ")) {
        nccl->gpus_asked = number_after(words, "nGpus");
    } else if (g_str_has_prefix(text, "Out of bounds values")) {
        read_closing_line(nccl, words);
    } else if (g_str_has_prefix(text, "Avg bus bandwidth")) {
        nccl->is_slow |= strstr(text, "FAILED") != NULL;
    } else if (g_str_has_prefix(text, "size") &&
               text_index((const char *const *)words, "busbw") > 0) {
        g_strfreev(nccl->heading);
        nccl->heading = g_steal_pointer(&words);
        nccl->tables++;
    }
}

/*
 * What stands before "HOST:PID:TID [DEVICE] NCCL INFO ...". A value that touches the host's name
 * cannot be told from it, and becomes "?".
 */
static char *cut_message(const char *line)
{
    const char *message = strstr(line, " NCCL ");
    const char *start = message ? g_strrstr_len(line, message - line, " [") : NULL;

    if (!start)
        return g_strdup(line);
    while (start > line && !g_ascii_isspace(start[-1]))
        start--;
    gboolean touches_value =
        start > line && (strchr(SCAN_DIGITS "-", *start) || g_str_has_prefix(start, "N/A"));

    return g_strdup_printf("%.*s%s", (int)(start - line), line, touches_value ? "?" : "");
}

/* A size, a count and a type. */
static gboolean starts_row(const char *at)
{
    for (int i = 0; i < 2; i++) {
        if (scan_number(&at) < 0 || !g_ascii_isspace(*at))
            return FALSE;
        at = scan_blanks(at);
    }
    return g_ascii_isalpha(*at);
}

static void read_line(Nccl *nccl, const char *whole)
{
    g_autofree char *line = cut_message(whole);
    const char *at = scan_blanks(line);
    gboolean continues_row = nccl->follows_message && nccl->row->len > 0 &&
                             nccl->row->len < MAX_ROW_BYTES &&
                             (g_ascii_isdigit(*at) || *at == '?') && !starts_row(at);

    if (continues_row) {
        g_string_append_printf(nccl->row, " %s", at);
    } else if (*at) {
        finish_row(nccl);
        if (starts_row(at))
            g_string_assign(nccl->row, at);
        else if (*at == '#')
            read_comment(nccl, scan_blanks(at + 1));
    }
    nccl->follows_message = !g_str_equal(line, whole);
    nccl->has_failed |= strstr(whole, ": Test ") && strstr(whole, " failure ");
}

static void find_doubt(const Nccl *nccl, const GString *output, int status)
{
    TestReport *report = nccl->report;

    if (nccl->has_other_hosts)
        reading_set_unknown(report, "nccl-tests ran on several hosts; run it on this node alone");
    else if (nccl->largest_size == 0)
        reading_set_unknown_quoting(report, output, "nccl-tests printed no results");
    else if (nccl->closed_tables < nccl->tables || nccl->has_failed)
        reading_set_unknown_quoting(report, output, "nccl-tests did not finish");
    else if (nccl->ranks == 1)
        reading_set_unknown(report, "nccl-tests used one GPU, which tests no link; set -g");
    else if (nccl->bus_gb_per_s < 0)
        reading_set_unknown(report, "nccl-tests measured no bus bandwidth; set -g and -e");
    else if (status != 0 && !nccl->is_slow && !nccl->has_wrong_values)
        reading_set_unknown_quoting(report, output, "nccl-tests ended with exit status %d", status);
}

static void judge(const Nccl *nccl, const GString *output, int status)
{
    TestReport *report = nccl->report;

    find_doubt(nccl, output, status);
    if (nccl->has_wrong_values && !nccl->has_other_hosts)
        reading_add_problem(report, PROBLEM_COPY, NULL,
                            "nccl-tests found wrong values in data that the GPUs exchanged");
    if (nccl->is_slow)
        reading_add_problem(report, PROBLEM_WARNING, NULL,
                            "the average bus bandwidth is below NCCL_TESTS_MIN_BW");
    if (report->unknown)
        return;
    report->version =
        g_strdup_printf("%d ranks, %" G_GUINT64_FORMAT " bytes", nccl->ranks, nccl->largest_size);
    FOR_EACH (TestedGpu, gpu, report->gpus) {
        gpu->tested = TRUE;
        gpu->speeds[MEASURE_BUS] = nccl->bus_gb_per_s;
    }
}

/* Without a list of ranks, one process has used the first GPUs that CUDA sees. */
static void assume_ranks(Nccl *nccl)
{
    nccl->ranks = MIN(nccl->gpus_asked, READING_MAX_GPUS);
    for (int i = 0; i < nccl->ranks; i++)
        add_rank(nccl->report, &(GpuId){ .index = i });
}

void nccl_read(TestReport *report, const GString *output, int status)
{
    Nccl nccl = { .report = report, .row = g_string_new(NULL) };
    g_auto(Lines) lines = lines_of(output);

    report->counts_visible = TRUE;
    for (const char *line; (line = lines_next(&lines));)
        read_line(&nccl, line);
    finish_row(&nccl);
    if (nccl.ranks == 0 && nccl.gpus_asked > 1)
        assume_ranks(&nccl);
    judge(&nccl, output, status);

    g_strfreev(nccl.heading);
    g_string_free(nccl.row, TRUE);
    g_free(nccl.host);
}
