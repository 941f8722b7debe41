# SPDX-License-Identifier: GPL-2.0-or-later

check_PROGRAMS += \
	tests/unit/availability-test \
	tests/unit/builtin-test \
	tests/unit/cap-test \
	tests/unit/config-docs-test \
	tests/unit/config-test \
	tests/unit/corpus-test \
	tests/unit/down-test \
	tests/unit/evidence-file-test \
	tests/unit/findings-page-test \
	tests/unit/framing-test \
	tests/unit/gres-test \
	tests/unit/hostlist-test \
	tests/unit/idle-test \
	tests/unit/impact-test \
	tests/unit/ini-test \
	tests/unit/job-queue-test \
	tests/unit/known-hosts-test \
	tests/unit/load-corpus-test \
	tests/unit/load-readers-test \
	tests/unit/load-speeds-test \
	tests/unit/log-test \
	tests/unit/mail-test \
	tests/unit/owners-test \
	tests/unit/parse-xml-test \
	tests/unit/pod-node-test \
	tests/unit/policy-test \
	tests/unit/reason-test \
	tests/unit/release-test \
	tests/unit/report-runs-test \
	tests/unit/rules-count-test \
	tests/unit/rules-gpu-test \
	tests/unit/rules-host-test \
	tests/unit/rules-kernel-test \
	tests/unit/rules-links-test \
	tests/unit/rules-node-test \
	tests/unit/rules-ports-test \
	tests/unit/span-test \
	tests/unit/store-runs-test \
	tests/unit/store-test

rules_fixture = tests/unit/rules-fixture.c tests/unit/rules-fixture.h
tests_unit_corpus_test_SOURCES = tests/unit/corpus-test.c $(rules_fixture)
tests_unit_idle_test_SOURCES = tests/unit/idle-test.c $(rules_fixture)
tests_unit_owners_test_SOURCES = tests/unit/owners-test.c $(rules_fixture)
tests_unit_parse_xml_test_SOURCES = tests/unit/parse-xml-test.c $(rules_fixture)
tests_unit_rules_count_test_SOURCES = tests/unit/rules-count-test.c $(rules_fixture)
tests_unit_rules_gpu_test_SOURCES = tests/unit/rules-gpu-test.c $(rules_fixture)
tests_unit_rules_host_test_SOURCES = tests/unit/rules-host-test.c $(rules_fixture)
tests_unit_rules_kernel_test_SOURCES = tests/unit/rules-kernel-test.c $(rules_fixture)
tests_unit_rules_links_test_SOURCES = tests/unit/rules-links-test.c $(rules_fixture)
tests_unit_rules_node_test_SOURCES = tests/unit/rules-node-test.c $(rules_fixture)
tests_unit_rules_ports_test_SOURCES = tests/unit/rules-ports-test.c $(rules_fixture)

# This test runs the real sweep, with a model in place of these functions.
tests_unit_policy_test_LDFLAGS = \
	-Wl,--wrap=controller_change,--wrap=controller_drain_together,--wrap=controller_load_jobs \
	-Wl,--wrap=controller_load_node,--wrap=controller_load_nodes \
	-Wl,--wrap=prober_add,--wrap=prober_free,--wrap=prober_new,--wrap=prober_run \
	-Wl,--wrap=store_handle_clear,--wrap=store_handle_fail,--wrap=store_handle_open \
	-Wl,--wrap=resume_test_read,--wrap=resume_test_read_all,--wrap=resume_test_start \
	-Wl,--wrap=prober_set_deadline,--wrap=mount_answers,--wrap=g_usleep,--wrap=log_problem \
	-Wl,--wrap=store_save_failed_sweeps,--wrap=impacts_record,--wrap=controller_cluster_name \
	-Wl,--wrap=store_save_cases,--wrap=clock_now,--wrap=log_failure,--wrap=mail_send

# Not among check_PROGRAMS, each of which is run as a test.
noinst_PROGRAMS = tests/kube-driver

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
