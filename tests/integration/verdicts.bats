# SPDX-License-Identifier: GPL-2.0-or-later
# What a probe over SSH makes of a node's GPU count, driver and nvidia-smi.

load helpers

setup_file() { sandbox_up --nodes 12 --mig 'gpu[11-12]'; }

@test "a lost GPU is named in every wording, whatever the exit status" {
    expect_verdicts 2 check 'gpu[01-10]' <<END
lost             | faulty gpu-lost
lost=0           | faulty gpu-lost
lost-reboot      | faulty gpu-lost
lost-reset       | faulty gpu-lost | reset
lost-not-found=6 | faulty gpu-lost
lost-470         | faulty gpu-lost
lost-new=0       | faulty gpu-lost
lost-calls       | faulty gpu-lost
lost-readings    | faulty gpu-lost
unknown-readings | faulty gpu-lost
END
    [[ $(jq -r '[.nodes[].findings[].gpu.pci] | unique[]' result.json) == 0000:3b:00.0 ]]
}

@test "missing GPUs and each failure of the driver have their names" {
    expect_verdicts 2 check 'gpu[01-09]' <<END
missing      | faulty gpu-missing | 3 of 4 GPUs found
no-devices   | faulty gpu-missing | 0 of 4 GPUs found
no-driver    | faulty driver-not-loaded
mismatch     | faulty driver-mismatch
mismatch-470 | faulty driver-mismatch
no-library   | faulty driver-library-missing
failing      | faulty smi-failed | Unknown Error
extra        | ok gpu-extra | 5 GPUs found, 4 expected
miscounted   | ok attached-count
END
}

@test "what says nothing about the GPUs is unknown, and drains nothing" {
    expect_verdicts 0 sweep <<END
exit=2  | unknown | status 2
exit=4  | unknown | Insufficient Permissions
exit=17 | unknown | blocked by the operating system
garbled | unknown | cannot be read
END
    [[ -z $(drained_nodes) ]]
}

@test "a node without nvidia-smi is unknown" {
    config_set probe nvidia_smi /nowhere/nvidia-smi
    run_json 3 check gpu01
    has_verdict gpu01 unknown 'nvidia-smi was not found'
}

# bats test_tags=slurm
@test "MIG devices count as Slurm counts them" {
    sandbox break gpu12 missing 1
    run_json 2 check 'gpu[11-12]'
    has_verdict gpu11 ok '6 GPUs found'
    has_verdict gpu12 'faulty gpu-missing' '5 of 6 GPUs found'
}

@test "soon after a boot, a missing driver, GPU or fabric is unknown, but bad memory is a fault" {
    sandbox uptime 'gpu[01-04]' 100
    expect_verdicts 0 sweep <<END
no-driver      | unknown | boot
missing        | unknown | boot
fabric-waiting | unknown | boot
ecc            | faulty ecc-uncorrectable
END
    [[ $(drained_nodes) == gpu04 ]]
    config_set drain boot_grace_s 60
    run_json 0 sweep
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03 gpu04' ]]
}
