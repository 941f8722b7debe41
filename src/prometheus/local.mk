libchecker_a_SOURCES += \
	src/prometheus/exporter.c src/prometheus/exporter.h \
	src/prometheus/prometheus.c src/prometheus/prometheus.h
