libchecker_a_SOURCES += \
	src/probe/ssh/host-keys.c \
	src/probe/ssh/known-hosts.c \
	src/probe/ssh/login.c \
	src/probe/ssh/private.h \
	src/probe/ssh/ssh.c src/probe/ssh/ssh.h
