/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One thing that a rule saw on a node. */
#pragma once

#include <glib.h>

typedef enum {
    SEVERITY_IGNORE,
    SEVERITY_NOTE,
    SEVERITY_WARNING,
    SEVERITY_FAULT
} Severity;

typedef enum {
    REMEDY_NONE,
    REMEDY_RESET,
    REMEDY_REBOOT,
    REMEDY_REPLACE,
    REMEDY_RESTART_SERVICE,
} Remedy;

/* Which GPU. What is not known is NULL, or -1 for the index. */
typedef struct {
    int index;
    char *pci; /* spelled 0000:3b:00.0 */
    char *uuid;
    char *serial;
} GpuId;

typedef struct {
    char *code; /* lower-case letters, digits and dashes */
    Severity severity;
    Remedy remedy;
    GpuId gpu;
    char *cause;    /* a few of our own words and numbers, fit for a drain reason or a subject */
    char *message;  /* what happened and what to do, as one line that text_clean() leaves alone */
    char *summary;  /* the message without its advice; NULL if only the message was stored */
    char *evidence; /* the cleaned lines or readings behind it, or NULL */
    gboolean needs_boot; /* a clean reading proves no repair until the node has rebooted */
    gboolean escalates;  /* a warning that becomes a fault when it lasts */
    gboolean by_cause;   /* its code covers many causes, which are different findings */
} Finding;

const char *severity_name(Severity severity);
gboolean severity_parse(const char *name, Severity *severity);
const char *remedy_name(Remedy remedy);
gboolean remedy_parse(const char *name, Remedy *remedy);

/* Replaces what `to` holds with a copy of `from`. */
void gpu_id_copy(GpuId *to, const GpuId *from);
void gpu_id_clear(GpuId *id);
gboolean gpu_id_is_known(const GpuId *id);

/* An empty array that owns its GpuIds. */
GPtrArray *gpu_id_array_new(void) G_GNUC_WARN_UNUSED_RESULT;

/* Adds a copy. */
void gpu_id_array_add(GPtrArray *ids, const GpuId *id);

/* The one at that address, which may be NULL; or NULL. */
GpuId *gpu_id_array_find(const GPtrArray *ids, const char *pci);

/* A finding about no GPU in particular, with its texts still NULL. */
Finding *finding_new(const char *code, Severity severity, Remedy remedy);

/* What makes it the same finding from one sweep to the next. The caller frees it. */
char *finding_key(const Finding *finding) G_GNUC_WARN_UNUSED_RESULT;

Finding *finding_copy(const Finding *finding);
void finding_free(Finding *finding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Finding, finding_free)
