#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# doctor at a site that has a real Kubernetes API server, and no Slurm.

load helpers
load doctor
load kubernetes

setup_file() { kube_up; }
teardown_file() { kube_down; }
teardown() { echo "${output-}"; }

setup() {
    kube_require
    cd "$BATS_TEST_TMPDIR" || return
    export SANDBOX_DIR=$PWD GPU_CHECKER_CONFIG=$PWD/gpu-checker.ini SLURM_CONF=$PWD/absent SLURM_IS_AWAY=1
    umask 077
    cp "$KUBE_DIR/token" token
    : >gpu-checker.ini
    config_set misc state_dir state
}

@test "the token, the certificate and the permissions are each tried" {
    local server=${KUBE_SERVER#https://}
    kube_node gpu1 4
    config_set kubernetes server "$KUBE_SERVER" token_file token
    doctor 3
    said kubernetes failed "$server*=>*ca_file"
    config_set kubernetes ca_file "$KUBE_DIR/ca.crt"
    doctor 0
    said kubernetes ok '1 GPU node, 0 pods'
    said slurm warning "$SLURM_CONF"
    chmod o+r token
    doctor 3
    said secrets failed "$PWD/token"
    chmod o-r token
    kube_create /api/v1/namespaces/gpu-checker/serviceaccounts unbound .
    kube_token gpu-checker unbound >token
    doctor 3
    said kubernetes failed "$server*cannot list pods*=>*rbac.yaml"
    echo wrong >token
    doctor 3
    said kubernetes failed "$server*401*=> renew"
}

@test "a kubeconfig is a secret only if it contains one" {
    config_set kubernetes kubeconfig config
    doctor 3
    said kubernetes failed "$PWD/config"
    kube_config config "{\"tokenFile\": \"$PWD/token\"}"
    chmod o+r config
    doctor 0
    kube_config config "{\"token\": \"$(<token)\"}"
    doctor 3
    [[ $(checks_with failed) == secrets ]]
    said secrets failed "$PWD/config holds credentials"
}

@test "claims that the role may not read are a warning" {
    config_set kubernetes server "$KUBE_SERVER" token_file token ca_file "$KUBE_DIR/ca.crt"
    kube_admin create clusterrole earlier --verb=list --resource=nodes,pods,services
    kube_admin create clusterrolebinding earlier --clusterrole=earlier --serviceaccount=gpu-checker:earlier
    kube_create /api/v1/namespaces/gpu-checker/serviceaccounts earlier .
    kube_token gpu-checker earlier >token
    doctor 0
    [[ $(checks_with warning) != *kubernetes* ]]
    kube_claiming_pod gpu-checker pod gpu1 one
    doctor 0
    said kubernetes warning 'ResourceClaims of 1 pod*cannot list resourceclaims*=>*rbac.yaml'
}
