# shellcheck shell=sh
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What a node shows of its pods. It is sent after probe.sh, and only with --kubernetes.

# Only root may read the second folder, and then the API server has to name the pod.
list_pod_logs() {
    for folder in containers pods; do
        # shellcheck disable=SC2012 # The kubelet's names are plain.
        ls "${GPU_CHECKER_SYSROOT-}/var/log/$folder" 2>/dev/null | head -n 2000
    done
}

# shellcheck disable=SC2154 # probe.sh sets it.
probe_pod_logs() {
    [ -z "$pids" ] || step pod-logs "$1" reported list_pod_logs
}

# probe_checkpoint LIMIT FILE
probe_checkpoint() {
    step checkpoint "$1" reported head -c 1048576 -- "${GPU_CHECKER_SYSROOT-}$2"
}
