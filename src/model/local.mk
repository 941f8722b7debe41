libchecker_a_SOURCES += \
	src/model/availability.c src/model/availability.h \
	src/model/case.c src/model/case.h \
	src/model/evidence.c src/model/evidence.h \
	src/model/handback.c src/model/handback.h \
	src/model/history.c src/model/history.h \
	src/model/impact.c src/model/impact.h \
	src/model/job-line.c src/model/job-line.h \
	src/model/job-queue.c src/model/job-queue.h \
	src/model/load-test.c src/model/load-test.h \
	src/model/memo.c src/model/memo.h \
	src/model/message.c src/model/message.h \
	src/model/node.c src/model/node.h \
	src/model/overview.c src/model/overview.h \
	src/model/request.h \
	src/model/settings.c src/model/settings.h \
	src/model/snapshot.c src/model/snapshot.h \
	src/model/test-memo.c src/model/test-memo.h \
	src/model/verdict.c src/model/verdict.h \
	src/model/warranty.c src/model/warranty.h \
	src/model/workload.c src/model/workload.h
