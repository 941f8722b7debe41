libchecker_a_SOURCES += \
	src/policy/cap.c \
	src/policy/incident.c \
	src/policy/observe.c \
	src/policy/policy.c src/policy/policy.h \
	src/policy/private.h \
	src/policy/reason.c \
	src/policy/reconcile.c \
	src/policy/recovery.c
