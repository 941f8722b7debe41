libchecker_a_SOURCES += \
	src/notify/mail.c src/notify/mail.h \
	src/notify/mime.c src/notify/mime.h \
	src/notify/webhook.c src/notify/webhook.h \
	src/util/address.c src/util/address.h \
	src/util/http.c src/util/http.h \
	src/util/log.c src/util/log.h \
	src/util/smtp.c src/util/smtp.h \
	src/util/system-log.c src/util/system-log.h \
	src/util/transfer.c src/util/transfer.h

check_PROGRAMS += tests/unit/log-test tests/unit/mail-test
tests_unit_log_test_SOURCES = tests/unit/log-test.c tests/unit/scratch.h
tests_unit_mail_test_SOURCES = tests/unit/mail-test.c tests/unit/scratch.h
