#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The test command.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load incidents
load load-tests

# bats test_tags=slurm,sanitize
@test "it names the wrong and the slow GPU, by a job or on a drained node, and drains the faulty" {
    burn_test
    sandbox break gpu02 wrong-results 2
    sandbox break gpu03 slow-gpu 1
    scontrol update nodename=gpu04 state=drain reason=burn-in
    run_json 2 test 'gpu[01-04]'
    has_verdict gpu01 ok
    has_verdict gpu02 'faulty test-wrong-result' 'GPU 2 (0000:5b:00.0) computed wrong results in test burn'
    has_verdict gpu03 'warning test-slow' '35000 Gop/s, 30% below the median of 50000 for 4 like GPUs'
    has_verdict gpu04 ok
    [[ $(node_json gpu02 '.findings[0].gpu.serial') == "$(serial_of gpu02 2)" ]]
    [[ $(node_json gpu03 '.findings[0].gpu.pci') == 0000:3b:00.0 ]]
    [[ $stderr == *'gpu01: test burn runs as job '*'gpu01: test burn: passed'* ]]
    [[ $(test_jobs all) == 'gpu01 gpu02 gpu03' && $(folder_count) == 0 ]]
    [[ $(node_reason gpu02) == 'wrong results in a load test at 0000:5b:00.0 [gpu-checker:test-wrong-result]' ]]
    [[ $(node_reason gpu04) == burn-in && $(mails_with 'test gpu02  # once it is repaired') == 1 ]]

    # The findings stand, also in saved evidence.
    run_json 2 check 'gpu[02-03]'
    has_verdict gpu03 'warning test-slow'
    gpu_checker history gpu02 --evidence >evidence
    run_json 2 check --from evidence
    has_verdict gpu02 'faulty test-wrong-result'
    run -0 gpu_checker history "$(serial_of gpu03 1)"
    [[ $output == *gpu03*0000:3b:00.0*burn*passed*35000* ]]
}

@test "a node that is slow as a whole is found among the others, even if it is done first" {
    config_set 'test links' format nccl-tests \
        command "$SANDBOX_DIR/bin/all_reduce_perf; case \$SLURMD_NODENAME in gpu0[23]) sleep 2; esac"
    sandbox break gpu01 slow-gpu 0
    run_json 1 test 'gpu[01-03]'
    has_verdict gpu01 'warning test-slow' 'the node was slow in test links: bus bandwidth at '
    [[ $(nodes_where '.result == "ok"') == 'gpu02 gpu03' ]]
}

@test "a test's fault ends by that test's pass or by a person, and not by a reboot or another test" {
    burn_test
    config_set 'test other' command true
    quick_resume
    sandbox break 'gpu[01-03]' wrong-results 0
    run -2 gpu_checker test 'gpu[01-03]' --name burn
    sandbox fix all
    sandbox reboot gpu01
    run_json 2 test gpu01 --name other
    sweep
    did gpu01 'faulty, kept out'
    run -3 gpu_checker resume gpu01

    run -0 gpu_checker test gpu01 --name burn
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03' ]]
    gpu_checker resume --force gpu02
    undrain gpu03
    sweep
    did gpu01 'ok, resumed'
    did gpu02 ok
    did gpu03 ok
    [[ -z $(drained_nodes) ]]
}

@test "a pass that leaves out the faulty GPU does not end its fault" {
    config_set 'test diag' command "cat '$PWD/output'" format dcgmi
    sandbox break gpu01 wrong-results 2
    sandbox on gpu01 dcgmi diag -r 2 -j >output || true
    run_json 2 test gpu01
    jq 'del(.. | select(.entity_id? == 2)) | del(.. | .test_summary?)' output >others
    mv others output
    run_json 2 test gpu01
    [[ $(runs_of gpu01) == 'manual failed,manual passed' ]]
}

@test "a fault does not end while its GPU is absent, and another test's warning does not keep it" {
    burn_test
    config_set 'test other' command false
    config_set findings test-failed warning
    quick_resume
    sandbox break gpu01 wrong-results 3
    run -2 gpu_checker test gpu01
    sandbox break gpu01 missing 3
    run_json 2 test gpu01 --name burn
    [[ $(jq -r '.tests[].result' result.json) == unknown ]]
    sandbox fix gpu01
    run -2 gpu_checker check gpu01
    run -1 gpu_checker test gpu01 --name burn
    sweep
    did gpu01 'warning, resumed'
}

@test "without its history, resume cannot know that a node has failed a test" {
    burn_test
    sandbox break gpu01 lost
    sweep
    sandbox fix gpu01
    echo damaged >"$(store_file)"
    run -3 gpu_checker resume gpu01
    [[ $output == *'the history cannot be read; --force'* && $(drained_nodes) == gpu01 ]]
}

@test "a run on too few GPUs is unknown, and an ignored GPU is hidden from it" {
    sandbox break gpu01 wrong-results 2
    sandbox on gpu01 gpu_burn 0 | grep -v UUID >four
    # The same with no worker for the last GPU.
    sed -E 's/ - [0-9]+ \([0-9]+ Gflop.s\)( +errors)/\1/; s/- 0( +temps)/\1/; s/Tested 4/Tested 3/; /GPU 3/d' \
        <(tr '\r' '\n' <four) >three
    sed 's/FAULTY/OK/; s/[0-9]*  (WARNING!)/0 /' three >three-ok
    config_set 'test few' format gpu-burn nodes gpu02 command "cat '$PWD/three-ok'"
    config_set 'test rest' format gpu-burn nodes gpu03 \
        command "echo \$CUDA_VISIBLE_DEVICES >'$PWD/visible'; cat '$PWD/three'"
    config_set 'expect seven' nodes gpu03 ignore_gpus 0000:1b:00.0
    config_set findings gpu-missing ignore
    run_json 2 test 'gpu[02-03]'
    has_verdict gpu02 unknown "it tested only 3 of the node's 4 GPUs"
    [[ $(node_json gpu03 '.findings[] | select(.code == "test-wrong-result").gpu.index') == 3 ]]
    [[ $(<visible) == "$(sandbox on gpu03 nvidia-smi -L | grep -o 'GPU-[^)]*' | sed 1d | paste -sd ,)" ]]
}

@test "it reports a failure that a scheduled run has left, and ends one that is only a warning" {
    burn_test every_s 86400 nodes 'gpu[01-02]'
    config_set 'findings lenient' nodes gpu02 test-wrong-result warning
    sandbox break 'gpu[01-02]' wrong-results 0
    sweep
    wait_until 60 tests_have_ended
    sandbox fix gpu01
    run -1 gpu_checker test 'gpu[01-02]'
    [[ $output == *'gpu01: an earlier test burn: failed'* && $(drained_nodes) == gpu01 ]]
    run -0 gpu_checker resume --force gpu02
    run_json 0 check gpu02
}

@test "a history that never saw the test fail does not resume its drain either" {
    burn_test
    quick_resume
    sandbox break gpu01 wrong-results 0
    run -2 gpu_checker test gpu01
    sandbox fix gpu01
    rm "$(store_file)"*
    sweep
    did gpu01 'ok, kept out: *failed a load test*'
    run -0 gpu_checker test gpu01
    sweep
    did gpu01 'ok, resumed'
}

# bats test_tags=sanitize
@test "a test that cannot start, hangs, dies or finds the GPUs busy is unknown, and drains nothing" {
    config_set 'test absent' command /no/such/program nodes gpu01
    config_set 'test hangs' command "timeout 600 sleep 600 & echo \$! >'$PWD/child'; wait" timeout_s 1 nodes gpu02
    config_set 'test typo' command 'cd /no/such/folder && ./check' nodes gpu01
    # shellcheck disable=SC2016
    config_set 'test dies' command 'kill -SEGV $$' nodes gpu01
    config_set 'test fine' command true nodes 'gpu[03-04]'
    start_job gpu03 1
    sandbox process gpu04 0 $$ 500
    run_json 3 test 'gpu[01-04]'
    has_verdict gpu02 unknown 'test hangs gave no result: it hung'
    has_verdict gpu03 unknown 'the node has jobs'
    has_verdict gpu04 unknown 'a GPU is busy'
    [[ $(jq -r '.tests[].detail' result.json) == *'could not start'*'killed by signal 11'* ]]
    has_ended "$(<child)"
    [[ -z $(drained_nodes) && $(folder_count) == 0 ]]
}

@test "after a test that died, a probe decides" {
    held_test
    gpu_checker test gpu01 --json >result.json 3>&- &
    await_held
    sandbox break gpu01 lost
    release 139
    exits 2 wait $!
    [[ $(node_reason gpu01) == 'GPU lost'* && $(runs_of gpu01) == 'manual unknown' ]]
}

@test "an interrupt stops the tests, and a sweep collects those of a command that was killed" {
    held_test
    scontrol update nodename=gpu02 state=drain reason=work
    for node in gpu01 gpu02; do
        rm -f held.pid
        "$GPU_CHECKER" test "$node" 3>&- &
        await_held
        kill -TERM $!
        exits 3 wait $!
        wait_until 20 has_ended "$(<held.pid)"
        [[ $(runs_of "$node") == 'manual gave way' ]]
    done

    # Not even a node that the sweep leaves out is forgotten.
    config_set nodes exclude_nodes gpu03
    rm held.pid
    "$GPU_CHECKER" test gpu03 3>&- &
    await_held
    kill -KILL $!
    release
    collect
    [[ $(runs_of gpu03) == 'manual passed' && $(folder_count) == 0 ]]
}

@test "a sweep waits while the command probes a node, and is not left out" {
    burn_test
    sandbox break gpu01 slow=3
    sandbox break gpu02 lost
    "$GPU_CHECKER" test gpu01 3>&- &
    is_probed() { (($(call_count gpu01 -L) > 0)); }
    wait_until 30 is_probed
    sweep
    did gpu02 'faulty, drained'
    wait $!
}

@test "the output on the node is private and bounded, and its end is judged" {
    held_test
    config_set 'test held' command \
        "yes | head -c 50000000; touch '$PWD/printed'; until [ -e '$PWD/released' ]; do sleep 0.1; done;\
 setsid sleep 9 & echo last words; exit 3"
    gpu_checker test gpu01 --json >result.json 3>&- &
    wait_until 30 test -e printed
    [[ $(stat -c %a "$WORK_DIR"/gpu-checker-test-gpu01@*) == 700 ]]
    (($(du -sk "$WORK_DIR" | cut -f 1) < 1200))
    release
    exits 2 wait $!
    has_verdict gpu01 'faulty test-failed' 'y y last words'
}

@test "the built-in test is sent to the node, and says so if there is no libcuda" {
    [[ $(ldconfig -p) != *libcuda.so.1* ]] || skip "this machine has libcuda"
    config_set 'test own' builtin true duration_s 1
    scontrol update nodename=gpu02 state=drain reason=work
    run_json 3 test 'gpu[01-02]'
    has_verdict gpu01 unknown 'cannot load libcuda.so.1'
    has_verdict gpu02 unknown 'cannot load libcuda.so.1'
}

@test "it refuses what it cannot do, by name" {
    run -3 gpu_checker test gpu01
    [[ $output == *'has no [test NAME] section'* ]]
    burn_test nodes gpu01
    run -3 gpu_checker test gpu01 --name brun
    [[ $output == *'no section [test brun]; did you mean burn?'* ]]
    run_json 3 test gpu02
    has_verdict gpu02 skipped 'no test applies'
    config_set testing user nobody-here
    run_json 3 test gpu01
    has_verdict gpu01 unknown '[testing] user nobody-here: this machine has no such user'
    config_unset testing user
    config_set testing partition nowhere
    run_json 3 test gpu01
    has_verdict gpu01 unknown 'cannot submit its job: Invalid partition'
    config_unset testing partition
    config_set testing work_dir /proc/none
    run_json 3 test gpu01
    has_verdict gpu01 unknown 'work_dir must be writable'
}
