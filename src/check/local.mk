libchecker_a_SOURCES += \
	src/check/check.h \
	src/check/examine.c \
	src/check/holders.c \
	src/check/select.c \
	src/check/single.c \
	src/check/site.c \
	src/check/unmatched.c \
	src/check/warranty.c
