/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A child asks the resolver, which can block past any timeout of its own. */
#include "util/host-name.h"

#include <netdb.h>
#include <string.h>

#include "util/child.h"
#include "util/clock.h"

enum { RESOLVER_WAIT_S = 3 };

static GVariant *resolve(gconstpointer name, G_GNUC_UNUSED GError **error)
{
    struct addrinfo *found = NULL;

    if (getaddrinfo(name, NULL, &(struct addrinfo){ .ai_flags = AI_CANONNAME }, &found) != 0)
        return g_variant_new_bytestring("");
    GVariant *answer = g_variant_new_bytestring(found->ai_canonname ? found->ai_canonname : "");
    freeaddrinfo(found);
    return answer;
}

/* To another machine, localhost.localdomain is that machine itself. */
static gboolean is_full(const char *name)
{
    return g_regex_match_simple("^(?!localhost\\.)[\\w-]+(\\.[\\w-]+)+$", name,
                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

static const char *find_full_name(void)
{
    const char *name = g_get_host_name();

    if (is_full(name))
        return name;
    g_autoptr(GVariant) answer = child_call(resolve, name, clock_after_s(RESOLVER_WAIT_S), NULL);
    if (answer && is_full(g_variant_get_bytestring(answer)))
        return g_intern_string(g_variant_get_bytestring(answer));
    return name;
}

const char *host_full_name(void)
{
    static const char *name;

    if (!name)
        name = find_full_name();
    return name;
}
