libchecker_a_SOURCES += \
	src/cmd/check.c \
	src/cmd/cli.c \
	src/cmd/commands.h \
	src/cmd/history.c \
	src/cmd/hook.c \
	src/cmd/job-script.h \
	src/cmd/note.c \
	src/cmd/program.c \
	src/cmd/report.c \
	src/cmd/setup.c \
	src/cmd/status.c \
	src/cmd/sweep.c \
	src/cmd/test.c \
	src/cmd/usage.c
