# SPDX-License-Identifier: GPL-2.0-or-later

stand_in_sources = tests/cuda/faults.c tests/cuda/libcuda.c tests/cuda/launch.c tests/cuda/memory.c
EXTRA_DIST += $(stand_in_sources) tests/cuda/stand-in.h

# Without CFLAGS: the kernels are too slow unless optimised, and a library that is loaded at run time
# cannot use sanitizers that were linked statically.
noinst_DATA = tests/cuda/libcuda.so.1
CLEANFILES += tests/cuda/libcuda.so.1
tests/cuda/libcuda.so.1: $(stand_in_sources) tests/cuda/stand-in.h src/cuda/api.h \
		src/cuda/kernels.h src/cuda/workload.h
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -D_GNU_SOURCE -I$(srcdir)/src $(AM_CFLAGS) -O2 -g \
		-shared -fPIC -o $@ $(filter %.c,$^)
