# SPDX-License-Identifier: GPL-2.0-or-later
# ignore_gpus and [findings NAME]. Each node has one GPU more than its GRES, which is to be ignored.
# shellcheck disable=SC2154 # bats sets $output.

load helpers
load incidents

setup_file() { sandbox_up --nodes 10 --feature gpu02=old; }

# bats test_tags=sanitize
@test "an ignored GPU is not judged, however it fails" {
    config_set 'expect defect' ignore_gpus 0000:3b:00.0
    sandbox break all extra
    expect_verdicts 0 sweep <<END
lost xid=79       | ok
lost-reboot       | ok
lost-reset        | ok
lost-new          | ok
lost=0            | ok
lost-calls        | ok
lost-readings     | ok
not-started       | ok
missing off-bus   | ok
ecc xid=48 inforom nvlink-down=18 | ok
END
    run -0 gpu_checker check -v gpu01 gpu09
    [[ $(grep -cE '0000:3b:00.0 +ignored' <<<"$output") == 2 ]]
    run_json 0 check -v gpu01
    [[ $(node_json gpu01 '[.found, (.gpus[] | select(.ignored).pci)] | join(" ")') == '4 0000:3b:00.0' ]]
}

@test "the other GPUs are judged in full, and the count is the GRES" {
    config_set 'expect defect' nodes 'gpu[01-04]' ignore_gpus 0000:3b:00.0
    sandbox break 'gpu[01-03],gpu05' extra
    sandbox break 'gpu[01-05]' lost 1
    sandbox break gpu01 ecc 3
    sandbox break gpu02 lost 2
    sandbox break gpu03 missing 2
    run_json 2 check 'gpu[01-05]'
    has_verdict gpu01 'faulty ecc-uncorrectable'
    has_verdict gpu02 'faulty gpu-lost' 0000:5b:00.0
    has_verdict gpu03 'faulty gpu-missing' '3 of 4'
    has_verdict gpu04 'faulty gpu-missing' 'the GRES must leave out'
    has_verdict gpu05 'faulty gpu-lost'
}

@test "a lost GPU is known by its serial to the sweep and to the hook, and its node can return" {
    serial=$(serial_of gpu01 1)
    sandbox break gpu01 extra
    sweep
    hook gpu01
    sandbox break gpu01 lost 1
    sweep
    [[ $(drained_nodes) == gpu01 ]]
    config_set 'expect defect' ignore_gpus "$serial"
    run -0 gpu_checker resume gpu01
    hook gpu01
    sweep
    did gpu01 ok
    sandbox fix gpu01 lost
    sandbox break gpu01 missing 1
    sandbox break gpu01 xid=79 1
    sweep
    did gpu01 ok
    [[ -z $(drained_nodes) ]]
}

# bats test_tags=sanitize
@test "[findings NAME] applies to its nodes, after [findings], and both are saved as evidence" {
    config_set 'findings by name' nodes gpu01 remap-pending fault
    config_set 'findings by feature' features old remap-pending ignore
    config_set findings remap-pending note
    config_set 'expect display' ignore_gpus '*display*'
    expect_verdicts 2 check 'gpu[01-03]' <<END
remap-pending display | faulty remap-pending
remap-pending display | ok
remap-pending display | ok remap-pending
END
    for node in gpu01 gpu02; do gpu_checker probe $node >$node.evidence; done
    run_json 0 check --from gpu02.evidence
    has_verdict gpu02 ok
    GPU_CHECKER_CONFIG=/dev/null run_json 2 check --from gpu01.evidence
    has_verdict gpu01 'faulty remap-pending'
}
