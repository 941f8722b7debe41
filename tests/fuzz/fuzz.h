/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * To add a target, write NAME-fuzz.c with the first two functions. tests/fuzz/run finds it, and
 * makes its dictionary from the string literals of the folders whose headers it includes.
 */
#pragma once

#include "../unit/rules-fixture.h"

/* Calls fuzz_seed() for each input to start from. */
void fuzz_seeds(void);

/* Parses the input, which may be any bytes, and asserts what must hold of the result. */
void fuzz_one(const GString *input);

void fuzz_seed(const char *text);

/* The fixture's healthy node with one GPU, which is quick to judge. The caller owns it. */
Evidence *fuzz_node(void);

/* Judges that node with `text` in place of one section, and checks the verdict as below. */
Result fuzz_section(const char *name, int status, const GString *text);

/* Asserts that the text, unless NULL, is safe on a terminal. */
void fuzz_assert_clean(const char *text);

/*
 * Judges the evidence. Asserts that every string on the way is clean, that each fault makes a drain
 * reason that we know again, and that a node is ok only if nvidia-smi answered.
 */
Result fuzz_judge(const Evidence *evidence);
