pkglibexec_PROGRAMS += gpu-checker-load

gpu_checker_load_SOURCES = \
	src/cuda/api.h \
	src/cuda/copies.c \
	src/cuda/device.c \
	src/cuda/device.h \
	src/cuda/digits.h \
	src/cuda/driver.c \
	src/cuda/driver.h \
	src/cuda/exercises.h \
	src/cuda/main.c \
	src/cuda/memory.c \
	src/cuda/monotonic.h \
	src/cuda/numa.c \
	src/cuda/numa.h \
	src/cuda/product.c \
	src/cuda/say.c \
	src/cuda/say.h \
	src/cuda/steps.c \
	src/cuda/steps.h \
	src/cuda/worker.c \
	src/cuda/worker.h \
	src/cuda/workload.h
gpu_checker_load_LDADD = $(DL_LIBS)

EXTRA_DIST += src/cuda/kernels.h src/cuda/kernels.ptx src/cuda/make-ptx
nodist_gpu_checker_load_SOURCES = src/cuda/embedded.c
CLEANFILES += src/cuda/embedded.c
src/cuda/embedded.c: src/cuda/kernels.ptx
	$(embed_scripts)
