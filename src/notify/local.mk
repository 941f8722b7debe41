libchecker_a_SOURCES += \
	src/notify/mail.c src/notify/mail.h \
	src/notify/mime.c src/notify/mime.h \
	src/notify/webhook.c src/notify/webhook.h \
	src/util/address.c src/util/address.h \
	src/util/http.c src/util/http.h \
	src/util/log.c src/util/log.h \
	src/util/smtp.c src/util/smtp.h \
	src/util/transfer.c src/util/transfer.h
