/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts together the shell script for one probe. */
#pragma once

#include "model/request.h"

/* The seconds that the request may take on the node. */
int script_budget_s(const Settings *settings, const ProbeRequest *request);

/* The text for `/bin/sh -s`, framed by `mark`. The caller frees it. */
char *script_build(const Settings *settings, const ProbeRequest *request, const char *mark);
