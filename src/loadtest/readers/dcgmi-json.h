/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layouts of "dcgmi diag -j" from 3.0 to 4.x, as one. Every json_t argument may be NULL. */
#pragma once

#include <jansson.h>

#include "loadtest/readers/dcgmi-errors.h"

/*
 * A new array of the JSON objects in the text. Of an object that is damaged, it has the members
 * that are whole.
 */
json_t *dcgm_json_find_objects(const GString *output, gboolean *is_damaged);

/* A member as a string, or "". */
const char *dcgm_json_text(const json_t *object, const char *key);

/* Whether a result is about a CPU, a switch or the like. */
gboolean dcgm_json_is_other_entity(const json_t *result);

/* The GPUs that a result is about, one bit for each. */
guint64 dcgm_json_gpus(const json_t *result);

/* The DcgmErrors of a result or a test's summary. They point into it. */
GArray *dcgm_json_errors(const json_t *result) G_GNUC_WARN_UNUSED_RESULT;

/* All the "info" of a result, as one string. */
char *dcgm_json_info(const json_t *result) G_GNUC_WARN_UNUSED_RESULT;

/*
 * If the object lists the run's GPUs, returns their bits, and sets their owned strings among the
 * READING_MAX_GPUS of `serials`.
 */
guint64 dcgm_json_read_serials(const json_t *object, char **serials);

static inline guint64 dcgm_gpu_bit(int index)
{
    return index >= 0 && index < 64 ? G_GUINT64_CONSTANT(1) << index : 0;
}
