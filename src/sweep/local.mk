libchecker_a_SOURCES += \
	src/sweep/act.c \
	src/sweep/drain.c \
	src/sweep/follow-up.c \
	src/sweep/hook.c \
	src/sweep/hook-notes.c \
	src/sweep/impacts.c \
	src/sweep/job-log.c \
	src/sweep/job-script.c \
	src/sweep/load-tests.c \
	src/sweep/lock.c \
	src/sweep/persist.c \
	src/sweep/publish.c \
	src/sweep/remote-notes.c \
	src/sweep/resume.c \
	src/sweep/resume-test.c \
	src/sweep/silence.c \
	src/sweep/steps.h \
	src/sweep/sweep.c src/sweep/sweep.h \
	src/sweep/test.c \
	src/sweep/test-session.c src/sweep/test-session.h \
	src/sweep/test-turn.c

sweep_scripts = src/sweep/job-log.awk
EXTRA_DIST += $(sweep_scripts)
nodist_libchecker_a_SOURCES += src/sweep/embedded.c
CLEANFILES += src/sweep/embedded.c
src/sweep/embedded.c: $(sweep_scripts)
	$(embed_scripts)
