libchecker_a_SOURCES += \
	src/process/cgroup.c \
	src/process/process.h \
	src/process/source.c \
	src/process/trace.c

process_scripts = src/process/process.sh src/process/processes.awk src/process/cpu.awk
EXTRA_DIST += $(process_scripts)
nodist_libchecker_a_SOURCES += src/process/embedded.c
CLEANFILES += src/process/embedded.c
src/process/embedded.c: $(process_scripts)
	$(embed_scripts)
