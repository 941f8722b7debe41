# SPDX-License-Identifier: GPL-2.0-or-later
# Nothing goes to sysconfdir, so an install neither replaces a site's file nor starts a sweep.

services = etc/gpu-checker.service etc/gpu-checker-idle.service
examples = etc/gpu-checker.cron etc/gpu-checker-hook.sh etc/slurm-hook.conf etc/slurm-user.conf

systemdsystemunit_DATA = $(services) etc/gpu-checker.timer etc/gpu-checker-idle.timer
doc_DATA = $(examples)
CLEANFILES += $(services) $(examples)

bashcompletiondir = $(datadir)/bash-completion/completions
bashcompletion_DATA = etc/completion/gpu-checker

$(services): etc/%: etc/%.in etc/confinement.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && \
	$(SED) -e '/^@confinement[@]$$/{r $(srcdir)/etc/confinement.in' -e 'd;}' $< | $(substitute) >$@

$(examples): etc/%: etc/%.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && $(substitute) $< >$@

# Under /usr/local, the services could not create this directory themselves.
install-data-local: install-localstatedir
install-localstatedir:
	$(MKDIR_P) '$(DESTDIR)$(localstatedir)'

.PHONY: install-localstatedir
