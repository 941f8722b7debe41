libchecker_a_SOURCES += \
	src/run/act.c src/run/act.h \
	src/run/by-hand.c src/run/by-hand.h \
	src/run/examine.c src/run/examine.h \
	src/run/holders.c src/run/holders.h \
	src/run/hook.c src/run/hook.h \
	src/run/hook-notes.c src/run/hook-notes.h \
	src/run/memory.c src/run/memory.h \
	src/run/metered.c src/run/metered.h \
	src/run/remind.c src/run/remind.h \
	src/run/run.c src/run/run.h \
	src/run/select.c src/run/select.h \
	src/run/settle.c src/run/settle.h \
	src/run/site.c src/run/site.h \
	src/run/sweep.c src/run/sweep.h \
	src/run/tell.c src/run/tell.h \
	src/run/trial.c src/run/trial.h \
	src/run/workloads.c src/run/workloads.h
