# SPDX-License-Identifier: GPL-2.0-or-later
# One account from the samples and a real Prometheus: jobs, the mail, the waste, the page and the
# metrics agree.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load usage
load prometheus

setup_file() {
    command -v prometheus >/dev/null || { skip_file "Prometheus is not installed" && return; }
    sandbox_up --nodes 5
}

setup() {
    skip_with_file
    sandbox_reset
}

teardown() {
    sandbox_report
    prometheus_stop server
}

# reads METRIC NODE GPU VALUE [LABELS]
reads() {
    series "DCGM_FI_DEV_$1{UUID=\"$(gpu_uuid "$2" "$3")\"${5:+,$5}}" "$zero" "$(minute 500)" "$4"
}

# node_reads NODE VALUE...: the utilisation of each of its GPUs.
node_reads() {
    local values=("${@:2}") gpu
    for gpu in "${!values[@]}"; do reads GPU_UTIL "$1" "$gpu" "${values[gpu]}"; done
}

# bats test_tags=sanitize
@test "work that either source shows is work in every report" {
    bursts=$(job_on gpu01 1 0 --account=bursts) video=$(job_on gpu01 1 1 --account=video)
    sampled=$(job_on gpu01 1 2 --account=sampled) wild=$(job_on gpu01 1 3 --account=wild)
    short=$(start_job gpu02 1 --account=short)
    sandbox load gpu01 2 80
    zero=$(date +%s)
    prometheus_serve < <(node_reads gpu01 40 1 0 "t == $zero + 12000 ? 2619 : 0" &&
        node_reads gpu02 0 0 40 0 && reads DEC_UTIL gpu01 1 100)
    config_set report metrics_file "$PWD/metrics.prom"
    config_set idle mail_domain example.org
    jobs_at 400 0 --json
    verdicts_are "$bursts=busy" "$video=busy" "$sampled=busy" "$wild=idle" "$short=busy"
    expect_job "$short" '.gpus[] | [.index, .mean_percent]' '[2,40]'
    fill_window
    sweep_at 400
    jobs_at 400 0 --json --no-probe
    verdicts_are "$bursts=busy" "$video=busy" "$sampled=busy" "$wild=idle" "$short=busy"
    jobs_at 400 0 --waste --by account --json
    expect '[.accounts[] | [.account, (.idle_gpu_hours | ceil), (.mean_percent | round)]]' \
        '[["wild",7,0],["bursts",0,40],["sampled",0,80],["short",0,40],["video",0,100]]'
    [[ $(grep '^gpu_checker_gpus_idle.* 1$' metrics.prom) == *'account="wild"} 1' ]]
    [[ $(grep -c '^gpu_checker_gpus_held.* 1$' metrics.prom) == 5 ]]
    run -0 at "$(minute 400)" status --html
    [[ $output == *'5 jobs with GPUs: 4 busy, 1 idle, 0 unknown'*"<td>$wild<"* ]]
    jobs_at 400 0 --notify
    [[ $(mail_commands) == "scancel $wild" ]]
}

# bats test_tags=sanitize
@test "work on a GPU with no process is a job's only if no other job could have done it" {
    one=$(start_job gpu01 1) rival=$(start_job gpu01 1)
    both=$(start_job gpu02 1) also=$(start_job gpu02 1)
    beside=$(start_job gpu03 1) neighbour=$(job_on gpu03 1 1)
    after=$(start_job gpu04 1) half=$(start_job gpu05 2)
    zero=$(date +%s)
    early="t < $zero + 7200 ? 90 : 0"
    prometheus_serve < <(node_reads gpu01 0 40 0 0 && node_reads gpu02 40 40 0 0 && node_reads gpu03 0 "$early" 0 0 &&
        node_reads gpu04 0 "$early" 0 0 && node_reads gpu05 0 40 0 0)
    jobs_at 400 0 --json
    verdicts_are "$one=unknown" "$rival=unknown" "$both=busy" "$also=busy" "$after=unknown"
    expect_job "$half" '[.gpus[].verdict]' '["busy","idle"]'
    sweep_at 80
    scancel "$neighbour"
    wait_until 30 job_is CANCELLED "$neighbour"
    sandbox process gpu03 1 "$(job_pid "$neighbour")" 0
    sweep_at 160 240 320
    jobs_at 400 0 --json
    verdicts_are "$one=unknown" "$rival=unknown" "$both=busy" "$also=busy" "$beside=idle"
    jobs_at 400 0 --json --job "$one"
    expect_job "$one" '[.verdict, .idle_gpu_hours]' '["unknown",0]'
}

@test "match picks this cluster's series, and a sweep outlasts a Prometheus that is down" {
    id=$(job_on gpu01 1 0)
    zero=$(date +%s)
    prometheus_serve < <(reads GPU_UTIL gpu01 0 0 'cluster="east"' && reads GPU_UTIL gpu01 0 90 'cluster="west"')
    config_set prometheus match '{cluster="east", job!~"a|b"}'
    jobs_at 400 0 --json
    verdicts_are "$id=idle"
    config_set prometheus match 'cluster="north"'
    run -3 at "$(minute 400)" doctor
    [[ $output == *'has no recent DCGM_FI_DEV_GPU_UTIL'*'cluster="north"'* ]]
    config_set prometheus match 'cluster=east'
    run -3 gpu_checker jobs
    [[ $output == *'is not a list of label filters'* ]]
    config_unset prometheus match
    prometheus_stop server
    run -0 sweep_at 80
    [[ $output == *'Prometheus at 127.0.0.1'* ]]
    jobs_at 80 0 --waste --json
    expect '.users[] | [.held_gpu_hours > 1, .idle_gpu_hours]' '[true,0]'
}

@test "short programs beside a leftover or another job's context make a job unknown" {
    beside_leftover=$(start_job gpu01 1) beside_context=$(start_job gpu02 1) context=$(start_job gpu02 1)
    beside_worker=$(start_job gpu03 1)
    job_on gpu03 1 0
    stray gpu01 0 300
    sandbox process gpu02 0 "$(job_pid "$context")" 300
    zero=$(date +%s)
    prometheus_serve < <(for node in gpu01 gpu02 gpu03; do node_reads "$node" 40 0 0 0; done)
    fill_window
    jobs_at 400 0 --json
    verdicts_are "$beside_leftover=unknown" "$beside_context=unknown" "$beside_worker=idle"
    expect_job "$beside_context" .idle_gpu_hours 0
}

@test "a burst after the warning stops the cancellation, though the mean stays low" {
    burst=$(job_on gpu01 1 0) doomed=$(job_on gpu01 1 1)
    config_set idle mail_domain example.org repeat_s 3600 cancel_after_mails 1
    zero=$(date +%s)
    prometheus_serve < <(node_reads gpu01 "t > $(minute 445) && t <= $(minute 450) ? 100 : 0" 0)
    fill_window
    jobs_at 400 0 --notify
    sweep_at 430 460
    jobs_at 461 0 --notify --json
    expect_job "$burst" '[.verdict, .mail]' '["idle","queued"]'
    expect_job "$doomed" .mail '"cancelled"'
}

@test "the time between sweeps counts whole, with a shorter window or with no series" {
    quiet=$(job_on gpu01 1 0) unexported=$(job_on gpu02 1 0)
    config_set idle window_s 900
    zero=$(date +%s)
    prometheus_serve < <(node_reads gpu01 0)
    sweep_at 30 60 90
    sandbox load gpu02 0 80
    sweep_at 120
    jobs_at 120 0 --json --no-probe
    expect_job "$quiet" '.idle_gpu_hours * 10 | round' 20
    expect_job "$unexported" '[.idle_gpu_hours, (.mean_percent | round)]' '[0,20]'
}
