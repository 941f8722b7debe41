libchecker_a_SOURCES += \
	src/health/health.h \
	src/health/intermittent.c \
	src/health/load-tests.c \
	src/health/rules.c \
	src/health/site-checks.c \
	src/health/sources.c
