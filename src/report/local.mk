libchecker_a_SOURCES += \
	src/report/availability.c src/report/availability.h \
	src/report/history.c \
	src/report/impacts.c \
	src/report/json.c src/report/json.h \
	src/report/metrics.c \
	src/report/nagios.c \
	src/report/overview.c \
	src/report/report.h \
	src/report/results.c \
	src/report/status.c \
	src/report/table.c src/report/table.h \
	src/report/test-runs.c \
	src/report/warranty.c
