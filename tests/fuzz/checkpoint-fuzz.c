/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A checkpoint gives whole grants or a clean error, and never changes a node's health. */
#include "fuzz.h"

#include <string.h>

#include "process/trace.h"

#define CHECKPOINT(ids)                                                                            \
    "{\"Data\":{\"PodDeviceEntries\":[{\"PodUID\":\"u\",\"ContainerName\":\"c\","                  \
    "\"ResourceName\":\"nvidia.com/gpu\",\"DeviceIDs\":" ids "}]},\"Checksum\":1}"

void fuzz_seeds(void)
{
    fuzz_seed(CHECKPOINT("[\"GPU-a::0\",\"GPU-a::1\"]"));
    fuzz_seed(CHECKPOINT("{\"-1\":[\"GPU-a\"],\"1\":[\"MIG-b\"]}"));
}

void fuzz_one(const GString *input)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) grants = checkpoint_parse(input->str, input->len, &error);

    g_assert_true(!grants != !error);
    fuzz_assert_clean(error ? error->message : NULL);
    for (guint i = 0; grants && i < grants->len; i++) {
        const DeviceGrant *grant = grants->pdata[i];

        g_assert_true(grant->pod_uid && grant->container);
        g_assert_true(*grant->device && !strstr(grant->device, "::"));
    }
    g_assert_cmpint(fuzz_section("checkpoint", 0, input), ==, RESULT_OK);
}
