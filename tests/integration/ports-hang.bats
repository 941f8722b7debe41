# SPDX-License-Identifier: GPL-2.0-or-later
# A read of a port that does not return.
# shellcheck disable=SC2154 # bats sets $output.

load helpers
load incidents

setup_file() { sandbox_up --nodes 3 --ports; }

@test "a read that blocks leaves the GPUs' verdict, and no second one starts while it is stuck" {
    strace -o /dev/null true || skip 'tracing is forbidden, so no process can outlive SIGKILL'
    sandbox break all port-blocks 1
    sandbox break gpu02 lost 2
    sandbox break gpu03 adapter-health 1
    gpu_checker sweep --json >result.json 3>&- &
    for node in gpu01 gpu02 gpu03; do
        wait_until 30 stuck_calls_are 1 "$node"
        sandbox pin "$(sandbox stuck "$node")"
    done
    wait $!
    has_verdict gpu01 'warning port-unreadable' 'mlx5_1 port 1 (0000:37:00.0) gave no answer within 10 s'
    has_verdict gpu02 'faulty gpu-lost port-unreadable' 'an earlier read is stuck'
    has_verdict gpu03 'faulty adapter-failed port-unreadable'
    [[ $(drained_nodes) == 'gpu02 gpu03' ]]
    stuck_calls_are 3 all
    run_json 1 check gpu01
    has_verdict gpu01 'warning port-unreadable' 'an earlier read is stuck'
    stuck_calls_are 1 gpu01
    sandbox fix gpu01
    run -0 gpu_checker check gpu01
}
