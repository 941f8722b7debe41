libchecker_a_SOURCES += \
	src/prometheus/exporter.c \
	src/prometheus/private.h \
	src/prometheus/prometheus.c src/prometheus/prometheus.h \
	src/prometheus/readings.c
