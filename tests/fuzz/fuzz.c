/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "fuzz.h"

#include <stdint.h>
#include <string.h>

#include "model/snapshot.h"
#include "policy/policy.h"
#include "util/text.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* g_test_init() lets the fixture find its files, and makes GLib's warnings fatal. */
int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, char ***argv)
{
    static char *words[2];
    char **arguments = words;
    int count = 1;

    words[0] = **argv;
    g_test_init(&count, &arguments, NULL);
    if (g_getenv("FUZZ_SEEDS"))
        fuzz_seeds();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    /* With no room to spare, so that AddressSanitizer sees a read past the end. */
    g_autofree char *copy = g_malloc0(length + 1);

    memcpy(copy, bytes, length);
    fuzz_one(&(GString){ copy, length, length + 1 });
    return 0;
}

void fuzz_seed(const char *text)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA1, text, -1);
    g_autofree char *path = g_build_filename(g_getenv("FUZZ_SEEDS"), name, NULL);

    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void keep_first_gpu(Evidence *evidence, const char *name, const char *second,
                           const char *ending)
{
    GString *text = evidence_section(evidence, name)->text;
    const char *at = strstr(text->str, second);

    g_assert_nonnull(at);
    g_string_append(g_string_truncate(text, (gsize)(at - text->str)), ending);
}

Evidence *fuzz_node(void)
{
    static Evidence *model;
    Evidence *evidence = evidence_new("gpu01");

    if (!model) {
        model = fixture_node();
        keep_first_gpu(model, SECTION_LIST, "GPU 1:", "");
        keep_first_gpu(model, SECTION_NVLINK, "GPU 1:", "");
        keep_first_gpu(model, SECTION_XML, "<gpu id=\"00000000:1A", "</nvidia_smi_log>\n");
        keep_first_gpu(model, SECTION_BUS, "device=0000:1a", "");
        fixture_replace(model, SECTION_XML, "<attached_gpus>4", "<attached_gpus>1");
    }
    for (guint i = 0; i < model->sections->len; i++) {
        const Section *section = model->sections->pdata[i];

        fixture_put(evidence, section->name, 0, section->text->str);
    }
    evidence->criteria->gpus = 1;
    expectations_overlay(&evidence->criteria->expect, &model->criteria->expect);
    return evidence;
}

Result fuzz_section(const char *name, int status, const GString *text)
{
    g_autoptr(Evidence) evidence = fuzz_node();

    g_string_append_len(fixture_put(evidence, name, status, "")->text, text->str,
                        (gssize)text->len);
    return fuzz_judge(evidence);
}

void fuzz_assert_clean(const char *text)
{
    g_autofree char *clean = text ? text_clean(text, G_MAXSIZE) : NULL;

    g_assert_cmpstr(text, ==, clean);
}

#define ASSERT_ALL_CLEAN(...)                                                                      \
    do {                                                                                           \
        const char *const texts[] = { __VA_ARGS__ };                                               \
                                                                                                   \
        for (gsize each = 0; each < G_N_ELEMENTS(texts); each++)                                   \
            fuzz_assert_clean(texts[each]);                                                        \
    } while (0)

static void check_snapshot(const Snapshot *snapshot, const Nvidia *nvidia)
{
    ASSERT_ALL_CLEAN(snapshot->failure, snapshot->boot_id, snapshot->driver_version,
                     snapshot->kernel_log.words);
    for (int i = 0; i < CALL_COUNT; i++)
        fuzz_assert_clean(nvidia->smi[i].words);
    g_assert_cmpint(nvidia->listed_gpus, <=, nvidia->listed_units);
    for (guint i = 0; i < snapshot->gpus->len; i++) {
        const Gpu *gpu = snapshot->gpus->pdata[i];

        ASSERT_ALL_CLEAN(gpu->id.pci, gpu->id.uuid, gpu->id.serial, gpu->model, gpu->vbios_version,
                         nvidia_gpu(gpu)->complaint, nvidia_gpu(gpu)->recovery_words,
                         nvidia_gpu(gpu)->fabric_words);
    }
    for (guint i = 0; i < nvidia->events->len; i++) {
        const KernelEvent *event = nvidia->events->pdata[i];

        ASSERT_ALL_CLEAN(event->pci, event->first_line, event->latest_line, event->process);
        g_assert_cmpint(event->count, >, 0);
    }
}

static void check_processes(const Snapshot *snapshot)
{
    for (guint i = 0; i < snapshot->processes->len; i++) {
        const Process *process = snapshot->processes->pdata[i];

        ASSERT_ALL_CLEAN(process->command, process->cgroup_job, process->claimed_job);
    }
    for (guint i = 0; i < snapshot->containers->len; i++) {
        const Container *container = snapshot->containers->pdata[i];

        ASSERT_ALL_CLEAN(container->id, container->name, container->image, container->author);
        for (guint j = 0; j < container->mounts->len; j++) {
            const Mount *mount = container->mounts->pdata[j];

            ASSERT_ALL_CLEAN(mount->source, mount->destination);
        }
    }
    for (guint i = 0; i < snapshot->trace_problems->len; i++)
        fuzz_assert_clean(snapshot->trace_problems->pdata[i]);
}

static void check_finding(const Finding *finding)
{
    g_autofree char *reason = reason_format(finding);
    g_autofree char *ours = reason_ours(&(Node){ .state = NODE_DRAIN, .reason = reason });
    g_auto(GStrv) lines = text_split(finding->evidence, "\n");

    g_assert_nonnull(finding->message);
    fuzz_assert_clean(finding->message);
    ASSERT_ALL_CLEAN(finding->part.name, finding->part.pci);
    for (char **line = lines; *line; line++)
        fuzz_assert_clean(*line);
    g_assert_cmpuint(strspn(reason, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " .,:_-[]"), ==,
                     strlen(reason));
    if (finding->severity == SEVERITY_FAULT)
        g_assert_cmpstr(ours, ==, reason);
}

Result fuzz_judge(const Evidence *evidence)
{
    g_autoptr(Snapshot) snapshot = sources_parse(evidence);
    g_autoptr(Verdict) verdict = rules_judge(snapshot, evidence->criteria);
    const Nvidia *nvidia = sources_readings(snapshot, &nvidia_source);

    check_snapshot(snapshot, nvidia);
    check_processes(snapshot);
    fuzz_assert_clean(verdict->unknown);
    for (guint i = 0; i < verdict->findings->len; i++)
        check_finding(verdict->findings->pdata[i]);
    if (verdict->result == RESULT_OK && evidence->criteria->gpus > 0) {
        g_assert_true(call_is_done(&nvidia->smi[CALL_LIST]));
        g_assert_true(call_is_done(&nvidia->smi[CALL_XML]));
        g_assert_cmpuint(snapshot->gpus->len, >, 0);
    }
    return verdict->result;
}
