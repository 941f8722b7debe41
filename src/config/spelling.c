/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The nearest spelling needs the fewest letters added, dropped, changed or swapped, in any case. */
#include "config/config.h"

#include <string.h>

enum { MAX_LETTERS = 64 };

static int count_edits(const char *a, const char *b)
{
    int rows = (int)strnlen(a, MAX_LETTERS);
    int columns = (int)strnlen(b, MAX_LETTERS);
    int edits[MAX_LETTERS + 1][MAX_LETTERS + 1] = { { 0 } };

    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            int best = i + j;

            if (i > 0 && j > 0) {
                best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = MIN(best, edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[rows][columns];
}

/* In half edits. A shorter or longer form, such as "alloc" or "drained", counts as near. */
static int distance(const char *word, const char *candidate)
{
    int halves = 2 * count_edits(word, candidate);
    gboolean contained = MIN(strlen(word), strlen(candidate)) >= 3 &&
                         (strstr(candidate, word) || strstr(word, candidate));

    return contained ? MIN(halves, 3) : halves;
}

char *spelling_hint(const char *word, const char *const *candidates)
{
    const char *nearest = NULL;
    int least = G_MAXINT;

    g_return_val_if_fail(word && candidates && *candidates, NULL);
    g_autofree char *typed = g_ascii_strdown(word, -1);
    for (; *candidates; candidates++) {
        g_autofree char *candidate = g_ascii_strdown(*candidates, -1);
        int found = distance(typed, candidate);

        if (found < least) {
            least = found;
            nearest = *candidates;
        }
    }
    if (least <= (int)strlen(word))
        return g_strdup_printf("did you mean %s?", nearest);
    return g_strdup_printf("the nearest valid spelling is %s", nearest);
}
