libchecker_a_SOURCES += \
	src/check/examine.c src/check/examine.h \
	src/check/holders.c src/check/holders.h \
	src/check/run.c src/check/run.h \
	src/check/select.c src/check/select.h \
	src/check/site.c src/check/site.h \
	src/check/users.c src/check/users.h
