/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Users choose process and file names, and the kernel quotes them. So only the start of a record
 * says what it is, an indented line is never a record, and whatever decides an Xid's class is
 * taken from beyond the process name. kernel-log.awk tells events apart in the same way.
 */
#include "nvidia/private.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

#define MAX_EVENTS 4096 /* more than kernel-log.awk keeps; rules compare each pair */
#define MAX_LINE 400
#define MAX_PROCESS_NAME 15 /* the kernel's limit */
#define OFF_BUS_OPENING "NVRM: The NVIDIA GPU "
#define OFF_BUS_SYMPTOM "NVRM: fallen off the bus"

typedef struct {
    Nvidia *nvidia;
    GHashTable *events;    /* by device, number and detail; they belong to the readings */
    KernelEvent *previous; /* what a count of lines like it refers to */
    guint position;
    char *named_pci; /* the GPU that a serial number would belong to */
    GString *record; /* the driver's record that is being gathered; else empty */
    int record_lines;
} Reader;

/* A process name is followed by a comma and is short, so this is no part of one. */
static const char *driver_words(const char *text)
{
    const char *comma = strrchr(text, ',');

    if (!strstr(text, "name="))
        return text;
    return comma && strlen(comma + 1) > MAX_PROCESS_NAME ? comma + 1 : "";
}

static int xid_detail(int number, const char *text)
{
    if (number == XID_RECOVERY_ACTION) {
        const char *to = strstr(driver_words(text), " to 0x");

        to = to ? to + strlen(" to 0x") : "";
        return g_ascii_isdigit(to[0]) && to[1] == ' ' ? to[0] - '0' : -1;
    }
    return number >= 144 && number <= 150 && strstr(driver_words(text), " Fatal ");
}

static int sxid_detail(int number, const char *text)
{
    /* An overheated switch says this in place of Fatal. */
    if ((number == 10004 || number == 10006) && strcasestr(text, "shutting down"))
        return 1;
    return g_str_has_prefix(text, ", Fatal");
}

/* From ", pid=4242, name=python3, ...". A name with a comma in it is cut there. */
static char *process_in(const char *text)
{
    int pid = scan_literal(&text, ", pid=") ? scan_number(&text) : -1;

    if (pid < 0)
        return NULL;
    if (!scan_literal(&text, ", name="))
        return g_strdup_printf("pid %d", pid);
    g_autofree char *name = g_strndup(text, strcspn(text, ","));
    g_autofree char *clean = text_clean(name, 64);
    return g_strdup_printf("%s, pid %d", clean, pid);
}

/* Counts the gathered record as one more line of the event that `like` describes. */
static KernelEvent *add_line(Reader *reader, const KernelEvent *like)
{
    g_autofree char *key =
        g_strdup_printf("%d %s %d %d", like->is_switch, like->pci, like->number, like->detail);
    KernelEvent *event = g_hash_table_lookup(reader->events, key);
    Nvidia *nvidia = reader->nvidia;

    if (!event && nvidia->events->len == MAX_EVENTS) {
        nvidia->log_whole = FALSE;
        return NULL;
    }
    if (!event) {
        event = g_new(KernelEvent, 1);
        *event = *like;
        event->pci = g_strdup(like->pci);
        event->first_line = text_clean(reader->record->str, MAX_LINE);
        g_ptr_array_add(nvidia->events, event);
        g_hash_table_insert(reader->events, g_steal_pointer(&key), event);
    }
    event->count++;
    event->numbered = event->numbered || like->numbered;
    event->position = ++reader->position;
    event->stamp_s =
        MIN(event->stamp_s, like->stamp_s) < 0 ? -1 : MAX(event->stamp_s, like->stamp_s);
    /* Cleaned at the end: in a flood nearly every latest line is replaced. */
    text_set(&event->latest_line, reader->record->str);
    nvidia->snapshot->log_end_s = MAX(nvidia->snapshot->log_end_s, like->stamp_s);
    reader->previous = event;
    return event;
}

/* Reads "ADDRESS[ MIG ids]): NUMBER, text". */
static void read_xid(Reader *reader, const char *at, gboolean is_switch, double stamp_s)
{
    g_autofree char *pci = scan_pci(&at);
    KernelEvent like = { .is_switch = is_switch, .pci = pci, .numbered = TRUE, .stamp_s = stamp_s };

    if (pci && *at == ' ')
        at += strcspn(at, ")");
    if (!pci || !scan_literal(&at, "): "))
        return;
    like.number = scan_number(&at);
    if (like.number < 0)
        return;
    /* An SXid is followed by lines with its number that only dump registers. */
    if (is_switch && (g_str_has_prefix(at, ", Severity ") || g_str_has_prefix(at, ", Data ")))
        return;
    like.detail = is_switch ? sxid_detail(like.number, at) : xid_detail(like.number, at);

    KernelEvent *event = add_line(reader, &like);
    char *process = event ? process_in(at) : NULL;
    if (process) {
        g_free(event->process);
        event->process = process;
    }
}

static void add_off_bus(Reader *reader, char *pci, double stamp_s)
{
    add_line(reader, &(KernelEvent){ .pci = pci, .number = XID_OFF_BUS, .stamp_s = stamp_s });
}

/* No event: the line means something only while nvidia-smi does not list that GPU. */
static void add_start_failure(Reader *reader, const char *pci)
{
    Slot *slot = gpu_list_slot(reader->nvidia, pci);

    reader->previous = NULL;
    if (slot && !slot->start_failure)
        slot->start_failure = text_clean(reader->record->str, MAX_LINE);
}

/* Reads what follows "NVRM: GPU ". */
static void read_gpu_line(Reader *reader, const char *at, double stamp_s)
{
    if (scan_literal(&at, "Board Serial Number: ")) {
        g_autofree char *serial = scan_serial(at);

        gpu_list_identify(reader->nvidia, &(GpuId){ .pci = reader->named_pci, .serial = serial });
        return;
    }
    scan_literal(&at, "at ");
    g_autofree char *pci = scan_pci(&at);
    scan_literal(&at, ":");
    if (!pci || !scan_literal(&at, " "))
        return;
    if (g_str_has_prefix(at, "GPU-")) {
        g_autofree char *uuid = scan_uuid(at);

        gpu_list_identify(reader->nvidia, &(GpuId){ .pci = pci, .uuid = uuid });
        text_set(&reader->named_pci, pci);
        return;
    }
    if (g_str_has_prefix(at, "RmInitAdapter failed")) {
        add_start_failure(reader, pci);
        return;
    }
    scan_literal(&at, "GPU ");
    if (g_str_has_prefix(at, "has fallen off the bus"))
        add_off_bus(reader, pci, stamp_s);
}

static void finish_record(Reader *reader)
{
    double stamp_s = -1;
    const char *at = kernel_message(reader->record->str, &stamp_s);

    if (scan_literal(&at, "NVRM: Xid (")) {
        read_xid(reader, at, FALSE, stamp_s);
    } else if (scan_literal(&at, "NVRM: GPU ")) {
        read_gpu_line(reader, at, stamp_s);
    } else if (scan_literal(&at, OFF_BUS_OPENING)) {
        g_autofree char *pci = scan_pci(&at);

        if (pci && strstr(at, OFF_BUS_SYMPTOM))
            add_off_bus(reader, pci, stamp_s);
    } else if (scan_literal(&at, "nvidia-nvswitch") && scan_number(&at) >= 0 &&
               scan_literal(&at, ": SXid (")) {
        read_xid(reader, at, TRUE, stamp_s);
    }
    g_string_truncate(reader->record, 0);
}

static void extend_record(Reader *reader, const char *text)
{
    if (reader->record->len > 0) {
        g_string_append(g_string_append(reader->record, "\\x0a"), text);
        reader->record_lines++;
    }
}

/* Some kinds of dmesg give each of the three lines of this report a time stamp of its own. */
static gboolean continues_off_bus(const Reader *reader, const char *message)
{
    double stamp_s = -1;

    return (g_str_has_prefix(message, "NVRM: (PCI ID") ||
            g_str_has_prefix(message, OFF_BUS_SYMPTOM)) &&
           reader->record_lines < 4 &&
           g_str_has_prefix(kernel_message(reader->record->str, &stamp_s), OFF_BUS_OPENING);
}

/* The lines that the condenser adds. */
static void read_summary(Reader *reader, const char *at)
{
    int count = scan_number(&at);

    if (count > 0 && reader->previous && g_str_equal(at, " more like this"))
        reader->previous->count += count;
    else if (count > 0 && g_str_equal(at, " lines left out"))
        reader->nvidia->log_whole = FALSE;
}

static void read_line(Reader *reader, const char *line)
{
    double stamp_s = -1;
    const char *message = kernel_message(line, &stamp_s);

    if (*line == '\0' || scan_blanks(line) != line) {
        extend_record(reader, scan_blanks(line));
    } else if (continues_off_bus(reader, message)) {
        extend_record(reader, message);
    } else {
        finish_record(reader);
        reader->record_lines = 1;
        if (g_str_has_prefix(message, "NVRM: ") || g_str_has_prefix(message, "nvidia-nvswitch"))
            g_string_assign(reader->record, line);
        else if (scan_literal(&line, "... "))
            read_summary(reader, line);
    }
}

void kernel_event_free(gpointer data)
{
    KernelEvent *event = data;

    g_free(event->pci);
    g_free(event->first_line);
    g_free(event->latest_line);
    g_free(event->process);
    g_free(event);
}

void kernel_log_parse(Nvidia *nvidia, const GString *text)
{
    g_autoptr(GHashTable) events = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) record = g_string_new(NULL);
    g_auto(Lines) lines = lines_of(text);
    Reader reader = { .nvidia = nvidia, .events = events, .record = record };
    const char *line = NULL;

    nvidia->log_whole = nvidia->snapshot->kernel_log.status == 0;
    nvidia->snapshot->log_end_s = nvidia->log_whole ? 0 : -1;
    while ((line = lines_next(&lines)))
        read_line(&reader, line);
    finish_record(&reader);
    g_free(reader.named_pci);
    nvidia->snapshot->log_events = nvidia->events->len;

    FOR_EACH (KernelEvent, event, nvidia->events) {
        g_autofree char *raw = event->latest_line;

        event->latest_line = text_clean(raw, MAX_LINE);
    }
}
