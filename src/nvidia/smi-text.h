/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What nvidia-smi prints as plain text: -L, nvlink -s, and the errors of any call. */
#pragma once

#include "model/snapshot.h"

/* Adds the GPUs of -L, the lost ones too, to an empty snapshot, and counts them. */
void smi_parse_list(Snapshot *snapshot, const GString *text);

/* Gives the listed GPUs their links. */
void smi_parse_nvlink(Snapshot *snapshot, const GString *text);

/*
 * Sets the answer and the words of a call that is done, and marks the GPUs that it could not
 * reach. `text` must hold nothing that a user can choose, so no XML.
 */
void smi_parse_errors(Snapshot *snapshot, Call *call, const GString *text);
