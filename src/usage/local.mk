libchecker_a_SOURCES += \
	src/usage/filter.c src/usage/filter.h \
	src/usage/owners.c src/usage/owners.h
