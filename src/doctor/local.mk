libchecker_a_SOURCES += \
	src/doctor/checklist.c \
	src/doctor/cluster.c \
	src/doctor/doctor.c src/doctor/doctor.h \
	src/doctor/files.c \
	src/doctor/jobs.c \
	src/doctor/private.h \
	src/doctor/programs.c \
	src/doctor/reach.c \
	src/doctor/secrets.c \
	src/doctor/servers.c \
	src/doctor/service.c \
	src/doctor/unused.c
