/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cuda/numa.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cuda/digits.h"

/* -1 if it is not known. */
static int read_node(const char *pci)
{
    char path[PATH_MAX];
    char text[16] = "";

    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/numa_node", pci);

    int fd = open(path, O_RDONLY);
    if (fd < 0)
        return -1;
    ssize_t count = read(fd, text, sizeof text - 1);
    close(fd);
    return count > 0 ? digits_parse(text, '\n') : -1;
}

void numa_prefer_near(const char *pci)
{
    int node = read_node(pci);

    if (node < 0 || node >= LONG_BIT)
        return;

    unsigned long nodes = 1UL << node;
    /* Linux reads one bit fewer than it is told. */
    syscall(SYS_set_mempolicy, MPOL_PREFERRED, &nodes, LONG_BIT + 1UL);
}
