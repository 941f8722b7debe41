/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding hosts in known_hosts files, and the cache of hashed names. */
#include <string.h>

#include "probe/ssh/private.h"

/* From ssh-keygen -H. */
#define HASHED_GPU01 "|1|zzE3bZSks8JszO6rxvVWsAVnsbk=|6X1X4qGJle8gfSGThLhrwwRvN+A="

static KnownHosts *load(const char *text)
{
    KnownHosts *hosts = known_hosts_new();

    known_hosts_add(hosts, "file", text);
    return hosts;
}

/* `expected` has KEY:LINE for each entry that is found. */
static void assert_finds(KnownHosts *hosts, const char *host, int port, const char *expected)
{
    g_autofree char *name = known_hosts_name(host, port);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GString) found = g_string_new(NULL);

    known_hosts_find(hosts, name, keys);
    for (guint i = 0; i < keys->len; i++) {
        const KnownKey *key = keys->pdata[i];

        g_assert_cmpstr(key->path, ==, "file");
        g_string_append_printf(found, "%s%s:%u", i ? " " : "", key->key, key->line);
    }
    g_assert_cmpstr(found->str, ==, expected);
}

static void test_names(void)
{
    g_autoptr(KnownHosts) hosts = load("GPU01,192.0.2.1 ssh-ed25519 A a comment\n"
                                       "\n"
                                       "  gpu01\tssh-rsa\tB\r\n"
                                       "[gpu01]:2222,[2001:db8::1]:2222 ssh-ed25519 C");

    assert_finds(hosts, "Gpu01", 22, "A:1 B:3");
    assert_finds(hosts, "192.0.2.1", 22, "A:1");
    assert_finds(hosts, "gpu01", 2222, "C:4");
    assert_finds(hosts, "2001:db8::1", 2222, "C:4");
    assert_finds(hosts, "gpu0", 22, "");
    assert_finds(hosts, "gpu011", 22, "");
}

static void test_patterns(void)
{
    g_autoptr(KnownHosts) hosts = load("gpu*,!gpu13 ssh-ed25519 A\n"
                                       "[gpu0?]:2222 ssh-ed25519 B\n"
                                       "!login ssh-ed25519 C\n");

    assert_finds(hosts, "gpu01", 22, "A:1");
    assert_finds(hosts, "gpu13", 22, "");
    assert_finds(hosts, "gpu01", 2222, "B:2");
    assert_finds(hosts, "gpu011", 2222, "");
    assert_finds(hosts, "cpu01", 22, "");
}

static void test_hashed(void)
{
    g_autoptr(KnownHosts) hosts = load(HASHED_GPU01 " ssh-ed25519 A\n");

    assert_finds(hosts, "GPU01", 22, "A:1");
    assert_finds(hosts, "gpu02", 22, "");
    assert_finds(hosts, "gpu01", 2222, "");
}

static void append_hashed(GString *text, const char *name, const char *key)
{
    guchar salt[20];
    guchar hash[20];
    gsize length = sizeof hash;
    g_autoptr(GHmac) hmac = NULL;
    g_autofree char *salt_text = NULL;
    g_autofree char *hash_text = NULL;

    for (gsize i = 0; i < sizeof salt; i++)
        salt[i] = (guchar)g_test_rand_int();
    hmac = g_hmac_new(G_CHECKSUM_SHA1, salt, sizeof salt);
    g_hmac_update(hmac, (const guchar *)name, -1);
    g_hmac_get_digest(hmac, hash, &length);
    salt_text = g_base64_encode(salt, sizeof salt);
    hash_text = g_base64_encode(hash, sizeof hash);
    g_string_append_printf(text, "|1|%s|%s ssh-ed25519 %s\n", salt_text, hash_text, key);
}

/* `first`, then 200 hashed lines: nodeN has the key KN. */
static GString *large_file(const char *first)
{
    GString *text = g_string_new(first);

    for (guint i = 1; i <= 200; i++) {
        g_autofree char *name = g_strdup_printf("node%u", i);
        g_autofree char *key = g_strdup_printf("K%u", i);

        append_hashed(text, name, key);
    }
    return text;
}

/* The cache after searches for node7 and gpu01. */
static GString *cache_of(const GString *file)
{
    g_autoptr(KnownHosts) hosts = load(file->str);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();

    known_hosts_find(hosts, "node7", keys);
    known_hosts_find(hosts, "gpu01", keys);
    return known_hosts_export_cache(hosts);
}

static void assert_new_matches(KnownHosts *hosts, const char *expected)
{
    g_autofree char *matches = known_hosts_take_matches(hosts);

    g_assert_cmpstr(matches, ==, expected);
}

static void test_cache_saves_searches(void)
{
    g_autoptr(GString) file = large_file("");
    g_autoptr(GString) cache = NULL;
    g_autoptr(KnownHosts) hosts = NULL;

    append_hashed(file, "node7", "B");
    cache = cache_of(file);
    hosts = load(file->str);
    g_assert_true(known_hosts_import_cache(hosts, cache));
    assert_finds(hosts, "node7", 22, "K7:7 B:201");
    assert_finds(hosts, "gpu01", 22, "");
    assert_new_matches(hosts, "");
    assert_finds(hosts, "node8", 22, "K8:8");
    assert_finds(hosts, "x\nnode9 1", 22, "");
    assert_new_matches(hosts, "node8 7\nx%0Anode9%201\n");
    assert_new_matches(hosts, "");
}

static void test_small_file_has_no_cache(void)
{
    g_autoptr(KnownHosts) hosts = load(HASHED_GPU01 " ssh-ed25519 A\n");

    assert_finds(hosts, "gpu01", 22, "A:1");
    assert_new_matches(hosts, "");
}

static void test_stale_cache(void)
{
    g_autoptr(GString) file = large_file("");
    g_autoptr(GString) cache = cache_of(file);
    g_autoptr(KnownHosts) shorter = load(strchr(file->str, '\n'));
    g_autoptr(KnownHosts) longer = load(file->str);

    g_assert_false(known_hosts_import_cache(shorter, cache));
    assert_finds(shorter, "node7", 22, "K7:7");
    assert_finds(longer, "gpu01", 22, "");
    known_hosts_add(longer, "file", HASHED_GPU01 " ssh-ed25519 A\n");
    g_assert_false(known_hosts_import_cache(longer, cache));
    assert_finds(longer, "gpu01", 22, "A:1");
}

static void test_keys_are_not_cached(void)
{
    g_autoptr(GString) file = large_file("");
    g_autoptr(GString) cache = cache_of(file);
    g_autoptr(KnownHosts) hosts = NULL;

    strstr(file->str, " K7\n")[1] = 'X';
    hosts = load(g_string_prepend(file, "@revoked * ssh-ed25519 X7\ngpu01 ssh-rsa A\n")->str);
    g_assert_true(known_hosts_import_cache(hosts, cache));
    assert_finds(hosts, "node7", 22, "X7:9");
    assert_finds(hosts, "gpu01", 22, "A:2");
    g_assert_nonnull(known_hosts_revoked(hosts, "X7"));
}

static void test_damaged_cache(void)
{
    g_autoptr(GString) file = large_file("");
    g_autoptr(GString) cache = cache_of(file);
    g_autoptr(KnownHosts) hosts = load(file->str);

    for (gsize at = 0; at < cache->len; at++) {
        g_autoptr(GString) cut = g_string_new_len(cache->str, (gssize)at);

        g_assert_false(known_hosts_import_cache(hosts, cut));
        for (int bit = 0; bit < 8; bit++) {
            g_autoptr(GString) changed = g_string_new(cache->str);

            changed->str[at] = (char)(changed->str[at] ^ 1 << bit);
            g_assert_false(known_hosts_import_cache(hosts, changed));
        }
    }
    assert_finds(hosts, "node7", 22, "K7:7");
}

static void test_cached_match_is_verified(void)
{
    g_autoptr(GString) file = large_file("");
    g_autoptr(KnownHosts) hosts = load(file->str);

    known_hosts_add_matches(hosts, "node7 5 6 200 -1 x\n");
    assert_finds(hosts, "node7", 22, "K7:7");
}

static void test_markers(void)
{
    g_autoptr(KnownHosts) hosts = load("@cert-authority gpu01 ssh-ed25519 A\n"
                                       "@revoked gpu01 ssh-ed25519 B\n");

    assert_finds(hosts, "gpu01", 22, "");
    g_assert_null(known_hosts_revoked(hosts, "A"));
    g_assert_cmpuint(known_hosts_revoked(hosts, "B")->line, ==, 2);
}

static void test_authorities(void)
{
    g_autoptr(KnownHosts) hosts = load("@cert-authority |1|=|x ssh-ed25519 A\n"
                                       "@cert-authority " HASHED_GPU01 " ssh-ed25519 B\n"
                                       "@cert-authority GPU*,!gpu13 ssh-ed25519 C\n"
                                       "@revoked * ssh-ed25519 D\n");

    assert_finds(hosts, "gpu01", 22, "");
    assert_finds(hosts, "gpu02", 22, "");
    g_assert_cmpuint(known_hosts_find_authority(hosts, "gpu01")->line, ==, 2);
    g_assert_cmpuint(known_hosts_find_authority(hosts, "gpu02")->line, ==, 3);
    g_assert_null(known_hosts_find_authority(hosts, "gpu13"));
    g_assert_cmpuint(known_hosts_only_authority(hosts)->line, ==, 2);
    known_hosts_add(hosts, "file", "login ssh-ed25519 E\n");
    g_assert_null(known_hosts_only_authority(hosts));
}

static void test_nonsense(void)
{
    g_autoptr(KnownHosts) hosts = load("# gpu01 ssh-ed25519 A\n"
                                       "gpu01\n"
                                       "gpu01 ssh-ed25519\n"
                                       "@revoked\n"
                                       "|1|c2hvcnQ=|c2hvcnQ= ssh-ed25519 B\n"
                                       "|1|=|x ssh-ed25519 B\n"
                                       "| ssh-ed25519 B\n"
                                       ", ssh-ed25519 B\n"
                                       "\xff*\xc3 ssh-ed25519 B\n"
                                       "gpu01 ssh-ed25519 C\n");

    assert_finds(hosts, "gpu01", 22, "C:10");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/known-hosts/names", test_names);
    g_test_add_func("/known-hosts/patterns", test_patterns);
    g_test_add_func("/known-hosts/hashed", test_hashed);
    g_test_add_func("/known-hosts/cache-saves-searches", test_cache_saves_searches);
    g_test_add_func("/known-hosts/small-file-has-no-cache", test_small_file_has_no_cache);
    g_test_add_func("/known-hosts/stale-cache", test_stale_cache);
    g_test_add_func("/known-hosts/keys-are-not-cached", test_keys_are_not_cached);
    g_test_add_func("/known-hosts/damaged-cache", test_damaged_cache);
    g_test_add_func("/known-hosts/cached-match-is-verified", test_cached_match_is_verified);
    g_test_add_func("/known-hosts/markers", test_markers);
    g_test_add_func("/known-hosts/authorities", test_authorities);
    g_test_add_func("/known-hosts/nonsense", test_nonsense);
    return g_test_run();
}
