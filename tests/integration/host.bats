# SPDX-License-Identifier: GPL-2.0-or-later
# The PCI bus, host memory, drives, mounts and the kernel's lines about them.
# shellcheck disable=SC2154 # bats sets $output.

load helpers
load incidents

setup_file() { sandbox_up --nodes 9 --ports; }

# bats test_tags=sanitize
@test "the PCI bus counts only on the path of a GPU, an NVSwitch or a fabric adapter" {
    sweep && sweep && sweep
    expect_verdicts 0 sweep <<END
aer-unrelated         | ok
aer-fatal             | warning pcie-fatal | above GPU (0000:3b:00.0) logged a fatal PCIe error, and the device shows no fault
aer-fatal lost        | faulty gpu-lost pcie-fatal
containment garbled   | unknown pcie-fatal
aer-adapter port-down | faulty pcie-fatal port-down | above mlx5_1 port 1 (0000:37:00.0)
aer-nonfatal          | warning pcie-nonfatal
aer-corrected=3       | ok pcie-corrected
nvswitch-missing      | faulty nvswitch-missing | 3 of 4 NVSwitches found on the PCI bus; seen before and gone: 0000:08:00.0
nvswitch-dead         | faulty nvswitch-missing | NVSwitch (0000:05:00.0) has fallen off the bus
END
    [[ $(node_reason gpu05) == 'fatal PCIe error at 0000:33:02.0 [gpu-checker:pcie-fatal]' ]]
    sandbox break gpu07 aer-corrected=3 1
    run_json 0 sweep
    has_verdict gpu07 'warning pcie-errors-rising' '6 more'
}

# bats test_tags=sanitize
@test "memory, drives, adapters' firmware, UVM and mounts" {
    config_set 'expect all' mounts '/scratch/, /home'
    sweep
    expect_verdicts 0 sweep <<END
memory-ue                    | faulty host-memory-uncorrected | CPU_SrcID#0_MC#0_Chan#1_DIMM#0
memory-ue-unlogged           | faulty host-memory-uncorrected | CPU_SrcID#0_MC#0_Chan#1_DIMM#0
memory-apei                  | faulty host-memory-uncorrected | A5 (host memory)
memory-ce memory-apei-corrected | ok host-memory-corrected
memory-ce=400 nvme-spare-dead adapter-recovered | warning host-memory-failing nvme-warning adapter-warning
nvme-dead                    | faulty nvme-failed | nvme0 has been disabled by the kernel, and holds /scratch
adapter-fatal uvm-fatal      | faulty uvm-fatal adapter-failed | mlx5_1 port 1 (0000:37:00.0)
unmounted                    | faulty mount-missing | /scratch is not mounted
read-only=/home              | faulty mount-read-only | /home is mounted read-only
END
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03 gpu06 gpu07 gpu08 gpu09' ]]
    for node in gpu02 gpu08; do
        gpu_checker probe "$node" >evidence
        run -2 env -i "$GPU_CHECKER" check --from evidence
    done
    config_set 'expect all' mounts scratch
    run -3 gpu_checker check
    [[ $output == *'"scratch" is not the whole path of a mount point'* ]]
}

@test "an upgrade drains nothing for old counters and lines, and any code can be turned off" {
    sandbox break gpu01 memory-ue-unlogged
    for fault in memory-ue nvme-dead adapter-fatal uvm-fatal; do
        sandbox break gpu02 "$fault" --age 90000
    done
    sandbox break gpu03 memory-ue
    config_set findings host-memory-uncorrected ignore
    config_set 'findings old' nodes 'gpu[01-02]' host-memory-uncorrected fault
    sweep
    run_json 0 sweep
    has_verdict gpu01 'warning host-memory-uncorrected'
    has_verdict gpu02 'warning uvm-fatal host-memory-uncorrected nvme-failed adapter-failed'
    has_verdict gpu03 ok
    [[ -z $(drained_nodes) ]]
    sandbox break gpu01 memory-ue-unlogged
    sweep
    did gpu01 'faulty, drained'
}

# bats test_tags=slurm
@test "a reboot ends no memory error, nor a dead drive that is then absent" {
    quick_resume
    sweep
    sandbox break 'gpu[01-03]' memory-ue
    sandbox break gpu04 nvme-dead
    sandbox break gpu05 adapter-fatal
    sweep
    [[ $(mail_body) == *'It stays drained until a person resumes it.'* ]]
    run -3 gpu_checker resume gpu02
    run -0 gpu_checker resume --force gpu02
    undrain gpu03
    sandbox break gpu04 nvme-gone
    sandbox reboot 'gpu[01,04-05]'
    sweep && sweep
    did gpu01 'ok, kept out: for a person to resume: neither a reboot nor time*'
    did gpu02 ok
    did gpu03 ok
    did gpu04 'warning, kept out: the rule nvme-failed has not passed'
    [[ $(drained_nodes) == 'gpu01 gpu04' && $(mails_with 'gpu01 repair not proven') == 1 ]]
    gpu_checker history gpu01 | grep -F 'CPU_SrcID#0_MC#0_Chan#1_DIMM#0'
    run -0 gpu_checker resume gpu01
    sandbox break gpu02 memory-ue-unlogged
    sweep
    [[ $(drained_nodes) == 'gpu02 gpu04' ]]
}

@test "a part that was dead at first sight must be back after the reboot" {
    quick_resume
    sandbox break 'gpu[01-02]' port-down 1
    sandbox break 'gpu[01-04]' adapter-fatal 1
    sandbox break 'gpu[05-06]' nvme-dead
    sandbox break 'gpu[05-06]' nvme-gone
    sandbox break 'gpu[02,06]' uvm-fatal
    hooks gpu03
    sandbox break gpu03 adapter-gone 1
    sweep
    sandbox break gpu02 adapter-gone 1
    sandbox reboot 'gpu[01-06]'
    sweep && sweep
    did gpu01 'warning, kept out: the rule adapter-failed has not passed'
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03 gpu05 gpu06' ]]
    sandbox fix 'gpu[01-06]'
    sweep
    [[ -z $(drained_nodes) ]]
}

@test "in report-only mode too, a reboot does not close a memory error's incident" {
    config_set misc do_drain_nodes false
    sandbox break gpu01 memory-ue
    sweep
    sandbox reboot gpu01
    sweep
    scontrol update nodename=gpu01 state=resume
    wait_until 60 is_back gpu01
    sweep && sweep
    [[ $(events_of gpu01) == 'would drain,repair not proven, waits for a person' ]]
    scontrol update nodename=gpu01 state=drain reason='new DIMM'
    sweep
    undrain gpu01
    sweep
    [[ $(phase_of gpu01) == closed ]]
}

@test "the hook does not drain again for a counter that a person has accepted" {
    hooks gpu01
    sandbox break gpu01 memory-ue-unlogged
    hooks gpu01
    [[ $(drained_nodes) == gpu01 ]]
    undrain gpu01
    hooks gpu01
    has_verdict gpu01 'warning host-memory-uncorrected'
    [[ -z $(drained_nodes) ]]
}

@test "a node with no such hardware and no such files stays ok" {
    config_set 'expect all' mounts /scratch
    sweep && sweep && sweep
    sandbox break gpu01 no-bus
    rm "$SANDBOX_DIR"/nodes/gpu01/proc/{mounts,meminfo,net}
    run_json 0 sweep
    has_verdict gpu01 ok
}

@test "resume --force tells a hook that has not run under the drain" {
    shared_hook gpu01
    sweep
    sandbox break gpu01 memory-ue-unlogged
    sandbox break gpu01 nvswitch-missing
    sweep
    [[ $(drained_nodes) == gpu01 ]]
    run -0 gpu_checker resume --force gpu01
    shared_hook gpu01
    [[ -z $(drained_nodes) ]]
}

@test "the probe follows a drive through RAID and LVM, but not through a mirror" {
    home=$SANDBOX_DIR/nodes/gpu01
    sandbox break gpu01 nvme-spare-dead
    mkdir root && cp -r "$home/sys/" root/sys && cp -rL "$home/proc" root
    mkdir -p root/sys/block/{md0/{md,slaves/nvme1n1p1},dm-2/{dm,slaves/md0}}
    echo '/dev/mapper/vg-data /data ext4 rw 0 0' >>root/proc/mounts
    gpu_checker probe --script >probe.sh
    while read -r -u 4 level name status awk; do
        echo "$level" >root/sys/block/md0/md/level
        echo "$name" >root/sys/block/dm-2/dm/name
        mkdir -p tools && ln -sf "$(command -v "$awk")" tools/awk
        sandbox on gpu01 sh -c "GPU_CHECKER_SYSROOT=$PWD/root PATH=$PWD/tools:\$PATH sh probe.sh" >evidence
        run "-$status" gpu_checker check --from evidence
    done 4<<END
raid0 vg-data 2 mawk
raid0 vg-data 2 gawk
raid0 vg-data 2 busybox
raid1 vg-data 1 mawk
raid0 vg-data_rimage_0 1 mawk
END
}
