libchecker_a_SOURCES += \
	src/policy/bars.c \
	src/policy/cap.c \
	src/policy/dropped.c \
	src/policy/failing.c \
	src/policy/flapping.c \
	src/policy/impact.h \
	src/policy/impact-jobs.c \
	src/policy/impact-times.c \
	src/policy/incident.c \
	src/policy/observe.c \
	src/policy/outage.c \
	src/policy/people.c \
	src/policy/policy.c src/policy/policy.h \
	src/policy/power.c \
	src/policy/private.h \
	src/policy/proof.c \
	src/policy/reason.c \
	src/policy/reconcile.c \
	src/policy/recovery.c \
	src/policy/resume-tests.c
