#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Pods with GPUs from Dynamic Resource Allocation, on a real API server under the shipped RBAC.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load usage
load prometheus
load kubernetes

# gpu UUID PERCENT [POD [LABELS [METRIC]]]: POD is of the namespace lab.
gpu() {
    series "${5:-DCGM_FI_DEV_GPU_UTIL}{UUID=\"$1\",gpu=\"3\"${3:+,namespace=\"lab\",pod=\"$3\",Hostname=\"gpu01\"}${4:+,$4}}" \
        $((NOW - 25200)) $((NOW + 900)) "$2"
}

write_series() {
    gpu GPU-busy 80
    gpu GPU-idle 0
    gpu GPU-of-an-earlier-pod 0 busy
    gpu GPU-old-generation 0
    gpu GPU-shared 70 sharer-1
    gpu GPU-extended 60
    gpu GPU-mixed 90
    gpu GPU-of-the-plugin 50 mixed
    gpu GPU-unlisted 0
    gpu GPU-labelled 40 labelled
    gpu GPU-parent 0
    gpu GPU-parent 0.5 mig 'GPU_I_ID="2"' DCGM_FI_PROF_GR_ENGINE_ACTIVE
    gpu MIG-own 0.25 '' 'GPU_I_ID="5"' DCGM_FI_PROF_GR_ENGINE_ACTIVE
    gpu GPU-plain 0 plain
    gpu GPU-pair 0
    gpu GPU-part 0
    gpu "$(gpu_uuid gpu01 1)" 0
    gpu "$(gpu_uuid gpu01 2)" 30
}

write_objects() {
    local name
    kube_node gpu01 0 ".status.addresses[0].address = \"$(head -n 1 "$SANDBOX_DIR/ssh/addresses")\""
    kube_node network 0
    kube_slice network network '{"nic-0": {uuid: "GPU-idle"}}' '.spec.driver = "dra.net"'
    kube_slice whole gpu01 '(["busy", "idle", "shared", "extended", "mixed", "pair", "part", "silent"] |
        map({key: ., value: {type: "gpu", uuid: "GPU-\(.)", productName: "NVIDIA H100"}}) | from_entries)'
    kube_slice more gpu01 '{mig: {type: "mig", uuid: "MIG-a", parentUUID: "GPU-parent", profile: "3g.40gb"},
        "mig-blind": {type: "mig", parentUUID: "GPU-parent", profile: "1g.10gb"},
        "mig-own": {"gpu.nvidia.com/uuid": "MIG-own", profile: "1g.10gb"}, odd: {uuid: "GPU-idle|.*"},
        real: {uuid: "'"$(gpu_uuid gpu01 1)"'"}}'
    kube_slice zz-old gpu01 '{busy: {uuid: "GPU-old-generation"}}' '.spec.pool.generation = 1'

    kube_namespace lab '.metadata.annotations["gpu-checker/mail"] = "lab@example.org"'
    for name in busy unlisted labelled mig mig-blind mig-own odd silent; do
        kube_claim lab $name gpu01 $name
        kube_claiming_pod lab $name gpu01 $name
    done
    kube_claim lab idle-gpu-x7k2p gpu01 idle
    kube_pod lab idle gpu01 0 '.spec.resourceClaims = [{name: "gpu", resourceClaimTemplateName: "one"}]' \
        '.resourceClaimStatuses = [{name: "gpu", resourceClaimName: "idle-gpu-x7k2p"}]'
    kube_claim lab shared gpu01 shared . 2
    for name in sharer-{1,2}; do kube_claiming_pod lab "$name" gpu01 shared; done
    kube_claim lab extended gpu01 extended
    kube_pod lab extended gpu01 1 . '.extendedResourceClaimStatus = {resourceClaimName: "extended",
        requestMappings: [{containerName: "main", resourceName: "nvidia.com/gpu", requestName: "gpu"}]}'
    kube_claim lab mixed gpu01 mixed
    kube_claiming_pod lab mixed gpu01 mixed 1
    kube_claim lab domain gpu01 idle '.driver = "compute-domain.nvidia.com"'
    kube_claiming_pod lab domain gpu01 domain
    kube_claiming_pod lab plain gpu01 domain 1
    kube_claiming_pod lab claim-has-gone gpu01 absent

    kube_namespace admin '.metadata.labels["resource.kubernetes.io/admin-access"] = "true"'
    kube_claim admin busy gpu01 'busy idle' '.adminAccess = true'
    kube_claiming_pod admin watcher gpu01 busy

    kube_namespace team
    kube_claim team pair gpu01 pair . 2
    kube_claiming_pod team one gpu01 pair
    kube_claiming_pod team other gpu01 pair
    kube_claim team part gpu01 part '.shareID = "11111111-2222-4333-8444-555555555555"'
    kube_claiming_pod team part gpu01 part
    kube_namespace plain
    kube_pod plain plain gpu01 1
    kube_service gpu-checker prometheus
}

setup_file() {
    command -v prometheus >/dev/null || { skip_file "Prometheus is not installed" && return; }
    kube_up --feature-gates=DRAExtendedResource=true,DRAConsumableCapacity=true
    [[ -n ${KUBE_DIR-} ]] || return 0
    sandbox_up --nodes 1
    export NOW=$(($(date +%s) + 60)) SLURM_CONF=$BATS_FILE_TMPDIR/no-slurm.conf
    write_series | prometheus_fill "$BATS_FILE_TMPDIR/main"
    mv "$BATS_FILE_TMPDIR/main/data" "$KUBE_DIR/prometheus"
    kube_prometheus
    write_objects
}

teardown_file() {
    kube_down
    sandbox_down
}

setup() {
    skip_with_file
    kube_require
    cd "$BATS_TEST_TMPDIR" || return
    config_set kubernetes server "$KUBE_SERVER" token_file "$KUBE_DIR/token" ca_file "$KUBE_DIR/ca.crt"
    config_set misc state_dir "$PWD/state"
}

teardown() { printf '%s\n' "$(jq -c . <<<"${output-}" 2>/dev/null || echo "${output-}")" "${stderr-}"; }

# jobs_json STATUS [OPTION...]
jobs_json() { run "-$1" --separate-stderr at "$NOW" jobs --kubernetes --json "${@:2}"; }

# lack NAME RESOURCES: uses a new account, which has the shipped role without those (a jq list).
lack() {
    kube_create /apis/rbac.authorization.k8s.io/v1/clusterroles "$1" ".rules = $(kube_api GET \
        /apis/rbac.authorization.k8s.io/v1/clusterroles/gpu-checker |
        jq -c ".rules | map(.resources -= $2 | select(.resources != []))")"
    kube_create /api/v1/namespaces/gpu-checker/serviceaccounts "$1" .
    kube_admin create clusterrolebinding "$1" --clusterrole="$1" --serviceaccount="gpu-checker:$1"
    kube_token gpu-checker "$1" >token
    chmod 600 token
    config_set kubernetes token_file "$PWD/token"
    wait_until 20 curl -fso /dev/null --cacert "$KUBE_DIR/ca.crt" --oauth2-bearer "$(<token)" "$KUBE_SERVER/api/v1/nodes"
}

# bats test_tags=sanitize
@test "a pod has the GPUs of its claims, and no other driver's devices, nor those that it only watches" {
    jobs_json 0 --no-probe
    [[ -z $stderr ]]
    expect '[.workloads[].id | select(test("domain|gone|watcher"))]' '[]'
    verdicts_are lab/{busy,sharer-1,sharer-2,extended,mixed,labelled,mig,mig-own}=busy lab/{idle,plain}=idle \
        lab/{unlisted,mig-blind,odd,silent}=unknown
    expect_job lab/busy '[.gpu_hours, (.gpus[] | .uuid, .index, .model, .mean_percent)] | .[0] |= round' \
        '[24,"GPU-busy",3,"NVIDIA H100",80]'
    expect_job lab/extended '[.gpus[].uuid]' '["GPU-extended"]'
    expect_job lab/mixed '[.gpus[] | .uuid, .mean_percent]' '["GPU-mixed",90,"GPU-of-the-plugin",50]'
    expect_job lab/mig '[.gpus[].mean_percent, (.gpu_hours / 24 * 7 | round)]' '[50,3]'
    expect_job lab/mig-own '[.gpus[].mean_percent]' '[25]'
}

# bats test_tags=sanitize
@test "idle pods with claims get mail, and a shared claim's GPU is counted once as waste" {
    jobs_json 0 -n lab --no-probe --notify
    [[ $(mail_header Subject) == 'Idle GPUs in your pods lab/idle, lab/plain' ]]
    jobs_json 0 -n team --record
    [[ -z $stderr ]]
    verdicts_are team/{one,other,part}=idle
    expect '[.workloads[].gpu_hours | values | round]' '[12,12]'
    run -0 at "$NOW" jobs --waste --by namespace --json
    expect '.namespaces[] | select(.namespace == "team") | [.held_gpu_hours, .idle_gpu_hours | round]' '[24,6]'
}

# bats test_tags=sanitize
@test "a node with only ResourceSlices is probed, and its checkpoint adds to a pod's claims" {
    local file=$SANDBOX_DIR/nodes/gpu01/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint
    run -0 gpu_checker ps --kubernetes gpu01
    run -3 gpu_checker ps --kubernetes network
    [[ $output == *"no GPU node 'network'"* ]]
    kube_namespace both
    kube_claim both real gpu01 real
    kube_claiming_pod both pod gpu01 real 1
    mkdir -p "${file%/*}"
    kube_api GET /api/v1/namespaces/both/pods/pod | jq -c --arg device "$(gpu_uuid gpu01 2)" '{Data: {PodDeviceEntries: [{
        PodUID: .metadata.uid, ContainerName: "main", ResourceName: "nvidia.com/gpu", DeviceIDs: {"-1": [$device]}}]}}' >"$file"
    jobs_json 0 -n both
    expect_job both/pod '[.gpus[].mean_percent] | sort' '[0,30]'
    kube_api DELETE '/api/v1/namespaces/both/pods/pod?gracePeriodSeconds=0'
}

# bats test_tags=sanitize
@test "a role that cannot list claims leaves them out, and is warned only where pods have some" {
    lack earlier '["resourceclaims", "resourceslices"]'
    jobs_json 0 -n lab --no-probe
    [[ $stderr == *'ResourceClaims of 16 pods are left out'*'cannot list resourceclaims'*'(403)'*rbac.yaml ]]
    expect '[.workloads[].id]' '["lab/extended","lab/mixed","lab/plain"]'
    verdicts_are lab/plain=idle lab/extended=unknown
    run -3 gpu_checker ps --kubernetes -n plain gpu01
    [[ $output == "gpu-checker: Kubernetes has no GPU node 'gpu01'" ]]
    jobs_json 0 -n plain --no-probe
    [[ $stderr != *laim* ]]
    expect '[.workloads[].id]' '["plain/plain"]'
}

@test "without the slices, a pod is judged by the labels of its series, or is unknown" {
    lack partly '["resourceslices"]'
    jobs_json 0 -n lab --no-probe
    [[ $stderr == *'have no UUIDs'*'cannot list resourceslices'*rbac.yaml ]]
    verdicts_are lab/{idle,sharer-2,extended}=unknown lab/{sharer-1,labelled}=busy
}
