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
