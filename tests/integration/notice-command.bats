#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# [report] command, and the recipes in contrib/notify.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load incidents
load prometheus

RECIPES=$TOP_SRCDIR/contrib/notify
export no_proxy=127.0.0.1

teardown() {
    [[ ! -s sink.pid ]] || kill "$(<sink.pid)" || true
    sandbox_report
}

# It keeps each digest as a line of "digests", and fails while "refuse" exists.
use_recorder() {
    config_set report command "cd '$PWD' && test ! -e refuse && cat >>digests"
}

# told [FILTER]: what it makes of each event so far, on one line.
told() {
    jq -ers "[.[].events[] | ${1:-.node, .kind}] | join(\",\")" digests || no_answer
}

# bats test_tags=sanitize
@test "it gets each digest once, in order, after failures of any number, and apart from the mail" {
    use_recorder
    quick_resume max_per_week 9
    touch refuse
    for _ in {1..6}; do
        sandbox break gpu01 mismatch
        sweep 3
        sandbox fix gpu01
        sweep 3
    done
    [[ $stderr == *'[report] command'*'exit status 1'*'the notice is kept'* && $(mail_count) == 12 ]]
    rm refuse
    sweep
    sweep
    [[ $(told .incident) == 1,1,2,2,3,3,4,4,5,5,6,6 && $(mail_count) == 12 ]]
    [[ $(told 'select(.incident == 6) | .node, .kind, .severity, .closes') == \
        gpu01,drained,fault,false,gpu01,resumed,note,true ]]
    [[ $(tail -n 1 digests | jq -r .subject) == "$(mail_header Subject)" ]]
}

@test "a failed digest holds back the later ones" {
    config_set report command "cd '$PWD'; d=\$(cat); case \$d in *gpu01*) test ! -e refuse;; esac && printf '%%s' \"\$d\" >>digests"
    touch refuse
    sandbox break gpu01 lost
    sweep 3
    sandbox break gpu02 lost
    sweep 3
    rm refuse
    sweep
    [[ $(told) == gpu01,drained,gpu02,drained ]]
}

# bats test_tags=sanitize
@test "it learns of every incident's end, also where people get no notice" {
    use_recorder
    sandbox break 'gpu[01-03]' mismatch
    sweep
    gpu_checker note gpu01 'ticket 7'
    sandbox fix all
    gpu_checker resume gpu01
    undrain gpu02
    gpu_checker silence gpu03 --for 1h
    undrain gpu03
    sweep
    sweep
    [[ $(mail_count) == 1 && $(wc -l <digests) == 2 ]]
    [[ $(told 'select(.closes) | .key') == "$(told 'select(.closes | not) | .key')" ]]
    [[ $(told 'select(.closes) | .incident, .notes[].text') == '1,ticket 7,2,3' ]]
}

@test "it is enough by itself, and a node's words reach it only as data" {
    config_set email enabled false
    config_set report command "cd '$PWD' && cat /proc/\$\$/cmdline /proc/\$\$/environ >given && cat >digests"
    config_set 'check words' command "echo '\$(touch pwned) \"marker'; false" severity fault nodes gpu01
    sweep
    # shellcheck disable=SC2016 # It must not be expanded.
    [[ $(told .text) == *'$(touch pwned) "marker'* && ! -e pwned ]]
    run -1 grep -a 'marker\|gpu01' given
}

@test "a command that hangs is killed with its children, and tried again" {
    config_set report command "sleep 600 & echo \$! >'$PWD/child'; wait" command_timeout_s 1
    sandbox break gpu01 lost
    sweep 3
    [[ $stderr == *'[report] command'*'no answer within 1 s'* && $(drained_nodes) == gpu01 ]]
    wait_until 10 has_ended "$(<child)"
    use_recorder
    sweep
    [[ $(told) == gpu01,drained ]]
}

@test "it is told when the store has failed, and doctor tests it only if asked" {
    use_recorder
    gpu_checker doctor
    [[ ! -e digests ]]
    gpu_checker doctor --send-test
    [[ $(jq -c .events digests) == '[]' ]]
    touch refuse
    run -3 gpu_checker doctor --send-test
    [[ $output == *'[report] command'*'exit status 1'* ]]
    rm refuse digests
    mkdir -p "$SANDBOX_DIR/state"
    echo torn >"$(store_file)"
    sandbox break gpu01 lost
    sweep 3
    [[ $(told) == gpu01,drained && $(jq -r .store_failure digests) == *corrupt* ]]

    rm "$(store_file)" digests
    mails=$(mail_count)
    sweep
    sweep
    [[ $(told '.kind, .key') == drained,gpu01/1/[1-9]*([0-9]) && $(mail_count) == "$mails" ]]
}

@test "the recipe for PagerDuty triggers and resolves with one key, and goes on after a failure" {
    start_sink
    echo s3cret >key
    config_set report command "$RECIPES/pagerduty $PWD/key $PWD/state http://127.0.0.1:$(<port)"
    config_set drain max_drained_nodes 1
    sandbox break 'gpu[01-02]' mismatch
    sandbox break gpu03 lost
    touch refuse
    sweep 3
    rm refuse
    sweep
    sandbox fix gpu01
    sandbox break gpu02 ssh-refused
    sweep
    [[ $(jq -r '.event_action, (.dedup_key | split("/")[0]), .payload.severity // empty' posts | xargs) == \
        'trigger gpu01 critical trigger gpu02 critical trigger gpu03 error resolve gpu01' ]]
    [[ $(jq -r .dedup_key posts | sort -u | wc -l) == 3 && $(jq -r .routing_key posts | sort -u) == s3cret ]]
}

@test "the recipe for Request Tracker opens, notes and resolves one ticket for an incident" {
    start_sink
    echo '{"id": "4711"}' >reply
    echo 'Authorization: token s3cret' >header
    PATH=${GPU_CHECKER%/*}:$PATH
    config_set report command "$RECIPES/request-tracker http://127.0.0.1:$(<port) hpc $PWD/header $PWD/state"
    sandbox break gpu01 mismatch
    sweep
    [[ $(gpu_checker status) == *'RT ticket 4711' ]]
    sandbox fix gpu01
    gpu_checker resume gpu01
    sweep
    [[ $(xargs <calls) == 'POST /REST/2.0/ticket POST /REST/2.0/ticket/4711/comment PUT /REST/2.0/ticket/4711' ]]
    [[ $(jq -rs '.[0].Queue, .[2].Status' posts | xargs) == 'hpc resolved' ]]

    # While the server is down, one incident passes and the next begins.
    touch refuse
    sandbox break gpu01 mismatch
    sweep 3
    gpu_checker resume --force gpu01
    sweep 3
    rm refuse
    printf '#!/bin/sh\necho "$*" >>%s/asked; exec %s "$@"\n' "$PWD" "$GPU_CHECKER" | install /dev/stdin gpu-checker
    PATH=$PWD:$PATH sweep
    [[ $(grep -c '^POST /REST/2.0/ticket$' calls) == 3 && $(grep -c ^note asked) == 1 ]]
}

@test "the recipe for Alertmanager fires one alert for an incident, and ends it" {
    url=http://127.0.0.1:$(free_port)
    echo '{route: {receiver: nobody}, receivers: [{name: nobody}]}' >config.yml
    prometheus-alertmanager --config.file=config.yml --storage.path=data --cluster.listen-address= \
        --web.listen-address="${url#*//}" >log 2>&1 3>&- &
    echo $! >sink.pid
    wait_until 30 curl -sf "$url/-/ready"
    firing() { curl -sf "$url/api/v2/alerts" | jq -r 'map(.labels | .node + " " + .severity) | sort | join(",")' || no_answer; }
    config_set report command "$RECIPES/alertmanager $url"
    config_set drain max_drained_nodes 1
    sandbox break 'gpu[01-02]' mismatch
    sweep
    [[ $(firing) == 'gpu01 critical,gpu02 critical' ]]
    gpu_checker drain 'gpu[01-02]'
    [[ $(firing) == 'gpu01 warning,gpu02 warning' ]]
    sandbox fix gpu01
    gpu_checker resume gpu01
    sweep
    [[ $(firing) == 'gpu02 warning' ]]
    jq -n '{host: "h", store_failure: "torn", body: "b", events: [{node: "gpu04", urgent: true,
        kind: "network outage", summary: "s", text: "t"}]}' | "$RECIPES/alertmanager" "$url"
    [[ $(firing) == 'gpu02 warning,gpu04 critical,sweep critical' ]]
}
