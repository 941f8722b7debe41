# One make for the whole tree. Each folder adds its files in its own local.mk.

AM_CPPFLAGS = -include config.h -I$(srcdir)/src \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLOCALSTATEDIR='"$(localstatedir)"' \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	$(GLIB_CFLAGS) $(SSH_CFLAGS) $(CURL_CFLAGS) $(JANSSON_CFLAGS) $(EXPAT_CFLAGS) $(SQLITE_CFLAGS)
AM_CFLAGS = -std=c11 $(WARN_CFLAGS)
offline_libraries = libchecker.a $(GLIB_LIBS) $(JANSSON_LIBS) $(EXPAT_LIBS) $(SQLITE_LIBS) \
	$(SLURM_LIBS) $(INIPARSER_LIBS) -lm
LDADD = $(offline_libraries) $(SSH_LIBS) $(CURL_LIBS)

bin_PROGRAMS = gpu-checker
gpu_checker_SOURCES = src/main.c
pkglibexec_PROGRAMS =

# Everything but main(), so that the unit tests link what the program links.
noinst_LIBRARIES = libchecker.a
libchecker_a_SOURCES =
nodist_libchecker_a_SOURCES =

check_PROGRAMS =
CLEANFILES =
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

# The recipe for a folder's embedded.c, which holds what runs on the nodes, without its comments.
# The script xml.awk becomes embedded_xml_awk.
embed_scripts = $(AM_V_GEN)$(MKDIR_P) $(@D) && for file in $^; do \
		$(SED) -e 's/^ *//' -e '/^\x23/d' -e '/^$$/d' $$file | \
		$(embed) embedded_$$(basename $$file | tr .- __) || exit; \
	done >$@.tmp && mv $@.tmp $@

# Every page in man/ is installed.
pages = $(patsubst $(srcdir)/%.in,%,$(wildcard $(srcdir)/man/*.in))
pages_5 = $(filter %.5,$(pages))
pages_7 = $(filter %.7,$(pages))
pages_8 = $(filter %.8,$(pages))
man5_MANS = $(pages_5)
man7_MANS = $(pages_7)
man8_MANS = $(pages_8)
CLEANFILES += $(pages)

# What a site may copy goes beside the manual.
site_folders = $(wildcard $(addprefix $(srcdir)/contrib/,kubernetes monitoring notify))
site_files = $(wildcard $(srcdir)/README.md) $(foreach dir,$(site_folders),$(shell find $(dir) -type f))
nobase_doc_DATA = $(site_files)

# These go in the tarball whole, less what a build in the source tree or an editor leaves there.
whole_folders = .ci contrib etc man tests
readmes = $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/*.md $(srcdir)/src/*.md))
leftovers = .deps .dirstamp __pycache__ '*~' '*.o' '*-test' '*-test.log' '*.trs' '*-fuzz' kube-driver

dist-hook: dist-folders
dist-folders: dist-tests
	$(AM_V_at)chmod -R u+w $(distdir) && cd $(srcdir) && \
	tar -chf - $(addprefix --exclude=,$(leftovers)) $(whole_folders) $(readmes) | \
		tar -xf - -C '$(abs_builddir)/$(distdir)'
	$(AM_V_at)chmod -R u+w $(distdir) && cd $(distdir) && rm -f $(CLEANFILES)

# From the tarball, so that it holds the same whatever is lying in this tree.
deb: dist-gzip
	rm -rf deb-build && mkdir deb-build && tar -xzf $(distdir).tar.gz -C deb-build
	cd deb-build/$(distdir) && cp -R contrib/debian . && \
		env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS SLURM_PREFIX='$(SLURM_PREFIX)' \
		dpkg-buildpackage --build=binary --no-sign \
			$(if $(SLURM_PREFIX),--build-profiles=pkg.gpu-checker.own-slurm)
	mv deb-build/*deb . && rm -rf deb-build

.PHONY: deb dist-folders

include src/check/local.mk
include src/cmd/local.mk
include src/config/local.mk
include src/cuda/local.mk
include src/doctor/local.mk
include src/health/local.mk
include src/hook/local.mk
include src/host/local.mk
include src/kernel/local.mk
include src/kube/local.mk
include src/loadtest/local.mk
include src/loadtest/readers/local.mk
include src/model/local.mk
include src/network/local.mk
include src/notify/local.mk
include src/nvidia/local.mk
include src/policy/local.mk
include src/probe/local.mk
include src/probe/ssh/local.mk
include src/process/local.mk
include src/prometheus/local.mk
include src/report/local.mk
include src/report/html/local.mk
include src/rule/local.mk
include src/slurm/local.mk
include src/store/local.mk
include src/sweep/local.mk
include src/usage/local.mk
include src/util/local.mk
include contrib/local.mk
include etc/local.mk
include tests/cuda/local.mk
include tests/fuzz/local.mk
include tests/local.mk
