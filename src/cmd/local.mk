libchecker_a_SOURCES += \
	src/cmd/check.c \
	src/cmd/cli.c \
	src/cmd/commands.h \
	src/cmd/setup.c \
	src/cmd/status.c \
	src/cmd/sweep.c \
	src/cmd/usage.c

# Slurm passes its HealthCheckProgram no arguments, so the program's name chooses the command.
all-local: gpu-checker-hook
CLEANFILES += gpu-checker-hook
gpu-checker-hook: gpu-checker$(EXEEXT)
	$(AM_V_GEN)rm -f $@ && $(LN_S) gpu-checker$(EXEEXT) $@

install-exec-hook:
	$(MKDIR_P) '$(DESTDIR)$(libexecdir)'
	ln -sfr '$(DESTDIR)$(bindir)/gpu-checker$(EXEEXT)' '$(DESTDIR)$(libexecdir)/gpu-checker-hook'

uninstall-hook:
	rm -f '$(DESTDIR)$(libexecdir)/gpu-checker-hook'
