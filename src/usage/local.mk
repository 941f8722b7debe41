libchecker_a_SOURCES += \
	src/usage/filter.c src/usage/filter.h \
	src/usage/idle.c src/usage/idle.h \
	src/usage/owners.c src/usage/owners.h \
	src/usage/sample.c src/usage/sample.h
