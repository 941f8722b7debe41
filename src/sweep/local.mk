libchecker_a_SOURCES += \
	src/sweep/act.c \
	src/sweep/hook.c \
	src/sweep/hook-notes.c \
	src/sweep/persist.c \
	src/sweep/publish.c \
	src/sweep/resume.c \
	src/sweep/resume-test.c \
	src/sweep/silence.c \
	src/sweep/steps.h \
	src/sweep/sweep.c src/sweep/sweep.h

# The test runs the real sweep, with a model in place of these functions.
check_PROGRAMS += tests/unit/policy-test
tests_unit_policy_test_LDFLAGS = \
	-Wl,--wrap=controller_change,--wrap=controller_load_jobs \
	-Wl,--wrap=controller_load_node,--wrap=controller_load_nodes \
	-Wl,--wrap=prober_add,--wrap=prober_free,--wrap=prober_new,--wrap=prober_run \
	-Wl,--wrap=store_handle_clear,--wrap=store_handle_fail,--wrap=store_handle_open \
	-Wl,--wrap=store_save_cases,--wrap=clock_now,--wrap=log_failure,--wrap=mail_send
