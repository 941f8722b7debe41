/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who answers for a namespace. */
#include "kube/api.h"

gboolean kube_namespace_annotation(Kube *kube, const char *ns, const char *key, char **value,
                                   GError **error)
{
    ApiTarget target = { .resource = "namespaces", .name = ns };
    g_autoptr(json_t) object = NULL;
    gboolean ok = api_get(kube, &target, api_deadline(kube), &object, error);

    *value = g_strdup(
        json_string_value(json_object_get(kube_json_at(object, "metadata.annotations"), key)));
    return ok;
}

static void add_users(GPtrArray *users, json_t *subjects)
{
    for (gsize i = 0; i < json_array_size(subjects); i++) {
        json_t *subject = json_array_get(subjects, i);
        const char *name = kube_json_text(subject, "name");

        if (name && kube_json_is(subject, "kind", "User") &&
            !g_ptr_array_find_with_equal_func(users, name, g_str_equal, NULL))
            g_ptr_array_add(users, g_strdup(name));
    }
}

char **kube_binding_users(Kube *kube, const char *ns, const char *const *bindings, GError **error)
{
    ApiTarget target = { .group = "rbac.authorization.k8s.io",
                         .resource = "rolebindings",
                         .ns = ns };
    g_autoptr(GPtrArray) users = g_ptr_array_new_with_free_func(g_free);
    gint64 deadline_ms = api_deadline(kube);

    for (; *bindings; bindings++) {
        g_autoptr(json_t) binding = NULL;

        target.name = *bindings;
        if (!api_get(kube, &target, deadline_ms, &binding, error))
            return NULL;
        add_users(users, json_object_get(binding, "subjects"));
    }
    g_ptr_array_add(users, NULL);
    return g_strdupv((char **)users->pdata);
}
