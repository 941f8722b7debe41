#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# How mail names this machine, the cluster and the time zone.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load incidents

setup_file() {
    sandbox_up --nodes 2
    cc -shared -fPIC -o "$BATS_FILE_TMPDIR/inject.so" "$BATS_TEST_DIRNAME/inject-failure.c" -ldl
}

# sweep_with STATUS VARIABLE=VALUE...
sweep_with() {
    run "-$1" --separate-stderr env ASAN_OPTIONS="${ASAN_OPTIONS-}:verify_asan_link_order=0" \
        "${@:2}" "$GPU_CHECKER" sweep
}

@test "over SMTP, an address without a domain gets this machine's full name" {
    host=$(uname -n)
    [[ $host == *.* ]] && full=$host || full=$host.example.org
    echo "127.0.0.1 $full $host localhost" >hosts
    config_set email to 'root, nobody, a@example.org' from "gpu@$host"
    sandbox smtp --refuse "nobody@$full"
    sandbox break gpu01 lost
    sweep_with 0 LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_HOSTS="$PWD/hosts" NSS_WRAPPER_DISABLE_DEEPBIND=1
    [[ $(mail_recipients) == "root@$full a@example.org" && $(mail_json .envelope.from) == "gpu@$full" ]]
    [[ $(mail_header To) == "root@$full, "* && $stderr == *'recipient nobody refused'* ]]
}

@test "a resolver that hangs costs only the domain" {
    config_set email to root
    sandbox break gpu01 lost
    sweep_with 0 LD_PRELOAD="$BATS_FILE_TMPDIR/inject.so" INJECT_STALLED_NAME="$(uname -n)"
    [[ $(mail_recipients) == "root@$(uname -n)" ]]
}

@test "a libcurl without SMTP is named, with the package to install" {
    sandbox break gpu01 lost
    sweep_with 3 LD_PRELOAD="$BATS_FILE_TMPDIR/inject.so" INJECT_NO_SMTP=1
    [[ $stderr == *'has no SMTP'*libcurl-minimal*'the notice is kept'* ]]
    run -3 env ASAN_OPTIONS="${ASAN_OPTIONS-}:verify_asan_link_order=0" INJECT_NO_SMTP=1 \
        LD_PRELOAD="$BATS_FILE_TMPDIR/inject.so" "$GPU_CHECKER" doctor
    [[ $output == *'install the full libcurl'* ]]
}

@test "mail names the cluster and the time zone, also while slurmctld is down" {
    config_set jobs notify_owner true
    config_set idle mail_domain example.org
    start_job gpu01 4
    sandbox break gpu01 lost
    sweep_with 0 TZ=JST-9
    [[ $(mail_count) == 2 && $(mails_with 'for the cluster sandbox. Times are in JST (+0900).') == 2 ]]
    [[ $(mail_header Subject 1) == '[gpu-checker] [sandbox] a hardware fault'* ]]
    [[ $(mail_header Subject) == '[gpu-checker] [sandbox] gpu01 drained'* ]]
    [[ $(mail_body) == *'First seen '*([0-9: -])' JST'* ]]

    sed 's/^SlurmctldPort=.*/SlurmctldPort=1/' "$SLURM_CONF" >slurm.conf
    config_set misc slurm_timeout_s 1
    for _ in 1 2 3; do sweep_with 3 SLURM_CONF="$PWD/slurm.conf"; done
    [[ $(mail_header Subject) == '[gpu-checker] [sandbox] sweep is failing'* ]]
}
