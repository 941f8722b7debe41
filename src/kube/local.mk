libchecker_a_SOURCES += \
	src/kube/api.c \
	src/kube/credentials.c \
	src/kube/json.c \
	src/kube/kube.h \
	src/kube/objects.c \
	src/kube/pods.c \
	src/kube/private.h \
	src/kube/resource-claims.c \
	src/kube/slices.c
