/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/evidence.h"

#include "util/text.h"

void expectations_overlay(Expectations *to, const Expectations *from)
{
    if (from->nvlinks >= 0)
        to->nvlinks = from->nvlinks;
    if (from->pcie_width >= 0)
        to->pcie_width = from->pcie_width;
    if (from->max_temperature_c >= 0)
        to->max_temperature_c = from->max_temperature_c;
    if (from->driver_version)
        text_set(&to->driver_version, from->driver_version);
    if (from->vbios_version)
        text_set(&to->vbios_version, from->vbios_version);
    if (from->ignore_gpus)
        text_set(&to->ignore_gpus, from->ignore_gpus);
    if (from->ports >= 0)
        to->ports = from->ports;
    if (from->port_rate_gbps >= 0)
        to->port_rate_gbps = from->port_rate_gbps;
    if (from->mounts)
        text_set(&to->mounts, from->mounts);
}

void expectations_clear(Expectations *expect)
{
    g_free(expect->driver_version);
    g_free(expect->vbios_version);
    g_free(expect->ignore_gpus);
    g_free(expect->mounts);
    *expect = EXPECTATIONS_NONE;
}

Criteria *criteria_new(void)
{
    Criteria *criteria = g_new0(Criteria, 1);

    criteria->gpus = -1;
    criteria->expect = EXPECTATIONS_NONE;
    criteria->severities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    criteria->boards = gpu_id_array_new();
    criteria->lasting = g_ptr_array_new_with_free_func(g_free);
    return criteria;
}

void criteria_free(Criteria *criteria)
{
    if (!criteria)
        return;
    expectations_clear(&criteria->expect);
    g_hash_table_unref(criteria->severities);
    g_free(criteria->gres_types);
    g_free(criteria->shortage);
    g_free(criteria->memo);
    g_free(criteria->acknowledged.boot_id);
    g_ptr_array_unref(criteria->boards);
    g_ptr_array_unref(criteria->lasting);
    g_free(criteria);
}

void criteria_set_severity(Criteria *criteria, const char *key, Severity severity)
{
    g_hash_table_replace(criteria->severities, g_strdup(key), GINT_TO_POINTER(severity));
}

gboolean criteria_get_severity(const Criteria *criteria, const char *key, Severity *severity)
{
    gpointer value = NULL;

    if (!g_hash_table_lookup_extended(criteria->severities, key, NULL, &value))
        return FALSE;
    *severity = (Severity)GPOINTER_TO_INT(value);
    return TRUE;
}

void log_position_set(LogPosition *position, const char *boot_id, double uptime_s)
{
    text_set(&position->boot_id, boot_id);
    position->uptime_s = uptime_s;
}

void log_position_advance(LogPosition *position, const LogPosition *to)
{
    if (to->boot_id &&
        (g_strcmp0(position->boot_id, to->boot_id) != 0 || to->uptime_s > position->uptime_s))
        log_position_set(position, to->boot_id, to->uptime_s);
}

const char *const section_end_names[] = { "done",   "timeout", "stuck", "cut",
                                          "absent", "broken",  NULL };

static void section_free(gpointer data)
{
    Section *section = data;

    g_free(section->name);
    g_string_free(section->text, TRUE);
    g_free(section);
}

Evidence *evidence_new(const char *node)
{
    Evidence *evidence = g_new0(Evidence, 1);

    evidence->node = g_strdup(node);
    evidence->sections = g_ptr_array_new_with_free_func(section_free);
    evidence->criteria = criteria_new();
    return evidence;
}

void evidence_free(Evidence *evidence)
{
    if (!evidence)
        return;
    g_free(evidence->node);
    g_free(evidence->failure);
    g_ptr_array_unref(evidence->sections);
    criteria_free(evidence->criteria);
    g_free(evidence);
}

Section *evidence_add(Evidence *evidence, const char *name)
{
    Section *section = g_new0(Section, 1);

    section->name = g_strdup(name);
    section->end = SECTION_BROKEN;
    section->status = -1;
    section->text = g_string_new(NULL);
    g_ptr_array_add(evidence->sections, section);
    return section;
}

Section *evidence_section(const Evidence *evidence, const char *name)
{
    FOR_EACH (Section, section, evidence->sections) {
        if (g_str_equal(section->name, name))
            return section;
    }
    return NULL;
}
