libchecker_a_SOURCES += \
	src/kernel/age.c \
	src/kernel/kernel.h \
	src/kernel/lines.c

kernel_scripts = src/kernel/lines.awk
EXTRA_DIST += $(kernel_scripts)
nodist_libchecker_a_SOURCES += src/kernel/embedded.c
CLEANFILES += src/kernel/embedded.c
src/kernel/embedded.c: $(kernel_scripts)
	$(embed_scripts)
