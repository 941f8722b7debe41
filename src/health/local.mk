libchecker_a_SOURCES += \
	src/health/health.h \
	src/health/rules.c \
	src/health/site-checks.c \
	src/health/sources.c

man_MANS += man/gpu-checker-findings.7
EXTRA_DIST += man/gpu-checker-findings.7.in tests/fixtures/gpu.xml
