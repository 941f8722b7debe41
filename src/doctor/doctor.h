/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tests a site's whole set-up, and changes nothing. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* The results of the tests. Each warning and failure comes with a fix. */
typedef struct Checklist Checklist;

/*
 * `config` is the file's path, or NULL to search for it. `nodes` is a host list to probe, or NULL
 * for a few of the selected nodes. The caller owns the result.
 */
Checklist *doctor_run(const char *config, const char *nodes,
                      gboolean send_test) G_GNUC_WARN_UNUSED_RESULT;

void checklist_free(Checklist *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checklist, checklist_free)

gboolean checklist_has_failure(const Checklist *list);

/* Appends the table and its summary. */
void checklist_render(const Checklist *list, gboolean colour, GString *out);

/* The caller owns the document. */
json_t *checklist_json(const Checklist *list) G_GNUC_WARN_UNUSED_RESULT;
