/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This accepts less than RFC 5322 does: it has no quoted local parts, which nobody uses. */
#include "util/address.h"

#include <string.h>

#include "util/text.h"

#define ATOM "[^\\s<>()\\[\\],;:\\\\\"@]+"

enum { MAX_ADDRESS_BYTES = 254, MAX_MAILBOX_BYTES = 600 };

static gboolean is_clean(const char *text, gsize limit)
{
    g_autofree char *clean = text_clean(text, limit);

    return strcmp(clean, text) == 0;
}

gboolean address_is_valid(const char *address)
{
    /* To sendmail, - starts an option, | a program and / a file. */
    return is_clean(address, MAX_ADDRESS_BYTES) &&
           g_regex_match_simple("^(?![-|/])" ATOM "(@(" ATOM "|\\[[\\w.:]+\\]))?$", address, 0, 0);
}

static char *unquote(char *text)
{
    gsize length = strlen(g_strstrip(text));

    if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

char *address_of_mailbox(const char *mailbox, char **name)
{
    g_autofree char *copy = g_strdelimit(g_strdup(mailbox), "\t", ' ');
    char *address = unquote(copy);
    char *label = NULL;
    char *open = NULL;

    if (name)
        *name = NULL;
    if (!is_clean(address, MAX_MAILBOX_BYTES))
        return NULL;
    if (g_str_has_suffix(address, ">") && (open = strrchr(address, '<'))) {
        label = address;
        address = open + 1;
    } else if (g_str_has_suffix(address, ")") && (open = strchr(address, '('))) {
        label = open + 1;
    }
    if (open) {
        open[strlen(open) - 1] = '\0';
        *open = '\0';
        label = unquote(label);
    }
    if (!address_is_valid(g_strstrip(address)))
        return NULL;
    if (name && label && *label)
        *name = g_strdup(label);
    return g_strdup(address);
}
