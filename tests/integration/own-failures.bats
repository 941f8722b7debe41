#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# When the sweep itself cannot work, and when its files cannot be used.
# shellcheck disable=SC2154 # bats sets $stderr.

# bats file_tags=slow
load helpers
load incidents

setup_file() { sandbox_up --nodes 2; }

# bats test_tags=sanitize
@test "three sweeps that cannot do their job send one notice, and the next good one another" {
    config_set nodes partitions_to_check deleted
    sweep 3
    sweep 3
    config_unset nodes partitions_to_check
    sweep
    sandbox break all ssh-refused
    sweep 3
    config_set nodes partitions_to_check deleted
    sweep 3
    [[ $(mail_count) == 0 ]]
    sweep 3
    sweep 3
    [[ $(mail_count) == 1 && $(mail_body) == *"sweep is failing"*"no partition 'deleted'"* ]]
    config_unset nodes partitions_to_check
    sandbox fix all
    sweep
    sweep
    [[ $(mail_count) == 2 && $(mail_header Subject) == *'sweep works again'* ]]
}

@test "sweeps that are killed count too, and the next reports that before it probes" {
    need_strace
    for _ in 1 2 3 4 5; do run -137 traced_sweep socketpair signal=KILL; done
    [[ $(mail_count) == 1 && $(mail_header Subject) == *'[sandbox] sweep is failing: the last one was killed'* ]]
    sweep
    [[ $(mail_header Subject) == *'sweep works again'* ]]
}

@test "a drained node that cannot be reached does not make the sweep fail" {
    sandbox break all lost
    sweep
    sandbox break all ssh-refused
    sweep
    did gpu01 'unknown, kept out'
}

# on_dead_mount ARGUMENT...: runs gpu-checker where ./dead is a FUSE mount that nobody serves.
on_dead_mount() {
    mkdir -p dead
    # shellcheck disable=SC2016 # For the inner shell.
    unshare -m bash -c 'exec 7<>/dev/fuse &&
        mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0 dead "$PWD/dead" || exit 77
        "$@" 7>&-' - timeout -s KILL 100 "$GPU_CHECKER" "$@"
}

needs_fuse() {
    needs_root 'to mount FUSE'
    on_dead_mount --version >/dev/null || skip 'FUSE cannot be mounted here'
}

@test "with a log, the metrics file and the store on a dead mount, it still drains and mails" {
    needs_fuse
    config_set logger info_filename "$PWD/dead/info.log"
    config_set report metrics_file "$PWD/dead/gpu.prom"
    config_set misc state_dir "$PWD/dead/state"
    sandbox break gpu01 lost
    run -3 --separate-stderr on_dead_mount sweep
    forget_marks_of "$PWD/dead/state"
    [[ $stderr == *'info.log: its file system gave no answer'*'dead/state: its'*'gpu.prom: its'* ]]
    [[ $(drained_nodes) == gpu01 && $(mail_body) == *'gpu01 drained'*'The store has failed'* ]]
    grep 'gpu01 faulty' "$SANDBOX_DIR/logs/error.log"
}

@test "a sweep that waits for anything else ends at sweep_timeout_s" {
    needs_fuse
    config_set ssh keyfilename "$PWD/dead/key"
    config_set misc sweep_timeout_s 10
    began=$SECONDS
    # Only SIGKILL ends this wait.
    run -137 on_dead_mount sweep
    ((SECONDS - began >= 10 && SECONDS - began < 60))
}

# bats test_tags=sanitize
@test "probes that would outlast the sweep are given up, and the rest is still done" {
    config_set misc sweep_timeout_s 10
    config_set 'check slow' command 'sleep 12' nodes gpu02 timeout_s 20
    sandbox break gpu01 lost
    sweep
    [[ $(drained_nodes) == gpu01 && $(mails_with 'gpu01 drained') == 1 && $output == *sweep_timeout_s* ]]
}

@test "what root makes in another user's state_dir belongs to that user" {
    needs_root 'to own files'
    install -d -o nobody -g nogroup state
    config_set misc state_dir "$PWD/state"
    config_set logger info_filename "$PWD/state/info.log"
    config_unset ssh known_hosts
    : >theirs
    ln theirs state/outbox.lock
    sandbox break gpu01 lost
    sweep
    shared_hook gpu02
    ls -l state
    [[ $(find state -type f -user nobody -group nogroup -printf '%f\n' | sort | xargs) == \
        'gpu-checker.db hook-gpu02 info.log known_hosts lock-gpu02 sweep.lock' ]]
    [[ $(find state -user root) == state/outbox.lock ]]
}

undelivered() { gpu_checker status --json | jq .undelivered; }

# queue_notices COUNT: each of that many sweeps has one, and cannot deliver it.
queue_notices() {
    for _ in $(seq "$1"); do
        undrain gpu01
        sweep 3
    done
}

# bats test_tags=sanitize
@test "a long outage ends with one summary, and a channel that is removed loses its notices" {
    config_set report webhook_url http://127.0.0.1:1/revoked
    sandbox stop smtp
    sandbox break gpu01 lost
    queue_notices 14
    # A summary and the latest notice, of which the webhook has the same.
    (($(undelivered) == 3))
    sandbox start smtp
    config_unset report webhook_url
    sweep
    [[ $(mail_count) == 1 && $(mail_header Subject) == *'summary of 14 undelivered notices' ]]
    [[ $(mail_body | grep -c 'gpu01 drained') == 14 && $(undelivered) == 0 ]]
    grep 'dropped 2 undelivered notices.*webhook' "$SANDBOX_DIR/logs/error.log"
}

@test "a notice that one recipient never takes is dropped after a week" {
    sandbox stop smtp
    sandbox break gpu01 lost
    sweep 3
    sqlite3 "$(store_file)" "UPDATE outbox SET pending = 'away@example.org'"
    run -3 shifted +6d sweep
    [[ $(undelivered) == 1 ]]
    run -0 shifted +8d sweep
    [[ $output == *'dropped 1 notice that some recipients'* && $(undelivered) == 0 ]]
}
