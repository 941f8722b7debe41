libchecker_a_SOURCES += \
	src/cluster/kubernetes/api.c src/cluster/kubernetes/api.h \
	src/cluster/kubernetes/credentials.c src/cluster/kubernetes/credentials.h \
	src/cluster/kubernetes/json.c src/cluster/kubernetes/json.h \
	src/cluster/kubernetes/kubeconfig.c src/cluster/kubernetes/kubeconfig.h \
	src/cluster/kubernetes/kubernetes.h \
	src/cluster/kubernetes/people.c \
	src/cluster/kubernetes/pods.c \
	src/cluster/kubernetes/secret.c src/cluster/kubernetes/secret.h \
	src/cluster/kubernetes/services.c \
	src/model/pod.c src/model/pod.h \
	src/parse/checkpoint.c src/parse/checkpoint.h \
	src/parse/pod-place.c src/parse/pod-place.h

# Not among check_PROGRAMS, each of which is run as a test.
noinst_PROGRAMS = tests/kube-driver
check_PROGRAMS += tests/unit/pod-node-test

EXTRA_DIST += tests/fetch-kubernetes contrib/kubernetes/kubectl-probe \
	contrib/kubernetes/cronjob.yaml contrib/kubernetes/daemonset.yaml contrib/kubernetes/rbac.yaml
