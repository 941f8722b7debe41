#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# report, on what real sweeps leave in the store. tests/unit/availability-test.c has the arithmetic.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load incidents
load usage

setup_file() { sandbox_up --nodes 5 --mig gpu05; }

# hour N ARGUMENT...: runs gpu-checker with its clock stopped, N hours after the first call.
hour() {
    : "${zero:=$(date +%s)}"
    TZ=UTC shifted "$(date -u -d @$((zero + $1 * 3600)) '+%F %T')" "${@:2}"
}

# report_at HOUR [OPTION...]: leaves the JSON in $output, for `expect`.
report_at() {
    hour "$1" report --json "${@:2}" >report.json
    output=$(<report.json)
}

# bats test_tags=sanitize
@test "it adds up a period as history does, also while Slurm is down" {
    quick_resume
    job=$(start_job gpu01 4)
    hour 0 sweep --quiet
    sandbox break gpu01 lost 1
    sandbox break gpu02 mismatch
    sandbox break gpu03 missing 1
    sandbox break gpu04 mismatch
    hour 10 sweep --quiet
    sandbox fix gpu02
    scontrol update nodename=gpu03 state=drain reason=RMA
    hour 12 sweep --quiet
    sandbox fix gpu01,gpu04
    undrain gpu01
    hour 14 resume gpu04
    hour 20 sweep --quiet
    sandbox break gpu01 lost 1
    hour 35 sweep --quiet
    hour 40 sweep --quiet
    sandbox stop slurmctld

    report_at 40
    expect '[.version, .node_count, .gpu_count, .gpu_hours, .gpu_hours_lost]' '[1,5,20,800,204]'
    expect '.nodes | map([.node, .incidents, .gpu_hours_lost])' \
        '[["gpu03",1,120],["gpu01",2,60],["gpu04",1,16],["gpu02",1,8]]'
    expect '.causes | map([.code, .cause, .gpu_hours_lost])' \
        '[["gpu-missing","3 of 4 GPUs found",120],["gpu-lost","GPU lost",60],["driver-mismatch","driver mismatch",24]]'
    expect '[.availability_percent, .gpu_hours_handed_over]' '[74.5,112]'
    expect '.incidents | [.count, .still_open, .returned_by_itself, .resumed_by_sweep, .resumed_by_person]' \
        '[5,2,1,1,2]'
    expect '.time_to_repair | [.count, .median_s, .mean_s, .longest_s]' '[3,14400,19200,36000]'
    expect '[.repeat_nodes[].node, (.repeat_boards[] | .node, .incidents)]' '["gpu01","gpu01",2]'
    expect '.jobs_hit | map([.handle, .node, .certain])' "[[\"$job\",\"gpu01\",true]]"
    expect '.nodes | map({node, gpu_hours_lost}) | sort' \
        "$(hour 40 history --json | jq -c '.nodes | map({node, gpu_hours_lost}) | sort')"

    run -0 hour 40 report
    [[ ${lines[0]} == 'Availability 74.50%: 204.0 of 800.0 GPU-hours lost to our drains.' ]]
    [[ $output == *'Returned by itself  1 of 3 incidents that ended.'* ]]

    # From hour 16 to hour 30.
    report_at 40 --since 24h --until 10h
    expect '[.gpu_hours, .gpu_hours_lost, .incidents.count, .incidents.still_open, .limits]' '[280,72,2,1,[]]'
}

@test "a fault that we did not drain costs nothing, and the report says so" {
    config_set misc do_drain_nodes false
    scontrol update nodename=gpu05 state=drain reason=new
    hour 0 sweep --quiet
    sandbox break gpu01 mismatch
    hour 1 sweep --quiet
    sandbox fix gpu01
    hour 4 sweep --quiet
    report_at 4
    expect '[.availability_percent, .gpu_hours_lost, .gpu_hours_not_drained, .gpu_hours]' '[100,0,12,64]'
    expect '[.incidents | .drained, .recovered, .returned_by_itself]' '[0,1,1]'
    expect '.time_to_repair' '{"count":0,"median_s":null,"mean_s":null,"longest_s":null}'
    run -0 hour 4 report
    [[ $output == *'no drain of ours for 12.0 GPU-hours'* && $output == *'read the GPUs of 1 node.'* ]]
}

@test "a node counts from its first check, and its drain after it is no longer checked" {
    config_set nodes exclude_nodes gpu05
    hour 0 sweep --quiet
    sandbox break gpu01 mismatch
    hour 2 sweep --quiet
    config_set nodes exclude_nodes gpu01
    hour 6 sweep --quiet
    hour 10 sweep --quiet
    report_at 10
    expect '[.node_count, .gpu_hours, .gpu_hours_lost]' '[5,176,32]'
}

@test "a node with MIG counts its whole GPUs, also while the divided one is missing" {
    job_on gpu05 1 0
    hour 0 sweep --quiet
    sandbox break gpu05 missing 0
    hour 1 sweep --quiet
    report_at 2
    expect '[.gpu_count, .gpu_hours_lost, .nodes[0].availability_percent]' '[20,4,50]'
}

@test "a drain that Slurm dropped goes on, and one ends with its node" {
    hour 0 sweep --quiet
    sandbox break gpu01,gpu02,gpu03 lost
    hour 1 sweep --quiet
    sandbox fix gpu02
    # The store now has a node that Slurm does not.
    sqlite3 "$(store_file)" "UPDATE incidents SET node = 'old' WHERE node = 'gpu03';
        UPDATE placements SET node = 'old' WHERE node = 'gpu03'"
    sandbox fix gpu03
    # Slurm times its start to the second.
    sleep 1
    sandbox restart slurmctld --clear
    hour 3 sweep --quiet
    [[ $(events_of gpu01) == 'drained,drained again' && $(events_of old) == 'removed from Slurm' ]]
    report_at 6
    expect '.nodes | map([.node, .gpu_hours, .gpu_hours_lost])' '[["gpu01",24,20],["gpu02",24,8],["old",12,8]]'
    expect '[.incidents.recovered, .incidents.node_gone, .time_to_repair.count]' '[1,1,1]'
    expect '.limits[-1] | test("no longer checks 1 node")' true
}

@test "time without a record is left out, and never counts as available" {
    report_at 0
    expect '[.availability_percent, .since, .gpu_hours, .limits]' '[null,null,0,["No sweep has completed yet."]]'
    gpu_checker report | grep -x 'Availability is not known.'
    gpu_checker report --html | grep 'class=alarm>Nothing is on record from'
    [[ ! -e $(store_file) ]]

    hour 0 sweep --quiet
    report_at 0
    expect '.availability_percent' 100
    hour 240 sweep --quiet
    report_at 240 --since 2000-01-01 --until 2100-01-01
    expect '[.gpu_hours, (.limits | map(.[:20]))]' '[4800,["The first sweep on r","The period reaches i"]]'
    report_at 240 --until 2001-01-01
    expect '.availability_percent' null
    report_at 240 --since 2099-01-01 --until 2100-01-01
    expect '.availability_percent' null
    report_at 300 --since 1d
    expect '[.availability_percent, .limits[0][:28]]' '[null,"No sweep has completed since"]'
    config_set misc history_days 8
    report_at 240
    expect '[.gpu_hours, .limits[0][:12]]' '[3840,"history_days"]'
}

@test "a drain that is older than the store does not make the record longer" {
    sandbox break gpu01 mismatch
    sweep
    rm "$(store_file)"
    hour 100 sweep --quiet
    hour 110 sweep --quiet
    report_at 110
    expect '[.gpu_hours, .gpu_hours_lost]' '[200,40]'
}

@test "it reads the store of every release" {
    for fixture in "$TOP_SRCDIR"/tests/fixtures/store/*/gpu-checker.db; do
        install -D -m 600 "$fixture" "$(store_file)"
        at 1700014400 report --json >report.json
        output=$(<report.json)
        expect '[(.gpu_hours_lost | round), .time_to_repair.median_s, .repeat_boards[0].serial]' \
            '[12,7200,"1650001"]'
        cmp "$fixture" "$(store_file)"
    done
}

@test "a mistake in the options is named" {
    while IFS='|' read -r options message; do
        # shellcheck disable=SC2086
        run -3 gpu_checker report $options
        [[ $output == *"$message"* ]]
    done <<'END'
--since yesterday|--since: "yesterday" is not a span of time
--until 2026-13-01|--until: "2026-13-01" is not a span of time
--since 2026-03-01 --until 2026-03-01|--since must be before --until
--since 2999-01-01|--since must be before now
--html --json|give only one of --html and --json
gpu01|unexpected argument 'gpu01'
--html nowhere/page.html|cannot write nowhere/page.html
END
}
