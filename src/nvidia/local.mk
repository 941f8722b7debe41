libchecker_a_SOURCES += \
	src/nvidia/coverage.c src/nvidia/coverage.h \
	src/nvidia/gpu-list.c src/nvidia/gpu-list.h \
	src/nvidia/kernel-log.c src/nvidia/kernel-log.h \
	src/nvidia/process-list.c src/nvidia/process-list.h \
	src/nvidia/readings.c src/nvidia/readings.h \
	src/nvidia/rules-driver.c src/nvidia/rules-driver.h \
	src/nvidia/rules-gpu.c src/nvidia/rules-gpu.h \
	src/nvidia/rules-kernel.c src/nvidia/rules-kernel.h \
	src/nvidia/rules-link.c src/nvidia/rules-link.h \
	src/nvidia/smi-text.c src/nvidia/smi-text.h \
	src/nvidia/smi-xml.c src/nvidia/smi-xml.h \
	src/nvidia/xid.c src/nvidia/xid.h
