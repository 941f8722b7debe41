# SPDX-License-Identifier: GPL-2.0-or-later
# The faults that nvidia-smi -L cannot see, a site's own rules, and saved evidence.
# shellcheck disable=SC2016,SC2154 # Nodes expand the quoted words; bats sets $stderr.

load helpers

setup_file() { sandbox_up --nodes 12 --feature 'gpu[02-03]=sxm' --feature 'gpu[03-04]=new'; }

has_no_controls() { LC_ALL=C exits 1 grep -a $'[\x01-\x08\x0b-\x1f\xff]' "$@"; }

@test "bad readings are faults, and name their GPU by address, UUID and serial" {
    expect_verdicts 2 check 'gpu[01-09]' <<END
reset-readings | faulty gpu-needs-reset
recovery       | faulty recovery-action
ecc            | faulty ecc-uncorrectable
sram-threshold | faulty sram-threshold
unrepairable   | faulty memory-unrepairable
remap-failure  | faulty remap-failed | replace
retired-pages  | faulty retired-pages
fabric-failed  | faulty fabric-failed
fabric-waiting | faulty fabric-not-ready
END
    [[ $(nodes_where '.findings[0].gpu | .pci != "0000:3b:00.0" or .uuid == null') == '' ]]
    sandbox ssh gpu03 nvidia-smi -q -x -i 1 >xml
    grep -F "<uuid>$(node_json gpu03 '.findings[0].gpu.uuid')<" xml
    grep -F "<serial>$(node_json gpu03 '.findings[0].gpu.serial')<" xml
}

@test "warnings and notes drain nothing" {
    expect_verdicts 0 sweep <<END
remap-pending      | warning remap-pending
retirement-pending | warning retirement-pending
hw-slowdown        | warning hw-slowdown
thermal            | warning thermal-slowdown
power-brake        | warning power-brake
ecc-off            | warning ecc-disabled
nvlink-down        | warning nvlink-down
persistence-off    | ok persistence-off
log-unreadable     | ok reading-missing | kernel log
ecc-old            | ok
pcie-narrow        | ok
END
    [[ -z $(drained_nodes) ]]
    sandbox load gpu11 1 90
    run_json 1 check gpu11
    has_verdict gpu11 'warning pcie-narrow'
}

@test "each class of kernel message has its severity" {
    expect_verdicts 2 check <<END
xid=79          | faulty gpu-off-bus
off-bus         | faulty gpu-off-bus
off-bus-3-lines | faulty gpu-off-bus
xid=48          | faulty xid-reset
xid=119         | faulty xid-reset
sxid            | faulty sxid-fatal
sxid-nonfatal   | warning sxid-nonfatal
xid=109         | warning xid-warning
xid=9999        | warning xid-warning
xid=31          | ok xid-application | in process
END
}

@test "an Xid over a day old is a warning if its GPU reads clean" {
    sandbox break 'gpu[01-02]' xid=48 1 --age 90000
    sandbox break gpu03 xid=48 1 --age 80000
    expect_verdicts 2 check 'gpu[01-03]' <<END
    | warning xid-reset | over a day ago
ecc | faulty ecc-uncorrectable xid-reset
    | faulty xid-reset
END
}

# bats test_tags=sanitize
@test "the survivors of a lost GPU are still judged, and -v shows every GPU and rule" {
    sandbox break gpu01 lost 1
    sandbox break gpu01 remap-failure 3
    run_json 2 check -v gpu01
    has_verdict gpu01 'faulty gpu-lost remap-failed'
    [[ $(node_json gpu01 '[.gpus[].answers] | join(" ")') == 'true false true true' ]]
    run -2 gpu_checker check -v gpu01
    [[ $(grep -cE '^ +[0-3] +0000:' <<<"$output") == 4 ]]
    grep -E '^remap-failed +fail' <<<"$output"
    grep -E '^driver-version +unknown' <<<"$output"
    grep -E '^gpu-off-bus +pass' <<<"$output"
}

# bats test_tags=sanitize
@test "no process or file name causes a fault, hides one, or reaches anyone raw" {
    expect_verdicts 0 sweep <<END
hostile-name        | ok
hostile-log         | ok xid-application
hostile-name ecc    | faulty ecc-uncorrectable
hostile-log xid=48  | faulty xid-reset xid-application
hostile-name lost   | faulty gpu-lost
END
    [[ $(drained_nodes) == 'gpu03 gpu04 gpu05' ]]
    exits 2 gpu_checker check -v 'gpu[01-05]' >screen
    for node in gpu02 gpu03; do gpu_checker probe "$node" >>screen; done
    mail_body >>screen
    has_no_controls screen "$SANDBOX_DIR"/logs/*.log
}

@test "a million Xid lines cost little transfer, and hide no fatal line at their start" {
    sandbox break gpu01 xid=79 1
    sandbox break gpu01 log-flood
    gpu_checker probe gpu01 >evidence
    (($(wc -c <evidence) < 100000))
    run_json 2 check --from evidence
    has_verdict gpu01 'faulty gpu-off-bus xid-application' '1000000 times'
}

@test "[findings] sets a severity by code or by Xid number" {
    config_set findings thermal-slowdown fault ecc-uncorrectable warning xid.48 ignore \
        xid.31 fault gpu-missing note
    expect_verdicts 0 sweep <<END
thermal | faulty thermal-slowdown
ecc     | warning ecc-uncorrectable
xid=48  | ok
xid=31  | faulty xid-application
xid=119 | faulty xid-reset
missing | ok gpu-missing
END
    [[ $(drained_nodes) == 'gpu01 gpu04 gpu05' ]]
}

@test "expectations go by host list and by feature" {
    config_set 'expect sxm' features sxm nvlinks 18
    config_set 'expect both' features sxm,new driver_version 1.2
    config_set 'expect listed' nodes 'GPU[05-07]' pcie_width 16 max_temperature_c 70
    config_set 'expect one' nodes gpu08 vbios_version 1.2
    expect_verdicts 2 check 'gpu[01-08]' <<END
nvlink-down | warning nvlink-down
nvlink-down | faulty nvlink-missing nvlink-down
            | warning driver-version
pcie-narrow | ok
pcie-narrow | warning pcie-narrow
thermal     | warning thermal-slowdown too-hot
            | ok
            | warning vbios-version vbios-version vbios-version vbios-version
END
}

# bats test_tags=sanitize
@test "a site's check is a finding like any other" {
    config_set 'check disk' nodes 'gpu[01-02]' severity fault \
        command 'echo "it'\''s \$(full)"; test "${HOME##*/}" = gpu02'
    config_set 'check slow' features sxm,new command 'sleep 600' timeout_s 1
    config_set 'check typo' nodes gpu04 severity fault command no-such-program
    expect_verdicts 0 sweep <<'END'
| faulty check-disk  | it's $(full)
| ok
| warning check-slow | timed out
| warning check-typo | no result
| ok
END
    [[ $(drained_nodes) == gpu01 ]]
    [[ $(node_reason gpu01) == 'disk check failed [gpu-checker:check-disk]' ]]
}

@test "saved evidence gives the same findings, under its configuration or none" {
    config_set 'expect all' nvlinks 16
    config_set 'expect sxm' features sxm nvlinks 18
    config_set 'check mine' nodes gpu04 severity fault command false
    config_set findings thermal-slowdown fault
    expect_verdicts 2 check 'gpu[01-05]' <<END
missing                 | faulty gpu-missing
nvlink-down             | faulty nvlink-missing nvlink-down
lost hostile-log xid=48 | faulty gpu-lost xid-reset xid-application reading-missing
                        | faulty check-mine
hostile-name thermal    | faulty thermal-slowdown
END
    : >empty.ini
    for node in gpu0{1..5}; do
        gpu_checker probe "$node" >evidence
        for config in "$GPU_CHECKER_CONFIG" empty.ini; do
            SLURM_CONF=$PWD/absent exits 2 gpu_checker -c "$config" check --from - --json \
                <evidence >replayed.json
            diff <(jq '.nodes[0]' replayed.json) <(node_json "$node" .)
        done
    done
}

# bats test_tags=sanitize
@test "the evidence of a node that was not reached says so, and damaged evidence is refused" {
    sandbox break gpu01 ssh-refused
    run -3 --separate-stderr gpu_checker probe gpu01
    echo "$output" >evidence
    run_json 3 check --from evidence
    has_verdict gpu01 unknown 'connection refused'
    gpu_checker probe gpu02 >evidence
    run_json 2 check --from evidence --gpus 8
    has_verdict gpu02 'faulty gpu-missing' '4 of 8'
    head -n 30 evidence >short
    run -3 gpu_checker check --from short
    [[ $output == *'short: the evidence is cut short'* ]]
}

# bats test_tags=sanitize
@test "--local takes the count from Slurm or --gpus, and probe --local agrees with it" {
    sandbox break gpu01 missing
    run -2 sandbox on gpu01 "$GPU_CHECKER" check --local
    [[ $output == *'3 of 4 GPUs found'* ]]
    sandbox on gpu01 "$GPU_CHECKER" probe --local >evidence
    run -2 gpu_checker check --from evidence
    run -2 sandbox on gpu01 env SLURM_CONF=/absent "$GPU_CHECKER" check --local --gpus 4
    run -0 sandbox on gpu01 env SLURM_CONF=/absent "$GPU_CHECKER" check --local
    [[ $output == *'3 GPUs found, and the expected count is not known'* ]]
}

# bats test_tags=slurm
@test "--gpus leaves a node its features" {
    config_set 'expect sxm' features sxm nvlinks 18
    sandbox break gpu02 nvlink-down
    run -2 sandbox on gpu02 "$GPU_CHECKER" check --local --gpus 4
}
