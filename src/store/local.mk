libchecker_a_SOURCES += \
	src/store/availability.c src/store/availability.h \
	src/store/cases.c \
	src/store/coverage.c \
	src/store/handle.c \
	src/store/impacts.c \
	src/store/job-history.c \
	src/store/notes.c \
	src/store/outbox.c \
	src/store/packing.c \
	src/store/records.c \
	src/store/reminders.c \
	src/store/samples.c \
	src/store/schema.c \
	src/store/sql.h \
	src/store/status.c \
	src/store/store.c src/store/store.h \
	src/store/test-runs.c \
	src/store/warranty.c \
	src/store/waste.c
