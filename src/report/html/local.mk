libchecker_a_SOURCES += \
	src/report/html/availability-page.c \
	src/report/html/charts.c src/report/html/charts.h \
	src/report/html/html.c src/report/html/html.h \
	src/report/html/page.c

html_styles = src/report/html/availability.css src/report/html/frame.css src/report/html/page.css

nodist_libchecker_a_SOURCES += src/report/html/embedded.c
EXTRA_DIST += $(html_styles)
CLEANFILES += src/report/html/embedded.c

src/report/html/embedded.c: $(html_styles) src/embed.sh
	$(AM_V_GEN)$(MKDIR_P) src/report/html && for file in $(html_styles); do \
		$(embed) embedded_$$(basename $$file .css)_css <$(srcdir)/$$file || exit; \
	done >$@.tmp && mv $@.tmp $@
