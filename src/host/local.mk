libchecker_a_SOURCES += \
	src/host/disks.c \
	src/host/host.h \
	src/host/look.c \
	src/host/memory.c \
	src/host/mounts.c \
	src/host/pci.c \
	src/host/private.h \
	src/host/readings.c \
	src/host/source.c

host_scripts = src/host/host.sh src/host/host.awk
EXTRA_DIST += $(host_scripts)
nodist_libchecker_a_SOURCES += src/host/embedded.c
CLEANFILES += src/host/embedded.c
src/host/embedded.c: $(host_scripts)
	$(embed_scripts)
