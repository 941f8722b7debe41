# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of load tests share. Load it after helpers and incidents.

setup() {
    sandbox_reset
    config_set drain confirm_delay_s 0 boot_grace_s 0 max_drained_nodes 10
    WORK_DIR=$SANDBOX_DIR/work-$BATS_TEST_NUMBER
    mkdir -m 1777 "$WORK_DIR"
    config_set testing work_dir "$WORK_DIR"
}

# To remove its folder stops a test that still runs.
teardown() {
    sandbox_report
    rm -rf "$WORK_DIR"
}

# burn_test [KEY VALUE...]: the test "burn", which takes no time.
burn_test() {
    config_set 'test burn' command "$SANDBOX_DIR/bin/gpu_burn 0" format gpu-burn "$@"
}

# held_test [KEY VALUE...]: the test "held", which runs until `release`. It leaves its process id.
held_test() {
    config_set 'test held' command "echo \$\$ >'$PWD/held.pid';\
 until [ -e '$PWD/released' ]; do sleep 0.1; done; exit \$(cat '$PWD/released')" "$@"
}

await_held() {
    wait_until 30 test -s held.pid
}

# release [STATUS]
release() {
    echo "${1:-0}" >released.new && mv released.new released
}

folder_count() {
    find "$WORK_DIR" -mindepth 1 -maxdepth 1 | wc -l
}

# test_jobs STATES: the nodes of those jobs, in the order of their ids.
test_jobs() {
    squeue --noheader --name=gpu-checker-test --format=%n --sort=i --states="$1" | xargs
}

# Whether every test that was started has ended on its node, and in Slurm.
tests_have_ended() {
    [[ -z $(test_jobs pending,running,completing) && $(find "$WORK_DIR" -name status | wc -l) == "$(folder_count)" ]]
}

# Waits for the tests, and sweeps.
collect() {
    wait_until 60 tests_have_ended && sweep
}

# runs_of SUBJECT: "ORIGIN RESULT" of each run that has ended, separated by commas.
runs_of() (
    set -o pipefail
    gpu_checker history --json "$1" | jq -r '[.tests[] | "\(.origin) \(.result)"] | join(",")' ||
        no_answer
)

# status_of FILTER
status_of() (
    set -o pipefail
    gpu_checker status --json | jq -r "$1" || no_answer
)
