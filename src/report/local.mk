libchecker_a_SOURCES += \
	src/report/digest.c src/report/digest.h \
	src/report/gauge.c src/report/gauge.h \
	src/report/grid.c src/report/grid.h \
	src/report/html.c src/report/html.h \
	src/report/idle-mail.c src/report/idle-mail.h \
	src/report/json.c src/report/json.h \
	src/report/metrics.c src/report/metrics.h \
	src/report/nagios.c src/report/nagios.h \
	src/report/notice.c src/report/notice.h \
	src/report/page.c src/report/page.h \
	src/report/past.c src/report/past.h \
	src/report/picture.c src/report/picture.h \
	src/report/processes.c src/report/processes.h \
	src/report/results.c src/report/results.h \
	src/report/status.c src/report/status.h \
	src/report/table.c src/report/table.h \
	src/report/verbose.c src/report/verbose.h \
	src/report/workloads.c src/report/workloads.h

nodist_libchecker_a_SOURCES += src/report/embedded.c
EXTRA_DIST += src/report/page.css
CLEANFILES += src/report/embedded.c

src/report/embedded.c: src/report/page.css src/embed.sh
	$(AM_V_GEN)$(MKDIR_P) src/report && \
	$(embed) embedded_page_css <$(srcdir)/src/report/page.css >$@.tmp && mv $@.tmp $@
