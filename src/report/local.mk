libchecker_a_SOURCES += \
	src/report/history.c src/report/history.h \
	src/report/json.c src/report/json.h \
	src/report/metrics.c src/report/metrics.h \
	src/report/nagios.c src/report/nagios.h \
	src/report/overview.c src/report/overview.h \
	src/report/results.c src/report/results.h \
	src/report/status.c src/report/status.h \
	src/report/table.c src/report/table.h \
	src/report/verbose.c src/report/verbose.h
