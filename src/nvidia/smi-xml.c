/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Element names repeat under different parents, so each reading is found by its whole path, as a
 * walk through the table below. Expat never sees a process name, a DTD, an entity or a byte that
 * is not ASCII: each could make it reject the document of a healthy node.
 */
#include "nvidia/private.h"

#include <expat.h>
#include <string.h>

#include "util/scan.h"
#include "util/text.h"

#define MAX_DEPTH 32
#define ROOT_START "<nvidia_smi_log"
#define ROOT_END "</nvidia_smi_log>"

typedef enum {
    FIELD_NONE,
    /* The core readings: "Unknown Error" means a dead GPU here, and is harmless elsewhere. */
    FIELD_TEMPERATURE,
    FIELD_PERFORMANCE_STATE,
    FIELD_ECC_MODE,
    FIELD_MEMORY_TOTAL,
    FIELD_MEMORY_USED,
    FIELD_LAST_CORE = FIELD_MEMORY_USED,

    FIELD_COLLAPSED, /* an error that stands in place of an element's children */
    FIELD_ADDRESS,
    FIELD_MODEL,
    FIELD_UUID,
    FIELD_SERIAL,
    FIELD_VBIOS,
    FIELD_PERSISTENCE,
    FIELD_MIG_MODE,
    FIELD_UTILIZATION,
    FIELD_RECOVERY_ACTION,
    FIELD_RESET_REQUIRED,
    FIELD_DRAIN_AND_RESET,
    FIELD_PCIE_WIDTH,
    FIELD_PCIE_MAX_WIDTH,
    FIELD_HW_SLOWDOWN,
    FIELD_HW_THERMAL,
    FIELD_SW_THERMAL,
    FIELD_POWER_BRAKE,
    FIELD_SRAM_THRESHOLD,
    FIELD_UNREPAIRABLE,
    FIELD_CHANNEL_REPAIR,
    FIELD_TPC_REPAIR,
    FIELD_RETIREMENT_PENDING,
    FIELD_BLACKLIST_PENDING,
    FIELD_REMAP_PENDING,
    FIELD_REMAP_FAILURE,
    FIELD_FABRIC_STATE,
    FIELD_FABRIC_STATUS,
    FIELD_FABRIC_SUMMARY,
    FIELD_FABRIC_BANDWIDTH,
    /* Each of these is the sum of several elements. */
    FIELD_UNCORRECTABLE,
    FIELD_MIG_UNCORRECTABLE,
    FIELD_RETIRED_PAGES,
    FIELD_COUNT
} Field;

#define READING_SIZE 80

/* Starts as all zeros. */
typedef struct {
    char texts[FIELD_COUNT][READING_SIZE];
    int mig_devices;
} Readings;

/* Only the values that a field is known to take are believed: any other text is no reading. */

static const char *const core_names[FIELD_LAST_CORE + 1] = {
    [FIELD_TEMPERATURE] = "temperature",   [FIELD_PERFORMANCE_STATE] = "performance state",
    [FIELD_ECC_MODE] = "ECC mode",         [FIELD_MEMORY_TOTAL] = "memory size",
    [FIELD_MEMORY_USED] = "memory in use",
};

static int number_in(const char *text)
{
    return scan_number(&text);
}

static gboolean is(const char *text, const char *value)
{
    return g_ascii_strcasecmp(text, value) == 0;
}

/* Nothing to read, and no sign of trouble. */
static gboolean is_absent(const char *text)
{
    static const char *const placeholders[] = {
        "",
        "N/A",
        "[N/A]",
        "Not Supported",
        "[Not Supported]",
        "Insufficient Permissions",
        "Function Not Found",
        "Requested functionality has been deprecated",
        NULL,
    };

    return text_index(placeholders, text) >= 0;
}

static gboolean says_lost(const char *text)
{
    return strstr(text, "GPU is lost") != NULL;
}

static gboolean says_reset(const char *text)
{
    return strstr(text, "GPU requires reset") != NULL;
}

static gboolean says_error(const char *text)
{
    return strstr(text, "Unknown Error") != NULL;
}

static gboolean has_value(const char *text)
{
    return !is_absent(text) && !says_lost(text) && !says_reset(text) && !says_error(text);
}

static char *value_in(const char *text)
{
    return has_value(text) ? g_strdup(text) : NULL;
}

static Flag flag_in(const char *text)
{
    static const char *const yes[] = { "Yes", "Enabled", "Active", "True", "1", NULL };
    static const char *const no[] = { "No", "Disabled", "Not Active", "False", "0", NULL };

    if (text_index(no, text) >= 0)
        return FLAG_NO;
    return text_index(yes, text) >= 0 ? FLAG_YES : FLAG_UNKNOWN;
}

static Flag either_flag(const char *one, const char *other)
{
    return MAX(flag_in(one), flag_in(other));
}

/* Records the text of an element: printable ASCII, without white space around it. */
static void readings_set(Readings *readings, Field field, const char *text)
{
    char *slot = readings->texts[field];
    gint64 so_far = field >= FIELD_UNCORRECTABLE ? number_in(slot) : -1;

    if (field == FIELD_COLLAPSED && !says_lost(text) && !says_reset(text))
        return;
    if (so_far < 0)
        g_strlcpy(slot, text, READING_SIZE);
    else if (number_in(text) > 0)
        g_snprintf(slot, READING_SIZE, "%" G_GINT64_FORMAT, so_far + number_in(text));
}

static void read_state(Gpu *gpu, const Readings *readings)
{
    NvidiaGpu *own = nvidia_gpu(gpu);

    gpu->state = GPU_READ;
    for (int field = FIELD_NONE + 1; field < FIELD_COUNT; field++) {
        const char *text = readings->texts[field];
        gboolean core = field <= FIELD_LAST_CORE;
        GpuState state = GPU_READ;

        if (says_lost(text) || (core && says_error(text)))
            state = GPU_SILENT;
        else if (says_reset(text))
            state = GPU_NEEDS_RESET;
        else if (core && has_value(text))
            own->answers = TRUE;

        if (state > gpu->state) {
            gpu->state = state;
            g_free(own->complaint);
            own->complaint = g_strdup_printf("%s: %s", core ? core_names[field] : "reading", text);
        }
    }
}

/* Drivers from 570 name an action; 535 and 550 have two flags. */
static void read_recovery(Gpu *gpu, const Readings *readings)
{
    NvidiaGpu *own = nvidia_gpu(gpu);
    const char *action = readings->texts[FIELD_RECOVERY_ACTION];
    const char *required = readings->texts[FIELD_RESET_REQUIRED];
    Flag reset = either_flag(required, readings->texts[FIELD_DRAIN_AND_RESET]);

    if (has_value(action) && !is(action, "None")) {
        if (strcasestr(action, "reboot"))
            own->recovery = RECOVERY_REBOOT;
        else
            own->recovery = strcasestr(action, "reset") ? RECOVERY_RESET : RECOVERY_OTHER;
        own->recovery_words = g_strdup_printf("gpu_recovery_action: %s", action);
    } else if (reset == FLAG_YES) {
        own->recovery = RECOVERY_RESET;
        own->recovery_words =
            g_strdup(flag_in(required) == FLAG_YES ? "reset_required: Yes"
                                                   : "drain_and_reset_recommended: Yes");
    } else if (is(action, "None") || reset == FLAG_NO) {
        own->recovery = RECOVERY_NONE;
    }
}

static void read_fabric(Gpu *gpu, const Readings *readings)
{
    NvidiaGpu *own = nvidia_gpu(gpu);
    const char *state = readings->texts[FIELD_FABRIC_STATE];
    const char *status = readings->texts[FIELD_FABRIC_STATUS];
    const char *summary = readings->texts[FIELD_FABRIC_SUMMARY];

    if (is(state, "Not Started") || is(state, "In Progress")) {
        own->fabric = FABRIC_NOT_READY;
        own->fabric_words = g_strdup_printf("state: %s", state);
    } else if (!is(state, "Completed")) {
        /* The status and the health mean something only once registration has completed. */
        own->fabric = FABRIC_UNKNOWN;
    } else if (!is(status, "Success") && !is_absent(status)) {
        own->fabric = FABRIC_FAILED;
        own->fabric_words = g_strdup_printf("status: %s", status);
    } else if (has_value(summary) && !is(summary, "Healthy")) {
        own->fabric = is(summary, "Unhealthy") ? FABRIC_FAILED : FABRIC_DEGRADED;
        own->fabric_words = g_strdup_printf("health: %s", summary);
    } else if (is(readings->texts[FIELD_FABRIC_BANDWIDTH], "Degraded")) {
        own->fabric = FABRIC_DEGRADED;
        own->fabric_words = g_strdup("bandwidth: Degraded");
    } else if (is(status, "Success")) {
        own->fabric = FABRIC_READY;
    }
}

static void read_memory(Gpu *gpu, const Readings *readings)
{
    NvidiaGpu *own = nvidia_gpu(gpu);
    const char(*texts)[READING_SIZE] = readings->texts;

    gpu->memory_used_mib = number_in(texts[FIELD_MEMORY_USED]);
    gpu->memory_total_mib = number_in(texts[FIELD_MEMORY_TOTAL]);
    own->ecc = flag_in(texts[FIELD_ECC_MODE]);
    /* An A100 in MIG mode counts only for each of its instances. */
    own->uncorrectable_errors =
        MAX(number_in(texts[FIELD_UNCORRECTABLE]), number_in(texts[FIELD_MIG_UNCORRECTABLE]));
    own->retired_pages = number_in(texts[FIELD_RETIRED_PAGES]);
    own->alarms[ALARM_SRAM_THRESHOLD] = flag_in(texts[FIELD_SRAM_THRESHOLD]);
    own->alarms[ALARM_UNREPAIRABLE] = flag_in(texts[FIELD_UNREPAIRABLE]);
    own->alarms[ALARM_REMAP_FAILED] = flag_in(texts[FIELD_REMAP_FAILURE]);
    own->alarms[ALARM_REMAP_PENDING] = flag_in(texts[FIELD_REMAP_PENDING]);
    own->alarms[ALARM_RETIREMENT_PENDING] =
        either_flag(texts[FIELD_RETIREMENT_PENDING], texts[FIELD_BLACKLIST_PENDING]);
    own->alarms[ALARM_REPAIR_PENDING] =
        either_flag(texts[FIELD_CHANNEL_REPAIR], texts[FIELD_TPC_REPAIR]);
}

static Gpu *readings_to_gpu(const Readings *readings)
{
    const char(*texts)[READING_SIZE] = readings->texts;
    const char *address = texts[FIELD_ADDRESS];
    Gpu *gpu = nvidia_gpu_new();

    gpu->id.pci = scan_pci(&address);
    gpu->id.uuid = scan_uuid(texts[FIELD_UUID]);
    gpu->id.serial = scan_serial(texts[FIELD_SERIAL]);
    gpu->model = value_in(texts[FIELD_MODEL]);
    nvidia_gpu(gpu)->vbios_version = value_in(texts[FIELD_VBIOS]);
    gpu->mig_devices = readings->mig_devices;
    gpu->mig = flag_in(texts[FIELD_MIG_MODE]);
    nvidia_gpu(gpu)->persistence = flag_in(texts[FIELD_PERSISTENCE]);
    gpu->temperature_c = number_in(texts[FIELD_TEMPERATURE]);
    gpu->utilization_percent = number_in(texts[FIELD_UTILIZATION]);
    nvidia_gpu(gpu)->pcie_width = number_in(texts[FIELD_PCIE_WIDTH]);
    nvidia_gpu(gpu)->pcie_max_width = number_in(texts[FIELD_PCIE_MAX_WIDTH]);
    nvidia_gpu(gpu)->alarms[ALARM_POWER_BRAKE] = flag_in(texts[FIELD_POWER_BRAKE]);
    nvidia_gpu(gpu)->hw_slowdown = flag_in(texts[FIELD_HW_SLOWDOWN]);
    nvidia_gpu(gpu)->hw_thermal_slowdown = flag_in(texts[FIELD_HW_THERMAL]);
    nvidia_gpu(gpu)->alarms[ALARM_THERMAL_SLOWDOWN] = flag_in(texts[FIELD_SW_THERMAL]);
    read_state(gpu, readings);
    read_recovery(gpu, readings);
    read_fabric(gpu, readings);
    read_memory(gpu, readings);
    return gpu;
}

typedef struct Element Element;

struct Element {
    const char *name; /* NULL ends a list */
    Field field;
    const Element *children;
};

#define LEAF(name, field)                                                                          \
    {                                                                                              \
        name, field, NULL                                                                          \
    }
#define BRANCH(name, ...)                                                                          \
    {                                                                                              \
        name, FIELD_NONE, (const Element[])                                                        \
        {                                                                                          \
            __VA_ARGS__,                                                                           \
            {                                                                                      \
                0                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }
#define SLOWDOWNS(prefix)                                                                          \
    BRANCH(prefix "s", LEAF(prefix "_hw_slowdown", FIELD_HW_SLOWDOWN),                             \
           LEAF(prefix "_hw_thermal_slowdown", FIELD_HW_THERMAL),                                  \
           LEAF(prefix "_sw_thermal_slowdown", FIELD_SW_THERMAL),                                  \
           LEAF(prefix "_hw_power_brake_slowdown", FIELD_POWER_BRAKE))

/* clang-format off */
static const Element in_mig_device[] = {
    BRANCH("ecc_error_count",
        BRANCH("volatile_count", LEAF("sram_uncorrectable", FIELD_MIG_UNCORRECTABLE))),
    { 0 },
};

static const Element in_gpu[] = {
    LEAF("product_name", FIELD_MODEL),
    LEAF("persistence_mode", FIELD_PERSISTENCE),
    LEAF("serial", FIELD_SERIAL),
    LEAF("uuid", FIELD_UUID),
    LEAF("vbios_version", FIELD_VBIOS),
    LEAF("performance_state", FIELD_PERFORMANCE_STATE),
    LEAF("gpu_recovery_action", FIELD_RECOVERY_ACTION),
    BRANCH("gpu_reset_status",
        LEAF("reset_required", FIELD_RESET_REQUIRED),
        LEAF("drain_and_reset_recommended", FIELD_DRAIN_AND_RESET)),
    BRANCH("mig_mode", LEAF("current_mig", FIELD_MIG_MODE)),
    BRANCH("mig_devices", { "mig_device", FIELD_NONE, in_mig_device }),
    BRANCH("pci",
        BRANCH("pci_gpu_link_info",
            BRANCH("link_widths",
                LEAF("max_link_width", FIELD_PCIE_MAX_WIDTH),
                LEAF("current_link_width", FIELD_PCIE_WIDTH)))),
    SLOWDOWNS("clocks_event_reason"),
    SLOWDOWNS("clocks_throttle_reason"), /* before driver 535 */
    BRANCH("fb_memory_usage", LEAF("total", FIELD_MEMORY_TOTAL), LEAF("used", FIELD_MEMORY_USED)),
    BRANCH("utilization", LEAF("gpu_util", FIELD_UTILIZATION)),
    BRANCH("temperature", LEAF("gpu_temp", FIELD_TEMPERATURE)),
    BRANCH("ecc_mode", LEAF("current_ecc", FIELD_ECC_MODE)),
    BRANCH("ecc_errors",
        BRANCH("volatile",
            BRANCH("double_bit", LEAF("total", FIELD_UNCORRECTABLE)), /* before Turing */
            LEAF("dram_uncorrectable", FIELD_UNCORRECTABLE),
            LEAF("sram_uncorrectable", FIELD_UNCORRECTABLE),
            LEAF("sram_uncorrectable_parity", FIELD_UNCORRECTABLE),
            LEAF("sram_uncorrectable_secded", FIELD_UNCORRECTABLE)),
        BRANCH("aggregate", LEAF("sram_threshold_exceeded", FIELD_SRAM_THRESHOLD)),
        LEAF("channel_repair_pending", FIELD_CHANNEL_REPAIR),
        LEAF("tpc_repair_pending", FIELD_TPC_REPAIR),
        LEAF("unrepairable_memory", FIELD_UNREPAIRABLE)),
    BRANCH("retired_pages",
        BRANCH("multiple_single_bit_retirement", LEAF("retired_count", FIELD_RETIRED_PAGES)),
        BRANCH("double_bit_retirement", LEAF("retired_count", FIELD_RETIRED_PAGES)),
        LEAF("pending_retirement", FIELD_RETIREMENT_PENDING),
        LEAF("pending_blacklist", FIELD_BLACKLIST_PENDING)),
    BRANCH("remapped_rows",
        LEAF("remapped_row_pending", FIELD_REMAP_PENDING),
        LEAF("remapped_row_failure", FIELD_REMAP_FAILURE)),
    BRANCH("fabric",
        LEAF("state", FIELD_FABRIC_STATE),
        LEAF("status", FIELD_FABRIC_STATUS),
        BRANCH("health",
            LEAF("summary", FIELD_FABRIC_SUMMARY),
            LEAF("bandwidth", FIELD_FABRIC_BANDWIDTH))),
    { 0 },
};
/* clang-format on */

enum { ROOT_GPU, ROOT_DRIVER_VERSION, ROOT_ATTACHED_GPUS };

static const Element in_root[] = {
    [ROOT_GPU] = { "gpu", FIELD_NONE, in_gpu },
    [ROOT_DRIVER_VERSION] = LEAF("driver_version", FIELD_NONE),
    [ROOT_ATTACHED_GPUS] = LEAF("attached_gpus", FIELD_NONE),
    { 0 },
};

static const Element root = { "nvidia_smi_log", FIELD_NONE, in_root };

typedef struct {
    XML_Parser parser;
    Nvidia *nvidia;
    GString *errors;
    GPtrArray *gpus;
    int depth;
    const Element *path[MAX_DEPTH]; /* NULL for an element that is not read */
    Readings readings;
    char text[READING_SIZE];
    gsize text_length;
} Reader;

static const Element *current(const Reader *reader)
{
    return reader->depth > 0 && reader->depth <= MAX_DEPTH ? reader->path[reader->depth - 1] : NULL;
}

static const Element *find_child(const Element *parent, const char *name)
{
    for (const Element *child = parent ? parent->children : NULL; child && child->name; child++) {
        if (child->name[0] == name[0] && strcmp(child->name, name) == 0)
            return child;
    }
    return NULL;
}

static void XMLCALL on_start(void *data, const char *name, const char **attributes)
{
    Reader *reader = data;
    const Element *element = reader->depth == 0 ? &root : find_child(current(reader), name);

    if (++reader->depth > MAX_DEPTH) {
        g_string_append(reader->errors,
                        "\nelements nested deeper than the limit of " G_STRINGIFY(MAX_DEPTH));
        XML_StopParser(reader->parser, XML_FALSE);
        return;
    }
    reader->path[reader->depth - 1] = element;
    reader->text_length = 0;
    if (element == &in_root[ROOT_GPU]) {
        reader->readings = (Readings){ 0 };
        for (; *attributes; attributes += 2) {
            if (g_str_equal(attributes[0], "id"))
                readings_set(&reader->readings, FIELD_ADDRESS, attributes[1]);
        }
    } else if (element && element->children == in_mig_device) {
        reader->readings.mig_devices++;
    }
}

static void XMLCALL on_text(void *data, const char *text, int length)
{
    Reader *reader = data;
    const Element *element = current(reader);

    if (element == &root) {
        g_string_append_len(reader->errors, text, length);
    } else if (element) {
        for (int i = 0; i < length && reader->text_length < READING_SIZE - 1; i++) {
            if (reader->text_length > 0 || !g_ascii_isspace(text[i]))
                reader->text[reader->text_length++] = g_ascii_isspace(text[i]) ? ' ' : text[i];
        }
    }
}

static void read_leaf(Reader *reader, const Element *element)
{
    const char *text = reader->text;

    reader->text[reader->text_length] = '\0';
    g_strchomp(reader->text);
    if (element == &in_root[ROOT_ATTACHED_GPUS]) {
        if (reader->nvidia->attached_gpus < 0)
            reader->nvidia->attached_gpus = scan_number(&text);
    } else if (element == &in_root[ROOT_DRIVER_VERSION]) {
        if (g_ascii_isdigit(*text))
            text_set(&reader->nvidia->snapshot->driver_version, text);
    } else {
        readings_set(&reader->readings, element->children ? FIELD_COLLAPSED : element->field, text);
    }
}

static void XMLCALL on_end(void *data, const char *name G_GNUC_UNUSED)
{
    Reader *reader = data;
    const Element *element = current(reader);

    reader->depth--;
    if (element && (!element->children || reader->text_length > 0))
        read_leaf(reader, element);
    reader->text_length = 0;
    if (element == &in_root[ROOT_GPU] && reader->gpus->len <= GPU_LIST_MAX)
        g_ptr_array_add(reader->gpus, readings_to_gpu(&reader->readings));
}

static gboolean parse_document(Nvidia *nvidia, const char *text, gsize length, GString *errors)
{
    g_autoptr(GPtrArray) gpus = g_ptr_array_new_with_free_func(nvidia_gpu_free);
    Reader reader = { .nvidia = nvidia, .errors = errors, .gpus = gpus };

    reader.parser = XML_ParserCreate("UTF-8");
    if (!reader.parser)
        g_error("out of memory");
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    gboolean whole =
        XML_Parse(reader.parser, text, (int)MIN(length, G_MAXINT), XML_TRUE) == XML_STATUS_OK;
    XML_ParserFree(reader.parser);
    g_string_append_c(errors, '\n');
    gpu_list_merge(nvidia, gpus);
    return whole;
}

/* Just past the end tag of a name, which is where nvidia-smi would have put it; or the very end. */
static char *end_of_name(char *name)
{
    char *at = name;

    while ((at = strstr(at, "</process_name>"))) {
        at += strlen("</process_name>");
        at += strspn(at, " \t\r");
        if (*at == '\n' || strncmp(at, "<used_memory>", strlen("<used_memory>")) == 0)
            return at;
    }
    return name + strlen(name);
}

/* A copy with "?" for each troublesome byte, and spaces for each process name. */
static char *make_harmless(const GString *text)
{
    char *copy = g_malloc(text->len + 1);

    for (gsize i = 0; i < text->len; i++) {
        guchar c = text->str[i];
        gboolean plain = (c >= ' ' && c <= '~' && c != '&') || c == '\t' || c == '\n' || c == '\r';

        copy[i] = plain ? c : '?';
    }
    copy[text->len] = '\0';
    for (char *at = copy; (at = strstr(at, "<process_name>"));) {
        for (const char *end = end_of_name(at); at < end; at++)
            *at = ' ';
    }
    return copy;
}

/* A document that was cut short ends where the next one starts. */
static const char *end_of_document(const char *start)
{
    const char *next = strstr(start + 1, ROOT_START);
    gsize length = next ? (gsize)(next - start) : strlen(start);
    const char *end = memmem(start, length, ROOT_END, strlen(ROOT_END));

    return end ? end + strlen(ROOT_END) : start + length;
}

gboolean smi_parse_xml(Nvidia *nvidia, const GString *text, GString *errors)
{
    g_autofree char *harmless = make_harmless(text);
    const char *at = harmless;
    const char *start = NULL;
    gboolean whole = TRUE;
    int documents = 0;

    while (documents < GPU_LIST_MAX && (start = strstr(at, ROOT_START))) {
        g_string_append_len(errors, at, start - at);
        at = end_of_document(start);
        if (!parse_document(nvidia, start, at - start, errors))
            whole = FALSE;
        documents++;
    }
    g_string_append(errors, at);
    return whole && documents > 0;
}
