/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "hook/sibling.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void sibling_exec(const char *name, char **argv)
{
    char own[PATH_MAX] = "";
    char *path = NULL;

    if (readlink("/proc/self/exe", own, sizeof own - 1) > 0 &&
        asprintf(&path, "%s/%s", dirname(own), name) > 0)
        execv(path, argv);
    (void)fprintf(stderr, PACKAGE_NAME ": cannot run %s: %s\n", path ? path : name,
                  strerror(errno));
    free(path);
}
