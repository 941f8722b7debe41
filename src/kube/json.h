/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading Kubernetes's objects, in which any field may be left out. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* What lies at a path such as "metadata.name", or NULL. */
json_t *kube_json_at(json_t *object, const char *path);

/* The string there; NULL if it is missing, empty or of another type. */
const char *kube_json_text(json_t *object, const char *path);

gboolean kube_json_is(json_t *object, const char *path, const char *text);
