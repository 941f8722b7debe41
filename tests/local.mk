# SPDX-License-Identifier: GPL-2.0-or-later
# Each folder of src/ adds its own unit tests to check_PROGRAMS.

EXTRA_DIST += tests/harness tests/lint tests/run tests/sanitizers.c

# Whole folders go in the tarball, less what a build in the source tree leaves there.
test_folders = bench fixtures integration real-smi unit

dist-hook: dist-tests
dist-tests:
	$(AM_V_at)for folder in $(test_folders); do \
		test ! -d $(srcdir)/tests/$$folder || { \
			$(MKDIR_P) $(distdir)/tests/$$folder && chmod -R u+w $(distdir)/tests/$$folder && \
			cp -RLpf $(srcdir)/tests/$$folder $(distdir)/tests; } || exit; \
	done
	$(AM_V_at)chmod -R u+w $(distdir)/tests && cd $(distdir)/tests/unit && \
		rm -rf .deps .dirstamp *.o *-test *-test.log *-test.trs

check-programs: $(check_PROGRAMS)

# For clang-tidy and clangd, which read one flag a line and run in this folder.
CLEANFILES += compile_flags.txt
compile_flags.txt: Makefile
	$(AM_V_GEN)printf '%s\n' $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) >$@

.PHONY: check-programs dist-tests
