# SPDX-License-Identifier: GPL-2.0-or-later
# More GPUs than a query to Prometheus lists by name.

load helpers
load usage
load prometheus

setup_file() {
    command -v prometheus >/dev/null || { skip_file "Prometheus is not installed" && return; }
    sandbox_up --nodes 9 --gpus 16
}

setup() {
    skip_with_file
    sandbox_reset
}

teardown() {
    sandbox_report
    prometheus_stop server
}

@test "each of 144 GPUs gets its own series" {
    id=$(sbatch --parsable --nodes=9 --gres=gpu:16 --output=/dev/null --wrap 'exec sleep 600')
    wait_until 60 running_are 1
    zero=$(date +%s)
    for number in {1..9}; do
        "$SANDBOX_DIR/nodes/gpu0$number/bin/nvidia-smi" -L | sed 's/.*UUID: \(.*\))/\1/' | while read -r uuid; do
            series "DCGM_FI_DEV_GPU_UTIL{UUID=\"$uuid\"}" "$zero" "$(minute 30)" $((number * 10))
        done
    done >readings
    prometheus_serve <readings
    jobs_at 30 0 --json
    expect_job "$id" '[.gpus[] | select(.verdict == "busy" and .node == "gpu0\(.mean_percent / 10)")] | length' 144
}
