/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An entry is name[:type][:no_consume][:count[K|M|G|T|P]][(S:sockets)]; commas separate entries. */
#include "slurm/cluster.h"

#include <string.h>

#include "model/workload.h"
#include "util/scan.h"
#include "util/text.h"

/* Socket lists hold both commas and colons. */
static char *without_parentheses(const char *gres)
{
    GString *out = g_string_new(NULL);
    gboolean inside = FALSE;

    for (const char *c = gres; *c; c++) {
        if (*c == '(' || *c == ')')
            inside = *c == '(';
        else if (!inside && !g_ascii_isspace(*c))
            g_string_append_c(out, *c);
    }
    return g_string_free(out, FALSE);
}

/* A last field that is no count is a type, and then the count is 1. */
static gint64 count_in(const char *field)
{
    static const char suffixes[] = "KMGTP";
    gint64 count = scan_number(&field);

    if (count < 0)
        return 1;
    if (*field == '\0')
        return count;
    const char *suffix = strchr(suffixes, g_ascii_toupper(*field));
    if (!suffix || field[1] != '\0')
        return 1;
    for (const char *step = suffixes; step <= suffix; step++)
        count = MIN(count * 1024, G_MAXINT);
    return count;
}

static double sum_gpus(const char *gres, gboolean in_whole_gpus)
{
    g_autofree char *plain = without_parentheses(text_or_empty(gres));
    g_auto(GStrv) entries = g_strsplit(plain, ",", -1);
    double total = 0;

    for (char **entry = entries; *entry; entry++) {
        if (g_str_equal(*entry, "gpu"))
            total++;
        else if (g_str_has_prefix(*entry, "gpu:"))
            total += (double)count_in(strrchr(*entry, ':') + 1) *
                     (in_whole_gpus ? mig_profile_share(*entry) : 1);
    }
    return total;
}

int gres_count_gpus(const char *gres)
{
    return (int)MIN(sum_gpus(gres, FALSE), G_MAXINT);
}

double gres_weigh_gpus(const char *gres)
{
    return sum_gpus(gres, TRUE);
}

gboolean gres_has_shares(const char *gres)
{
    return g_regex_match_simple("(^|,)(shard|mps)[:(]", gres, G_REGEX_RAW, 0);
}

char *gres_list_types(const char *gres)
{
    g_autofree char *plain = without_parentheses(text_or_empty(gres));
    g_auto(GStrv) entries = g_strsplit(plain, ",", -1);
    g_autoptr(GString) list = g_string_new(NULL);

    for (char **entry = entries; *entry; entry++) {
        g_auto(GStrv) fields = g_strsplit(*entry, ":", -1);
        guint count = g_strv_length(fields);

        /* Slurm always gives the count, so two fields have no type. */
        if (count < 3 || !g_str_equal(fields[0], "gpu") || g_str_equal(fields[1], "no_consume"))
            continue;
        g_strcanon(fields[1], G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.+", '_');
        g_string_append_printf(list, "%s%s:%" G_GINT64_FORMAT, list->len ? "," : "", fields[1],
                               count_in(fields[count - 1]));
    }
    return list->len ? g_strdup(list->str) : NULL;
}

gboolean gres_parse_shortage(const char *reason, int *reported, int *configured)
{
    static const char phrase[] = "gres/gpu count reported lower than configured (";
    const char *at = reason ? strstr(reason, phrase) : NULL;

    if (!at)
        return FALSE;
    at += strlen(phrase);
    int has = scan_number(&at);
    if (has < 0 || !scan_literal(&at, " < "))
        return FALSE;
    int wants = scan_number(&at);
    if (wants <= has || *at != ')')
        return FALSE;
    *reported = has;
    *configured = wants;
    return TRUE;
}
