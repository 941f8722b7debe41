libchecker_a_SOURCES += \
	src/store/history.c \
	src/store/incidents.c src/store/incidents.h \
	src/store/nodes.c \
	src/store/outbox.c \
	src/store/samples.c \
	src/store/schema.c src/store/schema.h \
	src/store/sql.c src/store/sql.h \
	src/store/status.c \
	src/store/store.c src/store/store.h
