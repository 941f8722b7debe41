# SPDX-License-Identifier: GPL-2.0-or-later
# Only tests/fuzz/run makes the targets, in a build of its own with clang.

fuzz_common = $(srcdir)/tests/fuzz/fuzz.c $(srcdir)/tests/unit/rules-fixture.c
fuzz_headers = tests/fuzz/fuzz.h tests/fuzz/load-test.h

tests/fuzz/%-fuzz: tests/fuzz/%-fuzz.c $(fuzz_common) $(fuzz_headers) libchecker.a
	$(AM_V_CCLD)$(MKDIR_P) tests/fuzz && \
	$(COMPILE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $< $(fuzz_common) $(LDADD) $(LIBS)

EXTRA_DIST += tests/fuzz/run tests/fuzz/fuzz.c $(fuzz_headers) \
	$(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/tests/fuzz/*-fuzz.c))
