/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the hook's programs find each other. */
#pragma once

/* Becomes the program of that name in this one's folder. If it returns, it has printed why. */
void sibling_exec(const char *name, char **argv);
