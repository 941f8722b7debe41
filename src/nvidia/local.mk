libchecker_a_SOURCES += \
	src/nvidia/bus.c \
	src/nvidia/gaps.c \
	src/nvidia/gpu-list.c \
	src/nvidia/gres-types.c \
	src/nvidia/ignore.c \
	src/nvidia/kernel-log.c \
	src/nvidia/nvidia.h \
	src/nvidia/private.h \
	src/nvidia/process-list.c \
	src/nvidia/readings.c \
	src/nvidia/readings.h \
	src/nvidia/reset.c \
	src/nvidia/rules-count.c \
	src/nvidia/rules-driver.c \
	src/nvidia/rules-gpu.c \
	src/nvidia/rules-links.c \
	src/nvidia/rules-log.c \
	src/nvidia/rules.c \
	src/nvidia/smi-text.c \
	src/nvidia/smi-xml.c \
	src/nvidia/source.c \
	src/nvidia/swap.c \
	src/nvidia/xid.c

nvidia_scripts = src/nvidia/nvidia.sh src/nvidia/bus.awk src/nvidia/xml.awk \
	src/nvidia/kernel-log.awk
EXTRA_DIST += $(nvidia_scripts)
nodist_libchecker_a_SOURCES += src/nvidia/embedded.c
CLEANFILES += src/nvidia/embedded.c
src/nvidia/embedded.c: $(nvidia_scripts)
	$(embed_scripts)
