/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/ssh/known-hosts.h"

#include <string.h>

#include "probe/ssh/hashed-names.h"
#include "util/text.h"

typedef struct {
    KnownKey key;
    char **patterns; /* NULL for a hashed name */
} Entry;

struct KnownHosts {
    GStringChunk *strings;
    GPtrArray *entries;  /* owns every Entry */
    GHashTable *by_name; /* from a plain name to a GPtrArray of entries */
    GPtrArray *wild;     /* those with wildcards or exceptions */
    HashedNames *hashed;
    GHashTable *revoked; /* by key */
};

static void entry_free(gpointer data)
{
    g_strfreev(((Entry *)data)->patterns);
    g_free(data);
}

KnownHosts *known_hosts_new(void)
{
    KnownHosts *hosts = g_new0(KnownHosts, 1);

    hosts->strings = g_string_chunk_new(65536);
    hosts->entries = g_ptr_array_new_with_free_func(entry_free);
    hosts->by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    hosts->wild = g_ptr_array_new();
    hosts->hashed = hashed_names_new();
    hosts->revoked = g_hash_table_new(g_str_hash, g_str_equal);
    return hosts;
}

void known_hosts_free(KnownHosts *hosts)
{
    if (!hosts)
        return;
    g_hash_table_unref(hosts->revoked);
    g_hash_table_unref(hosts->by_name);
    g_ptr_array_unref(hosts->wild);
    hashed_names_free(hosts->hashed);
    g_ptr_array_unref(hosts->entries);
    g_string_chunk_free(hosts->strings);
    g_free(hosts);
}

static gboolean decode_digest(const char *base64, guchar digest[SHA1_BYTES])
{
    gsize length = 0;
    g_autofree guchar *bytes = g_base64_decode(base64, &length);

    if (length == SHA1_BYTES)
        memcpy(digest, bytes, SHA1_BYTES);
    return length == SHA1_BYTES;
}

/* A hashed name is |1|SALT|HASH. */
static void index_hashed(KnownHosts *hosts, Entry *entry, const char *names)
{
    g_auto(GStrv) parts = text_split(names, "|");
    guchar salt[SHA1_BYTES];
    guchar hash[SHA1_BYTES];

    if (g_strv_length(parts) == 3 && g_str_equal(parts[0], "1") && decode_digest(parts[1], salt) &&
        decode_digest(parts[2], hash))
        hashed_names_add(hosts->hashed, salt, hash, entry);
}

static void index_named(KnownHosts *hosts, Entry *entry, const char *names)
{
    g_autofree char *lower = g_ascii_strdown(names, -1);

    entry->patterns = text_split(lower, ",");
    if (strpbrk(names, "*?!")) {
        g_ptr_array_add(hosts->wild, entry);
        return;
    }
    for (char **name = entry->patterns; *name; name++) {
        GPtrArray *same = g_hash_table_lookup(hosts->by_name, *name);

        if (!same) {
            same = g_ptr_array_new();
            g_hash_table_insert(hosts->by_name, *name, same);
        }
        g_ptr_array_add(same, entry);
    }
}

static void add_line(KnownHosts *hosts, const char *path, guint number, const char *line)
{
    g_auto(GStrv) all = text_split(line, " \t\r");
    gboolean revoked = g_strcmp0(all[0], "@revoked") == 0;
    char **words = all + revoked;
    Entry *entry = NULL;

    if (g_strv_length(words) < 3 || *words[0] == '#' || *words[0] == '@')
        return;
    entry = g_new0(Entry, 1);
    entry->key = (KnownKey){ g_string_chunk_insert_const(hosts->strings, words[1]),
                             g_string_chunk_insert(hosts->strings, words[2]),
                             g_string_chunk_insert_const(hosts->strings, path), number };
    g_ptr_array_add(hosts->entries, entry);
    if (revoked)
        g_hash_table_insert(hosts->revoked, (char *)entry->key.key, entry);
    else if (*words[0] == '|')
        index_hashed(hosts, entry, words[0]);
    else
        index_named(hosts, entry, words[0]);
}

void known_hosts_add(KnownHosts *hosts, const char *path, const char *text)
{
    g_autofree char *copy = g_strdup(text);
    char *rest = copy;

    for (guint number = 1; rest; number++)
        add_line(hosts, path, number, strsep(&rest, "\n"));
}

char *known_hosts_spell(const char *host, int port)
{
    g_autofree char *lower = g_ascii_strdown(host, -1);

    return port == 22 ? g_strdup(lower) : g_strdup_printf("[%s]:%d", lower, port);
}

static gboolean matches_patterns(const Entry *entry, const char *spelled)
{
    gboolean matched = FALSE;

    for (char **pattern = entry->patterns; *pattern; pattern++) {
        gboolean except = **pattern == '!';

        if (!g_pattern_match_simple(*pattern + except, spelled))
            continue;
        if (except)
            return FALSE;
        matched = TRUE;
    }
    return matched;
}

void known_hosts_find(const KnownHosts *hosts, const char *spelled, GPtrArray *keys)
{
    const GPtrArray *named = g_hash_table_lookup(hosts->by_name, spelled);

    for (guint i = 0; named && i < named->len; i++)
        g_ptr_array_add(keys, named->pdata[i]);
    for (guint i = 0; i < hosts->wild->len; i++) {
        if (matches_patterns(hosts->wild->pdata[i], spelled))
            g_ptr_array_add(keys, hosts->wild->pdata[i]);
    }
    hashed_names_find(hosts->hashed, spelled, keys);
}

const KnownKey *known_hosts_revoked(const KnownHosts *hosts, const char *key)
{
    return g_hash_table_lookup(hosts->revoked, key);
}
