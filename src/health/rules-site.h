/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The checks that a site adds. */
#pragma once

#include "health/judge.h"

/* Judges each check in the snapshot as a rule of its own. */
void rules_site_judge(Judge *judge);
