#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The load tests that sweeps start on idle nodes, as Slurm jobs.

load helpers
load incidents
load load-tests

# On gpu01. It has printed its wrong results by the return, and runs on.
start_failing_test() {
    burn_test every_s 86400 nodes gpu01 \
        command "$SANDBOX_DIR/bin/gpu_burn 0; touch '$PWD/printed'; sleep 600"
    sandbox break gpu01 wrong-results 0
    sweep
    wait_until 30 test -e printed
}

# bats test_tags=slurm,sanitize
@test "a scheduled test drains its node at the next sweep, and the others follow at max_running's pace" {
    burn_test every_s 86400
    config_set testing max_running 2
    config_set report metrics_file "$PWD/metrics.prom"
    sandbox break gpu02 wrong-results 1
    sweep
    [[ $(status_of '[.tests_running[].node] | join(" ")') == 'gpu01 gpu02' ]]
    [[ $(status_of '[.tests_overdue[].node] | join(" ")') == 'gpu03 gpu04' && -z $(drained_nodes) ]]
    collect
    did gpu02 'faulty, drained'
    [[ $(node_reason gpu02) == 'wrong results in a load test at 0000:3b:00.0 '* ]]
    collect
    sweep
    [[ $(test_jobs all) == 'gpu01 gpu02 gpu03 gpu04' && $(folder_count) == 0 ]]
    [[ $(status_of '.tests_running + .tests_overdue | length') == 0 && $(mail_count) == 1 ]]
    grep -E "compute_operations_per_second.*gpu04.*serial=\"$(serial_of gpu04 3)\"" metrics.prom

    # When they are due again, the longest untested comes first.
    sqlite3 "$(store_file)" "UPDATE test_runs SET started = started - 90000 - 100 * id"
    sweep
    [[ $(status_of '[.tests_running[].node] | sort | join(" ")') == 'gpu03 gpu04' ]]
}

# bats test_tags=slurm
@test "the job is exclusive, last in the queue and limited, and gives way to a user's job" {
    held_test every_s 86400 nodes gpu01 timeout_s 600
    sweep
    await_held
    job=$(scontrol show job "$(status_of '.tests_running[0].job')")
    [[ $job == *Nice=2147483645*Requeue=0*TimeLimit=00:11:00*Deadline=20*OverSubscribe=NO*gpu:4* ]]

    # These wait for something else.
    sbatch --hold --nodelist=gpu01 --output=/dev/null --wrap true
    start_job gpu02 4
    sbatch --nodelist=gpu02 --gres=gpu:1 --output=/dev/null --wrap true
    sweep
    [[ $(test_jobs running) == gpu01 ]]

    waiting=$(sbatch --parsable --nodelist=gpu01 --gres=gpu:1 --output=/dev/null --wrap 'sleep 600')
    sweep
    wait_until 30 job_is RUNNING "$waiting"
    has_ended "$(<held.pid)"
    [[ $(runs_of gpu01) == 'scheduled gave way' && -z $(drained_nodes) && $(mail_count) == 0 ]]
    [[ $(folder_count) == 0 && $(status_of '.tests_overdue[].node') == gpu01 ]]
}

@test "it gives way to a job that names no node, and a test that fails of being cancelled is no fault" {
    config_set 'test touchy' every_s 86400 nodes 'gpu[01-02]' \
        command "trap 'exit 1' TERM; touch '$PWD'/\$SLURMD_NODENAME; sleep 600 & wait"
    sweep
    wait_until 30 test -e gpu01 -a -e gpu02
    scancel --name=gpu-checker-test --nodelist=gpu02
    waiting=$(sbatch --parsable --nodes=4 --gres=gpu:4 --output=/dev/null --wrap 'sleep 600')
    sweep
    wait_until 30 job_is RUNNING "$waiting"
    [[ $(runs_of gpu01) == 'scheduled gave way' && $(runs_of gpu02) == 'scheduled gave way' ]]
    [[ -z $(drained_nodes) ]]
}

@test "wrong results that a test has printed drain its node before it gives way" {
    start_failing_test
    waiting=$(sbatch --parsable --nodelist=gpu01 --gres=gpu:1 --output=/dev/null --wrap true)
    sweep
    did gpu01 'faulty, drained'
    wait_until 60 tests_have_ended
    job_is PENDING "$waiting"
}

@test "wrong results still count when someone else has ended the test's job" {
    start_failing_test
    scancel --name=gpu-checker-test
    collect
    did gpu01 'faulty, drained'
}

@test "a test gives way while its node does not answer, and its output is read afterwards" {
    start_failing_test
    sandbox break gpu01 ssh-refused
    waiting=$(sbatch --parsable --nodelist=gpu01 --gres=gpu:1 --output=/dev/null --wrap 'sleep 600')
    sweep
    wait_until 30 job_is RUNNING "$waiting"
    sweep
    sandbox fix gpu01
    sweep
    did gpu01 'faulty, drained'
}

@test "a drain for other work neither hides a test's failure nor ends it" {
    burn_test every_s 86400 nodes gpu01
    sandbox break gpu01 wrong-results 0
    sweep
    wait_until 60 tests_have_ended
    scontrol update nodename=gpu01 state=drain reason=update
    sweep
    did gpu01 'faulty, left alone'
    undrain gpu01
    sweep
    did gpu01 'faulty, drained'
}

@test "a job that Slurm does not start is cancelled, and says why" {
    burn_test every_s 86400 nodes gpu01
    scontrol update partitionname=gpu state=down
    sweep
    sweep_later +3m
    [[ $(test_jobs cancelled) == gpu01 && $(runs_of gpu01) == 'scheduled unknown' ]]
    run -0 gpu_checker history gpu01
    [[ $output == *'Slurm did not start its job in time'* ]]
}

@test "no test starts on a node that is busy, silenced, drained or unknown, or in a dry run" {
    burn_test every_s 86400
    run -0 gpu_checker sweep --dry-run
    start_job gpu01 1
    gpu_checker silence gpu02 --for 1h
    scontrol update nodename=gpu03 state=drain reason=work
    sandbox break gpu04 ssh-refused
    sweep
    [[ -z $(test_jobs all) && $(status_of '.tests_overdue | length') == 4 ]]
    sandbox fix gpu04
    sweep
    [[ $(test_jobs all) == gpu04 ]]
}

@test "a test's heat is no finding, and its job is neither idle nor a leftover" {
    held_test every_s 86400 nodes gpu01
    config_set idle window_s 1
    sweep
    await_held
    sandbox break 'gpu[01-02]' thermal
    sandbox process gpu02 0 $$ 500
    sandbox process gpu01 0 $$ 500
    run_json 0 sweep
    has_verdict gpu01 ok
    has_verdict gpu02 'warning thermal-slowdown leftover-process'
    hooks gpu01
    has_verdict gpu01 ok
    run_json 0 jobs
    [[ $(jq '.workloads | length' result.json) == 0 ]]
    release
    collect
    run_json 0 sweep
    has_verdict gpu01 'warning thermal-slowdown leftover-process'
}

@test "a job is not forgotten by a sweep that was killed as it submitted it, or by a new store" {
    held_test every_s 86400 nodes 'gpu[01-02]'
    sweep
    wait_until 30 test "$(test_jobs all)" = 'gpu01 gpu02'
    await_held
    # As such a sweep leaves it, and as if it had never known the other.
    sqlite3 "$(store_file)" "UPDATE test_runs SET job = 0;
        DELETE FROM tested_gpus WHERE run = 2; DELETE FROM test_runs WHERE id = 2"
    wait_until 30 node_is gpu02 ALLOCATED
    sweep
    release 1
    collect
    [[ $(test_jobs all) == 'gpu01 gpu02' && $(drained_nodes) == 'gpu01 gpu02' ]]
    [[ $(folder_count) == 0 ]]
}

@test "a test that keeps giving no result is reported once, and its failures stop at the cap" {
    config_set 'test absent' command /no/such/program every_s 1 nodes gpu01
    config_set 'test broken' command false every_s 1 nodes 'gpu[02-04]'
    config_set drain max_drained_nodes 2
    sweep
    collect
    did gpu01 ok
    did gpu02 'faulty, held'
    collect
    collect
    did gpu01 'warning: *gave no result twice in test absent*not found*'
    [[ -z $(drained_nodes) && $(mails_with 'gave no result twice') == 1 ]]
}

@test "the jobs since the last pass may have been hit, and the test's own was not" {
    burn_test every_s 86400 nodes gpu01
    sweep
    collect
    job=$(start_job gpu01 4)
    sweep
    scancel "$job"
    wait_until 30 node_is gpu01 IDLE
    sleep 1
    sweep
    sandbox break gpu01 wrong-results 0
    run -2 gpu_checker test gpu01
    [[ $(gpu_checker history gpu01 --json | jq -c '[.faults[].jobs[].id | tonumber]') == "[$job]" ]]
}

# bats test_tags=slurm
@test "it runs as [testing] user, and another user's folder is no result" {
    needs_root "to submit as another user"
    chmod a+x "$SANDBOX_DIR"
    config_set testing user nobody
    config_set 'test who' every_s 86400 nodes 'gpu[01-02]' command 'id -un; exit 1'
    sweep
    wait_until 60 tests_have_ended
    chown -R daemon "$WORK_DIR"/*gpu02@*
    sweep
    did gpu01 'faulty, drained: *exit status 1: nobody'
    [[ $(runs_of gpu02) == 'scheduled unknown' && $(drained_nodes) == gpu01 ]]
}
