#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# API servers that have only a beta version of Dynamic Resource Allocation, or none.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load usage
load prometheus
load kubernetes

teardown_file() { :; }

setup_file() {
    command -v prometheus >/dev/null || { skip_file "Prometheus is not installed" && return; }
    local now=$EPOCHSECONDS
    series 'DCGM_FI_DEV_GPU_UTIL{UUID="GPU-a"}' $((now - 25200)) $((now + 900)) 80 | prometheus_fill "$BATS_FILE_TMPDIR"
}

setup() {
    skip_with_file
    cd "$BATS_TEST_TMPDIR" || return
    export GPU_CHECKER_CONFIG=$PWD/gpu-checker.ini
    : >gpu-checker.ini
}

teardown() {
    printf '%s\n' "${output-}" "${stderr-}"
    kube_down
}

# serve [VERSION]
serve() {
    export DRA_VERSION=${1-}
    kube_up "--runtime-config=resource.k8s.io/v1=false${1:+,resource.k8s.io/$1=true}"
    kube_require
    cp -r "$BATS_FILE_TMPDIR/data" "$KUBE_DIR/prometheus"
    kube_prometheus
    config_set kubernetes server "$KUBE_SERVER" token_file "$KUBE_DIR/token" ca_file "$KUBE_DIR/ca.crt"
    config_set prometheus url "http://127.0.0.1:$KUBE_PROMETHEUS_PORT"
    config_set misc state_dir "$PWD/state"
}

jobs_json() { run -0 --separate-stderr gpu_checker jobs --kubernetes --json "$@"; }

claims_are_read_in() {
    serve "$1"
    kube_node gpu01 0
    kube_slice gpus gpu01 '{"gpu-0": {uuid: "GPU-a"}}'
    kube_claim gpu-checker one gpu01 gpu-0
    kube_claiming_pod gpu-checker pod gpu01 one
    jobs_json gpu01
    [[ -z $stderr ]]
    verdicts_are gpu-checker/pod=busy
}

@test "claims are read in v1beta1" { claims_are_read_in v1beta1; }
@test "claims are read in v1beta2" { claims_are_read_in v1beta2; }

# bats test_tags=sanitize
@test "a server without that API gives a warning only once a pod has a claim" {
    serve
    kube_node gpu01 1
    jobs_json gpu01
    [[ -z $stderr ]]
    kube_claiming_pod gpu-checker pod gpu01 one
    jobs_json gpu01
    [[ $stderr == *'ResourceClaims of 1 pod are left out'*'has no resourceclaims in resource.k8s.io'* ]]
    expect .workloads '[]'
}
