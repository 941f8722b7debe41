libchecker_a_SOURCES += \
	src/kube/api.c src/kube/api.h \
	src/kube/credentials.c src/kube/credentials.h \
	src/kube/json.c src/kube/json.h \
	src/kube/kube.h \
	src/kube/kubeconfig.c src/kube/kubeconfig.h \
	src/kube/people.c \
	src/kube/pods.c \
	src/kube/secret.c src/kube/secret.h \
	src/kube/services.c

# Not among check_PROGRAMS, each of which is run as a test.
noinst_PROGRAMS = tests/kube-driver
check_PROGRAMS += tests/unit/pod-node-test

EXTRA_DIST += tests/fetch-kubernetes contrib/kubernetes/kubectl-probe \
	contrib/kubernetes/cronjob.yaml contrib/kubernetes/daemonset.yaml contrib/kubernetes/rbac.yaml
