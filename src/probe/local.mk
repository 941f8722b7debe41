libchecker_a_SOURCES += \
	src/probe/command.c src/probe/command.h \
	src/probe/evidence-file.c src/probe/evidence-file.h \
	src/probe/framing.c src/probe/framing.h \
	src/probe/prober.c src/probe/prober.h \
	src/probe/request.h \
	src/probe/script.c src/probe/script.h \
	src/probe/worker.c src/probe/worker.h

# What runs on the nodes is built into the program, without its comments.
node_scripts = src/probe/probe.sh src/nvidia/xml.awk src/nvidia/kernel-log.awk \
	src/process/pods.sh src/process/processes.awk
nodist_libchecker_a_SOURCES += src/probe/embedded.c
EXTRA_DIST += $(node_scripts)
CLEANFILES += src/probe/embedded.c

src/probe/embedded.c: $(node_scripts) src/embed.sh
	$(AM_V_GEN)$(MKDIR_P) src/probe && for file in $(node_scripts); do \
		$(SED) -e 's/^ *//' -e '/^#/d' -e '/^$$/d' $(srcdir)/$$file | \
		$(embed) embedded_$$(basename $$file | tr .- __) || exit; \
	done >$@.tmp && mv $@.tmp $@
