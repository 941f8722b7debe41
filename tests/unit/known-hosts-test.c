/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/ssh/known-hosts.h"

/* From ssh-keygen -H. */
#define HASHED_GPU01 "|1|zzE3bZSks8JszO6rxvVWsAVnsbk=|6X1X4qGJle8gfSGThLhrwwRvN+A="

static KnownHosts *load(const char *text)
{
    KnownHosts *hosts = known_hosts_new();

    known_hosts_add(hosts, "file", text);
    return hosts;
}

/* `expected` has KEY:LINE for each entry that is found. */
static void assert_finds(const KnownHosts *hosts, const char *host, int port, const char *expected)
{
    g_autofree char *spelled = known_hosts_spell(host, port);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GString) found = g_string_new(NULL);

    known_hosts_find(hosts, spelled, keys);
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

/* Line N is for a name of N letters, which crosses each border of SHA-1's blocks and padding. */
static void test_hashed_as_glib_does(void)
{
    const guint longest = 261;
    g_autofree char *letters = g_strnfill(longest, 'n');
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(KnownHosts) hosts = NULL;

    for (guint length = 1; length <= longest; length++)
        append_hashed(text, letters + longest - length, "A");
    append_hashed(text, "twice", "B");
    append_hashed(text, "twice", "C");
    hosts = load(text->str);
    for (guint length = 1; length <= longest; length++) {
        g_autofree char *expected = g_strdup_printf("A:%u", length);

        assert_finds(hosts, letters + longest - length, 22, expected);
    }
    assert_finds(hosts, "twice", 22, "B:262 C:263");
    assert_finds(hosts, "", 22, "");
}

static void test_markers(void)
{
    g_autoptr(KnownHosts) hosts = load("@cert-authority gpu01 ssh-ed25519 A\n"
                                       "@revoked gpu01 ssh-ed25519 B\n");

    assert_finds(hosts, "gpu01", 22, "");
    g_assert_null(known_hosts_revoked(hosts, "A"));
    g_assert_cmpuint(known_hosts_revoked(hosts, "B")->line, ==, 2);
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
    g_test_add_func("/known-hosts/hashed-as-glib-does", test_hashed_as_glib_does);
    g_test_add_func("/known-hosts/markers", test_markers);
    g_test_add_func("/known-hosts/nonsense", test_nonsense);
    return g_test_run();
}
