libchecker_a_SOURCES += \
	src/usage/idle.c \
	src/usage/idle-mail.c \
	src/usage/jobs.c \
	src/usage/pod-owners.c \
	src/usage/pods.c \
	src/usage/private.h \
	src/usage/ps.c \
	src/usage/reminder.c \
	src/usage/report.c \
	src/usage/usage.h \
	src/usage/workloads.c
