# SPDX-License-Identifier: GPL-2.0-or-later
# Each folder of src/ adds its own unit tests to check_PROGRAMS.

check_PROGRAMS += \
	tests/unit/evidence-file-test \
	tests/unit/hostlist-test \
	tests/unit/known-hosts-test

EXTRA_DIST += tests/harness tests/layers tests/lint tests/run tests/sanitizers.c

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

# After "all", which runs a make of its own: side by side, both would write the library.
check-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

# For clang-tidy and clangd, which read one flag a line and run in this folder.
CLEANFILES += compile_flags.txt
compile_flags.txt: Makefile
	$(AM_V_GEN)printf '%s\n' $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) >$@

# Needs the network, and unpacks NVIDIA's proprietary program here: not part of "make check".
check-real-smi: all
	GPU_CHECKER='$(abs_builddir)/gpu-checker' CC='$(CC)' $(srcdir)/tests/real-smi/run real-smi

clean-local: clean-real-smi
clean-real-smi:
	rm -rf real-smi

.PHONY: check-programs check-real-smi clean-real-smi dist-tests
