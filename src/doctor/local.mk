libchecker_a_SOURCES += \
	src/doctor/checklist.c \
	src/doctor/doctor.c src/doctor/doctor.h \
	src/doctor/files.c \
	src/doctor/nodes.c \
	src/doctor/private.h \
	src/doctor/servers.c \
	src/doctor/slurm.c \
	src/doctor/unused.c

check_PROGRAMS += tests/unit/release-test
