libchecker_a_SOURCES += \
	src/report/html/page.c

nodist_libchecker_a_SOURCES += src/report/html/embedded.c
EXTRA_DIST += src/report/html/page.css
CLEANFILES += src/report/html/embedded.c

src/report/html/embedded.c: src/report/html/page.css src/embed.sh
	$(AM_V_GEN)$(MKDIR_P) src/report/html && \
	$(embed) embedded_page_css <$(srcdir)/src/report/html/page.css >$@.tmp && mv $@.tmp $@
