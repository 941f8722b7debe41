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

man_MANS += man/gpu-checker-kubernetes.7 man/gpu-checker-usage.7
EXTRA_DIST += man/gpu-checker-kubernetes.7.in man/gpu-checker-usage.7.in
