# These two and a link to the main program share a folder, as they do where they are built.
pkglibexec_PROGRAMS += gpu-checker-hook gpu-checker-node

gpu_checker_hook_SOURCES = src/hook/guard.c src/hook/sibling.c src/hook/sibling.h
gpu_checker_hook_LDADD =

gpu_checker_node_SOURCES = src/hook/node.c src/hook/offline.c src/hook/sibling.c
gpu_checker_node_LDADD = $(offline_libraries)

install-exec-hook:
	ln -sfr '$(DESTDIR)$(bindir)/gpu-checker$(EXEEXT)' '$(DESTDIR)$(pkglibexecdir)/gpu-checker'
	ln -sf $(PACKAGE)/gpu-checker-hook '$(DESTDIR)$(libexecdir)/gpu-checker-hook'

uninstall-hook:
	rm -f '$(DESTDIR)$(pkglibexecdir)/gpu-checker' '$(DESTDIR)$(libexecdir)/gpu-checker-hook'
