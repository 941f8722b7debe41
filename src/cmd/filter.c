/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/filter.h"

const char *filter_find_misuse(const FilterOptions *options)
{
    const UsageFilter *filter = &options->usage;

    if (!filter->kubernetes && (filter->kubeconfig || filter->context || filter->ns ||
                                options->all_namespaces || filter->selector))
        return "--kubeconfig, --context, -n, -A and -l need --kubernetes";
    if (filter->kubernetes && filter->users)
        return "pods have no user; select them with -n, -l or --job";
    if (filter->ns && options->all_namespaces)
        return "give only one of -n and -A";
    if (filter->ns && !g_regex_match_simple("^[a-z0-9][a-z0-9-]*\\z", filter->ns, G_REGEX_RAW, 0))
        return "-n takes the name of a namespace";
    return NULL;
}

void filter_clear(FilterOptions *options)
{
    g_free(options->usage.users);
    g_free(options->usage.jobs);
    g_free(options->usage.kubeconfig);
    g_free(options->usage.context);
    g_free(options->usage.ns);
    g_free(options->usage.selector);
}
