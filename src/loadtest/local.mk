libchecker_a_SOURCES += \
	src/loadtest/collect.c \
	src/loadtest/compare.c \
	src/loadtest/ending.c \
	src/loadtest/folder.c \
	src/loadtest/latest.c \
	src/loadtest/loadtest.h \
	src/loadtest/private.h \
	src/loadtest/result.c \
	src/loadtest/schedule.c \
	src/loadtest/scripts.c \
	src/loadtest/speeds.c src/loadtest/speeds.h \
	src/loadtest/start.c

loadtest_scripts = src/loadtest/builtin.sh src/loadtest/folder.sh src/loadtest/runner.sh
EXTRA_DIST += $(loadtest_scripts)
nodist_libchecker_a_SOURCES += src/loadtest/embedded.c
CLEANFILES += src/loadtest/embedded.c
src/loadtest/embedded.c: $(loadtest_scripts)
	$(embed_scripts)
