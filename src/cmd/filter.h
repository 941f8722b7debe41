/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options with which ps and jobs select jobs and pods. */
#pragma once

#include "usage/usage.h"

typedef struct {
    UsageFilter usage;
    gboolean all_namespaces; /* the default, accepted as kubectl does */
} FilterOptions;

/* clang-format off */
#define FILTER_OPTION_ENTRIES(filter) \
    { "user", 'u', 0, G_OPTION_ARG_FILENAME, &(filter).usage.users, "Only these users", "USER,..." }, \
    { "job", 'j', 0, G_OPTION_ARG_FILENAME, &(filter).usage.jobs, "Only these jobs", "ID,..." }, \
    { "kubernetes", 0, 0, G_OPTION_ARG_NONE, &(filter).usage.kubernetes, "Show pods instead of Slurm's jobs", NULL }, \
    { "kubeconfig", 0, 0, G_OPTION_ARG_FILENAME, &(filter).usage.kubeconfig, "Use this kubeconfig", "FILE" }, \
    { "context", 0, 0, G_OPTION_ARG_FILENAME, &(filter).usage.context, "Use this context", "NAME" }, \
    { "namespace", 'n', 0, G_OPTION_ARG_FILENAME, &(filter).usage.ns, "Only this namespace's pods", "NAME" }, \
    { "all-namespaces", 'A', 0, G_OPTION_ARG_NONE, &(filter).all_namespaces, "All namespaces (the default)", NULL }, \
    { "selector", 'l', 0, G_OPTION_ARG_FILENAME, &(filter).usage.selector, "Only pods with these labels", "SELECTOR" }
/* clang-format on */

/* What is wrong with the options, or NULL. */
const char *filter_find_misuse(const FilterOptions *options);

void filter_clear(FilterOptions *options);
