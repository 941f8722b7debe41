libchecker_a_SOURCES += \
	src/probe/evidence-file.c src/probe/evidence-file.h \
	src/probe/framing.c src/probe/framing.h \
	src/probe/prober.c src/probe/prober.h \
	src/probe/script.c src/probe/script.h \
	src/probe/worker.c src/probe/worker.h

probe_scripts = src/probe/probe.sh
EXTRA_DIST += $(probe_scripts)
nodist_libchecker_a_SOURCES += src/probe/embedded.c
CLEANFILES += src/probe/embedded.c
src/probe/embedded.c: $(probe_scripts)
	$(embed_scripts)
