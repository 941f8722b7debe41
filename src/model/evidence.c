/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/evidence.h"

#include "util/text.h"

static const char *const end_names[] = {
    "done", "timeout", "stuck", "cut", "absent", "broken", NULL
};

const char *section_end_name(SectionEnd end)
{
    return end_names[end];
}

gboolean section_end_parse(const char *name, SectionEnd *end)
{
    int index = text_index(end_names, name);

    if (index >= 0)
        *end = (SectionEnd)index;
    return index >= 0;
}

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
    for (guint i = 0; i < evidence->sections->len; i++) {
        Section *section = evidence->sections->pdata[i];

        if (g_str_equal(section->name, name))
            return section;
    }
    return NULL;
}
