/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a node shows of its pods: cgroups, the names of logs, and the kubelet's checkpoint. */
#include <string.h>

#include "process/process.h"

#define BARE "0123456789abcdef0123456789abcdef"
#define ID BARE BARE
#define UID "11111111-2222-4333-8444-55555555555a"
#define SLICE "pod11111111_2222_4333_8444_55555555555a.slice"

static PodPlace *place_of(const char *paths)
{
    g_auto(GStrv) each = g_strsplit(paths, "\n", -1);
    PodPlace *place = NULL;

    for (char **path = each; *path; path++)
        pod_place_read_cgroup(&place, *path);
    return place;
}

static void test_cgroup(void)
{
    static const char *const cases[][3] = {
        { "/kubepods.slice/kubepods-burstable-" SLICE "/cri-containerd-" ID ".scope", UID, ID },
        { "/kubepods.slice/kubepods-" SLICE "/crio-" ID ".scope/container", UID, ID },
        { "/kubepods.slice/kubepods-" SLICE "/docker-" ID ".scope", UID, ID },
        { "/kubepods.slice/kubepods-" SLICE "/crio-conmon-" ID ".scope", UID, NULL },
        { "/\n/kubepods/besteffort/pod" UID "/" ID "\n/\n", UID, ID },
        { "/kubepods/pod" BARE "/crio-" ID, BARE, ID },
        { "/system.slice/containerd.service/kubepods-" SLICE ":cri-containerd:" ID, UID, ID },
        { "/kubelet.slice/kubelet-kubepods-" SLICE "/cri-containerd-" ID ".scope", UID, ID },
        { "/../../kubepods-burstable-" SLICE "/cri-containerd-" ID ".scope", UID, ID },
        { "/../../pod" UID "/" ID, UID, ID },
        { "/../cri-containerd-" ID ".scope", NULL, ID },
        { "/kubepods/pod" UID "/" ID "/kubepods/pod" BARE, UID, ID },
        { "/docker/" ID, NULL, NULL },
        { "/user.slice/pod" UID "/" ID, NULL, NULL },
        { "", NULL, NULL },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(PodPlace) place = place_of(cases[i][0]);

        g_assert_cmpstr(place ? place->uid : NULL, ==, cases[i][1]);
        g_assert_cmpstr(place ? place->container_id : NULL, ==, cases[i][2]);
    }
}

static void test_logs(void)
{
    g_autoptr(PodPlace) place = place_of("/kubepods/pod" UID "/" ID);

    pod_place_read_log_name(place, "lab_old_" BARE);
    g_assert_null(place->pod);
    pod_place_read_log_name(place, "x_lab_main-" BARE ".log");
    g_assert_null(place->pod);
    pod_place_read_log_name(place, "l\033b_x_" UID);
    g_assert_null(place->pod);
    pod_place_read_log_name(place, "lab_train-0_" UID);
    g_assert_cmpstr(place->ns, ==, "lab");
    g_assert_cmpstr(place->pod, ==, "train-0");
    pod_place_read_log_name(place, "train-0_lab_side-car-" ID ".log");
    g_assert_cmpstr(place->container, ==, "side-car");
}

/* The kubelet cuts the id's end off, so that the name has 255 bytes. */
static void test_long_log(void)
{
    g_autoptr(PodPlace) place = place_of("/kubepods/pod" UID "/" ID);
    g_autofree char *pod = g_strnfill(200, 'p');
    g_autofree char *whole = g_strconcat(pod, "_lab_main-" ID, NULL);
    g_autofree char *shorter = g_strdup_printf("%.250s.log", whole);
    g_autofree char *cut = g_strdup_printf("%.251s.log", whole);

    pod_place_read_log_name(place, shorter);
    g_assert_null(place->pod);
    pod_place_read_log_name(place, cut);
    g_assert_cmpstr(place->pod, ==, pod);
}

#define ENTRIES(ids)                                                                               \
    "{\"PodDeviceEntries\":[{\"PodUID\":\"u\",\"ContainerName\":\"c\","                            \
    "\"ResourceName\":\"nvidia.com/gpu\",\"DeviceIDs\":" ids "}]}"

static Snapshot *read_checkpoint(const char *text, gsize length)
{
    g_autoptr(Evidence) evidence = evidence_new("gpu01");
    Section *section = evidence_add(evidence, SECTION_CHECKPOINT);
    Snapshot *snapshot = snapshot_new();

    section->end = SECTION_DONE;
    section->status = 0;
    g_string_append_len(section->text, text, (gssize)length);
    trace_parse(snapshot, evidence);
    return snapshot;
}

static void assert_refused(const char *text, gsize length)
{
    g_autoptr(Snapshot) snapshot = read_checkpoint(text, length);

    g_assert_cmpuint(snapshot->containers->len, ==, 0);
    g_assert_cmpuint(snapshot->trace_problems->len, ==, 1);
}

static void test_checkpoint(void)
{
    static const char half_good[] = "{\"Data\":" ENTRIES("[\"GPU-a\",7]") "}";
    static const char *const formats[] = {
        "{\"Data\":" ENTRIES("[\"GPU-a\",\"GPU-b\"]") "}",
        "{\"Data\":" ENTRIES("[\"GPU-a::0\",\"GPU-a::1\",\"GPU-b::3\"]") "}",
        "{\"Data\":" ENTRIES("{\"-1\":[\"GPU-a\"],\"1\":[\"GPU-a\",\"GPU-b\"]}") "}",
    };

    for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autoptr(Snapshot) snapshot = read_checkpoint(formats[i], strlen(formats[i]));
        const Container *container = NULL;

        g_assert_cmpuint(snapshot->containers->len, ==, 1);
        container = snapshot->containers->pdata[0];
        g_assert_cmpstr(container->pod_uid, ==, "u");
        g_assert_cmpuint(container->devices->len, ==, 2);
        g_assert_cmpstr(container->devices->pdata[1], ==, "GPU-b");
        g_assert_cmpint(container->shares, ==, i == 1);
        assert_refused(formats[i], strlen(formats[i]) - 1);
    }
    assert_refused("{}", 2);
    assert_refused(half_good, strlen(half_good));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pod-node/cgroup", test_cgroup);
    g_test_add_func("/pod-node/logs", test_logs);
    g_test_add_func("/pod-node/long-log", test_long_log);
    g_test_add_func("/pod-node/checkpoint", test_checkpoint);
    return g_test_run();
}
