libchecker_a_SOURCES += \
	src/util/child.c src/util/child.h \
	src/util/clock.c src/util/clock.h \
	src/util/error.c src/util/error.h \
	src/util/format.c src/util/format.h \
	src/util/state-dir.c src/util/state-dir.h \
	src/util/text.c src/util/text.h
