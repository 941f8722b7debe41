/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The parts of our JSON documents. Fields may be added; none is removed or changes its meaning.
 * The caller owns each value.
 */
#pragma once

#include <jansson.h>

#include "model/case.h"

/* The string, cleaned if it is not UTF-8; null for NULL. */
json_t *json_text(const char *text) G_GNUC_WARN_UNUSED_RESULT;

/* The number; null if it is negative. */
json_t *json_reading(gint64 value) G_GNUC_WARN_UNUSED_RESULT;

/* Seconds since the epoch; null for 0. */
json_t *json_time(gint64 time) G_GNUC_WARN_UNUSED_RESULT;

/* Always an object, to which the caller may add. */
json_t *json_gpu_fields(const GpuId *gpu) G_GNUC_WARN_UNUSED_RESULT;

/* The same, but null if nothing is known of the GPU. */
json_t *json_gpu_id(const GpuId *gpu) G_GNUC_WARN_UNUSED_RESULT;

/* Always an object: the GPU's id, its model, and the index of a MIG device of it. */
json_t *json_device(const GpuId *gpu, const char *model, int mig_index) G_GNUC_WARN_UNUSED_RESULT;

json_t *json_part(const Part *part);
json_t *json_finding(const Finding *finding) G_GNUC_WARN_UNUSED_RESULT;

/* An array with each Note. */
json_t *json_notes(const GPtrArray *notes) G_GNUC_WARN_UNUSED_RESULT;

/* {"version": 1, KEY: LIST}. It takes the list. */
json_t *json_document(const char *key, json_t *list) G_GNUC_WARN_UNUSED_RESULT;

/* The document of a sweep or a check; `verbose` adds each GPU and each rule's outcome. */
json_t *json_results(const GPtrArray *cases, gboolean verbose) G_GNUC_WARN_UNUSED_RESULT;
