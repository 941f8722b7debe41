# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A real etcd and kube-apiserver on loopback, with the shipped RBAC. Load it after helpers, and
# call kube_up from setup_file, kube_require from setup and kube_down from teardown_file.
#
# kube_up exports KUBE_SERVER, KUBE_PROMETHEUS_PORT and KUBE_DIR. That folder has ca.crt, token
# (of the shipped service account), admin.crt, admin.key and admin.conf.

PATH=$TOP_SRCDIR/build/kubernetes/bin:$PATH

kube_missing() {
    local program
    for program in kube-apiserver kubectl etcd; do
        command -v "$program" >/dev/null || { echo "$program" && return; }
    done
    return 1
}

kube_require() {
    [[ -n ${KUBE_DIR-} ]] || skip "there is no $(kube_missing); see tests/fetch-kubernetes"
}

# kube_start NAME COMMAND...: a server that kube_down ends, or else the time limit.
kube_start() {
    timeout -s KILL "${TEST_TIMEOUT_S:-900}" "${@:2}" >"$KUBE_DIR/$1.log" 2>&1 </dev/null 3>&- &
    echo $! >>"$KUBE_DIR/pids"
    disown
}

# kube_certificate NAME SUBJECT [OPTION...]
kube_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
        -subj "$2" -keyout "$KUBE_DIR/$1.key" -out "$KUBE_DIR/$1.crt" "${@:3}" 2>/dev/null
}

# kube_up [OPTION...]: the options are kube-apiserver's.
kube_up() {
    ! kube_missing >/dev/null || return 0
    local dir port etcd peer
    dir=$(mktemp -d /tmp/gpu-checker-kube.XXXXXX)
    read -r port etcd peer KUBE_PROMETHEUS_PORT < <(python3 -c 'import socket
print(*[s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(4)]])')
    export KUBE_DIR=$dir KUBE_SERVER=https://127.0.0.1:$port KUBE_PROMETHEUS_PORT HOME=$dir
    unset KUBECONFIG KUBERNETES_SERVICE_HOST {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
    etcd=http://127.0.0.1:$etcd peer=http://127.0.0.1:$peer
    kube_start etcd etcd --data-dir "$dir/etcd" --listen-client-urls "$etcd" \
        --advertise-client-urls "$etcd" --listen-peer-urls "$peer" \
        --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
    kube_start relay python3 "$TOP_SRCDIR/tests/integration/kubernetes-relay.py" "$dir/relay" \
        "$KUBE_PROMETHEUS_PORT"
    local signed=(-CA "$dir/ca.crt" -CAkey "$dir/ca.key" -addext basicConstraints=CA:FALSE)
    kube_certificate ca /CN=ca
    kube_certificate server /CN=server "${signed[@]}" \
        -addext subjectAltName=IP:127.0.0.1,DNS:kubernetes
    kube_certificate admin /CN=admin/O=system:masters "${signed[@]}"
    openssl genrsa -out "$dir/sa.key" 2048 2>/dev/null
    jq -n --arg socket "$dir/relay" '{apiVersion: "apiserver.k8s.io/v1beta1",
        kind: "EgressSelectorConfiguration", egressSelections: [{name: "cluster", connection:
        {proxyProtocol: "HTTPConnect", transport: {uds: {udsName: $socket}}}}]}' >"$dir/egress"
    kube_start apiserver kube-apiserver --etcd-servers="$etcd" --bind-address=127.0.0.1 \
        --advertise-address=127.0.0.1 --secure-port="$port" --endpoint-reconciler-type=none \
        --service-cluster-ip-range=198.51.100.0/24 --tls-cert-file="$dir/server.crt" \
        --tls-private-key-file="$dir/server.key" --client-ca-file="$dir/ca.crt" \
        --authorization-mode=RBAC --service-account-issuer=gpu-checker-test \
        --service-account-key-file="$dir/sa.key" --service-account-signing-key-file="$dir/sa.key" \
        --disable-admission-plugins=ServiceAccount --allow-privileged=true --watch-cache=false \
        --etcd-compaction-interval=1s --egress-selector-config-file="$dir/egress" "$@"
    kube_config "$dir/admin.conf" '{"client-certificate": "admin.crt", "client-key": "admin.key"}'
    wait_until 120 kube_api GET /readyz >/dev/null 2>&1 || { tail "$dir"/*.log && return 1; }
    kube_admin apply -f "$TOP_SRCDIR/contrib/kubernetes/rbac.yaml" >/dev/null
    kube_token gpu-checker gpu-checker >"$dir/token"
}

kube_down() {
    [[ -n ${KUBE_DIR-} ]] || return 0
    local pid
    while read -r pid; do
        kill -s KILL -- "-$pid" || true # Each timeout leads a process group.
    done <"$KUBE_DIR/pids"
    wait_until 10 rm -rf "$KUBE_DIR"
}

# kube_config FILE USER-JSON [CLUSTER-JSON]: a kubeconfig with the context "test".
kube_config() {
    jq -n --argjson user "$2" --argjson more "${3:-null}" '{apiVersion: "v1", kind: "Config",
        "current-context": "test", users: [{name: "u", user: $user}],
        contexts: [{name: "test", context: {cluster: "c", user: "u"}}],
        clusters: [{name: "c", cluster: ({server: env.KUBE_SERVER,
            "certificate-authority": "\(env.KUBE_DIR)/ca.crt"} + $more)}]}' >"$1"
}

kube_admin() {
    kubectl --kubeconfig "$KUBE_DIR/admin.conf" "$@"
}

# kube_api METHOD PATH [JSON]: as the administrator, and quicker than kubectl.
kube_api() {
    local type=json
    [[ $1 != PATCH ]] || type=merge-patch+json
    curl -fsS --max-time 30 --cacert "$KUBE_DIR/ca.crt" --cert "$KUBE_DIR/admin.crt" \
        --key "$KUBE_DIR/admin.key" -X "$1" -H "Content-Type: application/$type" \
        ${3:+--data "$3"} "$KUBE_SERVER$2"
}

# kube_create PATH NAME JQ-FILTER: the filter adds to an object that has only its name.
kube_create() {
    kube_api POST "$1" "$(jq -n --arg name "$2" "{metadata: {name: \$name}} | $3")" >/dev/null
}

# kube_token NAMESPACE SERVICE-ACCOUNT
kube_token() {
    kube_api POST "/api/v1/namespaces/$1/serviceaccounts/$2/token" '{}' | jq -er .status.token
}

base64url() { basenc --base64url -w0 | tr -d =; }

# kube_token_until TIME: the service account's token, signed again with that expiry.
kube_token_until() {
    local head body
    IFS=. read -r head body _ <"$KUBE_DIR/token"
    body=$(jq -Rcj --argjson exp "$1" 'gsub("-"; "+") | gsub("_"; "/") | @base64d | fromjson |
        .exp = $exp' <<<"$body" | base64url)
    echo "$head.$body.$(printf %s "$head.$body" | openssl dgst -sha256 -sign "$KUBE_DIR/sa.key" | base64url)"
}

# kube_namespace NAME [JQ-FILTER]
kube_namespace() {
    kube_create /api/v1/namespaces "$1" "${2:-.}"
}

# kube_node NAME GPUS [JQ-FILTER]
kube_node() {
    kube_create /api/v1/nodes "$1" ".status = {capacity: {\"nvidia.com/gpu\": \"$2\"},
        addresses: [{type: \"InternalIP\", address: \"127.0.0.1\"}]} | ${3:-.}"
}

# kube_pod NAMESPACE NAME NODE GPUS [JQ-FILTER [STATUS-JQ-FILTER]]: running for a day at the time
# NOW, which a suite sets if it moves the clock. The id of its container, "main", is the SHA-256 of
# NAMESPACE/NAME.
kube_pod() {
    local pods=/api/v1/namespaces/$1/pods id
    id=$(printf %s "$1/$2" | sha256sum)
    kube_create "$pods" "$2" ".spec = {nodeName: \"$3\", containers: [{name: \"main\",
        image: \"test\", resources: {limits: {\"nvidia.com/gpu\": \"$4\"}}}]} | ${5:-.}" || return
    kube_api PATCH "$pods/$2/status" "$(jq -n "{status: ({phase: \"Running\",
        startTime: (${NOW:-now} - 86400 | floor | todate), containerStatuses: [{name: \"main\",
        containerID: \"containerd://${id%% *}\"}]} | ${6:-.})}")" >/dev/null
}

# kube_service NAMESPACE NAME: labelled as Prometheus; its port 9090 leads to KUBE_PROMETHEUS_PORT.
kube_service() {
    kube_pod "$1" "$2" none 0 . '.podIP = "203.0.113.1"' &&
        kube_create "/api/v1/namespaces/$1/services" "$2" '.spec.ports = [{port: 9090}] |
            .metadata.labels["kubernetes.io/name"] = "Prometheus"' &&
        kube_create "/api/v1/namespaces/$1/endpoints" "$2" ".subsets = [{
            ports: [{port: $KUBE_PROMETHEUS_PORT}], addresses: [{ip: \"203.0.113.1\",
            targetRef: {kind: \"Pod\", namespace: \"$1\", name: \"$2\"}}]}]"
}

# kube_prometheus: starts one, on any data that is in KUBE_DIR/prometheus.
kube_prometheus() {
    kube_start prometheus prometheus --config.file=/dev/null \
        --storage.tsdb.path="$KUBE_DIR/prometheus" \
        --web.listen-address="127.0.0.1:$KUBE_PROMETHEUS_PORT"
    wait_until 60 curl -fso /dev/null "http://127.0.0.1:$KUBE_PROMETHEUS_PORT/-/ready"
}

# Dynamic Resource Allocation, in the version DRA_VERSION of its API, or else v1.

# kube_slice NAME NODE DEVICES [JQ-FILTER]: the pool has the node's name. DEVICES is a jq object, from
# the name of each to its attributes.
kube_slice() {
    kube_create "/apis/resource.k8s.io/${DRA_VERSION:-v1}/resourceslices" "$1" ".spec = {driver: \"gpu.nvidia.com\",
        nodeName: \"$2\", pool: {name: \"$2\", generation: 2, resourceSliceCount: 1},
        devices: ($3 | to_entries | map({name: .key} + ({attributes: (.value | map_values({string: .}))} |
            if env.DRA_VERSION == \"v1beta1\" then {basic: .} else . end)))} | ${4:-.}"
}

# kube_claim NAMESPACE NAME POOL DEVICES [RESULT-JQ-FILTER [PODS]]: allocated, and reserved for so
# many pods. DEVICES has their names, with spaces between them.
kube_claim() {
    local claims=/apis/resource.k8s.io/${DRA_VERSION:-v1}/namespaces/$1/resourceclaims
    kube_create "$claims" "$2" '.spec.devices.requests = [{name: "gpu"} + ({deviceClassName: "gpu.nvidia.com"} |
        if env.DRA_VERSION == "v1beta1" then . else {exactly: .} end)]' || return
    kube_api PATCH "$claims/$2/status" "$(jq -n "{status: {allocation: {devices: {results: (\"$4\" / \" \" |
        map({request: \"gpu\", driver: \"gpu.nvidia.com\", pool: \"$3\", device: .} | ${5:-.}))}},
        reservedFor: [range(${6:-1}) | {resource: \"pods\", name: \"p\\(.)\", uid: \"\\(.)\"}]}}")" >/dev/null
}

# kube_claiming_pod NAMESPACE NAME NODE CLAIM [GPUS [STATUS-JQ-FILTER]]: GPUS are in its limits.
kube_claiming_pod() {
    kube_pod "$1" "$2" "$3" "${5:-0}" ".spec.resourceClaims = [{name: \"gpu\", resourceClaimName: \"$4\"}] |
        .spec.containers[0].resources.claims = [{name: \"gpu\"}]" "${6:-.}"
}
