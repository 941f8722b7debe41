# SPDX-License-Identifier: GPL-2.0-or-later
# What confirms a fault, and what proves that it has ended.
# shellcheck disable=SC2154 # bats sets $output.

load helpers
load incidents

# probes_show "FAULT GPU"...: gpu01 has the next of these at each probe, or no fault for "-".
probes_show() {
    local home=$SANDBOX_DIR/nodes/gpu01 number=0 step
    for step; do
        # shellcheck disable=SC2086 # A fault and its GPU.
        [[ $step == - ]] || sandbox break gpu01 $step
        cp -R "$home/smi" "smi.$((++number))"
        sandbox fix gpu01
    done
    cat >smi <<END
#!/bin/sh
if [ "\$GPU_CHECKER_SYSROOT,\$1" = "$home,-L" ]; then
    echo >>"$PWD/probes"
    cp "$PWD/smi.\$(wc -l <"$PWD/probes")"/* "$home/smi"
fi
exec nvidia-smi "\$@"
END
    chmod +x smi
    config_set probe nvidia_smi "$PWD/smi"
}

# bats test_tags=sanitize
@test "two different faults call for a third probe, and three drain nothing" {
    probes_show 'ecc 0' 'remap-failure 1' 'recovery 2' 'ecc 0' 'remap-failure 1' -
    sweep
    did gpu01 'faulty: *not confirmed*'
    sweep
    did gpu01 'ok: *but not in the second'
    [[ -z $(drained_nodes) && $(wc -l <probes) == 6 && $(mail_count) == 0 ]]
}

@test "the third probe confirms either of the first two" {
    probes_show 'ecc 0' 'remap-failure 1' 'ecc 3'
    sweep
    [[ $(node_reason gpu01) == 'uncorrectable ECC at 0000:7b:00.0 '* && $(wc -l <probes) == 3 ]]
}

@test "another fault of the same GPU confirms, also for the hook" {
    probes_show 'ecc 1' 'lost 1'
    hook gpu01
    [[ $(node_reason gpu01) == 'GPU lost at 0000:3b:00.0 '* ]]
    [[ $(call_count gpu01 dmesg) == 2 ]]
}

@test "the hook's next run confirms only the fault that the last one saw" {
    config_set drain confirm_delay_s 45
    probes_show 'ecc 0' 'remap-failure 1' 'remap-failure 1'
    hook gpu01
    hook gpu01
    [[ -z $(drained_nodes) ]]
    hook gpu01
    [[ $(node_reason gpu01) == 'row remap failed '* ]]
}

@test "a fault that is never confirmed is a warning the third time in a day" {
    for mails in 0 0 1 1; do
        sandbox break gpu01 ecc --once
        sweep
        [[ $(mail_count) == "$mails" ]]
    done
    did gpu01 'warning: *3 times in a day; last: uncorrectable ECC*'
    [[ -z $(drained_nodes) && $(mail_body) == *fault-intermittent* ]]
    sweep_later +25h
    did gpu01 ok
}

# asks_for_reset NODES: as the driver does after an uncontained error.
asks_for_reset() {
    for fault in xid=95 xid=154 recovery; do sandbox break "$1" "$fault" 1; done
}

# bats test_tags=sanitize
@test "a reset that the driver asked for needs no --force, and later lines count" {
    asks_for_reset gpu01
    sandbox break gpu02 xid=95
    sweep
    run -3 gpu_checker resume gpu01
    sandbox fix 'gpu[01-02]' --keep-log
    run -0 gpu_checker resume gpu01
    run -3 gpu_checker resume gpu02
    sweep
    did gpu01 ok
    sandbox break gpu01 xid=95 1
    sweep
    did gpu01 'faulty, drained'
}

@test "the sweep resumes after such a reset without a reboot, unless another fault needs one" {
    quick_resume
    asks_for_reset 'gpu[01-02]'
    sandbox break gpu02 ecc 2
    sandbox break gpu03 xid=95 1
    sandbox break gpu03 recovery 1
    sweep
    asks_for_reset gpu04
    hook gpu04
    sandbox fix all --keep-log
    sweep
    did gpu01 'ok, resumed'
    did gpu02 'ok, kept out: *not rebooted*'
    did gpu03 'ok, resumed'
    did gpu04 'ok, resumed'
    hook gpu04
    sweep
    [[ $(drained_nodes) == gpu02 ]]
    sandbox break gpu03 xid=119 1
    sandbox break gpu04 xid=119 1
    hook gpu04
    sweep
    [[ $(drained_nodes) == 'gpu02 gpu03 gpu04' ]]
}

@test "a hook that never saw the fault counts the lines after the reset" {
    asks_for_reset gpu01
    sandbox fix gpu01 --keep-log
    hook gpu01
    [[ -z $(drained_nodes) ]]
    sandbox break gpu01 xid=119 1
    hook gpu01
    [[ $(drained_nodes) == gpu01 ]]
}

@test "no severity lets a node be resumed whose GPUs were not read" {
    quick_resume
    config_set misc check_timeout_s 3
    config_set findings smi-hang warning gpu-lost warning
    sandbox break 'gpu[01-02]' xid=48
    sweep
    sandbox fix 'gpu[01-02]'
    sandbox uptime 'gpu[01-02]' 1000
    sandbox break gpu01 hang
    sandbox break gpu02 lost 1
    sweep
    did gpu01 'warning, kept out: not all its GPUs could be read'
    did gpu02 'warning, kept out: not all its GPUs could be read'
    run -3 gpu_checker resume 'gpu[01-02]'
    sandbox fix 'gpu[01-02]'
    sweep
    [[ -z $(drained_nodes) ]]
}
