/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the sections of the settings that are meant for nodes which no sweep probes. */
#include "doctor/private.h"

/* Why no sweep probes the node, whatever its state; or NULL. `scope` has the selected names. */
static const char *why_never_probed(const Site *site, GHashTable *scope, const Node *node)
{
    if (node->gpus == 0 && select_why_no_probe(node))
        return "no GPUs";
    if (site_excludes(site, node->name))
        return "in exclude_nodes";
    return g_hash_table_contains(scope, node->name) ? NULL : "not in partitions_to_check";
}

/* A section of the settings, and the nodes that it is for. */
typedef struct {
    const char *name;
    const char *nodes;
    char **features;
    gboolean is_for_each; /* it is worth a warning even if it misses only some of them */
} Reach;

static void report_reach(Checklist *list, const Site *site, const Cluster *cluster,
                         GHashTable *scope, const Reach *section)
{
    g_autoptr(GPtrArray) missed = g_ptr_array_new();
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    gboolean reaches_any = FALSE;

    if (!section->nodes && !section->features)
        return;
    FOR_EACH (const Node, node, cluster->nodes) {
        if (!site_section_applies(site, section->nodes, section->features, node))
            continue;
        const char *why = why_never_probed(site, scope, node);
        reaches_any |= !why;
        if (why)
            g_ptr_array_add(missed, node->name);
        if (why && !g_ptr_array_find_with_equal_func(reasons, why, g_str_equal, NULL))
            g_ptr_array_add(reasons, (char *)why);
    }
    if (missed->len == 0 || (reaches_any && !section->is_for_each))
        return;
    g_ptr_array_add(reasons, NULL);
    g_autofree char *why = g_strjoinv(", or ", (char **)reasons->pdata);
    g_autofree char *hosts = hostlist_fold(missed);
    checklist_add(list, GRADE_WARNING, "%s: [%s] has no effect on %s: a sweep never probes %s (%s)",
                  site->settings->path, section->name,
                  reaches_any ? "some of its nodes" : "any of its nodes", hosts, why);
    checklist_fix(list, "limit its \"nodes\" to those that [nodes] selects, or remove it; only "
                        "nodes with GPUs in their GRES are probed, so check the others with a "
                        "program such as NHC");
}

/* The test of the settings reports a section that matches no node at all. */
void doctor_test_reach(Checklist *list, const Site *site, const Cluster *cluster,
                       const GPtrArray *selected)
{
    const Settings *settings = site->settings;
    g_autoptr(GHashTable) scope = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (const Case, c, selected)
        g_hash_table_add(scope, c->node->name);
    FOR_EACH (const SiteCheck, check, settings->checks)
        report_reach(list, site, cluster, scope,
                     &(Reach){ check->section, check->nodes, check->features, TRUE });
    FOR_EACH (const LoadTest, test, settings->tests)
        report_reach(list, site, cluster, scope,
                     &(Reach){ test->section, test->nodes, test->features, FALSE });
    FOR_EACH (const ExpectGroup, group, settings->expect_groups)
        report_reach(list, site, cluster, scope,
                     &(Reach){ group->section, group->nodes, group->features, FALSE });
    FOR_EACH (const FindingsGroup, group, settings->findings_groups)
        report_reach(list, site, cluster, scope,
                     &(Reach){ group->section, group->nodes, group->features, FALSE });
}
