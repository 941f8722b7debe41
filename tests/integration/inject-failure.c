/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For LD_PRELOAD: failures at moments that a test cannot hit from outside. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int slurm_update_node(void *update);

/* The look-up of $INJECT_STALLED_NAME never returns. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    const char *stalled = getenv("INJECT_STALLED_NAME");

    while (stalled && name && strcmp(name, stalled) == 0)
        pause();
    return real(name, service, req, pai);
}

/* The process $INJECT_FREEZE stops just before a node's change is sent. */
int slurm_update_node(void *update)
{
    __typeof__(slurm_update_node) *real = dlsym(RTLD_NEXT, "slurm_update_node");
    const char *pid = getenv("INJECT_FREEZE");

    if (pid && strtol(pid, NULL, 10) > 1)
        kill((pid_t)strtol(pid, NULL, 10), SIGSTOP);
    return real(update);
}

/* After $INJECT_FORKS of them, forks fail as they do at a limit on tasks. */
pid_t fork(void)
{
    static long calls;
    __typeof__(fork) *real = dlsym(RTLD_NEXT, "fork");
    const char *allowed = getenv("INJECT_FORKS");

    if (allowed && ++calls > strtol(allowed, NULL, 10)) {
        errno = EAGAIN;
        return -1;
    }
    return real();
}

/* With $INJECT_NO_SMTP, libcurl answers as one that was built without it. */
CURLcode curl_easy_perform(CURL *curl)
{
    __typeof__(curl_easy_perform) *real = dlsym(RTLD_NEXT, "curl_easy_perform");

    return getenv("INJECT_NO_SMTP") ? CURLE_UNSUPPORTED_PROTOCOL : real(curl);
}
