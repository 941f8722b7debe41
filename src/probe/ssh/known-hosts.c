/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * libssh reads the whole of known_hosts twice for each connection and ignores @revoked, so the
 * files are read once here.
 *
 * Each hashed name is an HMAC-SHA1 with a salt of its own, so a search must try them all. A cache
 * keeps the result of each search as a line "NAME INDEX...". It has no keys: those, and @revoked,
 * always come from the files. Its checksum covers its lines and all the hashed names, so a stale
 * or damaged cache is not used at all.
 */
#include "probe/ssh/private.h"

#include <string.h>

#include "util/text.h"

enum { SHA1_BYTES = 20, MIN_HASHED_TO_CACHE = 100 };

typedef struct {
    KnownKey key;
    char **patterns; /* NULL for a hashed name */
    GHmac *salted;   /* for a hashed name, like `hash` */
    guchar hash[SHA1_BYTES];
} Entry;

struct KnownHosts {
    GStringChunk *strings;
    GPtrArray *entries;  /* owns every Entry */
    GHashTable *by_name; /* from a plain name to a GPtrArray of entries */
    GPtrArray *wild;     /* the entries with wildcards or exceptions */
    GPtrArray *hashed;
    GPtrArray *authorities; /* the @cert-authority entries, which are in none of those */
    GHashTable *revoked;    /* by key */
    GChecksum *hashed_sum;  /* of the names in `hashed` */
    GHashTable *cache;      /* from an encoded name to its indexes in `hashed`, as text */
    GString *new_matches;
};

static void entry_free(gpointer data)
{
    Entry *entry = data;

    g_strfreev(entry->patterns);
    g_clear_pointer(&entry->salted, g_hmac_unref);
    g_free(entry);
}

KnownHosts *known_hosts_new(void)
{
    KnownHosts *hosts = g_new0(KnownHosts, 1);

    hosts->strings = g_string_chunk_new(65536);
    hosts->entries = g_ptr_array_new_with_free_func(entry_free);
    hosts->by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    hosts->wild = g_ptr_array_new();
    hosts->hashed = g_ptr_array_new();
    hosts->authorities = g_ptr_array_new();
    hosts->revoked = g_hash_table_new(g_str_hash, g_str_equal);
    hosts->hashed_sum = g_checksum_new(G_CHECKSUM_SHA256);
    hosts->cache = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    hosts->new_matches = g_string_new(NULL);
    return hosts;
}

void known_hosts_free(KnownHosts *hosts)
{
    g_hash_table_unref(hosts->revoked);
    g_hash_table_unref(hosts->by_name);
    g_ptr_array_unref(hosts->wild);
    g_ptr_array_unref(hosts->hashed);
    g_ptr_array_unref(hosts->authorities);
    g_checksum_free(hosts->hashed_sum);
    g_hash_table_unref(hosts->cache);
    g_string_free(hosts->new_matches, TRUE);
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

/* A hashed name is |1|SALT|HASH. FALSE if it is damaged. */
static gboolean read_names(Entry *entry, const char *names)
{
    if (*names != '|') {
        g_autofree char *lower = g_ascii_strdown(names, -1);

        entry->patterns = text_split(lower, ",");
        return TRUE;
    }
    g_auto(GStrv) parts = text_split(names, "|");
    guchar salt[SHA1_BYTES];
    if (g_strv_length(parts) != 3 || !g_str_equal(parts[0], "1") ||
        !decode_digest(parts[1], salt) || !decode_digest(parts[2], entry->hash))
        return FALSE;
    entry->salted = g_hmac_new(G_CHECKSUM_SHA1, salt, sizeof salt);
    return TRUE;
}

static void index_hashed(KnownHosts *hosts, Entry *entry, const char *names)
{
    g_ptr_array_add(hosts->hashed, entry);
    g_checksum_update(hosts->hashed_sum, (const guchar *)names, (gssize)strlen(names) + 1);
    /* Earlier searches did not try this entry. */
    g_hash_table_remove_all(hosts->cache);
    g_string_truncate(hosts->new_matches, 0);
}

static void index_named(KnownHosts *hosts, Entry *entry, const char *names)
{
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
    gboolean is_authority = g_strcmp0(all[0], "@cert-authority") == 0;
    char **words = all + (revoked || is_authority);

    if (g_strv_length(words) < 3 || *words[0] == '#' || *words[0] == '@')
        return;
    Entry *entry = g_new0(Entry, 1);
    entry->key = (KnownKey){ g_string_chunk_insert_const(hosts->strings, words[1]),
                             g_string_chunk_insert(hosts->strings, words[2]),
                             g_string_chunk_insert_const(hosts->strings, path), number };
    g_ptr_array_add(hosts->entries, entry);
    if (revoked)
        g_hash_table_insert(hosts->revoked, (char *)entry->key.key, entry);
    else if (!read_names(entry, words[0]))
        return;
    else if (is_authority)
        g_ptr_array_add(hosts->authorities, entry);
    else if (entry->salted)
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

char *known_hosts_name(const char *host, int port)
{
    g_autofree char *lower = g_ascii_strdown(host, -1);

    return port == 22 ? g_strdup(lower) : g_strdup_printf("[%s]:%d", lower, port);
}

static gboolean matches_patterns(const Entry *entry, const char *name)
{
    gboolean matched = FALSE;

    for (char **pattern = entry->patterns; *pattern; pattern++) {
        gboolean except = **pattern == '!';

        if (!g_pattern_match_simple(*pattern + except, name))
            continue;
        if (except)
            return FALSE;
        matched = TRUE;
    }
    return matched;
}

static gboolean matches_hash(const Entry *entry, const char *name)
{
    g_autoptr(GHmac) hmac = g_hmac_copy(entry->salted);
    guchar hash[SHA1_BYTES];
    gsize length = sizeof hash;

    g_hmac_update(hmac, (const guchar *)name, -1);
    g_hmac_get_digest(hmac, hash, &length);
    return memcmp(hash, entry->hash, sizeof hash) == 0;
}

/* The indexes of the hashed entries for a name, from the cache or else by trying them all. */
static char **search_hashed(KnownHosts *hosts, const char *name)
{
    g_autofree char *encoded = g_uri_escape_string(name, NULL, FALSE);
    const char *cached = g_hash_table_lookup(hosts->cache, encoded);
    g_autoptr(GString) found = g_string_new(NULL);

    if (cached)
        return text_split(cached, " ");
    for (guint i = 0; i < hosts->hashed->len; i++) {
        if (matches_hash(hosts->hashed->pdata[i], name))
            g_string_append_printf(found, " %u", i);
    }
    if (hosts->hashed->len >= MIN_HASHED_TO_CACHE) {
        g_string_append_printf(hosts->new_matches, "%s%s\n", encoded, found->str);
        g_hash_table_insert(hosts->cache, g_steal_pointer(&encoded), g_strdup(found->str));
    }
    return text_split(found->str, " ");
}

void known_hosts_find(KnownHosts *hosts, const char *name, GPtrArray *keys)
{
    const GPtrArray *named = g_hash_table_lookup(hosts->by_name, name);
    g_auto(GStrv) indexes = search_hashed(hosts, name);

    for (guint i = 0; named && i < named->len; i++)
        g_ptr_array_add(keys, named->pdata[i]);
    FOR_EACH (Entry, entry, hosts->wild) {
        if (matches_patterns(entry, name))
            g_ptr_array_add(keys, entry);
    }
    for (char **text = indexes; *text; text++) {
        guint64 i = g_ascii_strtoull(*text, NULL, 10);

        if (i < hosts->hashed->len && matches_hash(hosts->hashed->pdata[i], name))
            g_ptr_array_add(keys, hosts->hashed->pdata[i]);
    }
}

const KnownKey *known_hosts_revoked(const KnownHosts *hosts, const char *key)
{
    return g_hash_table_lookup(hosts->revoked, key);
}

const KnownKey *known_hosts_find_authority(const KnownHosts *hosts, const char *name)
{
    FOR_EACH (const Entry, entry, hosts->authorities) {
        if (entry->salted ? matches_hash(entry, name) : matches_patterns(entry, name))
            return &entry->key;
    }
    return NULL;
}

const KnownKey *known_hosts_only_authority(const KnownHosts *hosts)
{
    gboolean has_keys =
        g_hash_table_size(hosts->by_name) > 0 || hosts->wild->len > 0 || hosts->hashed->len > 0;

    return has_keys || hosts->authorities->len == 0 ? NULL : hosts->authorities->pdata[0];
}

char *known_hosts_take_matches(KnownHosts *hosts)
{
    char *matches = g_strdup(hosts->new_matches->str);

    g_string_truncate(hosts->new_matches, 0);
    return matches;
}

void known_hosts_add_matches(KnownHosts *hosts, const char *matches)
{
    g_auto(GStrv) lines = text_split(matches, "\n");

    for (char **line = lines; *line; line++) {
        gsize length = strcspn(*line, " ");

        g_hash_table_insert(hosts->cache, g_strndup(*line, length), g_strdup(*line + length));
    }
}

/* The first line of the cache's file, whose other lines are `matches`. */
static char *checksum_line(const KnownHosts *hosts, const char *matches)
{
    g_autoptr(GChecksum) sum = g_checksum_copy(hosts->hashed_sum);

    g_checksum_update(sum, (const guchar *)matches, -1);
    return g_strdup_printf("gpu-checker known_hosts cache 1 %s\n", g_checksum_get_string(sum));
}

GString *known_hosts_export_cache(const KnownHosts *hosts)
{
    GString *text = g_string_new(NULL);
    GHashTableIter iter;
    gpointer name = NULL;
    gpointer indexes = NULL;

    g_hash_table_iter_init(&iter, hosts->cache);
    while (g_hash_table_iter_next(&iter, &name, &indexes))
        g_string_append_printf(text, "%s%s\n", (char *)name, (char *)indexes);
    g_autofree char *first = checksum_line(hosts, text->str);
    return g_string_prepend(text, first);
}

gboolean known_hosts_import_cache(KnownHosts *hosts, const GString *text)
{
    const char *end = strchr(text->str, '\n');
    g_autofree char *first = end ? checksum_line(hosts, end + 1) : NULL;

    if (!first || !g_str_has_prefix(text->str, first))
        return FALSE;
    known_hosts_add_matches(hosts, end + 1);
    return TRUE;
}
