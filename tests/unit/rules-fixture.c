/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rules-fixture.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "probe/evidence-file.h"
#include "util/text.h"

char *fixture_gpu_xml(int index)
{
    g_autofree char *path = g_test_build_filename(G_TEST_DIST, "fixtures", "gpu.xml", NULL);
    char *text = NULL;

    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return g_strdelimit(text, "@", (char)('0' + index));
}

Section *fixture_put(Evidence *evidence, const char *name, int status, const char *text)
{
    Section *section = evidence_section(evidence, name);

    if (!section)
        section = evidence_add(evidence, name);
    section->end = SECTION_DONE;
    section->status = status;
    g_string_assign(section->text, text);
    return section;
}

Evidence *fixture_node(void)
{
    Evidence *evidence = evidence_new("gpu01");
    Section *host = fixture_put(evidence, SECTION_HOST, 0, "uptime=200000.25\n");
    GString *bus = fixture_put(evidence, SECTION_BUS, 0, FIXTURE_SWITCH "devices=9\n")->text;
    GString *list = fixture_put(evidence, SECTION_LIST, 0, "")->text;
    GString *xml = fixture_put(evidence, SECTION_XML, 0, FIXTURE_XML_START)->text;
    GString *links = fixture_put(evidence, SECTION_NVLINK, 0, "")->text;

    fixture_put(evidence, SECTION_KERNEL, 0, "[    0.000000] Linux version 6.1.0\n");
    fixture_put(evidence, SECTION_TABLE, 0, "");
    fixture_put(evidence, SECTION_HARDWARE, 0,
                "path=gpu 0000:0a:00.0 0000:09:00.0 0000:08:01.0\npath=switch 0000:c4:00.0\n"
                "path=adapter 0000:e0:00.0 0000:df:01.0\nbus listed\n"
                "drive=nvme0 live pcie\nabove=nvme0 nvme0n1\ncorrupted=0\nparts listed\n"
                "mount=sda1 / ext4 rw\nmount=nvme0n1p2 /scratch xfs rw\nmounts listed\n");
    fixture_put(evidence, SECTION_ADAPTERS, 0,
                "port=mlx5_0 1 InfiniBand 0000:e0:00.0 - MT4129 MT_1\nlisted\n");
    fixture_put(evidence, SECTION_PORTS, 0, "port=mlx5_0 1" FIXTURE_PORT_UP "\n");
    g_string_append(bus, "running=kthreadd\nrunning=nv-fabricmanage\n");
    g_string_append(host->text,
                    "boot_id=" FIXTURE_BOOT_ID "\ncgroup=0::/user.slice/user-0.slice\n");
    g_string_append(xml, "\t<driver_version>580.65.06</driver_version>\n"
                         "\t<attached_gpus>4</attached_gpus>\n");
    for (int i = 0; i < 4; i++) {
        g_autofree char *gpu = fixture_gpu_xml(i);
        g_autofree char *heading = g_strdup_printf(
            "GPU %d: NVIDIA Example 80GB (UUID: GPU-0000000%d-aaaa-bbbb-cccc-dddddddddddd)\n", i,
            i);

        g_string_append_printf(bus, "device=0000:%da:00.0 0x10de 0x2330 0x030200 ours\n", i);
        g_string_append(list, heading);
        g_string_append(xml, gpu);
        g_string_append(links, heading);
        for (int link = 0; link < 4; link++)
            g_string_append_printf(links, "\t Link %d: 25 GB/s\n", link);
    }
    g_string_append(xml, "</nvidia_smi_log>\n");

    evidence->criteria->gpus = 4;
    evidence->criteria->boot_grace_s = 300;
    evidence->criteria->expect = (Expectations){
        4, 16,  85,           g_strdup("550, 580.65.06"), g_strdup("96.00.74.00.0d"), NULL,
        1, 400, g_strdup("/")
    };
    return evidence;
}

void fixture_drop_from(Evidence *evidence, const char *name)
{
    guint index = 0;

    g_assert_true(g_ptr_array_find(evidence->sections, evidence_section(evidence, name), &index));
    g_ptr_array_set_size(evidence->sections, (int)index);
}

static const char *find(const char *text, const char *part)
{
    const char *at = strstr(text, part);

    if (!at)
        g_error("the fixture has no %s", part);
    return at;
}

static void splice(GString *text, const char *start, const char *end, const char *new)
{
    gssize at = start - text->str;

    g_string_insert(g_string_erase(text, at, end - start), at, new);
}

void fixture_replace(Evidence *evidence, const char *section, const char *old, const char *new)
{
    GString *text = evidence_section(evidence, section)->text;
    const char *at = find(text->str, old);

    splice(text, at, at + strlen(old), new);
}

void fixture_set(Evidence *evidence, int gpu, const char *element, const char *content)
{
    GString *text = evidence_section(evidence, SECTION_XML)->text;
    g_autofree char *id = g_strdup_printf("00000000:%dA:00.0", gpu);
    g_autofree char *open = g_strdup_printf("<%s>", element);
    g_autofree char *close = g_strdup_printf("</%s>", element);
    const char *start = find(find(text->str, id), open) + strlen(open);

    splice(text, start, find(start, close), content);
}

void fixture_set_all(Evidence *evidence, const char *element, const char *content)
{
    for (int gpu = 0; gpu < 4; gpu++)
        fixture_set(evidence, gpu, element, content);
}

/* From the line that starts with `heading` to the next that starts as that does, or the end. */
static void replace_entry(Evidence *evidence, const char *section, int gpu, gboolean keep_heading,
                          const char *lines)
{
    GString *text = evidence_section(evidence, section)->text;
    g_autofree char *heading = g_strdup_printf("GPU %d: ", gpu);
    const char *start = find(text->str, heading);
    const char *next = strstr(start, "\nGPU ");

    splice(text, keep_heading ? find(start, "\n") + 1 : start,
           next ? next + 1 : text->str + text->len, lines);
}

void fixture_unlist(Evidence *evidence, int gpu)
{
    GString *xml = evidence_section(evidence, SECTION_XML)->text;
    g_autofree char *opening = g_strdup_printf("<gpu id=\"00000000:%dA", gpu);
    const char *start = find(xml->str, opening);
    char *attached = NULL;

    splice(xml, start, find(start, "</gpu>") + strlen("</gpu>"), "");
    attached = xml->str + (find(xml->str, "</attached_gpus>") - xml->str) - 1;
    (*attached)--;
    replace_entry(evidence, SECTION_LIST, gpu, FALSE, "");
    replace_entry(evidence, SECTION_NVLINK, gpu, FALSE, "");
}

void fixture_set_links(Evidence *evidence, int gpu, const char *lines)
{
    replace_entry(evidence, SECTION_NVLINK, gpu, TRUE, lines);
}

void fixture_remember(const Evidence *evidence)
{
    g_autoptr(Verdict) verdict = fixture_judge(evidence);

    text_set(&evidence->criteria->memo, verdict->memo);
}

void fixture_expect_message(const Evidence *evidence, const char *code, const char *part)
{
    g_autoptr(Verdict) verdict = fixture_judge(evidence);
    const Finding *finding = verdict_find(verdict, code, SEVERITY_NOTE);

    g_assert_nonnull(finding);
    if (!strstr(finding->message, part))
        g_assert_cmpstr(finding->message, ==, part);
}

Verdict *fixture_judge(const Evidence *evidence)
{
    g_autoptr(Snapshot) snapshot = sources_parse(evidence);
    Verdict *verdict = rules_judge(snapshot, evidence->criteria);

    /* Whatever a site can make a fault must be known again in a drain reason. */
    for (guint i = 0; i < verdict->findings->len; i++) {
        const Finding *finding = verdict->findings->pdata[i];

        if (!g_str_has_suffix(finding->cause, " not run") &&
            !rules_can_give(finding->code, finding->cause))
            g_error("the cause \"%s\" is missing from its source's causes", finding->cause);
    }
    return verdict;
}

Outcome fixture_outcome(const Evidence *evidence, const char *code)
{
    g_autoptr(Verdict) verdict = fixture_judge(evidence);

    return verdict_outcome(verdict, code);
}

char *fixture_summary(const Verdict *verdict)
{
    GString *summary = g_string_new(result_names[verdict->result]);

    for (guint i = 0; i < verdict->findings->len; i++) {
        const Finding *finding = verdict->findings->pdata[i];
        g_autofree char *clean = text_clean(finding->message, G_MAXSIZE);

        g_assert_cmpstr(finding->message, ==, clean);
        g_assert_true(g_regex_match_simple("^[-A-Za-z0-9 .,:_]{1,60}$", finding->cause, 0, 0));
        g_string_append_printf(summary, " %s:%s", finding->code, severity_names[finding->severity]);
    }
    return g_string_free(summary, FALSE);
}

Verdict *fixture_judge_saved(const Evidence *evidence)
{
    g_autofree char *text = evidence_format(evidence);
    g_autoptr(Evidence) saved = evidence_parse(text, strlen(text), NULL);

    return fixture_judge(saved);
}

void fixture_expect(const Evidence *evidence, const char *summary)
{
    g_autoptr(Verdict) verdict = fixture_judge(evidence);
    g_autofree char *actual = fixture_summary(verdict);
    g_autoptr(Verdict) replayed = fixture_judge_saved(evidence);
    g_autofree char *again = fixture_summary(replayed);

    g_assert_cmpstr(actual, ==, summary);
    g_assert_cmpstr(again, ==, summary);
    for (guint i = 0; i < verdict->findings->len; i++)
        g_assert_cmpstr(((Finding *)verdict->findings->pdata[i])->message, ==,
                        ((Finding *)replayed->findings->pdata[i])->message);
}

const char *const *fixture_awks(void)
{
    static const char *const known[] = { "mawk", "gawk --posix", "busybox awk", "original-awk" };
    static const char *found[G_N_ELEMENTS(known) + 1] = { "awk" };
    guint count = 0;

    for (guint i = 0; i < G_N_ELEMENTS(known); i++) {
        g_autofree char *name = g_strndup(known[i], strcspn(known[i], " "));
        g_autofree char *path = g_find_program_in_path(name);

        if (path)
            found[count++] = known[i];
    }
    return found;
}

/* As a file of the program, with -f. */
static void append_lines_filter(GString *command, char **path)
{
    g_autoptr(GString) script = g_string_new(NULL);

    kernel_write_filter(script, sources);
    g_autofree char *filter = g_shell_unquote(strchr(script->str, '=') + 1, NULL);
    close(g_file_open_tmp(NULL, path, NULL));
    g_assert_true(g_file_set_contents(*path, filter, -1, NULL));
    g_string_append_printf(command, " -f '%s'", *path);
}

GString *fixture_run_awk(const char *awk, const char *program, const GString *text, int status)
{
    g_auto(GStrv) names = g_strsplit(program, " ", -1);
    g_autoptr(GString) command = g_string_new("env LC_ALL=C ");
    g_autoptr(GString) input =
        g_string_append_len(g_string_new("MARK\n"), text->str, (gssize)text->len);
    g_autofree char *path = NULL;
    g_autofree char *filter_path = NULL;
    g_autofree char *output = NULL;
    int wait_status = -1;

    if (input->str[input->len - 1] != '\n')
        g_string_append_c(input, '\n');
    g_string_append_printf(input, "MARK status name %d 10.00 10.05\n", status);
    close(g_file_open_tmp(NULL, &path, NULL));
    g_assert_true(g_file_set_contents(path, input->str, (gssize)input->len, NULL));
    g_string_append(command, awk);
    if (strstr(program, "kernel-log.awk"))
        append_lines_filter(command, &filter_path);
    for (char **name = names; *name; name++)
        g_string_append_printf(command, " -f '%s/../src/%s'", g_test_get_dir(G_TEST_DIST), *name);
    g_string_append_printf(command, " '%s'", path);
    g_assert_true(g_spawn_command_line_sync(command->str, &output, NULL, &wait_status, NULL));
    g_unlink(path);
    if (filter_path)
        g_unlink(filter_path);
    g_assert_true(wait_status == 0 || wait_status == FIXTURE_AWK_SAW_LOST << 8);
    return g_string_new(output);
}

void fixture_filter(Evidence *evidence, const char *name, const char *awk)
{
    Section *section = evidence_section(evidence, name);
    const char *program =
        g_str_equal(name, SECTION_KERNEL) ? "nvidia/kernel-log.awk" : FIXTURE_XML_AWK;
    g_autoptr(GString) output = fixture_run_awk(awk, program, section->text, section->status);

    g_string_truncate(output, find(output->str, "MARK status name ") - output->str);
    g_string_assign(section->text, output->str);
}
