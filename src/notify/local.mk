libchecker_a_SOURCES += \
	src/notify/mail.c \
	src/notify/mime.c \
	src/notify/notice.c \
	src/notify/notify.h \
	src/notify/outbox.c \
	src/notify/private.h \
	src/notify/webhook.c

check_PROGRAMS += tests/unit/log-test tests/unit/mail-test
tests_unit_log_test_SOURCES = tests/unit/log-test.c tests/unit/scratch.h
tests_unit_mail_test_SOURCES = tests/unit/mail-test.c tests/unit/scratch.h
