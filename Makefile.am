# One make for the whole tree. Each folder adds its files in its own local.mk.

AM_CPPFLAGS = -include config.h -I$(srcdir)/src \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLOCALSTATEDIR='"$(localstatedir)"' \
	$(GLIB_CFLAGS) $(SSH_CFLAGS) $(CURL_CFLAGS) $(JANSSON_CFLAGS) $(EXPAT_CFLAGS) $(SQLITE_CFLAGS)
AM_CFLAGS = -std=c11 $(WARN_CFLAGS)
LDADD = libchecker.a $(GLIB_LIBS) $(SSH_LIBS) $(CURL_LIBS) $(JANSSON_LIBS) $(EXPAT_LIBS) \
	$(SQLITE_LIBS) $(SLURM_LIBS) $(INIPARSER_LIBS) -lm

bin_PROGRAMS = gpu-checker
gpu_checker_SOURCES = src/main.c

# Everything but main(), so that the unit tests link what the program links.
noinst_LIBRARIES = libchecker.a
libchecker_a_SOURCES =
nodist_libchecker_a_SOURCES =

check_PROGRAMS =
man_MANS =
CLEANFILES = $(man_MANS)
EXTRA_DIST = .clang-format .clang-tidy

TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = export G_TEST_SRCDIR='$(abs_srcdir)/tests';
AM_DEFAULT_SOURCE_EXT = .c

# Fills in the paths that configure chose.
substitute = $(SED) -e 's|@sysconfdir[@]|$(sysconfdir)|g' -e 's|@bindir[@]|$(bindir)|g' \
	-e 's|@localstatedir[@]|$(localstatedir)|g' -e 's|@libexecdir[@]|$(libexecdir)|g' \
	-e 's|@docdir[@]|$(docdir)|g' -e 's|@VERSION[@]|$(VERSION)|g'

man/%: man/%.in Makefile
	$(AM_V_GEN)$(MKDIR_P) man && $(substitute) $< >$@

# Turns a file into "const char NAME[]", given as: $(embed) NAME <FILE >FILE.c
embed = $(SHELL) $(srcdir)/src/embed.sh
EXTRA_DIST += src/embed.sh

include src/cluster/local.mk
include src/cluster/kubernetes/local.mk
include src/cmd/local.mk
include src/config/local.mk
include src/health/local.mk
include src/model/local.mk
include src/notify/local.mk
include src/parse/local.mk
include src/policy/local.mk
include src/probe/local.mk
include src/report/local.mk
include src/run/local.mk
include src/store/local.mk
include src/usage/local.mk
include src/util/local.mk
include contrib/local.mk
include etc/local.mk
include tests/fuzz/local.mk
include tests/local.mk
