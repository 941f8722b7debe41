/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the entries of the settings that do nothing, such as gpu07-gpu09 for gpu[07-09]. They stop
 * no run, since a node may have left the cluster, or be hidden while it is powered down.
 */
#include "check/check.h"

#include "util/text.h"

typedef struct {
    const Settings *settings;
    const Cluster *cluster;
    GPtrArray *found;
} Search;

static void add(const Search *search, const char *section, const char *key, const char *entry,
                const char *what)
{
    g_autofree char *shown = text_clean(entry, 80);
    Unmatched *unmatched = g_new(Unmatched, 1);

    unmatched->section = section;
    unmatched->sentence =
        g_strdup_printf("%s: %s: '%s' matches no %s",
                        settings_origin(search->settings, section, key), key, shown, what);
    g_ptr_array_add(search->found, unmatched);
}

static void unmatched_free(gpointer unmatched)
{
    g_free(((Unmatched *)unmatched)->sentence);
    g_free(unmatched);
}

static gboolean matches_a_node(const Cluster *cluster, const char *entry)
{
    g_auto(GStrv) names = hostlist_expand(entry, NULL);

    for (char **name = names; name && *name; name++) {
        if (cluster_find(cluster, *name))
            return TRUE;
    }
    return FALSE;
}

static void search_hosts(const Search *search, const char *section, const char *key,
                         const char *list)
{
    g_auto(GStrv) entries = hostlist_split(list);

    for (char **entry = entries; *entry; entry++) {
        if (!matches_a_node(search->cluster, *entry))
            add(search, section, key, *entry, "node");
    }
}

static gboolean is_a_feature(const Cluster *cluster, const char *feature)
{
    FOR_EACH (const Node, node, cluster->nodes) {
        if (text_index((const char **)node->features, feature) >= 0)
            return TRUE;
    }
    return FALSE;
}

static void search_section(const Search *search, const char *section, const char *nodes,
                           char **features)
{
    search_hosts(search, section, "nodes", nodes);
    for (char **feature = features; feature && *feature; feature++) {
        if (!is_a_feature(search->cluster, *feature))
            add(search, section, "features", *feature, "node");
    }
}

static void search_partitions(const Search *search, const char *section, const char *key,
                              const char *list)
{
    g_auto(GStrv) partitions = text_split(list, ",");

    for (char **name = partitions; *name; name++) {
        if (text_index((const char **)search->cluster->partitions, *name) < 0)
            add(search, section, key, *name, "partition");
    }
}

GPtrArray *unmatched_find(const Settings *settings, const Cluster *cluster)
{
    g_return_val_if_fail(settings && cluster && cluster->nodes, NULL);
    Search search = { settings, cluster, g_ptr_array_new_with_free_func(unmatched_free) };

    search_hosts(&search, "nodes", "exclude_nodes", settings->nodes.exclude);
    FOR_EACH (const ExpectGroup, group, settings->expect_groups)
        search_section(&search, group->section, group->nodes, group->features);
    FOR_EACH (const FindingsGroup, group, settings->findings_groups)
        search_section(&search, group->section, group->nodes, group->features);
    FOR_EACH (const SiteCheck, check, settings->checks)
        search_section(&search, check->section, check->nodes, check->features);
    FOR_EACH (const LoadTest, test, settings->tests)
        search_section(&search, test->section, test->nodes, test->features);
    search_partitions(&search, "testing", "partition", settings->testing.partition);
    search_partitions(&search, "idle", "exempt_partitions", settings->idle.exempt_partitions);
    FOR_EACH (const IdleGroup, group, settings->idle_groups) {
        search_partitions(&search, group->section, "partitions", group->values.partitions);
        search_partitions(&search, group->section, "exempt_partitions",
                          group->values.exempt_partitions);
    }
    return search.found;
}
