libchecker_a_SOURCES += \
	src/model/snapshot.c src/model/snapshot.h \
	src/parse/cgroup.c src/parse/cgroup.h \
	src/parse/gres.c src/parse/gres.h \
	src/parse/kernel-log.c src/parse/kernel-log.h \
	src/parse/process-list.c src/parse/process-list.h \
	src/parse/readings.c src/parse/readings.h \
	src/parse/roster.c src/parse/roster.h \
	src/parse/scan.c src/parse/scan.h \
	src/parse/smi-text.c src/parse/smi-text.h \
	src/parse/smi-xml.c src/parse/smi-xml.h \
	src/parse/snapshot.c src/parse/snapshot.h \
	src/parse/trace.c src/parse/trace.h

check_PROGRAMS += tests/unit/gres-test
