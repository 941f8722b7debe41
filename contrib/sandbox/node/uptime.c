/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For slurmd's LD_PRELOAD: the machine booted at $SANDBOX_BOOT_TIME, in seconds since 1970. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

int sysinfo(struct sysinfo *info)
{
    const char *boot_time = getenv("SANDBOX_BOOT_TIME");

    if (syscall(SYS_sysinfo, info) != 0)
        return -1;
    if (boot_time)
        info->uptime = time(NULL) - strtol(boot_time, NULL, 10);
    return 0;
}
