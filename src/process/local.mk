libchecker_a_SOURCES += \
	src/process/cgroup.c src/process/cgroup.h \
	src/process/checkpoint.c src/process/checkpoint.h \
	src/process/owners.c src/process/owners.h \
	src/process/pod-place.c src/process/pod-place.h \
	src/process/rules.c src/process/rules.h \
	src/process/trace.c src/process/trace.h
