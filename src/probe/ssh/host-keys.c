/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides whether a node's host key is trusted. The site's known_hosts files decide for any node
 * that they name; the keys that we remembered in state_dir decide for the rest. libssh cannot
 * check a host certificate, so a @cert-authority line decides nothing, and is only pointed out.
 *
 * Workers search the files, and send what they learn to the prober, which alone writes state_dir.
 */
#include "probe/ssh/private.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "util/child.h"
#include "util/fd.h"
#include "util/file.h"

enum { MAX_CACHE_BYTES = 16 << 20 };

/* A missing file is skipped. So is one that we cannot read, if it is `optional`. */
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

/* A forged cache could hide a node's entries, so only root or the caller may have written it. */
static void load_cache(SshTransport *ssh)
{
    g_auto(Fd) fd =
        open(ssh->cache_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    g_autoptr(GString) text = NULL;
    struct stat status;

    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)) &&
        (status.st_uid == 0 || status.st_uid == geteuid()))
        text = file_read_fd(fd, MAX_CACHE_BYTES, CLOCK_NEVER, NULL);
    if (text)
        known_hosts_import_cache(ssh->site, text);
}

gboolean host_keys_load(SshTransport *ssh, GError **error)
{
    const Settings *settings = ssh->settings;
    g_autofree char *users = g_build_filename(g_get_home_dir(), ".ssh", "known_hosts", NULL);

    ssh->site = known_hosts_new();
    ssh->remembered = known_hosts_new();
    ssh->remembered_path = g_build_filename(settings->misc.state_dir, "known_hosts", NULL);
    ssh->cache_path = g_build_filename(settings->misc.state_dir, "known_hosts.cache", NULL);
    if (settings->ssh.host_key_checking == HOST_KEYS_OFF)
        return TRUE;
    gboolean has_state = state_dir_answers(settings->misc.state_dir, NULL);
    if (has_state)
        load_file(ssh->remembered, ssh->remembered_path, TRUE, NULL);
    if (!settings->ssh.known_hosts) {
        load_file(ssh->site, users, TRUE, NULL);
        load_file(ssh->site, "/etc/ssh/ssh_known_hosts", TRUE, NULL);
    } else if (!load_file(ssh->site, settings->ssh.known_hosts, FALSE, error)) {
        return FALSE;
    }
    if (has_state)
        load_cache(ssh);
    return TRUE;
}

/* Appends the entries of the site's files for a host. */
static void find_in_site(SshTransport *ssh, const WorkerTask *task, const char *host, int port,
                         GPtrArray *found)
{
    g_autofree char *name = known_hosts_name(host, port);

    known_hosts_find(ssh->site, name, found);
    g_autofree char *matches = known_hosts_take_matches(ssh->site);
    /* A line that was split between packets would lose some of its entries. */
    if (*matches && strlen(matches) <= PACKET_MAX_PAYLOAD)
        worker_send(task->channel, PACKET_HOST_MATCHES, matches, -1);
}

GPtrArray *host_keys_expected(SshTransport *ssh, const WorkerTask *task)
{
    int port = ssh->settings->ssh.port;
    g_autofree char *name = known_hosts_name(task->name, port);
    GPtrArray *expected = g_ptr_array_new();

    find_in_site(ssh, task, task->name, port, expected);
    if (g_ascii_strcasecmp(task->name, task->address) != 0)
        find_in_site(ssh, task, task->address, port, expected);
    if (expected->len == 0)
        known_hosts_find(ssh->remembered, name, expected);
    return expected;
}

static gboolean has_key(const GPtrArray *known, const KnownKey *shown)
{
    FOR_EACH (const KnownKey, entry, known) {
        if (g_str_equal(entry->key, shown->key))
            return TRUE;
    }
    return FALSE;
}

/* As in OpenSSH, an entry that names no port can accept a key on any port, but not refuse one. */
static gboolean is_known_without_port(SshTransport *ssh, const WorkerTask *task,
                                      const KnownKey *shown)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    find_in_site(ssh, task, task->name, 22, known);
    find_in_site(ssh, task, task->address, 22, known);
    return has_key(known, shown);
}

char *host_keys_describe_authority(SshTransport *ssh, const char *node, const char *address)
{
    int port = ssh->settings->ssh.port;
    char *names[] = { known_hosts_name(node, port), known_hosts_name(address, port),
                      known_hosts_name(node, 22), known_hosts_name(address, 22), NULL };
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    const KnownKey *authority = NULL;

    for (char **name = names; *name && !authority; name++)
        authority = known_hosts_find_authority(ssh->site, *name);
    /* Its pattern may be for the nodes' full names, which Slurm need not know. */
    if (!authority)
        authority = known_hosts_only_authority(ssh->site);
    for (char **name = names; *name && authority; name++)
        known_hosts_find(ssh->site, *name, known);
    for (char **name = names; *name; name++)
        g_free(*name);
    if (!authority || known->len > 0)
        return NULL;
    return g_strdup_printf("the @cert-authority line at %s:%u is not used, since the built-in SSH "
                           "client cannot check host certificates",
                           authority->path, authority->line);
}

/* `expected` is as for host_keys_verify(). */
static gboolean refuse_key(SshTransport *ssh, const WorkerTask *task, const GPtrArray *expected,
                           GError **error)
{
    g_autofree char *authority = host_keys_describe_authority(ssh, task->name, task->address);

    if (expected->len > 0) {
        const KnownKey *last = expected->pdata[expected->len - 1];

        error_set_code(error, CHECKER_ERROR_HOST_KEY_CHANGED,
                       "host key changed; if the node was reinstalled, remove %s:%u", last->path,
                       last->line);
    } else {
        error_set_code(error, CHECKER_ERROR_HOST_KEY_UNKNOWN,
                       "host key is not known, and host_key_checking is strict");
    }
    if (authority) {
        error_change_code(error, CHECKER_ERROR_HOST_AUTHORITY);
        error_append(error, "; %s; add the node's own key to that file", authority);
    }
    return FALSE;
}

gboolean host_keys_verify(SshTransport *ssh, const WorkerTask *task, const GPtrArray *expected,
                          const KnownKey *shown, GError **error)
{
    const SshSettings *settings = &ssh->settings->ssh;
    const KnownKey *revoked = known_hosts_revoked(ssh->site, shown->key);
    g_autofree char *name = known_hosts_name(task->name, settings->port);

    if (settings->host_key_checking == HOST_KEYS_OFF)
        return TRUE;
    if (revoked)
        return error_set_code(error, CHECKER_ERROR_HOST_KEY_UNKNOWN, "host key is revoked in %s:%u",
                              revoked->path, revoked->line);
    if (has_key(expected, shown))
        return TRUE;
    if (expected->len > 0)
        return refuse_key(ssh, task, expected, error);
    if (settings->port != 22 && is_known_without_port(ssh, task, shown))
        return TRUE;
    if (settings->host_key_checking == HOST_KEYS_STRICT)
        return refuse_key(ssh, task, expected, error);
    g_autofree char *line = g_strdup_printf("%s %s %s\n", name, shown->type, shown->key);
    worker_send(task->channel, PACKET_HOST_KEY, line, -1);
    return TRUE;
}

void host_keys_add_matches(SshTransport *ssh, const char *matches)
{
    known_hosts_add_matches(ssh->site, matches);
    ssh->cache_changed = TRUE;
}

void host_keys_save_matches(SshTransport *ssh)
{
    if (!ssh->cache_changed)
        return;
    g_autoptr(GString) text = known_hosts_export_cache(ssh->site);
    if (state_dir_make(ssh->settings->misc.state_dir, NULL) &&
        state_dir_replace(ssh->cache_path, text, NULL))
        ssh->cache_changed = FALSE;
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

gboolean host_keys_remember(SshTransport *ssh, const char *line, GError **error)
{
    g_autofree char *name = g_strndup(line, strcspn(line, " "));
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    known_hosts_find(ssh->remembered, name, known);
    if (known->len > 0)
        return TRUE;
    known_hosts_add(ssh->remembered, ssh->remembered_path, line);
    if (!state_dir_make(ssh->settings->misc.state_dir, error))
        return FALSE;
    g_auto(Fd) fd =
        state_dir_open(ssh->remembered_path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0 || !append_line(fd, line))
        return error_set_errno(error, "%s", ssh->remembered_path);
    return TRUE;
}
