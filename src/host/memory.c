/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Errors in host memory. One error shows in several lines and a counter, so each rule makes one
 * finding of them all. A handback does not put them in doubt, since nothing that people do to a
 * running node causes them.
 */
#include "host/private.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

#define MEMORY "memory"
#define UNCORRECTED "uncorrected"
#define CORRECTED "corrected"
#define CORRUPTED "corrupted"

enum { MANY_CORRECTED = 100, MAX_MODULES = 4 };

/* The modules and the lines behind a finding. */
typedef struct {
    GPtrArray *labels;
    GString *lines;
    LineTimes logged;
} Signs;

static Signs signs_new(void)
{
    return (Signs){ g_ptr_array_new_with_free_func(g_free), g_string_new(NULL), { 0 } };
}

static void signs_clear(Signs *signs)
{
    g_ptr_array_unref(signs->labels);
    g_string_free(signs->lines, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Signs, signs_clear)

static void add_label(Signs *signs, const char *text)
{
    g_autofree char *label = g_strstrip(g_strdup(text));

    if (*label && !g_str_has_prefix(label, "not present") && signs->labels->len < MAX_MODULES &&
        !g_ptr_array_find_with_equal_func(signs->labels, label, g_str_equal, NULL))
        g_ptr_array_add(signs->labels, g_steal_pointer(&label));
}

static void add_line(Signs *signs, const LogLine *line)
{
    const char *label = line->subject;

    if (scan_literal(&label, " on ") || scan_literal(&label, "fru_text:") ||
        scan_literal(&label, "DIMM location:"))
        add_label(signs, label);
    g_string_append_printf(signs->lines, "%s%s", signs->lines->len ? "\n" : "", line->text);
    line_times_add(&signs->logged, kernel_line_times(line));
}

static int count_of(const MemoryErrors *errors, gboolean uncorrected)
{
    return uncorrected ? errors->uncorrected : errors->corrected;
}

/* A controller is named only for want of a module. */
static void add_counters(Signs *signs, const Host *host, gboolean uncorrected)
{
    FOR_EACH (const MemoryErrors, errors, host->memory) {
        if (errors->is_module && count_of(errors, uncorrected) > 0)
            add_label(signs, errors->label);
    }
    if (signs->labels->len > 0)
        return;
    FOR_EACH (const MemoryErrors, errors, host->memory) {
        if (count_of(errors, uncorrected) > 0)
            add_label(signs, errors->label);
    }
}

static void report(Judge *judge, Sign sign, Signs *signs, const char *what)
{
    g_ptr_array_add(signs->labels, NULL);
    g_autofree char *labels = g_strjoinv(", ", (char **)signs->labels->pdata);
    Part part = { labels, NULL };

    sign.part = *labels ? &part : NULL;
    sign.evidence = signs->lines->len ? signs->lines->str : NULL;
    sign.logged = signs->logged;
    judge_report(judge, &sign, "%s %s", *labels ? "(host memory)" : "host memory", what);
}

static void require_readings(Judge *judge)
{
    const Host *host = judge->readings;

    if (!host->has_parts)
        judge_unknown(judge, "the memory's counters were not read");
    kernel_require_log(judge, &host->log);
}

/* Some machines log an old error in the first moments of a boot, and run on. */
static Severity grade(const Judge *judge, const LogLine *line)
{
    if (kernel_is_early(line->stamp_s) || kernel_is_acknowledged(judge, line->stamp_s))
        return SEVERITY_IGNORE;
    return kernel_find_doubt(judge, line, FALSE) ? SEVERITY_WARNING : SEVERITY_FAULT;
}

static gboolean is_uncorrected(const LogLine *line)
{
    return line->kind >= LINE_EDAC_UNCORRECTED && line->kind <= LINE_MEMORY_KILLED;
}

static gboolean is_corrected(const LogLine *line)
{
    return line->kind == LINE_EDAC_CORRECTED || line->kind == LINE_FIRMWARE_CORRECTED;
}

void rule_memory_uncorrected(Judge *judge)
{
    const Host *host = judge->readings;
    Total total = host->has_parts ? look_get_total(judge, MEMORY, UNCORRECTED) : (Total){ 0 };
    Severity counted = SEVERITY_IGNORE;
    g_auto(Signs) signs = signs_new();

    require_readings(judge);
    if (total.total > total.accepted)
        counted = total.total > total.known ? SEVERITY_FAULT : SEVERITY_WARNING;
    Severity worst = counted;
    FOR_EACH (const LogLine, line, host->log.lines) {
        if (is_uncorrected(line))
            worst = MAX(worst, grade(judge, line));
    }
    if (worst == SEVERITY_IGNORE)
        return;
    FOR_EACH (const LogLine, line, host->log.lines) {
        if (is_uncorrected(line) && grade(judge, line) == worst)
            add_line(&signs, line);
    }
    if (counted == worst || (counted != SEVERITY_IGNORE && signs.labels->len == 0))
        add_counters(&signs, host, TRUE);
    report(judge,
           (Sign){ .cause = "uncorrected memory error",
                   .at_most = worst == SEVERITY_FAULT ? SEVERITY_IGNORE : worst },
           &signs,
           worst == SEVERITY_FAULT ? "has had an uncorrected error in this boot"
                                   : "has had an uncorrected error in this boot, perhaps long ago");
}

/* From "EDAC MC1: 262 CE ...", since one line can stand for many errors. */
static int count_in_line(const LogLine *line)
{
    double stamp_s = -1;
    const char *at = kernel_message(line->text, &stamp_s);

    if (!scan_literal(&at, "EDAC MC") || scan_number(&at) < 0 || !scan_literal(&at, ": "))
        return 1;
    return scan_number(&at);
}

static gboolean is_storm(const Judge *judge, const LogLine *line)
{
    return is_corrected(line) && count_in_line(line) >= MANY_CORRECTED &&
           kernel_is_recent(judge, line->stamp_s) && grade(judge, line) != SEVERITY_IGNORE;
}

/* What is getting worse, as a new string; or NULL. */
static char *find_decay(const Judge *judge, Signs *signs)
{
    const Host *host = judge->readings;
    Total corrected = look_get_total(judge, MEMORY, CORRECTED);
    Total corrupted = look_get_total(judge, MEMORY, CORRUPTED);

    if (look_is_rising(judge, &corrected) && corrected.burst >= MANY_CORRECTED) {
        add_counters(signs, host, FALSE);
        return g_strdup_printf("has corrected errors that rise fast: %.0f more, to %.0f",
                               corrected.burst, corrected.total);
    }
    FOR_EACH (const LogLine, line, host->log.lines) {
        if (is_storm(judge, line)) {
            add_line(signs, line);
            return g_strdup_printf("has corrected errors that rise fast: %d in one report",
                                   count_in_line(line));
        }
    }
    const LogLine *lost = kernel_log_find(&host->log, LINE_MEMORY_PAGE_LOST, "");
    if (lost && grade(judge, lost) != SEVERITY_IGNORE) {
        add_line(signs, lost);
        return g_strdup("has a page that has failed");
    }
    if (look_is_rising(judge, &corrupted))
        return g_strdup_printf("loses pages: HardwareCorrupted has grown to %.0f kB",
                               corrupted.total);
    return NULL;
}

void rule_memory_failing(Judge *judge)
{
    g_auto(Signs) signs = signs_new();
    g_autofree char *what = find_decay(judge, &signs);

    require_readings(judge);
    if (what)
        report(judge, (Sign){ .cause = "memory failing" }, &signs, what);
}

/* The modules may have fewer than their controller, and some machines only log them. */
static gint64 count_errors(const Host *host, gboolean uncorrected)
{
    gint64 in_controllers = 0;
    gint64 in_modules = 0;
    gint64 in_log = 0;

    FOR_EACH (const MemoryErrors, errors, host->memory)
        *(errors->is_module ? &in_modules : &in_controllers) +=
            MAX(count_of(errors, uncorrected), 0);
    FOR_EACH (const LogLine, line, host->log.lines) {
        if (!uncorrected && is_corrected(line))
            in_log += line->count - 1 + count_in_line(line);
    }
    return MAX(MAX(in_controllers, in_modules), in_log);
}

void rule_memory_corrected(Judge *judge)
{
    const Host *host = judge->readings;
    gint64 count = count_errors(host, FALSE);
    g_auto(Signs) signs = signs_new();

    require_readings(judge);
    if ((count == 0 && host->corrupted_kb <= 0) ||
        verdict_outcome(judge->verdict, CODE_MEMORY_FAILING) == OUTCOME_FAIL)
        return;
    FOR_EACH (const LogLine, line, host->log.lines) {
        if (is_corrected(line))
            add_line(&signs, line);
    }
    add_counters(&signs, host, FALSE);
    g_autofree char *what =
        g_strdup_printf("has had %" G_GINT64_FORMAT
                        " corrected error%s in this boot, and has %d kB taken out of use",
                        count, text_plural(count), MAX(host->corrupted_kb, 0));
    report(judge, (Sign){ .cause = "corrected memory errors" }, &signs, what);
}

/* The counter has the lines' errors too, and must not bring back those that no longer count. */
void memory_update_memo(const Look *look, const Host *host)
{
    gint64 known = 0;
    gint64 accepted = 0;

    look_add_total(look, MEMORY, UNCORRECTED, count_errors(host, TRUE));
    look_add_total(look, MEMORY, CORRECTED, count_errors(host, FALSE));
    look_add_total(look, MEMORY, CORRUPTED, host->corrupted_kb);
    FOR_EACH (const LogLine, line, host->log.lines) {
        if (line->kind != LINE_EDAC_UNCORRECTED)
            continue;
        Severity severity = grade(look->judge, line);
        gint64 count = line->count - 1 + count_in_line(line);
        known += severity < SEVERITY_FAULT ? count : 0;
        accepted += severity == SEVERITY_IGNORE ? count : 0;
    }
    if (known > 0)
        look_discount(look, MEMORY, UNCORRECTED, known, accepted);
}
