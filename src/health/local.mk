libchecker_a_SOURCES += \
	src/health/coverage.c src/health/coverage.h \
	src/health/judge.c src/health/judge.h \
	src/health/rules.c src/health/rules.h \
	src/health/rules-driver.c src/health/rules-driver.h \
	src/health/rules-gpu.c src/health/rules-gpu.h \
	src/health/rules-kernel.c src/health/rules-kernel.h \
	src/health/rules-link.c src/health/rules-link.h \
	src/health/rules-site.c src/health/rules-site.h \
	src/health/xid.c src/health/xid.h
