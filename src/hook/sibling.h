/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the hook's programs find each other. */
#pragma once

/* Runs the program of that name in this one's own folder. It returns only after printing why not.
 */
void sibling_exec(const char *name, char **argv);
