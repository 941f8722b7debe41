/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of the site's host lists, expectations and checks apply to a node. */
#pragma once

#include "model/node.h"
#include "model/settings.h"

typedef struct Site Site;

/* Keeps `settings`. NULL sets an error that names the setting with a bad host list. */
Site *site_new(const Settings *settings, GError **error);
void site_free(Site *site);

gboolean site_includes(const Site *site, const char *node);
gboolean site_excludes(const Site *site, const char *node);

/* Whether any expectation or check goes by a node's features, which only Slurm knows. */
gboolean site_uses_features(const Site *site);

/* Replaces, in the criteria that came with saved evidence, what the configuration file states. */
void site_overlay_saved(const Site *site, const Node *node, Criteria *criteria);

/* All that the node is judged by. The caller owns it. */
Criteria *site_criteria(const Site *site, const Node *node);

/* Each SiteCheck to run on the node. The caller owns the array, and not its items. */
GPtrArray *site_checks(const Site *site, const Node *node);
