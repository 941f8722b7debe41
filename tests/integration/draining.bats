# SPDX-License-Identifier: GPL-2.0-or-later
# When a sweep drains a node, and when it does not.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers

setup_file() { sandbox_up --nodes 8; }

# Starts a sweep that has read Slurm, and stays in its first probe of gpu01 until finish_sweep.
start_sweep() {
    config_set 'check gate' nodes gpu01 timeout_s 120 \
        command "touch '$PWD/waiting'; until test -e '$PWD/open'; do sleep 0.1; done"
    gpu_checker sweep --json >result.json 2>errors 3>&- &
    sweep=$!
    wait_until 60 test -e waiting
}

# finish_sweep STATUS
finish_sweep() {
    local status=0
    : >open
    wait "$sweep" || status=$?
    jq -c . result.json
    cat errors
    ((status == $1))
}

# bats test_tags=slurm
@test "a fault is confirmed by a second probe and drained, and its jobs go on" {
    job=$(start_job gpu01 1)
    sandbox break gpu01 missing
    sandbox break gpu02 lost 1
    run_json 0
    [[ $(nodes_where '.action == "drained"') == 'gpu01 gpu02' && $(drained_nodes) == 'gpu01 gpu02' ]]
    [[ $(node_reason gpu01) == '3 of 4 GPUs found [gpu-checker:gpu-missing]' ]]
    [[ $(node_reason gpu02) == 'GPU lost at 0000:3b:00.0 [gpu-checker:gpu-lost]' ]]
    [[ $(call_count gpu01 dmesg) == 2 && $(call_count gpu03 dmesg) == 1 ]]
    [[ $(squeue --noheader --jobs="$job" --format=%T) == RUNNING ]]
}

@test "a fault that the second probe does not see is not drained" {
    sandbox break gpu02 missing --once
    sandbox break gpu01 missing
    start_sweep
    sandbox break gpu01 ssh-refused
    finish_sweep 0
    has_verdict gpu02 ok 'not in the second'
    has_verdict gpu01 unknown 'not confirmed'
    [[ -z $(drained_nodes) ]]
}

# bats test_tags=sanitize
@test "a group over the cap stays in service and is reported as urgent, and a smaller one is drained" {
    sandbox break 'gpu[01-04]' mismatch
    sandbox break gpu05 missing
    run_json 0 sweep
    [[ $(drained_nodes) == gpu05 ]]
    [[ $(nodes_where '.action == "held"') == 'gpu01 gpu02 gpu03 gpu04' ]]
    [[ $(mail_count) == 1 && $(mail_header Subject) == *'URGENT: gpu[01-04]'* ]]
    config_set drain max_drained_nodes 50%%
    run_json 0 sweep
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03 gpu04 gpu05' ]]
}

# bats test_tags=slurm
@test "the cap counts our earlier drains from Slurm, by code and in all, and no drain set by someone else" {
    config_set drain max_drained_nodes 1
    scontrol update nodename=gpu08 state=drain reason=theirs
    sandbox break gpu01 missing
    run_json 0 sweep
    rm -r "$SANDBOX_DIR"/state/*
    sandbox break gpu02 missing
    sandbox break gpu03 ecc
    sandbox break gpu04 lost
    sandbox break gpu05 sram-threshold
    run_json 0 sweep
    [[ $(nodes_where '.action == "held"') == 'gpu02 gpu05' ]]
    [[ $(drained_nodes) == 'gpu01 gpu03 gpu04 gpu08' ]]
}

# bats test_tags=slurm
@test "a reason set by someone else is never replaced" {
    config_set nodes include_nodes 'gpu[01-03]'
    scontrol update nodename=gpu01 state=drain reason='RMA 4711'
    scontrol update nodename=gpu02 state=down reason=fan
    scontrol update nodename=gpu03 state=fail reason=failing
    sandbox break 'gpu[01-03]' missing
    before=$(sinfo --Node --format='%N %T %E')
    run -0 gpu_checker sweep
    grep -E '^gpu01 +FAULTY .*left alone: "RMA 4711"' <<<"$output"
    [[ $(sinfo --Node --format='%N %T %E') == "$before" ]]
}

# bats test_tags=sanitize,slurm
@test "a reason set by someone else is data, whatever is in it" {
    config_set nodes include_nodes gpu01
    scontrol update nodename=gpu01 state=drain reason=$'fan\e[2J\xff\nBcc: eve@example.org'
    sandbox break gpu01 missing
    gpu_checker sweep >screen
    mail_body >>screen
    run_json 0 sweep
    [[ $(node_json gpu01 .why) == *fan* && $(mail_recipients) == admin@example.org ]]
    run -1 env LC_ALL=C grep -aE $'[\e\xff]|^Bcc' screen "$SANDBOX_DIR"/logs/*.log
}

@test "a node that someone drains during the sweep keeps their reason" {
    sandbox break 'gpu[01-02]' missing
    start_sweep
    scontrol update nodename=gpu01 state=drain reason='got here first'
    finish_sweep 0
    [[ $(node_reason gpu01) == 'got here first' && $(node_json gpu01 .action) == 'left alone' ]]
    [[ $(node_json gpu02 .action) == drained ]]
}

@test "without do_drain_nodes it decides the same, and says what it would drain" {
    config_unset misc do_drain_nodes
    sandbox break 'gpu[01-04]' mismatch
    sandbox break gpu05 missing
    sandbox break gpu06 missing --once
    run_json 0 sweep
    [[ $(nodes_where '.action == "would drain"') == gpu05 && -z $(drained_nodes) ]]
    [[ $(nodes_where '.action == "held"') == 'gpu01 gpu02 gpu03 gpu04' ]]
    [[ $(mail_body) == *'gpu05 would'* ]]
}

@test "a dry run and a check write nothing" {
    sandbox break gpu01 missing
    run -0 gpu_checker sweep --dry-run
    grep -E '^gpu01 +FAULTY .*would drain' <<<"$output"
    run -2 gpu_checker check
    [[ -z $(drained_nodes) && $(mail_count) == 0 ]]
    [[ -z $(files_in "$SANDBOX_DIR"/{state,logs}) ]]
}

@test "a sweep that overlaps another says so and exits 0, while a check goes ahead" {
    sandbox break gpu02 missing
    start_sweep
    run -0 --separate-stderr gpu_checker sweep
    [[ $stderr == *'already running'* && $(call_count gpu01 -L) == 1 ]]
    run -2 gpu_checker check gpu02
    finish_sweep 0
    [[ $(drained_nodes) == gpu02 && $(mail_count) == 1 ]]
}

@test "a sweep that was killed does not keep the next from running" {
    sandbox break gpu02 missing
    config_set 'check gate' nodes gpu01 command "touch '$PWD/waiting'; sleep 20"
    "$GPU_CHECKER" sweep &>/dev/null 3>&- &
    wait_until 60 test -e waiting
    kill -KILL $!
    exits 137 wait $!
    config_set 'check gate' command true
    run_json 0 sweep
    [[ $(drained_nodes) == gpu02 ]]
}

# bats test_tags=sanitize
@test "a Slurm that freezes before the drain ends the sweep with 3, and is reported" {
    config_set misc slurm_timeout_s 4
    sandbox break 'gpu[01-02]' missing
    start_sweep
    sandbox freeze slurmctld
    finish_sweep 3
    sandbox thaw slurmctld
    [[ $(nodes_where '.action == "failed"') == 'gpu01 gpu02' ]]
    [[ $(mail_header Subject) == *'gpu[01-02]'* ]]
    run_json 0 sweep
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
}

# bats test_tags=slurm
@test "a drain that Slurm refuses ends the sweep with 3" {
    needs_root 'to run as a user whom Slurm refuses'
    sandbox break gpu01 missing
    guest=$SANDBOX_DIR/guest
    config_set ssh keyfilename "$guest/id_ed25519"
    config_set misc state_dir "$guest"
    config_set logger info_filename "$guest/log" error_filename "$guest/log"
    install -d -o nobody "$guest"
    install -o nobody "$GPU_CHECKER" "$GPU_CHECKER_CONFIG" "$SANDBOX_DIR/ssh/id_ed25519" "$guest"
    chmod 600 "$guest/gpu-checker.ini"
    run -3 setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups \
        "$guest/gpu-checker" -c "$guest/gpu-checker.ini" sweep
    grep -E '^gpu01 +FAULTY .*drain failed.*root or SlurmUser' <<<"$output"
    [[ -z $(drained_nodes) && $(mail_header Subject) == *'gpu01 drain failed'* ]]
}

# bats test_tags=sanitize,slurm
@test "nodes that share a reason are drained by one update, less those that a person took meanwhile" {
    updates() { sdiag | awk '$1 == "REQUEST_UPDATE_NODE" { sub(/.*count:/, ""); n = $1 } END { print n + 0 }'; }
    config_set drain max_drained_nodes 8
    sandbox break 'gpu[01-05]' missing
    sandbox break 'gpu[06-07]' lost 1
    start_sweep
    scontrol update nodename=gpu03 state=drain reason=theirs
    before=$(updates)
    finish_sweep 0
    (($(updates) - before == 2))
    [[ $(nodes_where '.action == "drained"') == 'gpu01 gpu02 gpu04 gpu05 gpu06 gpu07' ]]
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03 gpu04 gpu05 gpu06 gpu07' && $(node_reason gpu03) == theirs ]]
    [[ $(node_reason gpu05) == '3 of 4 GPUs found [gpu-checker:gpu-missing]' ]]
    [[ $(node_reason gpu07) == 'GPU lost at 0000:3b:00.0 [gpu-checker:gpu-lost]' ]]
}
