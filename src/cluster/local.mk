libchecker_a_SOURCES += \
	src/cluster/hostlist.c src/cluster/hostlist.h \
	src/cluster/people.c src/cluster/people.h \
	src/cluster/slurm.c src/cluster/slurm.h \
	src/cluster/slurm-compat.h \
	src/cluster/slurm-jobs.c
