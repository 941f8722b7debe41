libchecker_a_SOURCES += \
	src/usage/bar.c src/usage/bar.h \
	src/usage/filter.c src/usage/filter.h \
	src/usage/idle.c src/usage/idle.h \
	src/usage/idle-mail.c src/usage/idle-mail.h \
	src/usage/jobs-report.c src/usage/jobs-report.h \
	src/usage/pod-owners.c src/usage/pod-owners.h \
	src/usage/pod-use.c src/usage/pod-use.h \
	src/usage/pods.c src/usage/pods.h \
	src/usage/prometheus-use.c src/usage/prometheus-use.h \
	src/usage/ps-report.c src/usage/ps-report.h \
	src/usage/reminders.c src/usage/reminders.h \
	src/usage/sample.c src/usage/sample.h \
	src/usage/workloads.c src/usage/workloads.h

man_MANS += man/gpu-checker-kubernetes.7 man/gpu-checker-usage.7
EXTRA_DIST += man/gpu-checker-kubernetes.7.in man/gpu-checker-usage.7.in

check_PROGRAMS += tests/unit/idle-test tests/unit/owners-test
tests_unit_idle_test_SOURCES = tests/unit/idle-test.c $(rules_fixture)
tests_unit_owners_test_SOURCES = tests/unit/owners-test.c $(rules_fixture)
