#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The metrics file, through a real node_exporter and Prometheus, and the output for Nagios.
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets $stderr, $output and $lines.

load helpers
load incidents
load prometheus

MONITORING=$TOP_SRCDIR/contrib/monitoring
COMPLETE=last_complete_sweep_timestamp_seconds

setup_file() { sandbox_up --nodes 8; }

setup() {
    sandbox_reset
    mkdir text
    config_set drain confirm_delay_s 0 boot_grace_s 0 max_drained_nodes 1
    config_set report metrics_file "$PWD/text/gpu.prom"
}

teardown() {
    sandbox_report
    prometheus_stop "$BATS_TEST_TMPDIR/prometheus"
    [[ -z ${exporter-} ]] || kill "$exporter"
}

# metric SERIES: its value, or nothing. The name is without the prefix.
metric() {
    SERIES=gpu_checker_$1 awk '$1 == ENVIRON["SERIES"] { print $2 }' text/gpu.prom
}

# has_metrics: reads rows of "SERIES VALUE", where no value means that it must be absent.
has_metrics() {
    local series value wrong=0
    promtool check metrics <text/gpu.prom || return
    while read -r series value; do
        [[ $(metric "$series") != "$value" ]] || continue
        echo "$series is '$(metric "$series")', and not '$value'" >&2
        wrong=1
    done
    return "$wrong"
}

# A sweep that leaves a sample in every metric.
sweep_with_faults() {
    sandbox break gpu02 missing 1
    sandbox break 'gpu[03-04]' mismatch
    sandbox break gpu05 thermal 0
    sandbox break gpu05 thermal 2
    sandbox break gpu06 ssh-refused
    scontrol update nodename=gpu07 state=drain reason=RMA
    gpu_checker silence gpu08 --for 1h
    config_set 'test burn' builtin true
    store_passed_run gpu01
    start_job gpu01 3 --account=lab
    sweep
}

# bats test_tags=sanitize
@test "a sweep writes what it found, for everyone to read" {
    umask 077
    sweep_with_faults
    has_metrics <<'END'
last_sweep_success 1
notices_undelivered 0
drains_held 2
incidents_open 3
nodes{result="ok"} 2
nodes{result="faulty"} 3
node_result{node="gpu01",result="ok"} 1
node_result{node="gpu06",result="unknown"} 1
node_result{node="gpu07",result="skipped"} 1
node_gpus_expected{node="gpu02"} 4
node_gpus_found{node="gpu02"} 3
node_gpus_found{node="gpu06"}
node_in_service{node="gpu02"} 0
node_in_service{node="gpu03"} 1
node_silenced{node="gpu08"} 1
node_findings{node="gpu02",code="gpu-missing",severity="fault"} 1
node_findings{node="gpu05",code="thermal-slowdown",severity="warning"} 2
tests_running{test="burn"} 0
test_last_result{node="gpu01",test="burn",result="passed"} 1
test_compute_operations_per_second{node="gpu01",test="burn",pci="0000:3b:00.0",uuid="GPU-7e57",serial="7357"} 51000000000000
END
    [[ $(metric "gpus_held{user=\"$(id -un)\",account=\"lab\"}") == 3 ]]
    (($(date +%s) - $(metric "$COMPLETE") < 300))
    [[ $(stat -c %a text/gpu.prom) == 644 && $(ls -A text) == gpu.prom ]]

    # The manual has just these, and the rules and the dashboard use no other.
    grep -o '^gpu_checker_[a-z_]*' text/gpu.prom | sort -u >written
    grep -o 'gpu_checker_[a-z_]*' "$TOP_SRCDIR/man/gpu-checker-monitoring.7.in" | sort -u | diff - written
    grep -ho 'gpu_checker_[a-z_]*' "$MONITORING"/* >used
    exits 1 grep -vxFf written used

    # Whoever has the old file open goes on reading the whole of it.
    ln text/gpu.prom opened
    cp opened before
    sweep
    cmp opened before
    run -1 cmp -s text/gpu.prom before
}

@test "a sweep that fails says so, and calls no node healthy" {
    sandbox stop smtp
    sandbox break gpu02 lost
    sweep 3
    complete=$(metric "$COMPLETE")
    ((complete > 0))
    failed="$COMPLETE $complete
last_sweep_success 0
notices_undelivered 1
incidents_open 1
nodes{result=\"ok\"}
node_result{node=\"gpu01\",result=\"ok\"}"

    config_set nodes partitions_to_check nowhere
    sweep 3
    has_metrics <<<"$failed"
    config_unset nodes partitions_to_check

    sandbox break all ssh-refused
    sweep 3
    has_metrics <<<"$COMPLETE $complete"$'\nnodes{result="ok"} 0'

    config_set misc slurm_timeout_s 1
    sandbox stop slurmctld
    sweep 3
    # The third such sweep adds a notice of its own.
    failed=${failed/undelivered 1/undelivered 2}
    has_metrics <<<"$failed"
    (($(metric last_sweep_timestamp_seconds) > complete))
    rm text/gpu.prom
    sweep 3
    has_metrics <<<"$failed"

    echo rubbish >"$(store_file)"
    sweep 3
    has_metrics <<<"$COMPLETE $complete"$'\nnotices_undelivered\nincidents_open'
}

@test "only a sweep and a standalone hook write it" {
    gpu_checker sweep --dry-run
    gpu_checker check
    hook gpu01
    [[ -z $(files_in text) ]]
    config_set hook standalone true
    sandbox break gpu02 lost
    hook gpu02
    has_metrics <<'END'
last_sweep_success 1
incidents_open 1
nodes{result="ok"} 0
node_result{node="gpu02",result="faulty"} 1
END
    (($(metric "$COMPLETE") > 0))
}

@test "a file that cannot be written fails the sweep, after it has done the rest" {
    sandbox break gpu02 lost
    rmdir text
    sweep 3
    [[ $stderr == *"metrics_file: cannot write $PWD/text/gpu.prom: No such file"* ]]
    [[ $(drained_nodes) == gpu02 && $(mail_count) == 1 ]]
    mkdir text
    mkfifo text/gpu.prom
    sweep 3
    [[ $stderr == *'not a regular file'* && -p text/gpu.prom ]]
}

@test "the alert rules fire when they should, and the manual has each" {
    promtool test rules "$TOP_SRCDIR/tests/fixtures/monitoring/alerts-test.yml"
    sed -n 's/.*- alert: //p' "$MONITORING/alerts.yml" | grep . >alerts
    diff alerts <(sed -n 's/^\.BR \(Gpu[A-Za-z]*\) .*/\1/p' "$TOP_SRCDIR/man/gpu-checker-monitoring.7.in")
}

# answers QUERY: whether Prometheus has any sample for it. The samples are left in answer.json.
answers() {
    promtool query instant --format=json "http://$PROMETHEUS_ADDRESS" "$1" >answer.json &&
        [[ $(jq length answer.json) -gt 0 ]]
}

@test "each query of the dashboard has an answer in Prometheus, through node_exporter" {
    sweep_with_faults
    address=127.0.0.1:$(free_port)
    "$(command -v prometheus-node-exporter || echo node_exporter)" --web.listen-address="$address" \
        --collector.disable-defaults --collector.textfile \
        --collector.textfile.directory="$PWD/text" >exporter.log 2>&1 3>&- &
    exporter=$!
    mkdir prometheus
    cat >prometheus/config.yml <<END
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: ['$MONITORING/alerts.yml']
scrape_configs: [{job_name: node, static_configs: [{targets: ['$address']}]}]
END
    prometheus_start "$PWD/prometheus"
    wait_until 60 answers 'node_textfile_scrape_error == 0'

    jq -r '.panels[] | .title as $title | .targets[] | [$title, (.expr | gsub("\\$instance"; ".*"))] | join("\t")' \
        "$MONITORING/dashboard.json" >queries
    while IFS=$'\t' read -r title query; do
        echo "$query"
        answers "$query"
        echo "$title: $(jq -r 'map(.metric.node // .value[1]) | sort | join(" ")' answer.json)" >>seen
    done <queries
    cat seen
    grep -Fx 'Nodes faulty: 3' seen
    grep -Fx 'Over the cap: 2' seen
    grep -Fx 'GPUs held, by account: 3' seen
    grep -Fx 'GPUs idle, by user: 0' seen
    grep -Fx 'Open incidents, and for how long: gpu02 gpu03 gpu04' seen
    grep -Fx 'Faulty or unknown, and in service: gpu03 gpu04 gpu06' seen
    [[ $(grep ^GPUs: seen | xargs) == 'GPUs: 32 GPUs: 15 GPUs: 24' ]]
    wait_until 60 answers 'ALERTS{alertname="GpuDrainsHeld", alertstate="firing"}'
    wait_until 60 answers 'count(ALERTS{alertname="GpuNodeFaultyInService"}) == 2'
}

# plugin STATUS [ARGUMENT...]: with standard error merged in, as Icinga runs it.
plugin() {
    local figures="^GPU [A-Z]+ - [^|]+ \|( [a-z_]+=([0-9.]+s?|U);;;0){8}$"
    run "-$1" gpu_checker check --nagios "${@:2}"
    [[ ${lines[0]} =~ $figures && $output != *'|'*'|'* ]]
}

# bats test_tags=sanitize
@test "check --nagios puts the summary and the figures first" {
    plugin 0
    [[ ${lines[0]} == 'GPU OK - 8 nodes: 8 ok, '*'| ok=8;'*' gpus_found=32;'* ]]
    sandbox break gpu05 thermal
    plugin 1 gpu05
    [[ ${lines[0]} == 'GPU WARNING - gpu05: GPU '*'thermal slowdown - 1 node: '* ]]
    sandbox break gpu06 ssh-refused
    plugin 3 gpu06
    [[ ${lines[0]} == 'GPU UNKNOWN - gpu06: ssh: connection refused - '*' gpus_found=U;'* ]]
    sandbox break gpu02 missing
    sandbox break gpu02 'log=NVRM: Xid (PCI:0000:3b:00): 79, pid=1, name=a|b=1, GPU has fallen off the bus.'
    mkdir -p "$SANDBOX_DIR/state"
    echo rubbish >"$(store_file)"
    plugin 2 --verbose
    [[ ${lines[0]} == 'GPU CRITICAL - gpu02: '*' faulty=1;'*' gpus_expected=28;;;0 gpus_found=27;'* ]]
    [[ ${lines[1]} == *'is corrupt'* && $output == *'a\x7cb=1'* ]]
}

# bats test_tags=sanitize
@test "check --nagios says why it failed, in the same form" {
    plugin 3 --no-such-option
    [[ ${lines[0]} == 'GPU UNKNOWN - Unknown option --no-such-option'*'| ok=U;'* ]]
    plugin 3 --json
    plugin 3 -c $'no|such\nfile'
    [[ ${lines[0]} == *'cannot read the configuration'* ]]
    config_set misc slurm_timeout_s 1
    sandbox stop slurmctld
    plugin 3
    [[ ${lines[0]} == 'GPU UNKNOWN - cannot read the nodes from Slurm'* ]]
}
