/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/user-file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "util/child.h"
#include "util/fd.h"

#define ENTRY(tag, permissions, id)                                                                \
    {                                                                                              \
        GUINT16_TO_LE(tag), GUINT16_TO_LE(permissions), GUINT32_TO_LE((guint32)(id))               \
    }

static gboolean grant_by_acl(int fd, uid_t uid)
{
    const struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[5];
    } acl = { { GUINT32_TO_LE(POSIX_ACL_XATTR_VERSION) },
              { ENTRY(ACL_USER_OBJ, ACL_READ | ACL_WRITE, ACL_UNDEFINED_ID),
                ENTRY(ACL_USER, ACL_READ, uid), ENTRY(ACL_GROUP_OBJ, 0, ACL_UNDEFINED_ID),
                ENTRY(ACL_MASK, ACL_READ, ACL_UNDEFINED_ID),
                ENTRY(ACL_OTHER, 0, ACL_UNDEFINED_ID) } };

    return fsetxattr(fd, "system.posix_acl_access", &acl, sizeof acl, 0) == 0;
}

/* Only root can give a file away, and not on NFS with root_squash. An owner can still add an ACL.
 */
static gboolean grant(int fd, uid_t uid, gboolean *is_private)
{
    if (fchown(fd, uid, (gid_t)-1) == 0 || grant_by_acl(fd, uid))
        return TRUE;
    *is_private = FALSE;
    return fchmod(fd, 0644) == 0;
}

gboolean user_file_replace(int folder, const char *name, uid_t uid, const GString *text,
                           gboolean *is_private)
{
    g_autofree char *draft = g_strconcat(".", name, NULL);

    unlinkat(folder, draft, 0);
    int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return FALSE;
    gboolean is_written = child_write_all(fd, text->str, text->len) && grant(fd, uid, is_private);
    /* NFS may report a failed write only now. */
    if (close(fd) == 0 && is_written && renameat(folder, draft, folder, name) == 0)
        return TRUE;
    int number = errno;
    unlinkat(folder, draft, 0);
    errno = number;
    return FALSE;
}

gboolean user_file_append(int folder, const char *name, uid_t uid, const GString *text,
                          gboolean *is_private)
{
    g_auto(Fd) fd = openat(folder, name, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;

    if (fd < 0)
        return errno == ENOENT && user_file_replace(folder, name, uid, text, is_private);
    if (fstat(fd, &status) < 0)
        return FALSE;
    if (!S_ISREG(status.st_mode) || status.st_nlink != 1) {
        errno = EINVAL;
        return FALSE;
    }
    return child_write_all(fd, text->str, text->len) && fdatasync(fd) == 0;
}
