#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The Kubernetes client and contrib/kubernetes, against a real API server.

load helpers
load kubernetes

setup_file() {
    kube_up
    [[ -n ${KUBE_DIR-} ]] || return 0
    kube_node gpu1 1000
    kube_node cpu1 0
    kube_namespace lab '.metadata.annotations["example.org/mail"] = "lab@example.org"'
    kube_pod lab a gpu1 2 '.metadata += {labels: {team: "x"}, ownerReferences:
        [{apiVersion: "batch/v1", kind: "Job", name: "train", uid: "1"}]}' \
        '.startTime = "2026-01-01T00:00:00Z"'
    kube_pod lab b gpu1 0 '.spec.containers[0].resources.limits["nvidia.com/mig-1g.5gb"] = "1"'
    kube_pod lab cpu gpu1 0
    kube_pod lab ended gpu1 1 . '.phase = "Succeeded"'
    kube_pod gpu-checker c gpu1 1000
}
teardown_file() { kube_down; }
setup() { kube_require && cd "$BATS_TEST_TMPDIR" || return; }
teardown() { echo "${output-}"; }

driver() { "${GPU_CHECKER%/*}/tests/kube-driver" "$@"; }
client() {
    driver --server "$KUBE_SERVER" --ca-file "$KUBE_DIR/ca.crt" --token-file "$KUBE_DIR/token" "$@"
}
names() { jq -r .name | xargs; }

@test "nodes and running pods with GPUs, in pages and by selector" {
    [[ $(client nodes | jq -c '[.name, .address]') == '["gpu1","127.0.0.1"]' ]]
    [[ $(client -n gpu-checker pods | jq .gpus) == 1000 ]]
    [[ $(client --page-size 1 pods | names) == 'c a b' ]]
    [[ $(client -n lab -l 'team notin (x, y)' pods | jq -c '[.name, .mig]') == '["b",true]' ]]
    [[ $(client -l team=x pods | jq -c '[.owner[1], .gpus, .start_time, (.containers[0][1] | length)]') == \
        '["train",2,1767225600,64]' ]]
}

@test "a namespace's users" {
    kube_admin -n lab create rolebinding own --clusterrole=view --user=alice --group=staff
    [[ $(client -n lab users absent own own) == '["alice"]' ]]
    [[ $(client -n lab annotation example.org/mail) == '"lab@example.org"' ]]
    [[ $(client -n lab annotation absent) == null ]]
}

# bats test_tags=sanitize
@test "each source of credentials" {
    cp "$KUBE_DIR/token" "$KUBE_DIR/ca.crt" .
    [[ $(KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=${KUBE_SERVER##*:} \
        driver --account . nodes | names) == gpu1 ]]
    [[ $(KUBECONFIG=$KUBE_DIR/admin.conf driver --context test nodes | names) == gpu1 ]]
    mkdir sub
    cat >sub/plugin <<'END'
#!/bin/sh
exec jq -R '(env.KUBERNETES_EXEC_INFO | fromjson) + {status: {token: .}}' "$FILE"
END
    chmod +x sub/plugin
    for user in "{\"token\": \"$(<token)\"}" '{"tokenFile": "../token"}' '{"exec": {
        "command": "./plugin", "apiVersion": "client.authentication.k8s.io/v1beta1",
        "env": [{"name": "FILE", "value": "token"}]}}'; do
        kube_config sub/config "$user" '{"tls-server-name": "kubernetes"}'
        [[ $(driver --kubeconfig sub/config nodes | names) == gpu1 ]]
    done
}

@test "a wrong CA certificate, and a missing permission" {
    kube_certificate other /CN=other
    run -1 client --ca-file "$KUBE_DIR/other.crt" nodes
    [[ $output == *certificate* ]]
    kube_create /api/v1/namespaces/lab/serviceaccounts nobody .
    kube_token lab nobody >token
    run -1 client --token-file token -n lab pods
    [[ $output == *'cannot list pods in namespace "lab": that permission is missing (403)'* ]]
}

@test "an expired token is explained and not shown" {
    kube_token_until $(($(date +%s) + 600)) >token
    client --token-file token nodes
    kube_token_until $(($(date +%s) - 600)) >token
    run -1 client --token-file token nodes
    [[ $output == *'(401): it has expired'* && $output != *"$(cut -d. -f3 token)"* ]]
}

@test "a list that expires between pages starts again" {
    # Passes requests on, but delays the first for a second page until the server calls it expired.
    cat >slow.py <<'END'
import http.server, os, ssl, time, urllib.error, urllib.request
folder, url = os.environ["KUBE_DIR"], os.environ["KUBE_SERVER"]
tls = ssl.create_default_context(cafile=folder + "/ca.crt")
tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
tls.load_cert_chain(folder + "/admin.crt", folder + "/admin.key")
class Slow(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            reply = urllib.request.urlopen(url + self.path, context=tls)
            while "continue=" in self.path and not os.path.exists("expired"):
                time.sleep(0.2)
                reply = urllib.request.urlopen(url + self.path, context=tls)
        except urllib.error.HTTPError as error:
            reply = error
            open("expired", "w").write(str(error.code))
        self.send_response(reply.getcode())
        self.end_headers()
        self.wfile.write(reply.read())
server = http.server.HTTPServer(("127.0.0.1", 0), Slow)
open("port", "w").write(str(server.server_port))
server.serve_forever()
END
    kube_start slow python3 slow.py
    wait_until 30 test -s port
    [[ $(driver --server "http://127.0.0.1:$(<port)" --page-size 1 pods | names) == 'c a b' ]]
    [[ $(<expired) == 410 ]]
}

# faulty_server WAY [OPTION...]: lists the pods of a server that misbehaves in that way.
faulty_server() {
    [[ -e port ]] || kube_start faulty_server python3 "$BATS_TEST_DIRNAME/faulty-api.py" port requests
    wait_until 30 test -s port
    : >requests
    driver --server "http://127.0.0.1:$(<port)/$1" "${@:2}" pods
}

# bats test_tags=sanitize
@test "a busy server is asked again, and one that never finishes is given up" {
    faulty_server busy-once
    [[ $(wc -l <requests) == 2 ]]
    run -1 faulty_server busy
    [[ $output == *'answered 429'* && $(wc -l <requests) == 4 ]]
    run -1 faulty_server expires
    [[ $output == *'expired before its last page 4 times'* && $(wc -l <requests) == 8 ]]
    run -1 faulty_server repeats
    [[ $output == *'the same page again'* ]]
    run -1 faulty_server huge
    [[ $output == *'the reply is over'* ]]
    run -1 faulty_server many
    [[ $output == *'over 500000 of them'* ]]
    for way in stalls endless; do
        run -1 faulty_server $way --timeout 2
        [[ $output == *time* ]]
    done
}

# bats test_tags=sanitize
@test "a plugin's failure is reported without its token" {
    cp "$KUBE_DIR/token" .
    kube_config config '{"exec": {"command": "./plugin", "interactiveMode": "Never",
        "apiVersion": "client.authentication.k8s.io/v1"}}'
    tr . '\n' <token | fold -w 16 | grep -x '.\{16\}' >pieces
    plugin_fails() {
        printf '#!/bin/sh\n%s\n' "$1" | install /dev/stdin plugin
        run -1 driver --kubeconfig config --timeout "${3:-60}" nodes
        [[ $output == *plugin*"$2"* ]]
        run -1 grep -Ff pieces <<<"$output"
    }
    # shellcheck disable=SC2016
    plugin_fails 'echo "cannot refresh $(cat token)" >&2; exit 1' 'cannot refresh [hidden]'
    plugin_fails 'cat token' 'not JSON'
    plugin_fails 'cat token; exit 4' 'exit status 4'
    plugin_fails 'cat token; head -c 5000000 /dev/zero' 'over the limit of 4 MiB'
    plugin_fails 'cat token >&2; exec sleep 60' '' 8
}

@test "Prometheus through the service proxy" {
    run -1 client prometheus
    [[ $output == *'cannot find Prometheus'* ]]
    kube_prometheus
    kube_service lab prometheus
    run -0 client proxy '/api/v1/query?query=6*7'
    [[ $output == 200*'"42"'* ]]
    run -0 client proxy '/api/v1/query?query=('
    [[ $output == 400*bad_data* ]]
    run -1 client proxy /api/v1/query query=1
    [[ $output == *'cannot create services/proxy "http:prometheus:9090"'*403* ]]
    kube_service gpu-checker other
    run -1 client -n gpu-checker proxy '/api/v1/query?query=1'
    [[ $output == *'cannot get services/proxy "http:other:9090"'*403* ]]
}

@test "the manifests are accepted, and let the wrapper call the node's kubelet" {
    kube_admin apply --validate=strict -f "$TOP_SRCDIR/contrib/kubernetes"
    kube_config config "{\"tokenFile\": \"$KUBE_DIR/token\"}"
    run -1 "$TOP_SRCDIR/contrib/kubernetes/kubectl-probe" gpu1 --kubeconfig config </dev/null
    [[ $output == 'no gpu-checker-probe pod is running on gpu1' ]]
    kube_pod gpu-checker probe gpu1 0 '.spec.containers[0].name = "probe" |
        .metadata.labels["app.kubernetes.io/name"] = "gpu-checker-probe"' '.containerStatuses = []'
    run -1 "$TOP_SRCDIR/contrib/kubernetes/kubectl-probe" gpu1 --kubeconfig config </dev/null
    [[ $output == *'nothing listens at 127.0.0.1:10250'* ]]
}
