#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Whatever a node, a server or this machine does, the other nodes are checked and nothing is lost.
# In each test gpu06 has lost a GPU, and must end up drained and reported once.
# shellcheck disable=SC2030,SC2031,SC2154 # bats runs each test in a subshell, and sets stderr.

load helpers

setup_file() {
    sandbox_up --nodes 6
    cc -shared -fPIC -o "$BATS_FILE_TMPDIR/inject-failure.so" "$BATS_TEST_DIRNAME/inject-failure.c" -ldl
}

setup() {
    sandbox_reset
    sandbox break gpu06 missing
    config_set drain confirm_delay_s 0
    helpers=()
}

teardown() {
    ((${#helpers[@]} == 0)) || kill -KILL "${helpers[@]}" 2>/dev/null || true
    sandbox_report
}

# sweep STATUS [WRAPPER...]
sweep() {
    run "-$1" --separate-stderr timeout 120 "${@:2}" "$GPU_CHECKER" sweep --json
}

# sweep_injecting STATUS VARIABLE=VALUE: a sweep; see inject-failure.c.
sweep_injecting() {
    sweep "$1" env LD_PRELOAD="$BATS_FILE_TMPDIR/inject-failure.so" "$2"
}

results() {
    jq -r '[.nodes[].result] | join(" ")' <<<"$output"
}

# says NODE TEXT
says() {
    jq -c --arg name "$1" '.nodes[] | select(.name == $name)' <<<"$output" | grep -qF -e "$2"
}

drained_and_reported_once() {
    [[ $(drained_nodes) == gpu06 ]]
    [[ $(node_reason gpu06) == '3 of 4 GPUs found [gpu-checker:gpu-missing]' ]]
    [[ $(mail_count) == 1 ]]
    [[ $(mail_body) == *gpu06*'3 of 4 GPUs found'* ]]
}

# Sends the probes through OpenSSH, as a site's own command would.
use_command_transport() {
    config_set probe transport command command "ssh -F $SANDBOX_DIR/ssh/config {address} /bin/sh -s"
}

misbehaving_nodes() {
    config_set ssh connect_timeout_s 8
    config_set misc check_timeout_s 8
    sandbox break gpu01 ssh-mute
    sandbox break gpu02 ssh-stopped
    sandbox break gpu03 ssh-cut
    sandbox break gpu04 endless
    for fault in holds-pipe tcsh banner; do sandbox break gpu05 "$fault"; done
    sweep 0
    [[ $(results) == 'unknown unknown unknown unknown ok faulty' ]]
    says gpu01 'timed out'
    says gpu02 'the node stopped answering'
    says gpu04 'over the limit of 8 MiB'
    drained_and_reported_once
    wait_until 30 stuck_calls_are 0 gpu04
}

@test "a silent port, a stopped or dead sshd, endless output, a pipe left open and tcsh" {
    misbehaving_nodes
    says gpu01 'the port is open but does not answer'
    says gpu03 'connection closed'
}

# bats test_tags=sanitize
@test "the same through a site's own command" {
    use_command_transport
    misbehaving_nodes
}

@test "the hook ends in spite of a pipe left open or endless output, and drains for neither" {
    sandbox break gpu01 holds-pipe
    sandbox break gpu02 endless
    sandbox break gpu03 endless-query
    hooks gpu01 gpu02 gpu03 gpu06
    has_verdict gpu01 ok
    has_verdict gpu02 unknown '8 MiB'
    has_verdict gpu03 unknown '8 MiB'
    [[ $(drained_nodes) == gpu06 ]]
    wait_until 10 stuck_calls_are 0 'gpu[02-03]'
}

@test "a login that goes on talking after its probe does not keep the next node waiting" {
    # shellcheck disable=SC2016 # For the script.
    printf '#!/bin/sh\nssh -F %s "$1" /bin/sh -s\nexec yes\n' "$SANDBOX_DIR/ssh/config" >login
    config_set probe transport command command "/bin/sh $PWD/login {address}"
    config_set ssh fanout 2
    sweep 0
    [[ $(results) == 'ok ok ok ok ok faulty' ]]
    drained_and_reported_once
}

@test "a stalled resolver affects only the node that it is looking up" {
    config_set ssh connect_timeout_s 5
    sweep_injecting 0 "INJECT_STALLED_NAME=$(head -n 1 "$SANDBOX_DIR/ssh/addresses")"
    [[ $(results) == 'unknown ok ok ok ok faulty' ]]
    says gpu01 'name lookup timed out'
    drained_and_reported_once
}

@test "a stalled look-up of the mail server loses no notice" {
    cp -p "$GPU_CHECKER_CONFIG" usual.ini
    config_set email smtp_server mail.invalid smtp_timeout_s 2
    sweep_injecting 3 INJECT_STALLED_NAME=mail.invalid
    [[ $stderr == *mail.invalid*'the notice is kept'* ]]
    gpu_checker -c usual.ini sweep
    drained_and_reported_once
}

@test "a stalled agent is named, and is not asked when there is a key file" {
    export SSH_AUTH_SOCK=$SANDBOX_DIR/run/agent HOME=$PWD
    ssh-agent -D -a "$SSH_AUTH_SOCK" &>/dev/null 3>&- &
    helpers+=($!)
    wait_until 10 ssh-add -q "$SANDBOX_DIR/ssh/id_ed25519"
    kill -STOP "${helpers[0]}"
    config_set ssh connect_timeout_s 5
    config_unset ssh keyfilename
    sweep 3
    [[ $stderr == *'no node was reached'*'login through the agent timed out'* ]]
    [[ -z $(drained_nodes) ]]
    config_set ssh keyfilename "$SANDBOX_DIR/ssh/id_ed25519"
    sweep 0
    [[ $(results) == 'ok ok ok ok ok faulty' ]]
    [[ $(drained_nodes) == gpu06 ]]
}

# bats test_tags=slurm
@test "a drain that a frozen slurmctld applies later is ours, and is reported" {
    config_set misc slurm_timeout_s 3
    sweep_injecting 3 "INJECT_FREEZE=$(sandbox status | awk '$1 == "slurmctld" { print $3 }')"
    [[ $(results) == 'ok ok ok ok ok faulty' && $stderr == *gpu06*'no answer within 3 s'* ]]
    sandbox thaw slurmctld
    wait_until 30 node_is gpu06 DRAIN
    config_unset misc slurm_timeout_s
    sweep 0
    [[ $(node_reason gpu06) == *'[gpu-checker:gpu-missing]' && $(mail_body) == *gpu06* ]]
    mails=$(mail_count)
    sandbox fix gpu06
    config_set resume enabled true after_passes 1 after_s 0
    sweep 0
    [[ -z $(drained_nodes) && $(mail_count) == $((mails + 1)) ]]
}

@test "with munged down or frozen the sweep says so, and still sends pending mail" {
    sandbox stop smtp
    sweep 3
    sandbox start smtp
    config_set misc slurm_timeout_s 5
    sandbox stop munged
    sweep 3
    [[ ${stderr,,} == *'cannot read the nodes from slurm'*munge* && $(mail_count) == 1 ]]
    sandbox start munged
    sandbox freeze munged
    sweep 3
    [[ $stderr == *'cannot read the nodes from Slurm'* ]]
    sandbox thaw munged
    config_unset misc slurm_timeout_s
    sweep 0
    drained_and_reported_once
}

@test "a notice is kept while the SMTP server stalls, and arrives once" {
    config_set email smtp_timeout_s 2
    for step in greeting rcpt; do
        sandbox smtp --stall "$step"
        sweep 3
        [[ $(results) == 'ok ok ok ok ok '* && $stderr == *'the notice is kept'* ]]
        [[ $(drained_nodes) == gpu06 && $(mail_count) == 0 ]]
    done
    config_set email smtp_timeout_s 10
    sandbox smtp --stall quit
    sweep 0
    sweep 0
    drained_and_reported_once
}

@test "a refused recipient is named, and the others get the mail" {
    config_set email to 'first@example.org, gone@example.org, last@example.org'
    sandbox smtp --refuse gone@example.org
    run -0 --separate-stderr gpu_checker sweep
    [[ $stderr == *gone@example.org*refused* ]]
    [[ $(mail_recipients) == 'first@example.org last@example.org' ]]
    sweep 0
    drained_and_reported_once
}

@test "on a full disk the node is still drained and reported, and the history survives" {
    mkdir disk
    unshare --mount mount -t tmpfs tmpfs disk || skip 'it needs root, to mount a small file system'
    # The file system lasts as long as this process, and is seen only by those that join it.
    unshare --mount sh -c 'mount -t tmpfs -o size=2m tmpfs disk && touch ready && exec sleep 600' \
        &>/dev/null 3>&- &
    helpers+=($!)
    wait_until 10 test -e ready
    inside=(nsenter --mount --target "${helpers[0]}")
    config_set misc state_dir "$PWD/disk/state"
    config_set logger info_filename "$PWD/disk/info.log" error_filename "$PWD/disk/error.log"
    "${inside[@]}" "$GPU_CHECKER" silence gpu01 --for 1h
    run -1 "${inside[@]}" cp /dev/zero "$PWD/disk/filler"
    sweep 3 "${inside[@]}"
    [[ $(results) == 'ok ok ok ok ok faulty' ]]
    [[ $stderr == *'.log: No space left on device'* && $stderr == *gpu-checker.db* ]]
    drained_and_reported_once
    "${inside[@]}" rm "$PWD/disk/filler"
    sweep 0 "${inside[@]}"
    run -0 "${inside[@]}" "$GPU_CHECKER" status
    [[ $output == *gpu06* && $output == *gpu01* ]]
}

# bats test_tags=sanitize
@test "files that cannot grow stop neither the drain nor the notice" {
    config_set logger info_filename /dev/full error_filename /dev/full
    sweep 3 prlimit --fsize=2048
    [[ $(results) == 'ok ok ok ok ok faulty' && $stderr == *'/dev/full: No space left'* ]]
    drained_and_reported_once
    sweep 0
    run -0 gpu_checker status
    [[ $output == *gpu06* ]]
}

@test "with few file descriptors, most of them inherited, every node is checked" {
    rm "$SANDBOX_DIR/ssh/known_hosts"
    touch "$SANDBOX_DIR/ssh/known_hosts"
    # shellcheck disable=SC2016 # For the inner shell.
    sweep 0 prlimit --nofile=64 bash -c 'for fd in {3..51}; do eval "exec $fd</dev/null"; done
                                         exec "$@"' -
    [[ $(results) == 'ok ok ok ok ok faulty' && -z $stderr ]]
    drained_and_reported_once
}

# bats test_tags=sanitize
@test "with too few file descriptors for anything, the sweep says so and changes nothing" {
    sweep 3 prlimit --nofile=8 3>&- 4>&-
    [[ $stderr == *'Too many open files'* && -z $(drained_nodes) ]]
    sweep 0
    drained_and_reported_once
}

# bats test_tags=sanitize
@test "when no more processes can start, those that did check every node" {
    run -2 env LD_PRELOAD="$BATS_FILE_TMPDIR/inject-failure.so" INJECT_FORKS=5 "$GPU_CHECKER" check --json
    [[ $(results) == 'ok ok ok ok ok faulty' ]]
}

# ended_by SIGNAL: ends a sweep that is waiting for two nodes.
ended_by() {
    local sweeper workers family
    sandbox break 'gpu[01-02]' hang
    "$GPU_CHECKER" sweep &>/dev/null 3>&- &
    sweeper=$!
    wait_until 30 stuck_calls_are 2 'gpu[01-02]'
    workers=$(pgrep -d , -P "$sweeper")
    mapfile -t family < <(pgrep -s "$workers")
    ((${#family[@]} >= 2))
    kill "-$1" "$sweeper"
    wait_until 10 has_ended "$sweeper" "${family[@]}"
    sandbox fix 'gpu[01-02]'
    sweep 0
    drained_and_reported_once
}

@test "after SIGTERM no worker remains, and the next sweep does the work" {
    ended_by TERM
}

@test "after SIGKILL no site's command remains either" {
    use_command_transport
    ended_by KILL
}

@test "sweeps of a hung node leave one stuck nvidia-smi, or none if it can be killed" {
    config_set misc check_timeout_s 4 do_drain_nodes false
    sandbox break gpu01 hang-unkillable
    sandbox break gpu02 hang
    for _ in 1 2; do
        sweep 0
        [[ $(results) == 'faulty faulty ok ok ok faulty' ]]
    done
    [[ $(mail_count) == 1 ]]
    config_set misc do_drain_nodes true
    run -0 hook gpu01
    [[ $(node_reason gpu01) == *'[gpu-checker:smi-hang]' ]]
    stuck_calls_are 1 gpu01
    [[ $(call_count gpu01 nvidia-smi) == 1 ]]
    wait_until 10 stuck_calls_are 0 gpu02
}
