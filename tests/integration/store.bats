#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A store that fails, and a sweep that is killed.
# shellcheck disable=SC2154 # bats sets $stderr.

# bats file_tags=slow
load helpers
load incidents

setup_file() { sandbox_up --nodes 2; }

# The next sweep should drain gpu01 and resume gpu02.
prepare() {
    quick_resume
    sandbox break gpu02 lost
    sweep
    sandbox fix gpu02
    sandbox break gpu01 lost
    cp "$(store_file)" good.db
    reason=$(node_reason gpu02)
}

put_back() {
    rm -f "$(store_file)-journal"
    cp good.db "$(store_file)"
    # Or the drain below would count as a second one.
    sqlite3 "$(store_file)" "UPDATE incidents SET reason_time = 0"
    undrain gpu01
    scontrol update nodename=gpu02 state=drain reason="$reason"
}

# went_on_without WORDS
went_on_without() {
    [[ $stderr == *"$(store_file)"*"$1"* && $(drained_nodes) == 'gpu01 gpu02' ]]
    [[ $(mail_body) == *'gpu01 drained'*'The store has failed'*"$1"* ]]
}

# bats test_tags=sanitize
@test "a corrupt or newer store is left as it is; faults still drain, and nothing resumes" {
    prepare
    head -c 20000 good.db >malformed
    yes | head -c 8192 >'not a database'
    cp good.db newer
    sqlite3 newer 'PRAGMA user_version = 999'
    for kind in malformed 'not a database' newer; do
        put_back
        forget_marks
        cp "$kind" "$(store_file)"
        sweep 3
        went_on_without "$kind"
        sweep 3
        for command in status history 'silence gpu01 --for 1h'; do
            # shellcheck disable=SC2086
            run -3 gpu_checker $command
            [[ $output == *"$kind"* ]]
        done
        cmp "$kind" "$(store_file)"
    done
    [[ $(mails_with 'The store has failed') == 3 && $(mails_with 'gpu01 drained') == 3 ]]
}

@test "on a full disk faults still drain and nothing resumes, until there is room" {
    need_strace
    prepare
    run -3 --separate-stderr traced_sweep pwrite64 error=ENOSPC
    went_on_without full
    run -3 --separate-stderr traced_sweep pwrite64 error=ENOSPC
    cmp good.db "$(store_file)"
    sweep
    [[ $(drained_nodes) == gpu01 && $(events_of gpu01) == drained ]]
    [[ $(mails_with 'The store has failed') == 1 && $(mails_with 'gpu01 drained') == 1 ]]
}

# bats test_tags=sanitize
@test "a store that cannot be written is still read, and hands nothing back for ever" {
    needs_root 'to mount it read-only'
    sandbox break gpu01 xid=48
    sweep
    gpu_checker resume --force gpu01
    gpu_checker silence gpu02 --for 1h
    sandbox break gpu02 lost
    read_only_sweep() {
        # shellcheck disable=SC2016 # For the inner shell.
        run -3 --separate-stderr unshare -m sh -c 'mount -o bind,ro "$1" "$1" && "$2" sweep --json' \
            - "$SANDBOX_DIR/state" "$GPU_CHECKER"
    }
    read_only_sweep
    read_only_sweep
    did gpu01 ok
    did gpu02 'faulty, silenced'
    [[ $(mail_count) == 2 && $(mail_header Subject) == *'the store has failed' ]]
    gpu_checker silence gpu02 --lift
    sandbox fix gpu02
    sandbox break gpu02 xid=48
    read_only_sweep
    read_only_sweep
    [[ $(drained_nodes) == gpu02 && $(mail_count) == 3 && $(mails_with 'store has failed') == 1 ]]
}

# bats test_tags=sanitize
@test "a store that fails at any commit loses no notice" {
    need_strace
    prepare
    for commit in 1 2 3 4 5; do
        put_back
        before=$(mails_with 'gpu01 drained')
        run -3 traced_sweep unlink,unlinkat "error=EIO:when=$commit+"
        [[ $(mails_with 'gpu01 drained') == $((before + 1)) ]]
    done
}

@test "a store that was removed is rebuilt from Slurm" {
    prepare
    rm "$(store_file)"
    sweep
    [[ $(drained_nodes) == gpu01 && $(events_of gpu02) == drained,resumed ]]
}

# These calls bound the steps of a sweep: a commit ends in unlink, and each probe, call of Slurm
# and mail lies between a clone and a wait4.
@test "after kill -9 at each step, the next sweep reconciles the history with Slurm and reports once" {
    need_strace
    prepare
    rounds=0
    for call in unlink,unlinkat clone wait4; do
        for ((nth = 1; ; nth++)); do
            put_back
            run traced_sweep "$call" "signal=KILL:when=$nth"
            ending=$status
            echo "$call $nth: $ending"
            wait_until 30 flock -n "$SANDBOX_DIR/state/sweep.lock" true
            gpu_checker status >/dev/null
            sweep
            rounds=$((rounds + 1))
            [[ $(drained_nodes) == gpu01 ]]
            [[ $(events_of gpu01) == drained && $(events_of gpu02) == drained,resumed ]]
            [[ $(mails_with 'gpu01 drained') == "$rounds" && $(mails_with 'gpu02 resumed') == "$rounds" ]]
            ((ending == 137)) || break
        done
        ((ending == 0 && nth > 2))
    done
}
