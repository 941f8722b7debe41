/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From the sources' patterns to the node's filter, and from what that prints back to lines. Users
 * choose names that the kernel quotes, so only the start of a record says what it is.
 */
#include "kernel/kernel.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

extern const char embedded_lines_awk[];

enum {
    MAX_LINE = 400,
    MAX_SUBJECT = 80,
    MAX_LINES = 1024, /* a rule may compare each pair */
};

/* As literals, which every awk compiles only once. */
static char *build_filter(const Source *const *sources)
{
    GString *awk = g_string_new("function sort_line(m) {\n");
    int kind = 0;

    for (; *sources; sources++) {
        for (const LinePattern *row = (*sources)->lines; row && row->start; row++) {
            g_string_append_printf(awk, "if (m ~ /^%s/) return keep_line(%d, m, ", row->start,
                                   kind++);
            if (row->subject)
                g_string_append_printf(awk, "match(m, /%s/))\n", row->subject);
            else
                g_string_append(awk, "0)\n");
        }
    }
    g_string_append(g_string_append(awk, "}\n"), embedded_lines_awk);
    return g_string_free(awk, FALSE);
}

void kernel_write_filter(GString *script, const Source *const *sources)
{
    static char *filter;

    if (!filter)
        filter = build_filter(sources);
    source_append_program(script, "lines_awk=", filter);
}

const char *kernel_message(const char *line, double *stamp_s)
{
    const char *at = line;

    *stamp_s = -1;
    if (scan_literal(&at, "<") && scan_number(&at) >= 0 && scan_literal(&at, ">"))
        line = at;
    if (*line == '[') {
        const char *end = line + 1;

        while (g_ascii_isalnum(*end) || (*end && strchr("-+:., ", *end)))
            end++;
        if (*end != ']')
            return line;
        at = scan_blanks(line + 1);
        *stamp_s = scan_seconds(&at);
        if (at != end)
            *stamp_s = -1;
        line = end + 1;
        scan_literal(&line, " ");
    }
    at = *line == '[' ? scan_blanks(line + 1) : "";
    if ((scan_literal(&at, "T") || scan_literal(&at, "C")) && scan_number(&at) >= 0 &&
        scan_literal(&at, "]")) {
        line = at;
        scan_literal(&line, " ");
    }
    scan_literal(&line, "kernel: ");
    return line;
}

/* Each is compiled when it is first needed: most nodes send no lines at all. */
static const GRegex *compiled(const char *pattern)
{
    static GHashTable *known;

    if (!known)
        known = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(known, pattern))
        g_hash_table_insert(known, (gpointer)pattern, g_regex_new(pattern, G_REGEX_RAW, 0, NULL));
    return g_hash_table_lookup(known, pattern);
}

static char *find_subject(const LinePattern *pattern, const char *message)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *subject = NULL;

    if (pattern->subject && g_regex_match(compiled(pattern->subject), message, 0, &match))
        subject = g_match_info_fetch(match, 0);
    return text_clean(subject, MAX_SUBJECT);
}

static void line_free(gpointer data)
{
    LogLine *line = data;

    g_free(line->subject);
    g_free(line->text);
    g_free(line);
}

const LogLine *kernel_log_find(const KernelLog *log, int kind, const char *subject)
{
    FOR_EACH (const LogLine, line, log->lines) {
        if (line->kind == kind && g_str_equal(line->subject, subject))
            return line;
    }
    return NULL;
}

LineTimes kernel_line_times(const LogLine *line)
{
    if (line->stamp_s < 0)
        return (LineTimes){ 0 };
    if (line->count == 1)
        return (LineTimes){ 1, line->stamp_s, line->stamp_s };
    return (LineTimes){ line->count, line->count == 2 ? line->before_s : -1, line->stamp_s };
}

/* NULL if the text is of no kind in the table. */
static LogLine *add_line(KernelLog *log, const LinePattern *patterns, const char *text)
{
    double stamp_s = -1;
    const char *message = kernel_message(text, &stamp_s);
    int kind = 0;

    while (patterns[kind].start &&
           !g_regex_match(compiled(patterns[kind].start), message, G_REGEX_MATCH_ANCHORED, NULL))
        kind++;
    if (!patterns[kind].start)
        return NULL;
    g_autofree char *subject = find_subject(&patterns[kind], message);
    LogLine *line = (LogLine *)kernel_log_find(log, kind, subject);
    if (!line && log->lines->len == MAX_LINES) {
        log->is_whole = FALSE;
        return NULL;
    }
    if (!line) {
        line = g_new(LogLine, 1);
        *line = (LogLine){ .kind = kind, .subject = g_steal_pointer(&subject), .stamp_s = -1 };
        g_ptr_array_add(log->lines, line);
    }
    line->count++;
    line->before_s = line->stamp_s;
    line->stamp_s = stamp_s;
    g_free(line->text);
    line->text = text_clean(text, MAX_LINE);
    return line;
}

/* The lines that the filter adds. `last` is what the line before was counted for, or NULL. */
static void read_summary(KernelLog *log, LogLine *last, const char *at)
{
    int count = scan_number(&at);

    if (count > 0 && last && g_str_equal(at, " more before this"))
        last->count += count;
    else if (count > 0 && g_str_equal(at, " other lines left out"))
        log->is_whole = FALSE;
}

static void read_section(KernelLog *log, const LinePattern *patterns, const GString *text)
{
    g_auto(Lines) lines = lines_of(text);
    LogLine *last = NULL;
    const char *line = NULL;

    while ((line = lines_next(&lines))) {
        if (scan_literal(&line, "... "))
            read_summary(log, g_steal_pointer(&last), line);
        else
            last = add_line(log, patterns, line);
    }
}

KernelLog kernel_log_read(Snapshot *snapshot, const Evidence *evidence, const LinePattern *patterns)
{
    const Section *section = evidence_section(evidence, SECTION_KERNEL);
    KernelLog log = { g_ptr_array_new_with_free_func(line_free), FALSE };

    if (!section || section->end != SECTION_DONE)
        return log;
    log.is_whole = section->status == 0;
    read_section(&log, patterns, section->text);
    snapshot->log_events += log.lines->len;
    FOR_EACH (const LogLine, line, log.lines)
        snapshot->log_end_s = MAX(snapshot->log_end_s, line->stamp_s);
    return log;
}

void kernel_log_clear(KernelLog *log)
{
    g_ptr_array_unref(log->lines);
}
