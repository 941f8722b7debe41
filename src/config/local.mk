libchecker_a_SOURCES += \
	src/config/config.c src/config/config.h \
	src/config/ini.c src/config/ini.h \
	src/config/load-tests.c \
	src/config/new-file.c \
	src/config/private.h \
	src/config/sections.c \
	src/config/spelling.c \
	src/config/table.c \
	src/config/value.c

nodist_libchecker_a_SOURCES += src/config/example.c
CLEANFILES += src/config/example.c

src/config/example.c: etc/gpu-checker.ini src/embed.sh
	$(AM_V_GEN)$(MKDIR_P) src/config && \
	$(embed) config_example <$(srcdir)/etc/gpu-checker.ini >$@.tmp && mv $@.tmp $@

# Not in sysconfdir, where it would overwrite the site's file.
exampledir = $(docdir)
dist_example_DATA = etc/gpu-checker.ini
