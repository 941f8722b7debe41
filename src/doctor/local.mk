libchecker_a_SOURCES += \
	src/doctor/doctor.c src/doctor/doctor.h \
	src/doctor/files.c \
	src/doctor/nodes.c \
	src/doctor/results.c src/doctor/results.h \
	src/doctor/servers.c \
	src/doctor/slurm.c \
	src/doctor/unused.c \
	src/doctor/visit.h

check_PROGRAMS += tests/unit/release-test
