/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a node shows of its pods: cgroups, the names of logs, and the kubelet's checkpoint. */
#include <string.h>

#include "parse/checkpoint.h"
#include "parse/pod-place.h"

#define BARE "0123456789abcdef0123456789abcdef"
#define ID BARE BARE
#define UID "11111111-2222-4333-8444-55555555555a"
#define SLICE "pod11111111_2222_4333_8444_55555555555a.slice"

static void test_cgroup(void)
{
    static const char *const cases[][3] = {
        { "0::/kubepods.slice/kubepods-burstable-" SLICE "/cri-containerd-" ID ".scope", UID, ID },
        { "0::/kubepods.slice/kubepods-" SLICE "/crio-" ID ".scope/container", UID, ID },
        { "0::/kubepods.slice/kubepods-" SLICE "/docker-" ID ".scope", UID, ID },
        { "0::/kubepods.slice/kubepods-" SLICE "/crio-conmon-" ID ".scope", UID, NULL },
        { "4:memory:/\n3:cpu:/kubepods/besteffort/pod" UID "/" ID "\n0::/\n", UID, ID },
        { "0::/kubepods/pod" BARE "/crio-" ID, BARE, ID },
        { "0::/system.slice/containerd.service/kubepods-" SLICE ":cri-containerd:" ID, UID, ID },
        { "0::/kubelet.slice/kubelet-kubepods-" SLICE "/cri-containerd-" ID ".scope", UID, ID },
        { "0::/../../kubepods-burstable-" SLICE "/cri-containerd-" ID ".scope", UID, ID },
        { "0::/../../pod" UID "/" ID, UID, ID },
        { "0::/../cri-containerd-" ID ".scope", NULL, ID },
        { "0::/kubepods/pod" UID "/" ID "/kubepods/pod" BARE, UID, ID },
        { "0::/docker/" ID, NULL, NULL },
        { "0::/user.slice/pod" UID "/" ID, NULL, NULL },
        { "", NULL, NULL },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(PodPlace) place = pod_place_from_cgroup(cases[i][0]);

        g_assert_cmpstr(place ? place->uid : NULL, ==, cases[i][1]);
        g_assert_cmpstr(place ? place->container_id : NULL, ==, cases[i][2]);
    }
}

static void test_logs(void)
{
    g_autoptr(PodPlace) place = pod_place_from_cgroup("0::/kubepods/pod" UID "/" ID);

    g_assert_false(pod_place_learn(place, "lab_old_" BARE));
    g_assert_false(pod_place_learn(place, "x_lab_main-" BARE ".log"));
    g_assert_false(pod_place_learn(place, "l\033b_x_" UID));
    g_assert_true(pod_place_learn(place, "lab_train-0_" UID));
    g_assert_cmpstr(place->ns, ==, "lab");
    g_assert_cmpstr(place->pod, ==, "train-0");
    g_assert_true(pod_place_learn(place, "train-0_lab_side-car-" ID ".log"));
    g_assert_cmpstr(place->container, ==, "side-car");
}

#define ENTRIES(ids)                                                                               \
    "{\"PodDeviceEntries\":[{\"PodUID\":\"u\",\"ContainerName\":\"c\","                            \
    "\"ResourceName\":\"nvidia.com/gpu\",\"DeviceIDs\":" ids "}]}"

static void test_checkpoint(void)
{
    static const char *const formats[] = {
        ENTRIES("[\"GPU-a\",\"GPU-b\"]"),
        "{\"Data\":" ENTRIES("[\"GPU-a::0\",\"GPU-a::1\",\"GPU-b::3\"]") "}",
        "{\"Data\":" ENTRIES("{\"-1\":[\"GPU-a\"],\"1\":[\"GPU-a\",\"GPU-b\"]}") "}",
    };

    for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autoptr(GPtrArray) grants = checkpoint_parse(formats[i], strlen(formats[i]), NULL);
        const DeviceGrant *last = NULL;

        g_assert_cmpuint(grants->len, ==, 2);
        last = grants->pdata[1];
        g_assert_cmpstr(last->pod_uid, ==, "u");
        g_assert_cmpstr(last->device, ==, "GPU-b");
        g_assert_cmpint(last->shared, ==, i == 1);
        g_assert_null(checkpoint_parse(formats[i], strlen(formats[i]) - 1, NULL));
    }
    g_assert_null(checkpoint_parse("{}", 2, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pod-node/cgroup", test_cgroup);
    g_test_add_func("/pod-node/logs", test_logs);
    g_test_add_func("/pod-node/checkpoint", test_checkpoint);
    return g_test_run();
}
