/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads fields of Kubernetes objects by their paths, and the quantities in them. */
#include "kube/private.h"

#include <math.h>
#include <string.h>

#include "util/text.h"

json_t *kube_json_at(json_t *object, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);

    for (guint i = 0; keys[i]; i++)
        object = json_object_get(object, keys[i]);
    return object;
}

const char *kube_json_text(json_t *object, const char *path)
{
    const char *text = json_string_value(kube_json_at(object, path));

    return text && *text ? text : NULL;
}

gboolean kube_json_is(json_t *object, const char *path, const char *text)
{
    return g_strcmp0(kube_json_text(object, path), text) == 0;
}

json_t *kube_json_find(json_t *list, const char *path, const char *text)
{
    for (gsize i = 0; i < json_array_size(list); i++) {
        if (kube_json_is(json_array_get(list, i), path, text))
            return json_array_get(list, i);
    }
    return NULL;
}

double kube_quantity(const char *text)
{
    static const char prefixes[] = "KMGTPE";
    char *unit = NULL;
    double number = g_ascii_strtod(text_or_empty(text), &unit);
    const char *prefix = *unit ? strchr(prefixes, *unit == 'k' ? 'K' : *unit) : NULL;

    if (prefix)
        number *= pow(unit[1] == 'i' ? 1024 : 1000, (double)(prefix - prefixes + 1));
    else if (*unit == 'm')
        number /= 1000;
    return number > 0 ? ceil(number) : 0;
}

int kube_count_devices(json_t *resources, gboolean (*matches)(const char *resource))
{
    double count = 0;

    for (void *at = json_object_iter(resources); at; at = json_object_iter_next(resources, at)) {
        if (matches(json_object_iter_key(at)))
            count += kube_quantity(json_string_value(json_object_iter_value(at)));
    }
    return (int)MIN(count, KUBE_MAX_DEVICES);
}
