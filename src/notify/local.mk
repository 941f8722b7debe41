libchecker_a_SOURCES += \
	src/notify/backlog.c \
	src/notify/command.c \
	src/notify/digest.c \
	src/notify/mail.c \
	src/notify/marks.c \
	src/notify/mime.c \
	src/notify/notice.c \
	src/notify/notify.h \
	src/notify/outbox.c \
	src/notify/private.h \
	src/notify/webhook.c
