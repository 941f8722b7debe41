# SPDX-License-Identifier: GPL-2.0-or-later
# The command line: help, init, exit statuses, JSON, and terminals against pipes.
# shellcheck disable=SC2030,SC2031,SC2154 # Each test has its own variables; bats sets $stderr.

load helpers

# on_terminal ARGUMENT...: prints what a terminal is sent.
on_terminal() {
    TERM=${TERMINAL-xterm} /usr/bin/python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' \
        "$GPU_CHECKER" "$@" </dev/null
}

# misused TEXT ARGUMENT...
misused() {
    run -3 --separate-stderr gpu_checker "${@:2}"
    [[ $stderr == *"$1"* && -z $output ]]
}

@test "every command has help, which needs no configuration" {
    export GPU_CHECKER_CONFIG=$PWD/absent
    commands=$(gpu_checker --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    [[ $(xargs <<<"$commands") == 'sweep check hook probe '*init* ]]
    for command in $commands; do
        run -0 gpu_checker "$command" --help
        [[ $output == *"gpu-checker $command "*--config* ]]
        [[ $(gpu_checker help "$command") == "$output" ]]
    done
    [[ $(gpu_checker --version) == 'gpu-checker '[0-9]* ]]
}

# bats test_tags=sanitize
@test "bad usage exits 3, says why, and does not sweep" {
    misused check chekc
    misused --dryrun --dryrun
    misused "'gpu01'" sweep gpu01
    misused 'only one of' check --local gpu01
    misused --gpus check --gpus 4
    misused --gpus check --local --gpus many
    misused NODE probe
    misused 'one node' probe 'gpu[01-02]'
    misused 'host list' check 'gpu[01'
    misused absent check --from absent
    misused absent.ini -c absent.ini
    misused -c sweep -c
    [[ $(call_count all) == 0 ]]
}

@test "-c comes before or after the command, and the working directory's file comes last" {
    cp "$GPU_CHECKER_CONFIG" good.ini
    printf '[ssh]\nprot = 22\n' >gpu_checker_config.ini
    chmod go-w . ./*.ini
    gpu_checker check gpu01
    unset GPU_CHECKER_CONFIG
    misused 'gpu_checker_config.ini:2' check gpu01
    gpu_checker -c good.ini check gpu01
    gpu_checker check gpu01 --config=good.ini
}

@test "gpu_checker.py's file, saved with a BOM and CRLF, drives a run with no arguments" {
    sed '1s/^/\xef\xbb\xbf/; s/$/\r/' >gpu_checker_config.ini <<END
[DEFAULT]
sandbox: $SANDBOX_DIR
[nodes]
partitions_to_check =
include_nodes = GPU01,
    gpu02
[ssh]
user = $(id -un)
keyfile = %(sandbox)s/ssh/id_ed25519
known_hosts = %(sandbox)s/ssh/known_hosts
port = $SANDBOX_SSH_PORT
[email]
enabled = False
[logger]
error_filename = 100%% #1;.log
[misc]
do_drain_nodes = True
post_check_wait_time_s = 600
state_dir = state
[drain]
confirm_delay_s = 0
END
    chmod go-w . ./*.ini
    sandbox break 'gpu[02-03]' missing
    env -u GPU_CHECKER_CONFIG timeout 60 "$GPU_CHECKER"
    [[ $(drained_nodes) == gpu02 ]]
    grep gpu02 '100% #1;.log'
}

@test "check exits as a monitoring plugin does" {
    sandbox break gpu02 thermal
    sandbox break gpu03 ssh-refused
    sandbox break gpu04 missing
    run -0 gpu_checker check gpu01
    run -1 gpu_checker check 'gpu[01-02]'
    run -3 gpu_checker check 'gpu[01-03]'
    run -2 gpu_checker check
    [[ ${lines[0]} == NODE*RESULT*DETAIL && ${lines[1]} == 'gpu04  FAULTY   3 of 4 GPUs found: '* ]]
    [[ ${lines[4]} == '4 nodes: 1 ok, 1 warning, 1 faulty, 1 unknown, 0 skipped ('*' s)' ]]
}

@test "the JSON lists every selected node, and has every field" {
    sandbox break gpu01 ecc 1
    sandbox break gpu02 ssh-refused
    scontrol update nodename=gpu03 state=drain reason=theirs
    run_json 0 sweep
    [[ $(jq -c '[.nodes[] | [.result, .expected, .found, .action]]' result.json) == \
        '[["faulty",4,4,"drained"],["unknown",4,null,null],["skipped",4,null,null],["ok",4,4,null]]' ]]
    [[ $(node_json gpu01 '.findings[0] | "\(.code) \(.severity) \(.remedy) \(.gpu.pci)"') == \
        'ecc-uncorrectable fault reset 0000:3b:00.0' ]]
    [[ -z $(nodes_where '.why | length == 0') ]]
}

# bats test_tags=sanitize
@test "a terminal gets progress and colour, NO_COLOR drops the colour, and a pipe gets neither" {
    unset NO_COLOR
    sandbox break 'gpu[01-02]' missing
    output=$(on_terminal sweep --dry-run)
    [[ $output == *'of 4 nodes checked'*'gpu[01-02]'*$'\e[1;31mFAULTY'* ]]
    output=$(NO_COLOR=1 on_terminal check)
    [[ $output == *'of 4 nodes checked'*' FAULTY '* && $output != *$'\e[0m'* ]]
    output=$(TERMINAL=dumb on_terminal check)
    [[ $output == *FAULTY* && $output != *$'\e'* ]]
    TERM=xterm run -2 gpu_checker check
    [[ $output == *FAULTY* && $output != *[$'\e\r']* ]]
}

@test "--quiet prints only changes" {
    run -0 gpu_checker sweep --quiet
    [[ -z $output ]]
    sandbox break gpu01 missing
    run -0 gpu_checker sweep --quiet
    [[ $output == 'gpu01 drained: 3 of 4 GPUs found' ]]
    run -0 gpu_checker sweep --quiet
    [[ -z $output ]]
}

# bats test_tags=sanitize
@test "output that cannot be written is an error" {
    to_full_disk() { gpu_checker "$@" >/dev/full; }
    run -3 to_full_disk probe gpu01
    [[ $output == *'cannot write the output'* ]]
}

# bats test_tags=sanitize,slurm
@test "init writes a file that only reports, with the GPU partitions, and replaces none" {
    gpu_checker init new/site.ini
    grep -x 'partitions_to_check = gpu' new/site.ini
    cp new/site.ini first
    misused 'exists already' init new/site.ini
    cmp first new/site.ini
    gpu_checker init - | cmp - first
    export GPU_CHECKER_CONFIG=$PWD/new/site.ini
    config_set probe transport command command "ssh -F $SANDBOX_DIR/ssh/config {address} /bin/sh -s"
    config_set misc state_dir state
    config_set drain confirm_delay_s 0
    sandbox break gpu01 missing
    run_json 0 sweep
    [[ $(node_json gpu01 .action) == 'would drain' && -z $(drained_nodes) ]]
}

@test "init works without Slurm" {
    SLURM_CONF=$PWD/absent run -0 gpu_checker init site.ini
    [[ $output == *'partitions_to_check is left out'* ]]
    cmp site.ini "$TOP_SRCDIR/etc/gpu-checker.ini"
}
