/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The wording of an error overrides the exit status, which differs by driver and by call. */
#include "nvidia/private.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

/* In lower case. Within a line, and between lines, the earlier row wins. */
static const struct {
    const char *phrase;
    SmiAnswer answer;
} phrases[] = {
    { "driver/library version mismatch", SMI_MISMATCH },
    { "communicate with the nvidia driver", SMI_NO_DRIVER },
    { "driver not loaded", SMI_NO_DRIVER },
    { "find libnvidia-ml", SMI_NO_LIBRARY },
    { "gpu is lost", SMI_GPU_LOST },
    { "gpu requires reset", SMI_GPU_LOST },
    { "fallen off the bus", SMI_GPU_LOST },
    { "insufficient permissions", SMI_REFUSED },
    { "blocked by the operating system", SMI_REFUSED },
    { "insufficient memory", SMI_REFUSED },
    { "cannot allocate memory", SMI_REFUSED },
    { "out of memory", SMI_REFUSED },
    { "cannot fork", SMI_REFUSED },
    { "resource temporarily unavailable", SMI_REFUSED },
    { "too many open files", SMI_REFUSED },
    { "no devices found", SMI_NO_DEVICES },
    { "no devices were found", SMI_NO_DEVICES },
    { "failed to initialize nvml", SMI_FAILED },
};

const char *smi_command(SmiCall which)
{
    static const char *const commands[CALL_COUNT] = {
        "nvidia-smi -L",       "nvidia-smi -q -x", "nvidia-smi nvlink -s",
        "nvidia-smi -q -x -i", "nvidia-smi",
    };

    return commands[which];
}

static guint find_phrase(const char *line)
{
    g_autofree char *lower = g_ascii_strdown(line, -1);
    guint row = 0;

    while (row < G_N_ELEMENTS(phrases) && !strstr(lower, phrases[row].phrase))
        row++;
    return row;
}

/* Bad usage, no such operation, no permission, blocked, and the shell's two for no program. */
static gboolean is_refusal(int status)
{
    return (status >= 2 && status <= 4) || status == 17 || status == 126 || status == 127;
}

static SmiAnswer answer_for_status(int status)
{
    switch (status) {
    case 0:
    case STATUS_INFOROM: /* after the usual output */
        return SMI_OK;
    case 6:
        return SMI_NO_DEVICES;
    case 8:
    case 10:
        return SMI_FAILED;
    case 9:
        return SMI_NO_DRIVER;
    case 12:
        return SMI_NO_LIBRARY;
    case 15:
        return SMI_GPU_LOST;
    case 18:
        return SMI_MISMATCH;
    case 255:
        return SMI_UNEXPLAINED;
    default: /* a refusal of nvidia-smi's, a wrapper's or the shell's, or a signal */
        return SMI_REFUSED;
    }
}

/*
 * Reads "Unable to determine the ... for gpu ADDRESS: why", where newer drivers put "GPU2: " before
 * the address. Returns the address, or NULL for any other line and for a lack of permission or
 * of memory.
 */
static char *scan_unreachable(const char *line, int *index)
{
    if (g_ascii_strncasecmp(line, "Unable to ", strlen("Unable to ")) != 0)
        return NULL;
    const char *at = strcasestr(line, " for gpu");
    guint row = find_phrase(line);
    if (!at || (row < G_N_ELEMENTS(phrases) && phrases[row].answer == SMI_REFUSED))
        return NULL;

    at = scan_blanks(at + strlen(" for gpu"));
    *index = -1;
    char *pci = scan_pci(&at);
    if (pci)
        return pci;
    *index = scan_number(&at);
    if (!scan_literal(&at, ":"))
        return NULL;
    at = scan_blanks(at);
    return scan_pci(&at);
}

/* Reads "GPU 3: " and gives the index, or -1. */
static int scan_heading(const char **at)
{
    const char *next = *at;
    int index = scan_literal(&next, "GPU ") ? scan_number(&next) : -1;

    /* An address, as in "GPU 0000:3b:00.0: ...", starts in the same way. */
    if (index < 0 || !scan_literal(&next, ":") || g_ascii_isxdigit(*next))
        return -1;
    *at = scan_blanks(next);
    return index;
}

static gboolean is_mig_line(const char *line)
{
    return g_str_has_prefix(line, "MIG ") && strstr(line, "Device");
}

static void read_heading(Gpu *gpu, const char *text)
{
    const char *uuid = strstr(text, "(UUID: ");
    g_autofree char *model = uuid ? g_strndup(text, uuid - text) : g_strdup(text);

    if (*g_strchomp(model))
        gpu->model = text_clean(model, 64);
    if (uuid)
        gpu->id.uuid = scan_uuid(uuid + strlen("(UUID: "));
}

/* An error line without an index stands in its GPU's place, unless streams were reordered. */
static void infer_indexes(GPtrArray *gpus)
{
    int next = 0;

    FOR_EACH (Gpu, gpu, gpus) {
        gboolean taken = FALSE;

        for (guint j = 0; j < gpus->len; j++)
            taken = taken || ((Gpu *)gpus->pdata[j])->id.index == next;
        if (gpu->id.index < 0 && !taken)
            gpu->id.index = next;
        if (gpu->id.index >= 0 && gpu->id.index < G_MAXINT)
            next = gpu->id.index + 1;
    }
}

static void count_listed(Nvidia *nvidia)
{
    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (!gpu->id.pci) {
            nvidia_gpu(gpu)->listed_units = gpu_list_units(gpu);
            nvidia->listed_gpus++;
            nvidia->listed_units += gpu_list_units(gpu);
        }
    }
}

void smi_parse_list(Nvidia *nvidia, const GString *text)
{
    g_auto(Lines) lines = lines_of(text);
    const char *line = NULL;
    Gpu *parent = NULL;

    nvidia->listed_gpus = nvidia->listed_units = 0;
    while ((line = lines_next(&lines))) {
        const char *at = scan_blanks(line);
        int index = scan_heading(&at);
        g_autofree char *pci = index < 0 ? scan_unreachable(at, &index) : NULL;

        if (pci) {
            Gpu *lost = snapshot_gpu_at(nvidia->snapshot, pci) ? NULL : gpu_list_add(nvidia);

            if (lost)
                lost->id = (GpuId){ .index = index, .pci = g_steal_pointer(&pci) };
        } else if (at != scan_blanks(line)) {
            parent = gpu_list_add(nvidia);
            if (parent) {
                parent->id.index = index;
                read_heading(parent, at);
            }
        } else if (parent && is_mig_line(at)) {
            parent->mig_devices++;
        }
    }
    infer_indexes(nvidia->gpus);
    if (nvidia->listed_gpus == 0)
        count_listed(nvidia);
}

/* The listed GPU with that index; failing that, the first that has no links yet. */
static Gpu *find_for_links(const Nvidia *nvidia, int index)
{
    Gpu *fallback = NULL;

    FOR_EACH (Gpu, gpu, nvidia->gpus) {
        if (gpu->links_up >= 0)
            continue;
        if (gpu->id.index == index)
            return gpu;
        if (!fallback && gpu->state == GPU_UNREAD)
            fallback = gpu;
    }
    return fallback;
}

static void read_link_line(Gpu *gpu, const char *line)
{
    NvidiaGpu *own = nvidia_gpu(gpu);
    const char *at = line;
    int number = scan_literal(&at, "Link ") ? scan_number(&at) : -1;
    gboolean up = FALSE;
    gboolean down = FALSE;

    if (number >= 0 && scan_literal(&at, ":")) {
        at = scan_blanks(at);
        down = strcasestr(at, "inactive") != NULL;
        /* Any other state, such as a link asleep to save power, is not a link that is down. */
        up = !down;
    } else if (strcasestr(line, "all links are inactive")) {
        own->nvlinks_all_inactive = TRUE;
    } else if (!strcasestr(line, "does not have or support")) {
        return;
    }
    gpu->links_up = MAX(gpu->links_up, 0) + up;
    own->nvlinks_down = MAX(own->nvlinks_down, 0) + down;
    if (down && number < 64)
        own->nvlinks_down_mask |= G_GUINT64_CONSTANT(1) << number;
    if (up || down)
        own->nvlinks_all_inactive = gpu->links_up == 0;
}

void smi_parse_nvlink(Nvidia *nvidia, const GString *text)
{
    g_auto(Lines) lines = lines_of(text);
    const char *line = NULL;
    Gpu *gpu = NULL;

    while ((line = lines_next(&lines))) {
        const char *at = scan_blanks(line);
        int index = scan_heading(&at);

        if (index >= 0)
            gpu = find_for_links(nvidia, index);
        else if (gpu)
            read_link_line(gpu, at);
    }
    /* A call that was killed may have stopped in the middle of a GPU's links. */
    if (gpu && answer_for_status(nvidia->smi[CALL_NVLINK].status) == SMI_REFUSED &&
        gpu->links_up + nvidia_gpu(gpu)->nvlinks_down > 0) {
        gpu->links_up = nvidia_gpu(gpu)->nvlinks_down = -1;
        nvidia_gpu(gpu)->nvlinks_all_inactive = FALSE;
    }
}

static gboolean is_result(const char *line)
{
    return *line == '\0' || *line == '<' || g_str_has_prefix(line, "Link ") || is_mig_line(line) ||
           scan_heading(&line) >= 0;
}

static void read_inforom_warning(Nvidia *nvidia, const char *line)
{
    const char *at = strcasestr(line, " at gpu ");

    if (!strcasestr(line, "infoROM is corrupted") || nvidia->corrupt->len == GPU_LIST_MAX)
        return;
    at = at ? at + strlen(" at gpu ") : "";
    g_autofree char *pci = scan_pci(&at);
    if (!g_ptr_array_find_with_equal_func(nvidia->corrupt, text_or_empty(pci), g_str_equal, NULL))
        g_ptr_array_add(nvidia->corrupt, g_strdup(text_or_empty(pci)));
}

/* The table has process names in it, so only the status makes a warning believable. */
void smi_parse_table(Nvidia *nvidia, const GString *text)
{
    g_auto(Lines) lines = lines_of(text);
    const char *line = NULL;

    while (nvidia->smi[CALL_TABLE].status == STATUS_INFOROM && (line = lines_next(&lines)))
        read_inforom_warning(nvidia, line);
}

/* A shell or sudo may complain of the machine, and then run nvidia-smi all the same. */
static gboolean is_wrappers_complaint(const char *line, guint row)
{
    return row < G_N_ELEMENTS(phrases) && phrases[row].answer == SMI_REFUSED &&
           !strcasestr(line, "NVML") && !g_str_has_prefix(line, "Unable to ");
}

void smi_parse_errors(Nvidia *nvidia, SmiCall which, const GString *text)
{
    Call *call = &nvidia->smi[which];
    SmiAnswer *answer = &nvidia->answers[which];
    g_auto(Lines) lines = lines_of(text);
    const char *line = NULL;
    guint best = G_N_ELEMENTS(phrases);
    gboolean unreachable = FALSE;
    gboolean wrapper_complains = FALSE;

    while ((line = lines_next(&lines))) {
        int index = -1;

        line = scan_blanks(line);
        if (is_result(line))
            continue;
        g_autofree char *pci = scan_unreachable(line, &index);
        guint row = find_phrase(line);
        if (is_wrappers_complaint(line, row)) {
            wrapper_complains = TRUE;
            row = G_N_ELEMENTS(phrases);
        }
        if (pci) {
            gpu_list_mark_unreachable(nvidia, index, pci, line);
            unreachable = TRUE;
        } else {
            read_inforom_warning(nvidia, line);
        }
        if (!call->words || row < best) {
            g_free(call->words);
            call->words = text_clean(line, 200);
        }
        best = MIN(best, row);
    }

    if (unreachable)
        *answer = SMI_GPU_LOST;
    else if (best < G_N_ELEMENTS(phrases))
        *answer = phrases[best].answer;
    else if (wrapper_complains && answer_for_status(call->status) != SMI_OK)
        *answer = SMI_REFUSED;
    else
        *answer = answer_for_status(call->status);
    /* "Failed to initialize NVML" for a reason that we do not know, with a status that we do. */
    if (*answer == SMI_FAILED && is_refusal(call->status))
        *answer = SMI_REFUSED;
}
