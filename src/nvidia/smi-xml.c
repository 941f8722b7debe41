/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Element names repeat under different parents, so each reading is found by its whole path, as a
 * walk through the table below. Expat never sees a process name, a DTD, an entity or a byte that
 * is not ASCII: each could make it reject the document of a healthy node.
 */
#include "nvidia/readings.h"

#include <expat.h>
#include <string.h>

#include "util/scan.h"
#include "util/text.h"

#define MAX_DEPTH 32
#define ROOT_START "<nvidia_smi_log"
#define ROOT_END "</nvidia_smi_log>"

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
    BRANCH("gpu_virtualization_mode", LEAF("virtualization_mode", FIELD_VIRTUALIZATION)),
    BRANCH("vgpu_software_licensed_product", LEAF("license_status", FIELD_LICENCE)),
    BRANCH("mig_mode", LEAF("current_mig", FIELD_MIG_MODE)),
    BRANCH("mig_devices", { "mig_device", FIELD_NONE, in_mig_device }),
    BRANCH("pci",
        BRANCH("pci_gpu_link_info",
            BRANCH("pcie_gen",
                LEAF("max_link_gen", FIELD_PCIE_MAX_GENERATION),
                LEAF("current_link_gen", FIELD_PCIE_GENERATION)),
            BRANCH("link_widths",
                LEAF("max_link_width", FIELD_PCIE_MAX_WIDTH),
                LEAF("current_link_width", FIELD_PCIE_WIDTH)))),
    SLOWDOWNS("clocks_event_reason"),
    SLOWDOWNS("clocks_throttle_reason"), /* before driver 535 */
    BRANCH("fb_memory_usage", LEAF("total", FIELD_MEMORY_TOTAL), LEAF("used", FIELD_MEMORY_USED)),
    BRANCH("utilization",
        LEAF("gpu_util", FIELD_UTILIZATION),
        LEAF("memory_util", FIELD_CONTROLLER),
        LEAF("encoder_util", FIELD_ENCODER),
        LEAF("decoder_util", FIELD_DECODER),
        LEAF("jpeg_util", FIELD_JPEG),
        LEAF("ofa_util", FIELD_OPTICAL_FLOW)),
    BRANCH("temperature", LEAF("gpu_temp", FIELD_TEMPERATURE)),
    BRANCH("ecc_mode", LEAF("current_ecc", FIELD_ECC_MODE)),
    BRANCH("ecc_errors",
        BRANCH("volatile",
            BRANCH("double_bit", LEAF("total", FIELD_UNCORRECTABLE)), /* before Turing */
            BRANCH("single_bit", LEAF("total", FIELD_CORRECTED)),
            LEAF("dram_correctable", FIELD_CORRECTED),
            LEAF("sram_correctable", FIELD_CORRECTED),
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

enum { ROOT_GPU, ROOT_DRIVER_VERSION, ROOT_KMD_VERSION, ROOT_ATTACHED_GPUS };

static const Element in_root[] = {
    [ROOT_GPU] = { "gpu", FIELD_NONE, in_gpu },
    [ROOT_DRIVER_VERSION] = LEAF("driver_version", FIELD_NONE),
    [ROOT_KMD_VERSION] = LEAF("kmd_version", FIELD_NONE), /* its newer name */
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
    } else if (element == &in_root[ROOT_DRIVER_VERSION] || element == &in_root[ROOT_KMD_VERSION]) {
        reader->text[strcspn(text, " ")] = '\0';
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
