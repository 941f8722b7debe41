libchecker_a_SOURCES += \
	src/slurm/accounting.c src/slurm/accounting.h \
	src/slurm/cluster.c src/slurm/cluster.h \
	src/slurm/conf.c \
	src/slurm/controller.c src/slurm/controller.h \
	src/slurm/gres.c \
	src/slurm/hostlist.c \
	src/slurm/jobs.c \
	src/slurm/power-action.c \
	src/slurm/private.h \
	src/slurm/requeue.c \
	src/slurm/script.c \
	src/slurm/setup.c \
	src/slurm/test-jobs.c src/slurm/test-jobs.h
