/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads fields of Kubernetes objects by their paths. */
#include "kube/private.h"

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
