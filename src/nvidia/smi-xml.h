/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The output of nvidia-smi -q -x. */
#pragma once

#include "model/snapshot.h"

/*
 * Reads any number of documents into the snapshot's GPUs; of a damaged one, the gpu elements that
 * ended before the damage. The text between documents and between GPUs is appended to `errors`.
 * TRUE if there was a document, and none was damaged.
 */
gboolean smi_parse_xml(Snapshot *snapshot, const GString *text, GString *errors);
