libchecker_a_SOURCES += \
	src/network/adapters.c \
	src/network/compare.c \
	src/network/fabric.c \
	src/network/network.h \
	src/network/past.c \
	src/network/ports.c \
	src/network/private.h \
	src/network/readings.c \
	src/network/source.c

network_scripts = src/network/network.sh
EXTRA_DIST += $(network_scripts)
nodist_libchecker_a_SOURCES += src/network/embedded.c
CLEANFILES += src/network/embedded.c
src/network/embedded.c: $(network_scripts)
	$(embed_scripts)
