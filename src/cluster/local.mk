libchecker_a_SOURCES += \
	src/cluster/exporter.c src/cluster/exporter.h \
	src/cluster/hostlist.c \
	src/cluster/people.c src/cluster/people.h \
	src/cluster/prometheus.c src/cluster/prometheus.h \
	src/cluster/slurm.c src/cluster/slurm.h \
	src/cluster/slurm-compat.h \
	src/cluster/slurm-setup.c \
	src/cluster/slurm-jobs.c
