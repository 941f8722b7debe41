libchecker_a_SOURCES += \
	src/prometheus/exporter.c \
	src/prometheus/prometheus.c src/prometheus/prometheus.h
