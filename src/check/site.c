/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of the site's host lists, expectations and checks apply to a node. */
#include "check/check.h"

#include "policy/policy.h"
#include "rule/rule.h"
#include "util/text.h"

static gboolean expand(Site *site, const char *list, const char *section, const char *key,
                       GError **error)
{
    g_auto(GStrv) names = hostlist_expand(list, error);

    if (!names) {
        g_prefix_error(error, "%s: %s: ", settings_origin(site->settings, section, key), key);
        return FALSE;
    }
    GHashTable *set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **name = names; *name; name++)
        g_hash_table_add(set, g_ascii_strdown(*name, -1));
    g_hash_table_insert(site->lists, (gpointer)list, set);
    return TRUE;
}

Site *site_new(const Settings *settings, GError **error)
{
    g_autoptr(Site) site = g_new(Site, 1);

    site->settings = settings;
    site->lists = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    if (!expand(site, settings->nodes.include, "nodes", "include_nodes", error) ||
        !expand(site, settings->nodes.exclude, "nodes", "exclude_nodes", error))
        return NULL;
    FOR_EACH (const ExpectGroup, group, settings->expect_groups) {
        if (!expand(site, group->nodes, group->section, "nodes", error))
            return NULL;
    }
    FOR_EACH (const FindingsGroup, group, settings->findings_groups) {
        if (!expand(site, group->nodes, group->section, "nodes", error))
            return NULL;
    }
    FOR_EACH (const SiteCheck, check, settings->checks) {
        if (!expand(site, check->nodes, check->section, "nodes", error))
            return NULL;
    }
    FOR_EACH (const LoadTest, test, settings->tests) {
        if (!expand(site, test->nodes, test->section, "nodes", error))
            return NULL;
    }
    return g_steal_pointer(&site);
}

void site_free(Site *site)
{
    if (!site)
        return;
    g_hash_table_unref(site->lists);
    g_free(site);
}

static gboolean is_listed(const Site *site, const char *list, const char *node)
{
    g_autofree char *lower = g_ascii_strdown(node, -1);

    return g_hash_table_contains(g_hash_table_lookup(site->lists, list), lower);
}

gboolean site_includes(const Site *site, const char *node)
{
    return is_listed(site, site->settings->nodes.include, node);
}

gboolean site_excludes(const Site *site, const char *node)
{
    return is_listed(site, site->settings->nodes.exclude, node);
}

gboolean site_section_applies(const Site *site, const char *nodes, char **features,
                              const Node *node)
{
    for (char **feature = features; feature && *feature; feature++) {
        if (text_index((const char **)node->features, *feature) < 0)
            return FALSE;
    }
    return !nodes || is_listed(site, nodes, node->name);
}

static void copy_severities(GHashTable *from, Criteria *criteria)
{
    GHashTableIter iter;
    gpointer key = NULL;
    gpointer severity = NULL;

    g_hash_table_iter_init(&iter, from);
    while (g_hash_table_iter_next(&iter, &key, &severity))
        criteria_set_severity(criteria, key, (Severity)GPOINTER_TO_INT(severity));
}

static void overlay(const Site *site, const Node *node, Criteria *criteria)
{
    const Settings *settings = site->settings;

    if (settings_origin(settings, "drain", "boot_grace_s") || criteria->boot_grace_s < 0)
        criteria->boot_grace_s = settings->drain.boot_grace_s;
    FOR_EACH (const ExpectGroup, group, settings->expect_groups) {
        if (site_section_applies(site, group->nodes, group->features, node))
            expectations_overlay(&criteria->expect, &group->expect);
    }
    FOR_EACH (const FindingsGroup, group, settings->findings_groups) {
        if (site_section_applies(site, group->nodes, group->features, node))
            copy_severities(group->severities, criteria);
    }
}

static gboolean findings_use_features(const Settings *settings)
{
    FOR_EACH (const FindingsGroup, group, settings->findings_groups) {
        if (group->features)
            return TRUE;
    }
    return FALSE;
}

gboolean site_uses_features(const Site *site)
{
    const Settings *settings = site->settings;
    gboolean any = findings_use_features(settings);

    FOR_EACH (const ExpectGroup, group, settings->expect_groups)
        any |= group->features != NULL;
    FOR_EACH (const SiteCheck, check, settings->checks)
        any |= check->features != NULL;
    return any;
}

/* Evidence names no features, so a general section must not undo what one for a feature set. */
void site_overlay_saved(const Site *site, const Node *node, Criteria *criteria)
{
    g_autoptr(Criteria) saved = criteria_new();

    if (site_uses_features(site))
        expectations_overlay(&saved->expect, &criteria->expect);
    if (findings_use_features(site->settings))
        copy_severities(criteria->severities, saved);
    overlay(site, node, criteria);
    expectations_overlay(&criteria->expect, &saved->expect);
    copy_severities(saved->severities, criteria);
}

/*
 * The node's GRES has shrunk to what slurmd found. Slurm's reason has the true counts, unless an
 * older release of Slurm kept our earlier reason.
 */
static void add_refused_registration(const Node *node, Criteria *criteria)
{
    g_autofree char *ours = reason_ours(node);
    g_autoptr(Finding) named = ours ? reason_finding(ours) : NULL;
    int reported = 0;

    criteria->registration_refused = TRUE;
    if (gres_parse_shortage(node->reason, &reported, &criteria->gpus))
        criteria->shortage = g_strdup_printf("%d of %d GPUs found", reported, criteria->gpus);
    else if (named && g_str_equal(named->code, CODE_GPU_MISSING))
        criteria->shortage = g_strdup(named->cause);
}

Criteria *site_criteria(const Site *site, const Case *c)
{
    g_return_val_if_fail(site && c, NULL);
    const Node *node = c->node;
    g_autoptr(GPtrArray) checks = site_checks(site, node);
    Criteria *criteria = criteria_new();

    criteria->gpus = node->gpus;
    criteria->gres_types = g_strdup(node->gres_types);
    if (node->state & NODE_INVALID_REG)
        add_refused_registration(node, criteria);
    policy_add_history(c->history, criteria);
    criteria->boot_grace_s = site->settings->drain.boot_grace_s;
    FOR_EACH (const SiteCheck, check, checks)
        criteria_set_severity(criteria, check->code, check->severity);
    overlay(site, node, criteria);
    return criteria;
}

void site_attach_criteria(const Site *site, const Case *c, Evidence *evidence)
{
    criteria_free(evidence->criteria);
    evidence->criteria = site_criteria(site, c);
}

GPtrArray *site_checks(const Site *site, const Node *node)
{
    GPtrArray *checks = g_ptr_array_new();

    FOR_EACH (SiteCheck, check, site->settings->checks) {
        if (site_section_applies(site, check->nodes, check->features, node))
            g_ptr_array_add(checks, check);
    }
    return checks;
}
