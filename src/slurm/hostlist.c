/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/cluster.h"

#include <stdlib.h>
#include <string.h>

#define SLURM_BACKWARD_COMPAT
#include <slurm/slurm.h>

#include "util/array.h"
#include "util/error.h"
#include "util/text.h"

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
typedef hostlist_t *SlurmHostlist;
#else
typedef hostlist_t SlurmHostlist;
#endif

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.:+@"

/* libslurm's own limits: it exits on more ranges, and complains on stderr about a longer one. */
enum {
    MAX_RANGE = 65536,
    MAX_DIGITS = 9,
    MAX_NAME_BYTES = 255 /* ours: each of a range's names is a copy */
};

static gboolean read_number(const char **at, guint64 *number)
{
    gsize digits = strspn(*at, G_CSET_DIGITS);

    *number = g_ascii_strtoull(*at, NULL, 10);
    *at += digits;
    return digits > 0 && digits <= MAX_DIGITS;
}

/* Counts the names in "[1-4,7]" and moves past it; 0 if it is malformed. */
static guint64 count_bracket(const char **at)
{
    guint64 count = 0;

    do {
        guint64 low = 0;

        ++*at;
        if (!read_number(at, &low))
            return 0;
        guint64 high = low;
        if (**at == '-') {
            ++*at;
            if (!read_number(at, &high) || high < low)
                return 0;
        }
        count += high - low < MAX_RANGE ? high - low + 1 : HOSTLIST_MAX_NAMES + 1;
    } while (**at == ',');
    if (**at != ']')
        return 0;
    ++*at;
    return count;
}

/*
 * Releases differ in how they read a malformed list (to some, "n[1-" is a name), and all
 * build a huge one before they refuse it. So the form and the size are checked first.
 */
static gboolean check_form(const char *text, GError **error)
{
    g_autofree char *shown = text_clean(text, 80);
    guint64 total = 0;

    for (const char *at = text + strspn(text, ", "); *at; at += strspn(at, ", ")) {
        guint64 count = 1;
        gsize length = 0;

        while (*at && !strchr(", ", *at) && count > 0 && count <= HOSTLIST_MAX_NAMES) {
            gsize plain = strspn(at, NAME_CHARACTERS);

            at += plain;
            length += plain + (*at == '[');
            if (*at == '[')
                count *= count_bracket(&at);
            else if (plain == 0)
                count = 0;
        }
        if (count == 0)
            return error_set(error, "\"%s\" is not a host list such as gpu[01-04,07]", shown);
        if (length > MAX_NAME_BYTES)
            return error_set(error, "\"%s\" is over the limit of %d bytes in a name", shown,
                             MAX_NAME_BYTES);
        total += count;
        if (total > HOSTLIST_MAX_NAMES)
            return error_set(error, "\"%s\" is over the limit of %d names, or %d in one range",
                             shown, HOSTLIST_MAX_NAMES, MAX_RANGE);
    }
    return TRUE;
}

char **hostlist_expand(const char *text, GError **error)
{
    g_autofree char *flat = g_strdelimit(g_strdup(text_or_empty(text)), "\t\r\n", ' ');
    char *name = NULL;

    if (!flat[strspn(flat, ", ")])
        return g_new0(char *, 1);
    if (!check_form(flat, error))
        return NULL;
    SlurmHostlist list = slurm_hostlist_create(flat);
    if (!list)
        return error_set_null(error, "Slurm does not accept \"%.80s\" as a host list", flat);
    GPtrArray *names = g_ptr_array_new();
    while ((name = slurm_hostlist_shift(list))) {
        g_ptr_array_add(names, g_strdup(name));
        free(name);
    }
    slurm_hostlist_destroy(list);
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}

char **hostlist_split(const char *text)
{
    g_autofree char *copy = g_strdup(text_or_empty(text));
    gboolean in_bracket = FALSE;

    for (char *at = copy; *at; at++) {
        in_bracket = *at == '[' || (in_bracket && *at != ']');
        if (*at == ',' && !in_bracket)
            *at = ' ';
    }
    return text_split(copy, " \t\r\n");
}

char *hostlist_fold(const GPtrArray *names)
{
    g_return_val_if_fail(names, NULL);
    gsize size = 16;

    if (names->len == 1)
        return g_strdup(names->pdata[0]);
    SlurmHostlist list = slurm_hostlist_create(NULL);
    FOR_EACH (const char, name, names) {
        slurm_hostlist_push_host(list, name);
        size += strlen(name) + 3;
    }
    slurm_hostlist_uniq(list);
    char *text = g_malloc0(size);
    slurm_hostlist_ranged_string(list, size, text);
    slurm_hostlist_destroy(list);
    return text;
}
