/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "loadtest/readers/dcgmi-json.h"

#include <string.h>

#include "loadtest/readers/reading.h"
#include "util/scan.h"
#include "util/text.h"

/* A damaged object is read again from each brace in it. This limits how deep that goes. */
enum { MAX_PASSES = 12 };

G_STATIC_ASSERT(READING_MAX_GPUS == 64);

json_t *dcgm_json_find_objects(const GString *output, gboolean *is_damaged)
{
    /* Jansson refuses a document for one bad byte. */
    g_autofree char *text = g_utf8_make_valid(output->str, (gssize)output->len);
    const char *end = text + strlen(text);
    gint64 budget = MAX_PASSES * (gint64)(end - text);
    json_t *objects = json_array();

    for (const char *at = strchr(text, '{'); at && budget > 0; at = strchr(at, '{')) {
        json_error_t error;
        json_t *object = json_loadb(at, end - at, JSON_DISABLE_EOF_CHECK, &error);

        budget -= error.position;
        if (object) {
            json_array_append_new(objects, object);
            at += error.position;
        } else {
            at++;
            *is_damaged |= at[strspn(at, " \t\r\n")] == '"';
        }
    }
    *is_damaged |= budget < 0;
    return objects;
}

const char *dcgm_json_text(const json_t *object, const char *key)
{
    return text_or_empty(json_string_value(json_object_get(object, key)));
}

/* Some releases put numbers in quotes. -1 if there is none. */
static int number_in(const json_t *value)
{
    const char *text = text_or_empty(json_string_value(value));
    json_int_t number = json_is_integer(value) ? json_integer_value(value) : scan_number(&text);

    return number >= 0 && number <= G_MAXINT ? (int)number : -1;
}

static int number_of(const json_t *object, const char *key)
{
    return number_in(json_object_get(object, key));
}

gboolean dcgm_json_is_other_entity(const json_t *result)
{
    const char *group = dcgm_json_text(result, "entity_group");

    return *group && g_ascii_strcasecmp(group, "GPU") != 0;
}

guint64 dcgm_json_gpus(const json_t *result)
{
    static const char *const keys[] = { "entity_id", "gpu_id", "gpu_ids" };
    guint64 gpus = 0;

    if (dcgm_json_is_other_entity(result))
        return 0;
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *list = dcgm_json_text(result, keys[i]);

        gpus |= dcgm_gpu_bit(number_of(result, keys[i]));
        while (scan_number(&list) >= 0 && scan_literal(&list, ",")) {
            const char *next = list = scan_blanks(list);

            gpus |= dcgm_gpu_bit(scan_number(&next));
        }
    }
    return gpus;
}

static void add_error(GArray *errors, const json_t *object)
{
    DcgmError error = {
        .text = text_or_empty(json_string_value(object)),
        .id = MAX(number_of(object, "error_id"), 0),
        .category = MAX(number_of(object, "error_category"), 0),
        .severity = MAX(number_of(object, "error_severity"), 0),
    };

    if (!*error.text)
        error.text = dcgm_json_text(object, "warning");
    if (!*error.text)
        error.text = dcgm_json_text(object, "warnings");
    if (*error.text || error.id > 0)
        g_array_append_val(errors, error);
}

/* Before 3.3, and under Deployment in 3.3.1, the result itself has the fields of its one error. */
GArray *dcgm_json_errors(const json_t *result)
{
    GArray *errors = g_array_new(FALSE, FALSE, sizeof(DcgmError));
    const json_t *warnings = json_object_get(result, "warnings");

    for (gsize i = 0; i < json_array_size(warnings); i++)
        add_error(errors, json_array_get(warnings, i));
    if (errors->len == 0)
        add_error(errors, json_is_object(warnings) ? warnings : result);
    return errors;
}

char *dcgm_json_info(const json_t *result)
{
    const json_t *lines = json_object_get(result, "info");
    GString *info = g_string_new(json_string_value(lines));

    for (gsize i = 0; i < json_array_size(lines); i++)
        g_string_append_printf(info, "%s%s", i > 0 ? ", " : "",
                               text_or_empty(json_string_value(json_array_get(lines, i))));
    return g_string_free(info, FALSE);
}

static guint64 set_serial(char **serials, int index, const char *text)
{
    if (dcgm_gpu_bit(index)) {
        g_free(serials[index]);
        serials[index] = scan_serial(text);
    }
    return dcgm_gpu_bit(index);
}

guint64 dcgm_json_read_serials(const json_t *object, char **serials)
{
    json_t *by_number = json_object_get(object, "GPU Device Serials");
    const json_t *groups = json_object_get(object, "entity_groups");
    const char *key = NULL;
    json_t *value = NULL;
    guint64 gpus = 0;

    json_object_foreach(by_number, key, value)
    {
        const char *number = key;

        gpus |= set_serial(serials, scan_number(&number), text_or_empty(json_string_value(value)));
    }
    for (gsize i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        const json_t *entities = json_object_get(group, "entities");

        for (gsize j = 0; !dcgm_json_is_other_entity(group) && j < json_array_size(entities); j++) {
            value = json_array_get(entities, j);
            gpus |= set_serial(serials, number_of(value, "entity_id"),
                               dcgm_json_text(value, "serial_num"));
        }
    }
    return gpus;
}
