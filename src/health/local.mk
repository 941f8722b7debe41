libchecker_a_SOURCES += \
	src/health/health.h \
	src/health/rules.c \
	src/health/site-checks.c \
	src/health/sources.c

man_MANS += man/gpu-checker-findings.7
EXTRA_DIST += man/gpu-checker-findings.7.in tests/fixtures/gpu.xml

check_PROGRAMS += \
	tests/unit/corpus-test \
	tests/unit/findings-page-test \
	tests/unit/parse-xml-test \
	tests/unit/rules-gpu-test \
	tests/unit/rules-kernel-test \
	tests/unit/rules-node-test

rules_fixture = tests/unit/rules-fixture.c tests/unit/rules-fixture.h
tests_unit_corpus_test_SOURCES = tests/unit/corpus-test.c $(rules_fixture)
tests_unit_parse_xml_test_SOURCES = tests/unit/parse-xml-test.c $(rules_fixture)
tests_unit_rules_gpu_test_SOURCES = tests/unit/rules-gpu-test.c $(rules_fixture)
tests_unit_rules_kernel_test_SOURCES = tests/unit/rules-kernel-test.c $(rules_fixture)
tests_unit_rules_node_test_SOURCES = tests/unit/rules-node-test.c $(rules_fixture)
