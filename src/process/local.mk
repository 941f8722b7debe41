libchecker_a_SOURCES += \
	src/process/cgroup.c \
	src/process/owners.c \
	src/process/pod-node.c \
	src/process/source.c src/process/source.h \
	src/process/trace.c src/process/trace.h

process_scripts = src/process/process.sh src/process/processes.awk
EXTRA_DIST += $(process_scripts)
nodist_libchecker_a_SOURCES += src/process/embedded.c
CLEANFILES += src/process/embedded.c
src/process/embedded.c: $(process_scripts)
	$(embed_scripts)
