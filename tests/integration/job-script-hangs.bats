# SPDX-License-Identifier: GPL-2.0-or-later
# An Epilog that hangs, or whose nvidia-smi does. Each test takes most of the time limit.

# bats file_tags=slow
load helpers
load job-scripts

setup_file() { sandbox_up --nodes 1 --prefix stp; }

@test "a check that no signal of its own can end is ended by the guard, which passes" {
    config_set 'check gate' timeout_s 30 command "touch '$PWD/waiting'; sleep 30"
    # shellcheck disable=SC2016 # That shell expands these.
    as_script epilog stp01 timeout 59 sh -c 'echo $$ >pid; exec "$0"' 2>errors 3>&- &
    wait_until 30 test -e waiting
    checker=$(pgrep -P "$(<pid)" gpu-checker)
    kill -STOP "$checker"
    wait $!
    grep 'did not end within 50 s' errors
    wait_until 10 has_ended "$checker"
}

@test "with nvidia-smi hung past its budget, an Epilog still confirms an Xid" {
    config_unset misc check_timeout_s
    sandbox break stp01 xid=79 1
    sandbox break stp01 hang
    exits 2 as_script epilog stp01
    [[ $(node_reason stp01) == 'Xid 79'* ]]
}
