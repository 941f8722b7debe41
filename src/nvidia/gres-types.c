/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Compares the types in a node's GRES with the models that nvidia-smi lists. A site may call a type
 * anything, so one that matches no model says nothing, and a doubtful GPU counts for the type.
 */
#include "nvidia/private.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

#define MIG_PROFILE "[0-9]g\\.[0-9]+gb"
#define OTHER_MAKERS "amd|radeon|instinct|(^|_)mi[0-9]|gfx[0-9]|intel|gaudi|pvc"

enum { MAX_TYPES = 32 };

/* Reads "NAME:COUNT". */
static gboolean read_type(const char *entry, ShortType *type)
{
    gsize length = strcspn(entry, ":");
    const char *count = entry + length;

    if (length >= sizeof type->name || !scan_literal(&count, ":"))
        return FALSE;
    *type = (ShortType){ .expected = scan_number(&count) };
    memcpy(type->name, entry, length);
    g_strcanon(type->name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.+", '_');
    return TRUE;
}

static gboolean fits(const ShortType *type, const char *pattern)
{
    return g_regex_match_simple(pattern, type->name, G_REGEX_CASELESS, 0);
}

static gboolean is_named(const ShortType *type, const char *name)
{
    return g_str_equal(type->name, name);
}

/*
 * Each word of the type must be in the model, in order, where a blank or a dash may divide it. So
 * "rtx3090" is an "RTX 3090", and "v100" a "V100S". But "a10" is no "A100".
 */
static GRegex *compile_type(const char *name)
{
    g_autoptr(GString) pattern = g_string_new(NULL);

    for (const char *at = name; *at; at++) {
        if (!g_ascii_isalnum(*at))
            continue;
        if (at == name || !g_ascii_isalnum(at[-1]))
            g_string_append(pattern, pattern->len ? "(?>.*?" : "^(?>.*?");
        g_string_append_c(pattern, *at);
        g_string_append(pattern, g_ascii_isalnum(at[1]) ? "[- ]?" : "(?![0-9]))");
    }
    return pattern->len ? g_regex_new(pattern->str, G_REGEX_CASELESS, 0, NULL) : NULL;
}

/* A plain type can stand for MIG devices too, but not for the `profiled` ones with their own. */
static int count_matching(const GPtrArray *gpus, const char *name, int profiled)
{
    g_autoptr(GRegex) regex = compile_type(name);
    int whole = 0;
    int instances = 0;
    gboolean any = FALSE;

    FOR_EACH (const Gpu, gpu, gpus) {
        if (!regex || !g_regex_match(regex, gpu->model, 0, NULL))
            continue;
        any = TRUE;
        instances += gpu->mig_devices;
        whole += gpu_list_units(gpu) - gpu->mig_devices;
    }
    return any ? whole + MAX(instances - profiled, 0) : -1;
}

static gboolean has_several_models(const GPtrArray *gpus)
{
    gboolean differ = FALSE;

    FOR_EACH (const Gpu, gpu, gpus) {
        if (!gpu->model)
            return FALSE;
        differ |= !g_str_equal(gpu->model, ((const Gpu *)gpus->pdata[0])->model);
    }
    return differ;
}

/* How many GPUs the GRES has of the types that `is_wanted` picks. It may name a type twice. */
static int count_in_gres(const Criteria *criteria, const char *name,
                         gboolean (*is_wanted)(const ShortType *type, const char *name))
{
    g_auto(GStrv) entries = text_split(criteria->gres_types, ",");
    ShortType type;
    int count = 0;

    for (guint i = 0; i < MAX_TYPES && entries[i]; i++) {
        if (read_type(entries[i], &type) && is_wanted(&type, name))
            count += CLAMP(type.expected, 0, G_MAXUINT16);
    }
    return count;
}

int gres_types_count_profiled(const Criteria *criteria)
{
    return count_in_gres(criteria, MIG_PROFILE, fits);
}

int gres_types_count_foreign(const Criteria *criteria)
{
    return count_in_gres(criteria, OTHER_MAKERS, fits);
}

static gboolean find_short_model(const Judge *judge, int profiled, ShortType *type)
{
    const GPtrArray *gpus = judge->snapshot->gpus;

    /* With one model, the plain count says it all. */
    if (!has_several_models(gpus))
        return FALSE;
    g_auto(GStrv) entries = text_split(judge->criteria->gres_types, ",");
    for (guint i = 0; i < MAX_TYPES && entries[i]; i++) {
        if (!read_type(entries[i], type) || fits(type, MIG_PROFILE))
            continue;
        type->expected = count_in_gres(judge->criteria, type->name, is_named);
        type->found = count_matching(gpus, type->name, profiled);
        if (type->found >= 0 && type->found < type->expected)
            return TRUE;
    }
    return FALSE;
}

gboolean gres_types_find_short(const Judge *judge, ShortType *type)
{
    int profiled = gres_types_count_profiled(judge->criteria);

    if (find_short_model(judge, profiled, type))
        return TRUE;
    *type = (ShortType){ .name = "MIG device", .is_mig = TRUE, .expected = profiled };
    FOR_EACH (const Gpu, gpu, judge->snapshot->gpus)
        type->found += gpu->mig_devices;
    return type->found < type->expected;
}
