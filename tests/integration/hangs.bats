# SPDX-License-Identifier: GPL-2.0-or-later
# An nvidia-smi that hangs, is slow or never stops printing.

load helpers

# A stuck call is marked with its node's name, which no other suite should share.
setup_file() { sandbox_up --nodes 4 --prefix hng; }

@test "a hang is a fault, and the probe leaves no process behind" {
    config_set misc check_timeout_s 5
    expect_verdicts 2 check 'hng[01-04]' <<END
hang        | faulty smi-hang | nvidia-smi -L
hang-query  | faulty smi-hang | nvidia-smi -q -x
hang xid=79 | faulty smi-hang gpu-off-bus
            | ok
END
    wait_until 10 stuck_calls_are 0 all
}

@test "a hang that ignores signals costs one call, and no second one is started" {
    config_set misc check_timeout_s 5
    config_set nodes partitions_to_check '' include_nodes 'hng[01-02]'
    expect_verdicts 0 sweep <<END
hang-unkillable | faulty smi-hang
                | ok
END
    [[ $(drained_nodes) == hng01 ]]
    run_json 2 check hng01
    has_verdict hng01 'faulty smi-hang' 'still stuck'
    [[ $(call_count hng01 nvidia-smi) == 1 ]]
}

@test "a hang delays no other node" {
    config_set misc check_timeout_s 600
    config_set ssh fanout 2
    sandbox break hng01 hang
    gpu_checker check >screen 3>&- &
    others_are_done() { [[ $(call_count all dmesg) == 3 ]]; }
    wait_until 60 others_are_done
    # That kills the call, which leaves the node unknown.
    sandbox fix hng01
    exits 3 wait $!
    grep '^4 nodes: 3 ok' screen
}

@test "output without end, a child that keeps the pipe open and a slow call all finish" {
    config_set misc check_timeout_s 40
    expect_verdicts 3 check 'hng[01-03]' <<END
endless    | unknown | over the limit
holds-pipe | ok
slow=11    | warning smi-slow
END
}

@test "a hang in one sandbox does not count for a node of the same name in another" {
    config_set misc check_timeout_s 5
    sandbox break hng01 hang-unkillable
    run_json 2 check hng01
    (
        sandbox_up --nodes 1 --prefix hng
        trap sandbox_down EXIT
        config_set misc check_timeout_s 5
        gpu_checker check hng01
    )
}
