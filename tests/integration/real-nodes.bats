# SPDX-License-Identifier: GPL-2.0-or-later
# What the probe makes of the PCI bus, NVIDIA's services, and nodes of other kinds.
# shellcheck disable=SC2154 # bats sets $output.

load helpers
load incidents

setup_file() { sandbox_up --nodes 9 --mig gpu09; }

# The probe as a sweep sends it, run on gpu01 with that shell and awk.
check_with() {
    mkdir -p tools && ln -sf "$(command -v "$2")" tools/awk
    gpu_checker probe --script | sandbox on gpu01 sh -c "PATH=$PWD/tools:\$PATH exec $1" >evidence
    run_json "$3" check --from evidence --gpus 4
    jq '.nodes[0].name = "gpu01"' result.json >named.json && mv named.json result.json
}

@test "trouble with the probe's own calls is unknown, and so are another maker's GPUs" {
    expect_verdicts 0 sweep <<END
killed      | unknown | status 137
no-memory   | unknown | Insufficient Memory
sudo-fails  | unknown | a password is required
not-in-xml  | unknown | lists GPU 1, but -q -x leaves it out
amd         | unknown | AMD
intel       | unknown | Intel
amd no-smi  | unknown | AMD
no-driver   | faulty driver-not-loaded
END
    [[ $(drained_nodes) == gpu08 ]]
}

# bats test_tags=sanitize
@test "a missing GPU has its address, and is off the bus or was not started" {
    sweep
    expect_verdicts 0 sweep <<END
missing        | faulty gpu-missing | ) is off the bus
dead-on-bus    | faulty gpu-missing | ) is off the bus
unlisted       | faulty gpu-missing | ) is on the bus, but was not started
vfio           | faulty gpu-missing | bound to another driver
missing no-bus | faulty gpu-missing | ) was seen before, and is gone
no-bus         | ok
END
    [[ $(jq -r '[.nodes[].findings[].gpu.pci] | unique[]' result.json) == 0000:3b:00.0 ]]
    [[ $(node_reason gpu01) == '3 of 4 GPUs found [gpu-checker:gpu-missing]' ]]
}

@test "each shell and awk finds a dead GPU in sysfs, and a B200's bridge" {
    for fault in b200 no-fabric-manager dead-on-bus; do sandbox break gpu01 "$fault" 1; done
    for tools in 'dash mawk' 'bash gawk' 'busybox\ sh busybox'; do
        # shellcheck disable=SC2162 # The backslash keeps two words together.
        read shell awk <<<"$tools"
        check_with "$shell" "$awk" 2
        has_verdict gpu01 'faulty gpu-missing fabric-manager-down' '0000:3b:00.0 is off the bus'
    done
}

# bats test_tags=slurm
@test "a display adapter does not stand in for a GPU of the GRES's type, nor needs NVLinks" {
    config_set 'expect all' nvlinks 18
    expect_verdicts 2 check 'gpu[01-05]' <<END
display                    | ok gpu-extra
display missing            | warning gpu-type-missing | 3 of 4 GPUs found, of the type h100
display vfio               | warning gpu-type-missing
display unlisted           | faulty gpu-missing | 0000:3b:00.0 is on the bus
display not-started no-bus | faulty gpu-missing | 0000:3b:00.0 is on the bus
END
}

@test "a board that is gone is a warning for a week, though a spare makes up the count" {
    serial=$(serial_of gpu01 1)
    sandbox break 'gpu[01-02]' extra
    sweep
    sandbox break 'gpu[01-02]' missing 1
    sweep
    sweep_later +6d
    did gpu01 "warning: GPU 0000:3b:00.0 (serial $serial) is off the bus*"
    [[ $(mail_count) == 1 && $(mail_body) == *"$serial"* ]]
    sandbox fix gpu02 missing
    sweep_later +6d
    did gpu02 ok
    sweep_later +8d
    did gpu01 ok
    [[ $(gpu_checker history --json gpu01 | jq '[.placements[].until | values] | length') == 1 ]]
    [[ -z $(drained_nodes) ]]
}

@test "a GPU in MIG mode with no instances counts as none, and is not rebooted" {
    quick_resume reboot true
    sandbox break gpu09 mig-empty
    run_json 0 sweep
    has_verdict gpu09 'faulty gpu-missing' 'create the MIG instances'
    [[ $(node_json gpu09 '[.found, .findings[0].remedy] | join(" ")') == '3 none' ]]
    sweep
    did gpu09 'faulty, kept out'
    sandbox fix gpu09
    sweep
    did gpu09 'ok, resumed'
}

@test "NVSwitches need a fabric manager, where the probe can see whether one runs" {
    quick_resume
    expect_verdicts 0 sweep <<END
a100 no-fabric-manager         | faulty fabric-manager-down
no-fabric-manager              | warning fabric-manager-down
b200 no-fabric-manager         | warning fabric-manager-down
a100                           | ok
b200                           | ok
a100 no-fabric-manager hidepid | ok reading-missing | cannot see the host's processes
a100 no-fabric-manager no-bus  | ok
END
    [[ $(drained_nodes) == gpu01 && $(mail_body) == *'systemctl restart nvidia-fabricmanager'* ]]
    sandbox fix gpu01 no-fabric-manager
    sweep
    did gpu01 'ok, resumed'
}

@test "the readings that the node's filters could drop arrive" {
    expect_verdicts 2 check 'gpu[01-03]' <<END
unlicensed          | warning vgpu-unlicensed
sxid-nonfatal=22013 | ok sxid-nonfatal
sxid-nonfatal=26002 | faulty sxid-fatal
END
}

# bats test_tags=sanitize
@test "a corrupt infoROM is found within a day, with one more call a day" {
    table_calls() { sandbox calls gpu01 | grep -c 'nvidia-smi *$' || no_answer; }
    sweep
    sandbox break gpu01 inforom 1
    sandbox break gpu02 hostile-name
    sweep
    did gpu01 ok
    [[ $(table_calls) == 1 ]]
    sweep_later +21h
    sweep_later +22h
    did gpu01 'warning: GPU 1 (0000:3b:00.0) has a corrupt infoROM'
    did gpu02 ok
    [[ $(table_calls) == 2 && $(mails_with infoROM) == 1 ]]
    run_json 1 check gpu01
    has_verdict gpu01 'warning inforom-corrupt'
}

# bats test_tags=sanitize
@test "nodes whose dmesg stops working get one notice together, and stay ok" {
    sandbox break gpu04 log-unreadable
    sweep
    sandbox break 'gpu[01-03]' log-unreadable
    for _ in 1 2 3; do sweep; done
    did gpu01 ok
    [[ $(mail_count) == 1 && $(mail_header Subject) == *'gpu[01-03] kernel log unreadable'* ]]
    [[ $(mail_body | grep -c 'Operation not permitted') == 1 && $(mail_body) != *gpu04* ]]
}
