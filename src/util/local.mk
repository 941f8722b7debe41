libchecker_a_SOURCES += \
	src/util/address.c src/util/address.h \
	src/util/array.h \
	src/util/child.c src/util/child.h \
	src/util/clock.c src/util/clock.h \
	src/util/error.c src/util/error.h \
	src/util/fd.h \
	src/util/file.c src/util/file.h \
	src/util/host-name.c src/util/host-name.h \
	src/util/http.c src/util/http.h \
	src/util/log.c src/util/log.h \
	src/util/mount.c src/util/mount.h \
	src/util/scan.c src/util/scan.h \
	src/util/smtp.c src/util/smtp.h \
	src/util/span.h \
	src/util/text.c src/util/text.h \
	src/util/transfer.c src/util/transfer.h \
	src/util/user-file.c src/util/user-file.h
