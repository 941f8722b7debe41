# SPDX-License-Identifier: GPL-2.0-or-later
# gpu-checker jobs on the sweeps' samples: real jobs, and a clock that is moved forward.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load usage

setup_file() { sandbox_up --nodes 4 --mig gpu04 --partition play=gpu02; }

# bats test_tags=sanitize,slurm
@test "jobs are identified by their processes, whatever Slurm's index says" {
    busy=$(job_on gpu01 1 3)
    idle=$(job_on gpu01 1 0)
    half=$(job_on gpu02 2 2)
    empty=$(start_job gpu03 1)
    mig=$(start_job gpu04 1)
    sandbox process gpu04 0 "$(job_pid "$mig")" 700 --mig-device 2
    sandbox load gpu01 3 40
    sandbox load gpu01 0 1
    sandbox load gpu02 2 90
    sandbox load gpu03 0 100
    sbatch --quiet --nodelist=gpu03 --output=/dev/null --wrap 'exec sleep 600'
    fill_window
    sandbox load gpu01 3 90
    jobs_at 400 0 --json
    expect '.workloads | length' 5
    verdicts_are "$busy=busy" "$idle=idle" "$half=idle" "$empty=idle" "$mig=unknown"
    expect_job "$busy" '.gpus[] | [.index, .uuid, .utilization_percent, .mean_percent, .memory_used_mib, .memory_total_mib]' \
        "[3,\"$(gpu_uuid gpu01 3)\",90,50,8000,81559]"
    expect_job "$half" '[.kind, .gpus_held, (.gpus[] | .index, .verdict)]' '["slurm-job",2,2,"busy",null,"idle"]'
    expect_job "$mig" '.gpus[] | [.mig_device, .memory_used_mib, .mean_percent]' '[2,700,null]'
    jobs_at 400 0 --idle --json
    expect '[.workloads[].id] | sort_by(tonumber) | join(" ")' "\"$idle $half $empty\""
    jobs_at 400 0 --job "$busy"
    [[ ${lines[1]} =~ ^$busy\ .*gpu01\ +3\ +90%\ +50%\ +8000/81559\ +\[#\.{9}\]\ +busy$ ]]

    calls=$(call_count all)
    jobs_at 400 0 --no-probe --json
    expect_job "$busy" '.gpus[].utilization_percent' 40
    [[ $(call_count all) == "$calls" ]]

    sandbox load gpu01 0 3
    jobs_at 400 0 --json --job "$idle"
    expect_job "$idle" '[.verdict, .gpus[].why]' '["busy","at work just now"]'
}

# bats test_tags=slurm
@test "a job on two nodes has its GPUs on each" {
    id=$(start_job 'gpu[01-02]' 1 --nodes=2)
    sandbox process gpu01 2 "$(job_pid "$id")" 8000
    sandbox load gpu01 2 70
    fill_window
    jobs_at 400 0 --json
    expect_job "$id" '[.verdict, .gpus_held, (.gpus[] | .node, .verdict)]' '["idle",2,"gpu01","busy","gpu02","idle"]'
}

@test "a new job, too few samples and a faulty GPU are not idle" {
    healthy=$(job_on gpu01 1 0)
    broken=$(job_on gpu01 1 1)
    unreached=$(job_on gpu02 1 0)
    sweep_at 80 160
    sandbox break gpu02 ssh-refused
    sweep_at 240 320
    jobs_at 330 0 --json
    expect_job "$healthy" '[.verdict, .why]' '["unknown","younger than the window"]'
    [[ $stderr == *gpu02:*refused* ]]
    sandbox fix gpu02
    sandbox break gpu01 remap-failure 1
    jobs_at 400 0 --json
    verdicts_are "$healthy=idle"
    expect_job "$broken" '[.verdict, .why]' '["unknown","a GPU is faulty"]'
    expect_job "$unreached" '[.verdict, .why]' '["unknown","too few samples"]'
    jobs_at 420 0 --idle --json
    expect .workloads '[]'
}

# bats test_tags=sanitize,slurm
@test "an owner gets one mail for all their idle jobs, once in repeat_s, though the server was down" {
    one=$(job_on gpu01 1 0)
    two=$(job_on gpu03 2 1)
    exempt=$(job_on gpu02 1 0 --partition=play)
    array=$(sbatch --parsable --array=7 --nodelist=gpu01 --gres=gpu:1 --output=/dev/null --wrap 'exec sleep 600')
    wait_until 30 running_are 4
    config_set idle mail_domain example.org cc desk@example.org exempt_partitions play repeat_s 1200
    fill_window
    jobs_at 400 0 --notify --dry-run
    [[ $output == *"To: $(id -un)@example.org"*"scancel $one"* && $(mail_count) == 0 ]]

    sandbox stop smtp
    jobs_at 400 3 --idle --notify
    sandbox start smtp
    jobs_at 401 0 --idle --notify --json
    expect_job "$one" .mail '"told already"'
    expect_job "$exempt" .mail '"exempt"'
    [[ $(mail_count) == 1 && $(mail_recipients) == "$(id -un)@example.org desk@example.org" ]]
    [[ $(mail_body | sed -n 's/^ *scancel //p' | sort -n | xargs) == "$one $two ${array}_7" ]]
    [[ $(mail_body) == *"under 2% use for the last 6h"* && $(mail_body) != *sleep* ]]

    sweep_at 405
    jobs_at 415 0 --notify
    [[ $(mail_count) == 1 ]]
    printf '# People\n%s lab@example.net\n' "$(id -un)" >map
    printf 'Subject: {user} idles\n\nOver {window}: {ids} {}\n' >template
    config_set idle address_map "$PWD/map" template "$PWD/template"
    jobs_at 425 0 --notify --job "$one"
    [[ $(mail_count) == 2 && $(mail_recipients) == 'lab@example.net desk@example.org' ]]
    [[ $(mail_header Subject) == "$(id -un) idles" && $(mail_body) == "Over 6h: job $one {}"* ]]

    config_unset idle address_map
    config_unset idle mail_domain
    jobs_at 425 3 --notify
    [[ $stderr == *"no address for user $(id -un)"* && $(mail_count) == 2 ]]
}

@test "mail that cannot be delivered for a day is given up" {
    start_job gpu01 1
    config_set idle mail_domain example.org
    fill_window
    sandbox stop smtp
    jobs_at 400 3 --notify
    run -3 sweep_at 1830
    run -0 sweep_at 1850
    [[ $output == *'gave up 1 mail about idle GPUs'* ]]
}

@test "mail to an owner whom the server refuses permanently is given up at once" {
    start_job gpu01 1
    config_set idle mail_domain example.org
    fill_window
    sandbox smtp --refuse "$(id -un)@example.org"
    jobs_at 400 3 --notify
    [[ $stderr == *'the mail is given up'* ]]
    run -0 sweep_at 410
    [[ $(mail_count) == 0 ]]
}

# bats test_tags=sanitize
@test "waste is summed by user, and samples go with their jobs" {
    id=$(job_on gpu01 3 0)
    count_from "$id"
    sandbox load gpu01 0 80
    sweep_at 60 120 360
    jobs_at 360 0 --waste --since 30d --json
    expect '.users[] | [.user, (.idle_gpu_hours, .held_gpu_hours, .sampled_gpu_hours | round), (.sampled_percent / 10 | round)]' \
        "[\"$(id -un)\",4,18,6,3]"
    scancel "$id"
    sweep_at 800
    [[ $(sqlite3 "$SANDBOX_DIR/state/gpu-checker.db" 'SELECT count(*) FROM samples; SELECT count(*) FROM workloads' | xargs) == '0 0' ]]
    jobs_at 800 0 --waste
    [[ ${lines[1]} =~ ^$(id -un)\ +4\.[01]\ +18\.[01]\  ]]
    jobs_at 10000 0 --waste --since 2d --json
    expect .users '[]'
}

# bats test_tags=sanitize,slurm
@test "waste is counted by the hour, by account and partition, and a MIG device as its share" {
    first=$(job_on gpu01 1 0 --account=lab)
    count_from "$first"
    job_on gpu02 1 0 --account=lab --partition=play
    start_job gpu04 h100_1g.10gb:1 --account=small
    sandbox load gpu02 0 60
    sweep_at $(seq 60 60 900)
    jobs_at 900 0 --waste --by partition --since 1h --json
    expect '.partitions[] | select(.partition == "play") | [.held_gpu_hours >= 1, .held_gpu_hours <= 2, .idle_gpu_hours, .mean_percent]' \
        '[true,true,0,60]'
    expect '[.since % 3600, .until - .since <= 7200]' '[0,true]'
    jobs_at 900 0 --waste --by account --json
    expect '[.accounts[], .total | [.account, (.held_gpu_hours, .idle_gpu_hours, .mean_percent | . * 10 | round)]]' \
        '[["lab",300,150,300],["small",21,21,0],[null,321,171,280]]'
    from=$(date -d "@$(($(minute 120) / 3600 * 3600))" '+%F %R')
    until=$(date -d "@$(($(minute 300) / 3600 * 3600))" '+%F %R')
    jobs_at 900 0 --waste --by account --since "$from" --until "$until"
    [[ ${lines[1]} =~ ^lab\ +3\.0\ +6\.0\ +100%\ +50%\ +30%$ && ${lines[3]} =~ ^Total\ +3\.4\ +6\.4 ]]
    [[ ${lines[4]} == "From $from to $until." ]]
    TZ=IST-5:30 jobs_at 900 0 --waste --until "${from% *}" --json
    end=$(jq .until <<<"$output")
    TZ=IST-5:30 jobs_at 900 0 --waste --since "${from% *}" --json
    expect .since "$end"
    jobs_at 900 0 --waste --until "$(date -d "@$(minute -1440)" +%F)" --json
    expect .users '[]'
}

@test "idle hours add up though the window is too short for the sweeps, and doctor warns of that" {
    id=$(job_on gpu01 1 0)
    count_from "$id"
    config_set idle window_s 900
    # The clock is also set back once.
    sweep_at $(seq 5 5 30) $(seq 15 5 60)
    jobs_at 60 0 --waste --json
    expect '.users[].idle_gpu_hours * 10 | round' 10
    run gpu_checker doctor
    [[ $output == *'window_s = 900 is too short for a sweep every 5m'*'set window_s to 13'* ]]
    sweep_at $(seq 61 70)
    run -0 gpu_checker doctor
    [[ $output == *store* && $output != *window_s* ]]
}

# bats test_tags=sanitize,slurm
@test "ids are taken and shown as squeue spells them, and a parent means all its parts" {
    array=$(start_array 3)
    read -r raw node < <(squeue --noheader --jobs="${array}_2" --Format=JobID,NodeList)
    stray "$node" 3 100 SLURM_JOB_ID="$raw"
    for id in "${array}_2" "$array" "$raw" "${array}_[1-2]"; do
        run -0 --separate-stderr gpu_checker ps --json --job "$id"
        expect '[.processes[] | .job, .squeue_id]' "[\"$raw\",\"${array}_2\"]"
    done
    run -0 gpu_checker ps
    [[ ${lines[1]} == *" ${array}_2 "* ]]
    run -0 --separate-stderr gpu_checker jobs --json --job "$array"
    expect '[.workloads[].squeue_id] | sort | join(" ")' "\"${array}_1 ${array}_2 ${array}_3\""
    run -0 --separate-stderr gpu_checker jobs --json --job "${array}_2,${array}_9"
    expect '[.workloads[].id]' "[\"$raw\"]"
    [[ $stderr == "gpu-checker: job ${array}_9 is unknown: "* ]]
    run -0 --separate-stderr gpu_checker ps --job 987654
    [[ $stderr == *'job 987654 is unknown'* ]]
    run -0 gpu_checker jobs --no-probe --job "${array}_[11-3000]"
    [[ ${#lines[@]} == 11 && ${lines[10]} == *'so are 2980 more' ]]
    run -0 gpu_checker jobs --job ,
    [[ $output == *'--job names no job' ]]
}

@test "jobs takes a NODELIST, and can be watched" {
    start_job gpu01 1
    id=$(start_job 'gpu[02-03]' 1 --nodes=2)
    run -0 gpu_checker jobs 'gpu[03-04]' --json
    expect '[.workloads[] | .id, .gpus[].node]' "[\"$id\",\"gpu02\",\"gpu03\"]"
    [[ $(call_count gpu01) == 0 ]]
    run -0 gpu_checker jobs --watch --interval 1 --count 2 gpu01
    [[ $(grep -c '^1 job: ' <<<"$output") == 2 && ${lines[0]} == *', every 1 s' ]]
}

# bats test_tags=sanitize
@test "bad usage, templates and maps are refused with their cause" {
    refused() {
        run -3 gpu_checker jobs "${@:2}"
        [[ $output == *"$1"* ]]
    }
    refused 'needs --waste' --since 3d
    refused 'needs --notify' --dry-run
    refused 'cannot be used with' --waste --idle
    refused 'not a span' --waste --since soon
    refused 'nor a date' --waste --until 2026-02-30
    refused 'must be before --until' --waste --since 2026-03-02 --until 2026-03-01
    refused '--by takes' --waste --by colour
    refused 'needs --waste' --by account
    refused 'cannot be used with' --watch --notify
    refused 'needs --kubernetes' --record
    refused 'takes ids such as' --job '1_[2-'
    refused gpu99 gpu99
    echo 'Dear {name}' >template
    config_set idle template "$PWD/template"
    refused 'no field {name}' --notify
    printf 'alice a@example.org\nbob\n' >map
    config_set idle address_map "$PWD/map"
    refused map:2: --notify
    config_set idle address_map "$PWD/none"
    refused 'No such file' --notify
    config_set email enabled false
    refused 'needs enabled' --notify
}
