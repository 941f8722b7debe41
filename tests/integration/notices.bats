#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each change is reported once, and no notice is lost.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load incidents

teardown() {
    [[ ! -s sink.pid ]] || kill "$(<sink.pid)"
    sandbox_report
}

# bats test_tags=sanitize
@test "a sweep's drains make one mail, with all that its reader needs" {
    lost=$(serial_of gpu01 1) missing=$(serial_of gpu02 3)
    job=$(start_job gpu01 1)
    sweep
    [[ $(mail_count) == 0 ]]
    sandbox break gpu01 lost 1
    sandbox break gpu02 missing 3
    sweep
    sweep
    [[ $(mail_count) == 1 ]]
    [[ $(mail_header Subject) == *'gpu01 drained: GPU lost'*'gpu02 drained: 3 of 4 GPUs found' ]]
    run -0 mail_body
    [[ $output == *"First seen 20"*"serial $lost"*"$job ($(id -un))"*"serial $missing"* ]]
    [[ $output == *'scontrol reboot gpu01'*'resume gpu01'* ]]
    [[ $output == *'until a person resumes it'*'2 of 4 GPU nodes, with 8 of 16 GPUs (50%)'* ]]
}

@test "report-only mode reports a fault once, its end once, and its return again" {
    config_set misc do_drain_nodes false
    sandbox break gpu01 lost
    sweep
    sweep
    did gpu01 'faulty, would drain'
    [[ $(mail_count) == 1 && $(mails_with 'gpu01 would drain') == 1 && -z $(drained_nodes) ]]
    sandbox break gpu01 ssh-refused
    sweep
    [[ $(mail_count) == 1 ]]
    sandbox fix gpu01
    sweep
    sweep
    [[ $(mail_count) == 2 && $(mail_header Subject) == *'gpu01 recovered, was: GPU lost'* ]]
    sandbox break gpu01 lost
    sweep
    [[ $(mails_with 'gpu01 would drain') == 2 ]]
}

@test "warnings are reported in their second consecutive sweep, and some drain in their third" {
    sandbox break gpu01 thermal
    sandbox break gpu02 power-brake
    sandbox break 'gpu[03-04]' hw-slowdown
    sweep
    [[ $(mail_count) == 0 ]]
    sandbox fix gpu04
    sweep
    [[ $(mail_count) == 1 && $(mails_with 'gpu01 warning') == 1 && -z $(drained_nodes) ]]
    sandbox break gpu04 hw-slowdown
    sweep
    [[ $(drained_nodes) == 'gpu02 gpu03' && $(mails_with gpu04) == 0 ]]
    sweep
    [[ $(drained_nodes) == 'gpu02 gpu03' && $(mails_with 'gpu01 warning') == 1 ]]
}

@test "unknown is reported in its third sweep, unless Slurm has the node down" {
    config_set nodes include_nodes gpu02
    scontrol update nodename=gpu02 state=down reason=moved
    sandbox break 'gpu[01-02]' ssh-refused
    sweep
    sweep
    [[ $(mail_count) == 0 ]]
    sweep
    [[ $(mail_count) == 1 ]]
    sweep
    did gpu02 'unknown*'
    [[ $(mail_count) == 1 && $(mails_with 'gpu01 unknown') == 1 && $(mails_with gpu02) == 0 ]]
    sandbox fix all
    sweep
    [[ $(mail_header Subject) == *'] gpu01 recovered: can be checked again' ]]
}

@test "a group over the cap is reported as urgent, and again each day" {
    config_set drain max_drained_nodes 2
    sandbox break 'gpu[01-03]' mismatch
    sweep
    sweep_later +23h
    [[ $(mail_count) == 1 && $(mail_header Subject) == *'URGENT: gpu[01-03] held by the cap'* ]]
    sweep_later +25h
    sweep_later +26h
    [[ $(mail_count) == 2 && $(mails_with 'NOT drained') == 2 && $(mails_with '1d 1h ago') == 1 ]]
    [[ -z $(drained_nodes) ]]
}

@test "a fault under a drain set by someone else is reported once, and so is its end" {
    config_set nodes include_nodes gpu01
    quick_resume
    scontrol update nodename=gpu01 state=drain reason='RMA 4711'
    sandbox break gpu01 lost
    sweep
    sweep
    [[ $(mail_count) == 1 && $(mails_with 'RMA 4711') == 1 ]]
    sandbox fix gpu01
    sweep
    [[ $(mails_with 'gpu01 recovered') == 1 && $(drained_nodes) == gpu01 ]]
    [[ $(node_reason gpu01) == 'RMA 4711' ]]
}

@test "undelivered mail is tried again under its Message-ID, even without Slurm" {
    config_set email smtp_timeout_s 2
    config_set misc slurm_timeout_s 2
    sandbox break gpu01 lost
    sandbox stop smtp
    sweep 3
    [[ $stderr == *'the notice is kept'* && $(drained_nodes) == gpu01 ]]
    [[ $(gpu_checker status) == *'1 notice not yet delivered'* ]]
    # The server keeps the message, and never says so.
    sandbox smtp --stall data
    sweep 3
    sandbox smtp
    SLURM_CONF=$PWD/none sweep 3
    [[ $(mail_count) == 2 && $(mail_header Message-ID 1) == "$(mail_header Message-ID 2)" ]]
    config_unset misc slurm_timeout_s
    sweep
    [[ $(mail_count) == 2 && $(gpu_checker status --json | jq .undelivered) == 0 ]]
}

# bats test_tags=sanitize
@test "the webhook gets the same digest, and is retried apart from the mail" {
    start_sink
    config_set report webhook_url "http://127.0.0.1:$(<port)/hooks/s3cret"
    sandbox break gpu01 lost
    touch refuse
    sweep 3
    [[ $stderr == *503* && $stderr != *s3cret* && $(mail_count) == 1 ]]
    rm refuse
    sweep
    sweep
    [[ $(mail_count) == 1 && $(wc -l <posts) == 1 ]]
    run -0 jq -r .text posts
    [[ ${lines[0]} == "$(mail_header Subject)" && $output == *'1 of 4 GPU nodes'* ]]
}

@test "the webhook's URL can be in a file, and the commands that it gets can be pasted" {
    start_sink
    config_set report webhook_url_file "$PWD/url"
    sandbox break gpu01 lost
    sweep 3
    [[ $stderr == *"webhook_url_file $PWD/url"*'the notice is kept'* ]]
    echo "http://127.0.0.1:$(<port)/hooks/s3cret" >url
    sweep
    [[ $(<calls) == 'POST /hooks/s3cret' ]]
    jq -r .text posts | grep -xF "    gpu-checker -c $GPU_CHECKER_CONFIG check -v gpu01"
}

@test "a site's first mail does not say that a drained node would be drained" {
    config_set email enabled false
    config_set misc do_drain_nodes false
    sandbox break gpu01 mismatch
    sweep
    config_set email enabled true
    config_set misc do_drain_nodes true
    sweep
    [[ $(mail_count) == 1 && $(mail_header Subject) == *'] gpu01 drained: driver mismatch' ]]
}

@test "a dry run uses up no notice" {
    sandbox break gpu01 lost
    run -0 gpu_checker sweep --dry-run
    [[ $(mail_count) == 0 && ! -e $(store_file) ]]
    sweep
    [[ $(mails_with 'gpu01 drained') == 1 ]]
}

# bats test_tags=sanitize
@test "a further fault is reported once, on a drained node and in report-only mode" {
    quick_resume
    sandbox break gpu01 ecc 1
    sweep
    sandbox break gpu01 remap-failure 2
    sweep
    sweep
    [[ $(mail_count) == 2 && $(mail_header Subject) == *'gpu01 new fault: '*0000:5b:00.0* ]]
    [[ $(node_reason gpu01) == *ecc-uncorrectable* ]]
    config_set misc do_drain_nodes false
    sandbox break gpu02 ecc 1
    sweep
    sandbox break gpu02 ecc 3
    sweep
    sweep
    [[ $(mail_count) == 4 && $(mail_body) == *0000:7b:00.0* ]]
}

@test "each warning Xid on a GPU is reported" {
    sandbox break gpu01 xid=63 1
    sweep
    sweep
    sandbox break gpu01 xid=109 1
    sweep
    sweep
    [[ $(mail_count) == 2 && $(mail_header Subject) == *'Xid 109'* ]]
}

@test "an Xid that merely leaves the log is not called a repair" {
    config_set misc do_drain_nodes false
    sandbox break gpu01 xid=79 1
    sweep
    sandbox fix gpu01
    sweep
    [[ $(mail_count) == 2 && $(mail_body) == *'has not rebooted'* ]]
}

@test "a drained node whose rule has no answer is reported in its third sweep" {
    quick_resume
    sandbox break gpu01 xid=79 1
    sweep
    sandbox break gpu01 log-unreadable
    for _ in 1 2 3 4; do sweep; done
    # The second mail says that dmesg no longer works.
    [[ $(mail_count) == 3 && $(mail_header Subject) == *'gpu01 unknown: the rule gpu-off-bus'* ]]
}

@test "a group over the cap stays in service when one of its nodes cannot be reached" {
    config_set drain max_drained_nodes 2
    sandbox break 'gpu[01-03]' mismatch
    sweep
    sandbox break gpu03 ssh-refused
    sweep
    [[ -z $(drained_nodes) && $(mail_count) == 1 ]]
    sandbox fix gpu03
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
}
