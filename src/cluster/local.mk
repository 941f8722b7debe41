libchecker_a_SOURCES += \
	src/cluster/hostlist.c src/cluster/hostlist.h \
	src/cluster/slurm-compat.h \
	src/cluster/slurm-jobs.c \
	src/cluster/slurm.c src/cluster/slurm.h
