libchecker_a_SOURCES += \
	src/doctor/checklist.c \
	src/doctor/cluster.c \
	src/doctor/doctor.c src/doctor/doctor.h \
	src/doctor/jobs.c \
	src/doctor/private.h \
	src/doctor/programs.c \
	src/doctor/reach.c \
	src/doctor/servers.c
