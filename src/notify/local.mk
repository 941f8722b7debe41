libchecker_a_SOURCES += \
	src/notify/digest.c \
	src/notify/mail.c src/notify/mail.h \
	src/notify/mime.c src/notify/mime.h \
	src/notify/notice.c src/notify/notice.h \
	src/notify/outbox.c src/notify/outbox.h \
	src/notify/webhook.c src/notify/webhook.h

check_PROGRAMS += tests/unit/log-test tests/unit/mail-test
tests_unit_log_test_SOURCES = tests/unit/log-test.c tests/unit/scratch.h
tests_unit_mail_test_SOURCES = tests/unit/mail-test.c tests/unit/scratch.h
