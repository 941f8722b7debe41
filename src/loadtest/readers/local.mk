libchecker_a_SOURCES += \
	src/loadtest/readers/builtin.c \
	src/loadtest/readers/dcgmi-errors.c \
	src/loadtest/readers/dcgmi-errors.h \
	src/loadtest/readers/dcgmi-json.c \
	src/loadtest/readers/dcgmi-json.h \
	src/loadtest/readers/dcgmi.c \
	src/loadtest/readers/gpu-burn.c \
	src/loadtest/readers/match.c \
	src/loadtest/readers/nccl.c \
	src/loadtest/readers/readers.h \
	src/loadtest/readers/reading.c \
	src/loadtest/readers/reading.h \
	src/loadtest/readers/report.c
