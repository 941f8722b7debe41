/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names are plain words, and cgroups that a container makes below its own do not hide it. */
#include "fuzz.h"

#include <string.h>

#include "process/process.h"

#define BARE "0123456789abcdef0123456789abcdef"
#define ID BARE BARE
#define UID "11111111-2222-4333-8444-55555555555a"
#define CONTAINER "/kubepods/pod" UID "/" ID "/"

/* A cgroup path, and then names of logs. */
void fuzz_seeds(void)
{
    fuzz_seed(CONTAINER "\ntrain-0_lab_main-" ID ".log\nlab_train-0_" UID);
    fuzz_seed("/kubepods.slice/kubepods-burstable-pod11111111_2222_4333_8444_55555555555a.slice"
              ":cri-containerd:" ID);
    fuzz_seed("/../crio-" ID ".scope\np_n_c-" ID ".log");
}

static void assert_plain(const char *text)
{
    if (text)
        g_assert_true(*text && !text[strspn(text, G_CSET_a_2_z G_CSET_DIGITS ".-")]);
}

void fuzz_one(const GString *input)
{
    g_auto(GStrv) lines = g_strsplit(input->str, "\n", -1);
    g_autofree char *nested = g_strconcat(CONTAINER, input->str, NULL);
    g_autoptr(PodPlace) outer = NULL;
    g_autoptr(PodPlace) place = NULL;

    pod_place_read_cgroup(&outer, nested);
    g_assert_cmpstr(outer->uid, ==, UID);
    g_assert_cmpstr(outer->container_id, ==, ID);
    pod_place_read_cgroup(&place, lines[0] ? lines[0] : "");
    if (!place)
        return;
    for (char **line = lines; *line; line++)
        pod_place_read_log_name(place, *line);
    g_assert_true((place->uid || place->container_id) && !place->ns == !place->pod);
    assert_plain(place->uid);
    assert_plain(place->container_id);
    assert_plain(place->ns);
    assert_plain(place->pod);
    assert_plain(place->container);
}
