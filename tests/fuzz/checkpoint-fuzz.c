/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A checkpoint gives whole grants or a clean error, and never changes a node's health. */
#include "fuzz.h"

#include <string.h>

#include "process/process.h"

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
    g_autoptr(Evidence) evidence = evidence_new("gpu01");
    g_autoptr(Snapshot) snapshot = snapshot_new();

    g_string_append_len(fixture_put(evidence, SECTION_CHECKPOINT, 0, "")->text, input->str,
                        (gssize)input->len);
    trace_parse(snapshot, evidence);
    FOR_EACH (const char, problem, snapshot->trace_problems) {
        g_assert_cmpuint(snapshot->containers->len, ==, 0);
        fuzz_assert_clean(problem);
    }
    FOR_EACH (const Container, container, snapshot->containers) {
        g_assert_true(container->pod_uid && container->name);
        FOR_EACH (const char, device, container->devices)
            g_assert_true(*device && !strstr(device, "::"));
    }
    g_assert_cmpint(fuzz_section(SECTION_CHECKPOINT, 0, input), ==, RESULT_OK);
}
