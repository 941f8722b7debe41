libchecker_a_SOURCES += \
	src/probe/ssh/hashed-names.c src/probe/ssh/hashed-names.h \
	src/probe/ssh/host-keys.c src/probe/ssh/host-keys.h \
	src/probe/ssh/known-hosts.c src/probe/ssh/known-hosts.h \
	src/probe/ssh/login.c src/probe/ssh/login.h \
	src/probe/ssh/ssh.c src/probe/ssh/ssh.h
