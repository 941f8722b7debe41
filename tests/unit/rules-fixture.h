/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Evidence for the tests of the parsers and the rules: a healthy node, and ways to spoil it. */
#pragma once

#include "health/health.h"
#include "host/host.h"
#include "network/network.h"
#include "nvidia/private.h"
#include "process/process.h"

#define FIXTURE_BOOT_ID "6a1f0c52-0000-4000-8000-000000000001"
#define FIXTURE_SWITCH "device=0000:c4:00.0 0x10de 0x22a3 0x068000 ours\n"
#define FIXTURE_PORT_UP "|4: ACTIVE|5: LinkUp|400 Gb/sec (4X NDR)|0|0|0|0|0|0|16|16"
#define FIXTURE_PORT_DOWN "|1: DOWN|2: Polling"
#define FIXTURE_XML_AWK "nvidia/bus.awk nvidia/xml.awk"
#define FIXTURE_AWK_SAW_LOST 15
#define FIXTURE_XML_START "<?xml version=\"1.0\" ?>\n<nvidia_smi_log>\n"

/*
 * Four busy GPUs at 0000:0a:00.0 to 0000:3a:00.0, with four NVLinks each, up for 200000 s. They
 * have every reading that a rule looks at, and the site states every expectation. The bus has them
 * and an NVSwitch, and the fabric manager runs. There is one InfiniBand port, at 0000:e0:00.0, and
 * /scratch is on the drive nvme0.
 */
Evidence *fixture_node(void);

/* The gpu element of one of them. */
char *fixture_gpu_xml(int index);

/* Sets or adds a section that is done. */
Section *fixture_put(Evidence *evidence, const char *name, int status, const char *text);

/* Removes that section and all after it. */
void fixture_drop_from(Evidence *evidence, const char *name);

/* Replaces the first occurrence, which must exist. */
void fixture_replace(Evidence *evidence, const char *section, const char *old, const char *new);

/* Replaces what the first element of that name holds, in the XML of one GPU. */
void fixture_set(Evidence *evidence, int gpu, const char *element, const char *content);

/* The same for every GPU. */
void fixture_set_all(Evidence *evidence, const char *element, const char *content);

/* Takes a GPU out of all that nvidia-smi prints. It stays on the bus. */
void fixture_unlist(Evidence *evidence, int gpu);

/* Replaces a GPU's lines under its heading in "nvlink -s". */
void fixture_set_links(Evidence *evidence, int gpu, const char *lines);

/* Judges the evidence, and leaves the memo in its criteria, as for the node's next probe. */
void fixture_remember(const Evidence *evidence);

/* Fails unless the first finding with that code has that text in its message. */
void fixture_expect_message(const Evidence *evidence, const char *code, const char *part);

Verdict *fixture_judge(const Evidence *evidence);

/* The same, once the evidence has been saved and read again. */
Verdict *fixture_judge_saved(const Evidence *evidence);

Outcome fixture_outcome(const Evidence *evidence, const char *code);

/* The result and the findings, as in "faulty gpu-lost:fault persistence-off:note". */
char *fixture_summary(const Verdict *verdict);

/*
 * Judges the evidence and compares its summary. Also checks the form of every finding, and that the
 * evidence gives the same findings, word for word, once it has been saved and read again.
 */
void fixture_expect(const Evidence *evidence, const char *summary);

/* The commands of the awks on this machine. */
const char *const *fixture_awks(void);

/* What the probe's awk programs, as in "a.awk b.awk", print for the text. The mark is "MARK". */
GString *fixture_run_awk(const char *awk, const char *program, const GString *text, int status);

/* Passes a section through its awk program, as the probe does. */
void fixture_filter(Evidence *evidence, const char *name, const char *awk);
