#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# [logger] syslog, on a /dev/log that only the test's own mount namespace has.

load helpers

setup_file() { sandbox_up --nodes 2; }

setup() {
    sandbox_reset
    NAMESPACE=(unshare --mount)
    # MUNGE and Slurm must see the user that they know.
    ((EUID == 0)) || NAMESPACE+=(--map-current-user --keep-caps)
    "${NAMESPACE[@]}" mount -t tmpfs tmpfs . || skip "no private mount namespace can be made here"
    config_set logger syslog true
    config_set drain confirm_delay_s 0
    sandbox break gpu01 lost
}

# with_daemon KIND COMMAND...: see syslog-daemon.py.
with_daemon() {
    mkdir -p dev
    # shellcheck disable=SC2016 # The inner shell expands these.
    "${NAMESPACE[@]}" sh -ec 'mount -t tmpfs tmpfs dev
        for name in null urandom; do touch "dev/$name"; mount --bind "/dev/$name" "dev/$name"; done
        mount --no-mtab --rbind dev /dev
        exec python3 "$@"' sh "$BATS_TEST_DIRNAME/syslog-daemon.py" "$@"
}

# same_as_file: syslog has each line of the info file, with the priority of its level.
same_as_file() {
    diff <(sed -E 's/^[^ ]+ [^ ]+ INFO /<30>/; s/^[^ ]+ [^ ]+ ERROR /<27>/' "$SANDBOX_DIR/logs/info.log") \
        <(sed -E 's/>[A-Z][a-z]{2} [ 0-9][0-9] [0-9:]{8} gpu-checker\[[0-9]+\]: />/' syslog)
}

# bats test_tags=sanitize
@test "every line reaches a datagram or a stream socket, with its priority" {
    run -0 with_daemon datagram "$GPU_CHECKER" sweep
    grep '^<27>.*gpu01' syslog
    grep '^<30>' syslog
    same_as_file
    sandbox break gpu02 missing
    run -0 with_daemon stream "$GPU_CHECKER" sweep
    grep '^<27>.*gpu02' syslog
    same_as_file
}

@test "nothing is sent by a dry run, by doctor, or with the setting off" {
    run -0 with_daemon datagram "$GPU_CHECKER" sweep --dry-run
    run -0 with_daemon datagram "$GPU_CHECKER" doctor
    [[ $output == *'syslog at /dev/log'* ]]
    config_set logger syslog false
    run -0 with_daemon datagram "$GPU_CHECKER" sweep
    [[ -e syslog && ! -s syslog ]]
}

@test "a daemon that is stalled or absent is reported once, and stops nothing" {
    run -0 with_daemon stalled "$GPU_CHECKER" sweep
    [[ $(grep -c 'syslog: /dev/log: the daemon is not reading' <<<"$output") == 1 ]]
    [[ $(drained_nodes) == gpu01 && $(mail_count) == 1 ]]
    run -0 with_daemon absent "$GPU_CHECKER" sweep
    [[ $(grep -c 'syslog: /dev/log: No such file' <<<"$output") == 1 ]]
    run -3 with_daemon absent "$GPU_CHECKER" doctor
    [[ $output == *'FAILED   syslog at /dev/log'*'fix: start journald'* ]]
}

@test "a problem reaches the journal once: by syslog, or else by standard error" {
    sandbox stop smtp
    config_set logger error_filename /dev/stderr
    touch journal
    JOURNAL_STREAM=$(stat -c %d:%i journal)
    export JOURNAL_STREAM
    exits 3 with_daemon datagram "$GPU_CHECKER" sweep 2>>journal
    [[ $(grep -c '^<27>.*mail server' syslog) == 1 && ! -s journal ]]
    exits 3 with_daemon datagram "$GPU_CHECKER" sweep 2>redirected
    grep '^gpu-checker: .*mail server' redirected
    exits 3 with_daemon absent "$GPU_CHECKER" sweep 2>>journal
    grep '^gpu-checker: .*mail server' journal
}

# no_logs: as after init.
no_logs() {
    config_unset logger info_filename
    config_unset logger error_filename
    config_unset logger syslog
}

# hook_with KIND NODE [VARIABLE=VALUE...]
hook_with() {
    with_daemon "$1" "$TOP_SRCDIR/contrib/sandbox/sandbox" on "$2" env "${@:3}" "$GPU_CHECKER_HOOK"
}

EPILOG=(SLURM_SCRIPT_CONTEXT=epilog_slurmd SLURM_JOB_ID=4711 SLURM_JOB_UID=0 SLURM_JOB_GPUS=0)

# bats test_tags=sanitize
@test "with no log set, the hook alone uses syslog, even with syslog = false" {
    no_logs
    run -0 hook_with datagram gpu01
    grep '^<27>.*gpu01 faulty.*drained' syslog
    config_set logger syslog false
    run -0 hook_with datagram gpu02 "${EPILOG[@]}"
    grep '^<30>.*Epilog of job 4711' syslog
    rm syslog
    run -0 with_daemon datagram "$GPU_CHECKER" sweep
    [[ -e syslog && ! -s syslog ]]
}

@test "the hook leaves syslog alone if it has a log, but not if that or its configuration is broken" {
    no_logs
    config_set logger error_filename "$PWD/errors"
    run -0 hook_with datagram gpu01
    grep 'gpu01 faulty' errors
    config_set logger info_filename /dev/null error_filename ''
    run -0 hook_with datagram gpu02 "${EPILOG[@]}"
    [[ -e syslog && ! -s syslog ]]
    config_set logger info_filename "$PWD/absent/log"
    run -0 hook_with datagram gpu02 "${EPILOG[@]}"
    grep 'Epilog of job 4711' syslog
    config_set ssh prot 22
    run -3 hook_with datagram gpu02
    grep '^<27>.*unknown key "prot"' syslog
}

@test "a syslog that only stands in is not missed when absent, and not waited for when stalled" {
    no_logs
    run -0 hook_with absent gpu01
    [[ $output == NODE*gpu01*drained* && $output != *syslog* ]]
    # The wait for a syslog that was asked for is 3 s.
    run -0 with_daemon stalled "$TOP_SRCDIR/contrib/sandbox/sandbox" on gpu02 env "${EPILOG[@]}" \
        timeout 2.9 "$GPU_CHECKER_HOOK"
    [[ $output == NODE*gpu02*ok* && $output != *syslog* ]]
}

@test "a stalled syslog does not hold up a job whose check could not start" {
    cp "$GPU_CHECKER_HOOK" alone
    run -0 with_daemon stalled env "${EPILOG[@]}" timeout 20 ./alone
    [[ $output == *'did not finish'*'cannot run'* ]]
}
