libchecker_a_SOURCES += \
	src/kube/api.c \
	src/kube/credentials.c \
	src/kube/json.c \
	src/kube/kube.h \
	src/kube/objects.c \
	src/kube/private.h

EXTRA_DIST += tests/fetch-kubernetes contrib/kubernetes/kubectl-probe \
	contrib/kubernetes/cronjob.yaml contrib/kubernetes/daemonset.yaml contrib/kubernetes/rbac.yaml
