/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probe/ssh/host-keys.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/child.h"
#include "util/error.h"
#include "util/state-dir.h"

struct HostKeys {
    const Settings *settings;
    KnownHosts *site;
    KnownHosts *remembered;
    char *remembered_path;
};

/* A file that we may not read is passed over only where `optional`. */
static gboolean load_file(KnownHosts *hosts, const char *path, gboolean optional, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *text = NULL;

    if (g_file_get_contents(path, &text, NULL, &failure))
        known_hosts_add(hosts, path, text);
    else if (!optional && !g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return error_set(error, "[ssh] known_hosts: %s", failure->message);
    return TRUE;
}

HostKeys *host_keys_load(const Settings *settings, GError **error)
{
    HostKeys *keys = g_new0(HostKeys, 1);
    g_autofree char *users = g_build_filename(g_get_home_dir(), ".ssh", "known_hosts", NULL);

    keys->settings = settings;
    keys->site = known_hosts_new();
    keys->remembered = known_hosts_new();
    keys->remembered_path = g_build_filename(settings->misc.state_dir, "known_hosts", NULL);
    if (settings->ssh.host_key_checking == HOST_KEYS_OFF)
        return keys;
    load_file(keys->remembered, keys->remembered_path, TRUE, NULL);
    if (!settings->ssh.known_hosts) {
        load_file(keys->site, users, TRUE, NULL);
        load_file(keys->site, "/etc/ssh/ssh_known_hosts", TRUE, NULL);
    } else if (!load_file(keys->site, settings->ssh.known_hosts, FALSE, error)) {
        g_clear_pointer(&keys, host_keys_free);
    }
    return keys;
}

void host_keys_free(HostKeys *keys)
{
    if (!keys)
        return;
    known_hosts_free(keys->site);
    known_hosts_free(keys->remembered);
    g_free(keys->remembered_path);
    g_free(keys);
}

GPtrArray *host_keys_expected(const HostKeys *keys, const char *name, const char *address)
{
    g_autofree char *by_name = known_hosts_spell(name, keys->settings->ssh.port);
    g_autofree char *by_address = known_hosts_spell(address, keys->settings->ssh.port);
    GPtrArray *expected = g_ptr_array_new();

    known_hosts_find(keys->site, by_name, expected);
    if (!g_str_equal(by_name, by_address))
        known_hosts_find(keys->site, by_address, expected);
    if (expected->len == 0)
        known_hosts_find(keys->remembered, by_name, expected);
    return expected;
}

/* As in OpenSSH, an entry that names no port may vouch for a key on any, but not against it. */
static gboolean is_known_without_port(const HostKeys *keys, const char *host, const KnownKey *shown)
{
    g_autofree char *spelled = known_hosts_spell(host, 22);
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    known_hosts_find(keys->site, spelled, known);
    for (guint i = 0; i < known->len; i++) {
        if (g_str_equal(((const KnownKey *)known->pdata[i])->key, shown->key))
            return TRUE;
    }
    return FALSE;
}

gboolean host_keys_verify(const HostKeys *keys, const GPtrArray *expected, const char *name,
                          const char *address, const KnownKey *shown, char **line, GError **error)
{
    const SshSettings *ssh = &keys->settings->ssh;
    const KnownKey *known = known_hosts_revoked(keys->site, shown->key);
    g_autofree char *spelled = NULL;

    if (ssh->host_key_checking == HOST_KEYS_OFF)
        return TRUE;
    if (known)
        return error_set_code(error, CHECKER_ERROR_HOST_KEY_UNKNOWN, "host key is revoked in %s:%u",
                              known->path, known->line);
    for (guint i = 0; i < expected->len; i++) {
        known = expected->pdata[i];
        if (g_str_equal(known->key, shown->key))
            return TRUE;
    }
    if (known)
        return error_set_code(error, CHECKER_ERROR_HOST_KEY_CHANGED,
                              "host key changed; if the node was reinstalled, remove %s:%u",
                              known->path, known->line);
    if (ssh->port != 22 &&
        (is_known_without_port(keys, name, shown) || is_known_without_port(keys, address, shown)))
        return TRUE;
    if (ssh->host_key_checking == HOST_KEYS_STRICT)
        return error_set_code(error, CHECKER_ERROR_HOST_KEY_UNKNOWN,
                              "host key is not known, and host_key_checking is strict");
    spelled = known_hosts_spell(name, ssh->port);
    *line = g_strdup_printf("%s %s %s\n", spelled, shown->type, shown->key);
    return TRUE;
}

/* An editor or a full disk may have left the last line without its end. */
static gboolean append_line(int fd, const char *line)
{
    off_t size = lseek(fd, 0, SEEK_END);
    char last = '\n';

    if (size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n' &&
        !child_write_all(fd, "\n", 1))
        return FALSE;
    return child_write_all(fd, line, strlen(line));
}

gboolean host_keys_remember(HostKeys *keys, const char *line, GError **error)
{
    g_autofree char *spelled = g_strndup(line, strcspn(line, " "));
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    gboolean ok = FALSE;
    int fd = -1;

    known_hosts_find(keys->remembered, spelled, known);
    if (known->len > 0)
        return TRUE;
    known_hosts_add(keys->remembered, keys->remembered_path, line);
    if (!state_dir_make(keys->settings->misc.state_dir, error))
        return FALSE;
    fd = open(keys->remembered_path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    ok = (fd >= 0 && append_line(fd, line)) || error_set_errno(error, "%s", keys->remembered_path);
    if (fd >= 0)
        close(fd);
    return ok;
}
