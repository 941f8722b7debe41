/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Errors are classed by their ids, from DCGM's dcgm_errors.h, which keep their meanings between
 * releases. Severities and categories do not, and some mislead: a bad NVML library is "isolate",
 * and ECC that is off is "memory". So those decide only for an id that is not listed.
 */
#include "loadtest/readers/dcgmi-errors.h"

#include <string.h>

enum { ID_CUDA_ENVIRONMENT = 28, ID_PERSISTENCE_MODE = 29 };
enum { CATEGORY_FIRST_HARDWARE = 9, CATEGORY_LAST_HARDWARE = 15, CATEGORY_INTERNAL = 16 };
enum { SEVERITY_ISOLATE = 2 };

#define IDS(...) ((const int[]){ __VA_ARGS__, 0 })

static const struct {
    ProblemKind kind;
    const int *ids;
} problem_ids[] = {
    /* NaN */
    { PROBLEM_ARITHMETIC, IDS(111) },
    /* Mismatches in memory or cache */
    { PROBLEM_MEMORY, IDS(52, 58, 79) },
    /* Peer copies */
    { PROBLEM_COPY, IDS(86, 87, 113, 114, 115, 116) },
    /* NVIDIA's end-user diagnostic, which does not say what was wrong */
    { PROBLEM_FAILURE, IDS(95) },
    /* Uncorrectable memory errors */
    { PROBLEM_FAILURE, IDS(4, 7, 8, 57, 80, 81, 103, 106, 118) },
    /* A switch, a link or the bus */
    { PROBLEM_FAILURE, IDS(15, 71, 120) },
    /* A reset or a reboot is needed */
    { PROBLEM_FAILURE, IDS(6, 83, 84, 85, 125, 126, 127, 128) },
    /* Slow */
    { PROBLEM_WARNING, IDS(30, 31, 45, 46, 50, 62, 63, 110) },
    /* Hot or throttled */
    { PROBLEM_WARNING, IDS(10, 12, 40, 41, 42, 43) },
    /* Corrected errors, and links that are down */
    { PROBLEM_WARNING, IDS(3, 5, 9, 13, 14, 70, 98, 99, 100, 102, 104, 105, 107, 119, 121, 132) },
    /* An Xid or SXid, which the rules for the kernel log judge */
    { PROBLEM_WARNING, IDS(101, 109, 131) },
    /* Files, libraries and permissions */
    { PROBLEM_SETUP, IDS(18, 20, 22, 23, 24, 89, 90, 96) },
    /* Settings and services */
    { PROBLEM_SETUP, IDS(21, 28, 29, 48, 55, 60, 72, 74, 82, 108, 112, 117, 122, 123, 124) },
};

static const int could_not_run_ids[] = { 25, 44, 47, 51, 54, 56, 59, 64, 65, 66, 73, 91, 92, 0 };

/* For errors without an id. One text can hold several, so the worst come first. */
static const struct {
    const char *words; /* in lower case */
    int id;
} phrases[] = {
    { "faulty memory elements", 52 },
    { "a memory mismatch was detected", 58 },
    { "miscompare failure", 79 },
    { "nan-value memory elements", 111 },
    { "was unsuccessfully written to", 86 },
    { "unsuccessfully wrote data", 87 },
    { "volatile double-bit ecc error", 4 },
    { "a double-bit ecc error has", 57 },
    { "or more retired pages have been detected", 7 },
    { "retired pages due to dbes have been detected", 8 },
    { "row remapping failed", 80 },
    { "had an uncontained error", 81 },
    { "detected fatal errors on nvswitch", 15 },
    { "nvlink (should be 0)", 71 },
    { "a pending retired page has been detected", 6 },
    { "pending page retirements together with", 83 },
    { "rows were remapped", 84 },
    { "row remappings are pending", 85 },

    { "graphics contexts open", 25 },
    { "aborted early", 47 },
    { "error using cuda api", 51 },
    { "couldn't allocate", 56 },
    { "api call ", 64 },
    { "failed to create a cuda context", 66 },

    { "performance-limiting environment variable", ID_CUDA_ENVIRONMENT },
    { "persistence mode", ID_PERSISTENCE_MODE },
    { "ecc is not enabled", 55 },

    { "pcie replays", 3 },
    { "corrupt inforom", 9 },
    { "minimum required bandwidth", 30 },
    { "maximum allowed latency", 31 },
    { "thermal violation", 40 },
    { "maximum allowed temperature", 42 },
    { "clocks are being throttled", 43 },
    { "is running at pci link", 45 },
    { "did not reach desired", 50 },
    { "only achieved a memory bandwidth", 62 },
    { "detected xid", 101 },
};

static int find_id(const DcgmError *error)
{
    g_autofree char *text = NULL;

    if (error->id > 0)
        return error->id;
    text = g_ascii_strdown(error->text, -1);
    for (gsize i = 0; i < G_N_ELEMENTS(phrases); i++) {
        if (strstr(text, phrases[i].words))
            return phrases[i].id;
    }
    return 0;
}

static gboolean is_among(const int *ids, int id)
{
    while (*ids && *ids != id)
        ids++;
    return *ids != 0;
}

static gboolean find_kind(int id, ProblemKind *kind)
{
    for (gsize i = 0; i < G_N_ELEMENTS(problem_ids); i++) {
        if (is_among(problem_ids[i].ids, id)) {
            *kind = problem_ids[i].kind;
            return TRUE;
        }
    }
    return FALSE;
}

DcgmMeaning dcgm_error_classify(const DcgmError *error, ProblemKind *kind)
{
    int id = find_id(error);
    gboolean is_listed = find_kind(id, kind);
    gboolean is_hardware =
        error->category >= CATEGORY_FIRST_HARDWARE && error->category <= CATEGORY_LAST_HARDWARE;

    if (is_listed && problem_fails_test(*kind))
        return DCGM_PROBLEM;
    if (is_among(could_not_run_ids, id) || error->category == CATEGORY_INTERNAL)
        return DCGM_COULD_NOT_RUN;
    if (is_listed)
        return DCGM_PROBLEM;
    if (error->category <= 0)
        return DCGM_UNRECOGNIZED;
    *kind = is_hardware && error->severity == SEVERITY_ISOLATE ? PROBLEM_FAILURE : PROBLEM_WARNING;
    return DCGM_PROBLEM;
}

gboolean dcgm_error_is_harmless(const DcgmError *error)
{
    int id = find_id(error);

    return id == ID_PERSISTENCE_MODE || id == ID_CUDA_ENVIRONMENT;
}
