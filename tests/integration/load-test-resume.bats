#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The load tests that a drained node must pass before it returns.

load helpers
load incidents
load load-tests

# drain_and_repair NODES
drain_and_repair() {
    sandbox break "$1" lost
    sweep
    sandbox fix "$1"
}

# bats test_tags=slurm,sanitize
@test "a node is drained, tested once it is empty, and resumed, even with a slow GPU" {
    burn_test
    config_set 'test diag' command "$SANDBOX_DIR/bin/dcgmi diag -r 2 -j" format dcgmi
    config_set 'test elsewhere' command false nodes gpu04
    quick_resume tests 'burn, elsewhere, diag' test_command "touch '$PWD/old-test'"
    job=$(start_job gpu01 1)
    drain_and_repair gpu01
    sandbox break gpu01 slow-gpu 3
    sweep
    did gpu01 'ok, kept out: is tested when its jobs have ended'
    scancel "$job"
    wait_until 30 is_back gpu01
    sweep
    did gpu01 'ok, testing: test burn is running'
    [[ -e old-test && $(phase_of gpu01) == testing ]]
    collect
    did gpu01 'warning, testing: test diag is running'
    collect
    did gpu01 'warning, resumed'
    [[ -z $(drained_nodes) && -z $(test_jobs all) && $(folder_count) == 0 ]]
    [[ $(mails_with 'and test_command and test burn and test diag;') == 1 ]]
}

@test "a wrong result bars the resume, even as a warning, until the test passes by hand" {
    burn_test
    config_set 'findings lenient' nodes gpu02 test-wrong-result warning
    quick_resume tests burn
    drain_and_repair 'gpu[01-02]'
    sandbox break 'gpu[01-02]' wrong-results 1
    sweep
    collect
    sandbox fix all
    sweep
    did gpu01 'faulty, kept out'
    did gpu02 'warning, kept out: for a person to resume: it failed test burn*'
    run -3 gpu_checker resume gpu02
    [[ $(mails_with 'gpu01 new fault') == 1 && $(mails_with 'gpu02 test failed') == 1 ]]
    [[ $(runs_of gpu02) == 'resume failed' && $(folder_count) == 0 ]]
    run -0 gpu_checker test 'gpu[01-02]'

    # To fail again is news again.
    sandbox break 'gpu[01-02]' wrong-results 1
    sweep
    collect
    [[ $(mails_with 'gpu01 new fault') == 2 && $(mails_with 'gpu02 test failed') == 2 ]]
    sandbox fix all
    run -0 gpu_checker test 'gpu[01-02]'
    sweep
    collect
    [[ -z $(drained_nodes) ]]
}

@test "a test that fails after our reboot is a new fault, which a pass ends" {
    burn_test
    quick_resume tests burn reboot true
    sandbox break gpu01 xid=79
    sandbox break gpu01 wrong-results 1
    sweep
    sweep
    did gpu01 'faulty, rebooting'
    wait_until 60 is_back gpu01
    sweep
    collect
    [[ $(events_of gpu01) == 'drained,reboot requested,new fault' ]]
    sandbox fix gpu01
    run -0 gpu_checker test gpu01
    sweep
    collect
    did gpu01 'ok, resumed'
}

@test "a test with no result is tried once more, and then the node waits for a person" {
    config_set 'test idle' command "echo 'GPU 0: OK'" format gpu-burn
    quick_resume tests idle
    # The node has waited for a person once before, and the clock has been set back since.
    sandbox break gpu01 xid=79
    sweep_later +2h
    sandbox fix gpu01
    sweep
    sandbox reboot gpu01
    sweep
    collect
    collect
    sweep
    did gpu01 'ok, kept out: for a person to resume: test idle gave no result twice*'
    [[ $(runs_of gpu01) == 'resume unknown,resume unknown' ]]
    [[ $(phase_of gpu01) == 'waiting for a person' && $(mails_with 'no result twice') == 1 ]]
    run -0 gpu_checker resume gpu01
}

@test "a node is not resumed under a test, and a person's resume stops the test" {
    held_test
    quick_resume tests held
    for node in gpu01 gpu02; do
        rm -f held.pid
        drain_and_repair "$node"
        sweep
        await_held
        sweep
        did "$node" 'ok, testing'
        run -3 gpu_checker resume "$node"
        [[ $output == *'test held is running; --force overrides this'* ]]
        if [[ $node == gpu01 ]]; then
            gpu_checker resume --force gpu01
        else
            undrain gpu02
            sweep
        fi
        wait_until 10 has_ended "$(<held.pid)"
        [[ $(runs_of "$node") == 'resume gave way' ]]
    done
}

@test "a node that was drained for its power is resumed once the test's heat is gone" {
    held_test
    quick_resume tests held
    config_set findings power-brake fault
    sandbox break gpu01 power-brake 0
    sweep
    sandbox fix gpu01
    sweep
    await_held
    for _ in 1 2 3; do sweep; done
    did gpu01 'ok, testing: test held is running'
    release
    collect
    did gpu01 'ok, kept out: a load test has heated its GPUs*'
    sweep
    did gpu01 'ok, resumed'
    [[ $(runs_of gpu01) == 'resume passed' && $(events_of gpu01) == drained,resumed ]]
}

@test "a fault of power that a test has hidden still keeps its node out" {
    burn_test
    quick_resume tests burn
    config_set findings power-brake fault
    sandbox break gpu01 power-brake 0
    sweep
    sandbox fix gpu01
    sweep
    sandbox break gpu01 power-brake 0
    wait_until 60 tests_have_ended
    run -3 gpu_checker resume gpu01
    sweep
    sweep
    did gpu01 'faulty, kept out'
}

@test "a drain that Slurm drops is put back, since the tests have not passed" {
    burn_test
    quick_resume tests burn
    drain_and_repair gpu01
    sandbox restart slurmctld --clear
    wait_until 60 node_is gpu01 IDLE
    sweep
    did gpu01 'ok, drained: again*'
}

@test "a pass does not count if the node has failed a sweep since the test began" {
    held_test
    quick_resume tests held
    drain_and_repair gpu01
    sweep
    await_held
    sandbox break gpu01 lost
    sweep
    sandbox fix gpu01
    release
    collect
    did gpu01 'ok, testing'
    collect
    did gpu01 'ok, resumed'
}

@test "the built-in test's wrong result is a warning on the right GPU, and bars the resume" {
    config_set 'test own' builtin true duration_s 1
    config_set probe transport command command "env SLURMD_NODENAME={node}\
 LD_LIBRARY_PATH=${GPU_CHECKER%/*}/tests/cuda CUDA_STAND_IN_FAULTS=2=product\
 $SANDBOX_DIR/bin/on-node /bin/sh -s"
    quick_resume tests own
    drain_and_repair gpu01
    sweep
    collect
    did gpu01 'warning, kept out: for a person to resume: it failed test own*'
    run_json 1 check gpu01
    has_verdict gpu01 'warning builtin-test-failed' 'GPU 2 (0000:5b:00.0) computed wrong results'
    run -0 gpu_checker history "$(serial_of gpu01 0)"
    [[ $output == *10000*25.0*25.0*250.0* ]]
}

@test "a standalone hook runs the tests too" {
    burn_test
    quick_resume tests burn
    config_set hook standalone true
    sandbox break gpu01 lost
    hook gpu01
    sandbox fix gpu01
    hook gpu01
    [[ $(drained_nodes) == gpu01 && $(folder_count) == 1 ]]
    wait_until 60 tests_have_ended
    hook gpu01
    [[ -z $(drained_nodes) && $(folder_count) == 0 ]]
}
