libchecker_a_SOURCES += \
	src/sweep/acknowledge.c src/sweep/acknowledge.h \
	src/sweep/act.c src/sweep/act.h \
	src/sweep/hook.c src/sweep/hook.h \
	src/sweep/hook-notes.c src/sweep/hook-notes.h \
	src/sweep/notify.c src/sweep/notify.h \
	src/sweep/persist.c src/sweep/persist.h \
	src/sweep/publish.c src/sweep/publish.h \
	src/sweep/resume.c src/sweep/resume.h \
	src/sweep/resume-test.c src/sweep/resume-test.h \
	src/sweep/sweep.c src/sweep/sweep.h
