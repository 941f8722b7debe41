# SPDX-License-Identifier: GPL-2.0-or-later
# How often the owners of idle jobs are mailed, what the mail says, and the rules that a site can add.
# shellcheck disable=SC2154 # bats sets $stderr.

# bats file_tags=slow
load helpers
load usage

setup_file() { sandbox_up --nodes 3 --partition play=gpu02; }

setup() {
    sandbox_reset
    config_set idle mail_domain example.org
}

notify_at() {
    local minute
    : "${zero:=$(date +%s)}"
    for minute; do at "$(minute "$minute")" jobs --notify >/dev/null || return; done
}

@test "in a week, eight jobs that stall an hour apart cost their owner seven mails" {
    for place in gpu0{1,3}' '{0..3}; do
        # shellcheck disable=SC2086
        ids+=("$(job_on ${place/ / 1 })") && sandbox load $place 90
    done
    for hour in {1..168}; do
        ((hour > 8)) || sandbox load "gpu0$((hour > 4 ? 3 : 1))" $(((hour - 1) % 4)) 0
        before=$(mail_count)
        notify_at $((hour * 60 + hour / 6))
        (($(mail_count) == before)) || hours+=("$hour")
    done
    [[ ${hours[*]} == '6 12 18 24 36 60 108' ]]
    [[ $(mail_commands | tr -cd ';') == ';;;;;;;' && $(mail_commands 1) == "scancel ${ids[0]}" ]]
    [[ $(mail_body) =~ ${ids[0]}\ +wrap\ +4d\ 12h && $(mail_body) =~ ${ids[7]}\ +wrap\ +4d\ 5h ]]

    # A new job is news, which waits for repeat_s only.
    start_job gpu02 1
    notify_at $(seq 10140 60 10500)
    [[ $(mail_count) == 8 ]]
}

# bats test_tags=sanitize,slurm
@test "a mail folds an array into one line and one command, and has reply_to and the UUIDs" {
    single=$(job_on gpu01 1 0 --job-name=$'my\e[2Jrun')
    count_from "$single"
    array=$(start_array 10)
    read -r raw node < <(squeue --noheader --jobs="${array}_4" --Format=JobID,NodeList)
    stray "$node" 3 8000 SLURM_JOB_ID="$raw"
    sandbox load "$node" 3 90
    config_set idle reply_to help@example.org
    fill_window
    notify_at 400
    [[ $(mail_commands | tr ';' '\n' | sort | paste -sd ';') == "$(printf '%s\n' "scancel $single" "scancel ${array}_[1-3,5-10]" | sort | paste -sd ';')" ]]
    [[ $(mail_body | grep -c "${array}_") == 2 && $(mail_body) == *'9 of the 9 GPUs of 9 tasks'* ]]
    [[ $(mail_body) =~ $single\ +my\\x1b\[2Jrun\ +6h\ 40m && $(mail_header Reply-To) == help@example.org ]]
    scancel "${array}_[1-3,5-10]"
    wait_until 30 running_are 2
    job_is RUNNING "${array}_4"

    echo '{uuids}' >template
    config_set idle template "$PWD/template" repeat_s 0
    notify_at 401
    [[ $(mail_body) == "$(gpu_uuid gpu01 0)"* ]]
}

@test "with start_window_s, a job that has not used its GPUs at all is reported early" {
    never=$(job_on gpu01 2 0) little=$(job_on gpu01 1 1) half=$(job_on gpu03 2 0)
    count_from "$never"
    sandbox load gpu01 1 1
    sandbox load gpu03 0 90
    sweep_at 10 20 30
    sandbox load gpu01 1 0
    notify_at 35
    config_set idle start_window_s 2400
    notify_at 36
    [[ $(mail_count) == 0 ]]
    jobs_at 41 0 --json
    verdicts_are "$never=idle" "$little=unknown" "$half=busy"
    notify_at 41
    [[ $(mail_commands) == "scancel $never" && $(mail_body) == *'for the last 41m'*'idle: never used'* ]]
}

# bats test_tags=sanitize,slurm
@test "[idle NAME] overrides [idle] by partition and for interactive jobs, and much memory spares a job" {
    batch=$(job_on gpu01 1 0) play=$(job_on gpu02 1 0 --partition=play)
    server=$(job_on gpu02 1 1 --partition=play)
    sandbox process gpu02 1 "$(job_pid "$server")" 70000
    shell=$(salloc --no-shell --nodelist=gpu03 --gres=gpu:1 2>&1 | sed -n 's/.*Granted job allocation //p')
    config_set idle exempt_memory_percent 80 cc desk@example.org
    config_set 'idle short' partitions play window_s 3600
    config_set 'idle shells' interactive true window_s 3600 cc shells@example.org
    config_set 'idle elsewhere' qos absent window_s 60
    sweep_at 12 24 36 48 60
    jobs_at 62 0 --notify --json
    expect '[.workloads[] | [.id, .mail]] | sort_by(.[0] | tonumber)' \
        "[[\"$play\",\"queued\"],[\"$server\",\"exempt\"],[\"$shell\",\"queued\"]]"
    [[ $(mail_count) == 1 && $(mail_recipients) == *desk@* && $(mail_recipients) == *shells@* ]]
    jobs_at 62 0 --json
    verdicts_are "$batch=unknown"
    config_set idle partitions play
    run -3 gpu_checker jobs
    [[ $output == *'partitions needs a section with a name'* ]]
}

@test "with low_percent, a week of low use brings one mail a week" {
    job_on gpu01 1 0
    job_on gpu02 1 0 --partition=play
    sandbox load gpu01 0 10
    sandbox load gpu02 0 100
    # With this window, a sample counts for a day.
    config_set idle window_s $((5 * 86400)) low_percent 20
    notify_at $(seq 1440 1440 $((7 * 1440)))
    [[ $(mail_count) == 0 ]]
    config_set 'idle play' partitions play low_percent 0
    for day in {8..15}; do
        notify_at $((day * 1440 + day))
        counts+=$(mail_count)
    done
    [[ $counts == 11111112 && $(mail_body) == *'averaged 10.0% use'*'over 16'[89]' GPU-hours'*'under the 20%'* ]]
}

@test "low use over few GPU-hours, or for less than a week, brings no mail" {
    id=$(job_on gpu01 1 0)
    sandbox load gpu01 0 10
    config_set idle window_s $((5 * 86400)) low_percent 20
    notify_at 1440 2880 4320 5760
    scancel "$id"
    wait_until 30 job_is CANCELLED "$id"
    notify_at $((10 * 1440))
    [[ $(mail_count) == 0 ]]
    notify_at $((7 * 1440 + 60))
    [[ $(mail_count) == 1 ]]
}
