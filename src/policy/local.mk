libchecker_a_SOURCES += \
	src/policy/boards.c \
	src/policy/cap.c \
	src/policy/incident.c \
	src/policy/parts.h \
	src/policy/policy.c src/policy/policy.h \
	src/policy/reason.c src/policy/reason.h \
	src/policy/recovery.c \
	src/policy/streaks.c

check_PROGRAMS += \
	tests/unit/policy-test \
	tests/unit/reason-test \
	tests/unit/span-test \
	tests/unit/store-test
