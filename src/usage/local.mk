libchecker_a_SOURCES += \
	src/run/pod-use.c src/run/pod-use.h \
	src/run/pods.c src/run/pods.h \
	src/usage/filter.c src/usage/filter.h \
	src/usage/idle.c src/usage/idle.h \
	src/usage/owners.c src/usage/owners.h \
	src/usage/pod-owners.c src/usage/pod-owners.h \
	src/usage/sample.c src/usage/sample.h

man_MANS += man/gpu-checker-kubernetes.7 man/gpu-checker-usage.7
EXTRA_DIST += man/gpu-checker-kubernetes.7.in man/gpu-checker-usage.7.in

check_PROGRAMS += tests/unit/idle-test tests/unit/owners-test
tests_unit_idle_test_SOURCES = tests/unit/idle-test.c $(rules_fixture)
tests_unit_owners_test_SOURCES = tests/unit/owners-test.c $(rules_fixture)
