# SPDX-License-Identifier: GPL-2.0-or-later
# A job that may be working is never called idle, and none is called busy by the work of another job.
# shellcheck disable=SC2154 # The helpers set $first, $second and $started.

load helpers
load usage

setup_file() { sandbox_up --nodes 3; }

# bats test_tags=sanitize,slurm
@test "each component of a heterogeneous job has its own GPUs, and no mail ends a busy one" {
    start_het_job
    config_set idle mail_domain example.org repeat_s 60
    sandbox process gpu01 0 "$(job_pid "$first")" 8000
    sandbox process gpu02 0 "$(job_pid "$second")" 8000
    sandbox load gpu01,gpu02 0 90
    fill_window
    jobs_at 400 0 --json --job "$first"
    verdicts_are "$first=busy" "$second=busy"
    jobs_at 400 0 --json --job "$first+1"
    expect '[.workloads[] | .id, .squeue_id]' "[\"$second\",\"$first+1\"]"
    run -0 gpu_checker ps --job "$first+1"
    [[ ${#lines[@]} == 2 && ${lines[1]} == gpu02*" $first+1 "* ]]

    sandbox load gpu01 0 0
    sweep_at 480 560 640 720
    jobs_at 800 0 --notify
    [[ $(mail_body) == *"# $first+0 cannot be ended alone"* && -z $(mail_commands) ]]

    sandbox load gpu02 0 0
    sweep_at 880 960 1040 1120
    jobs_at 1200 0 --notify
    [[ $(mail_commands) == "scancel $first" ]]

    sandbox load gpu01 0 90
    jobs_at 1210 0 --notify
    [[ $(mail_commands) == "scancel $first+1" ]]
    sh -c "$(mail_commands)"
    wait_until 30 running_are 1
    [[ $(squeue --noheader --states=running --format=%i) == "$first+0" ]]
    kill -0 "$(job_pid "$first")"
}

@test "the owner's work over ssh makes a job unknown, and a stranger's does not" {
    needs_root 'to start a process as another user'
    own=$(start_job gpu01 1) placed=$(job_on gpu02 1 0) other=$(start_job gpu03 1)
    config_set idle mail_domain example.org
    fill_window
    stray gpu01 2 8000
    stray gpu02 2 8000
    background setpriv --reuid 54321 sleep 600
    wait_until 10 runs "$started" sleep
    sandbox process gpu03 2 "$started" 8000
    sandbox load all 2 95
    jobs_at 400 0 --json
    verdicts_are "$own=unknown" "$placed=unknown" "$other=idle"
    expect_job "$own" .why '"other work on the node may be its own"'
    sweep_at 400
    sandbox load all 2 0
    jobs_at 420 0 --notify
    [[ $(mail_commands) == "scancel $other" ]]
}

# bats test_tags=sanitize
@test "the video engines count as work, the memory controller is shown, and a wild sample is dropped" {
    encodes=$(job_on gpu01 1 0) decodes=$(job_on gpu01 1 1) wild=$(job_on gpu02 1 0)
    sandbox load gpu01 0 1
    sandbox load gpu01 0 100 --engine encoder
    sandbox load gpu01 0 37 --engine memory
    sandbox load gpu01 1 100 --engine decoder
    sweep_at 80 160
    sandbox load gpu02 0 2619 --wild
    sweep_at 200
    sandbox load gpu02 0 0
    sweep_at 240 320
    jobs_at 400 0 --json
    verdicts_are "$encodes=busy" "$decodes=busy" "$wild=idle"
    expect_job "$encodes" '[.idle_gpu_hours, (.gpus[] | .utilization_percent, .video_percent, .memory_controller_percent, .why)]' \
        '[0,1,100,37,"video work"]'
    expect_job "$wild" '[.mean_percent, .gpus[].mean_percent]' '[0,0]'
}

# bats test_tags=sanitize
@test "a small context on another job's busy GPU does not make a job busy" {
    idle=$(job_on gpu01 1 0) worker=$(job_on gpu01 1 1)
    sandbox process gpu01 1 "$(job_pid "$idle")" 300
    only_context=$(start_job gpu02 1) other=$(job_on gpu02 1 1)
    sandbox process gpu02 1 "$(job_pid "$only_context")" 300
    sandbox load gpu01,gpu02 1 95
    fill_window
    jobs_at 400 0 --json
    verdicts_are "$idle=idle" "$worker=busy" "$only_context=unknown" "$other=busy"
    expect_job "$idle" '[.mean_percent, .gpus[].index]' '[0,0]'
    jobs_at 400 0 --json --job "$idle"
    verdicts_are "$idle=idle"
}

@test "two jobs that each open a context on every GPU are judged by their own" {
    idle=$(job_on gpu01 1 0) worker=$(job_on gpu01 1 1)
    for gpu in 1 2; do sandbox process gpu01 "$gpu" "$(job_pid "$idle")" 300; done
    for gpu in 0 2 3; do sandbox process gpu01 "$gpu" "$(job_pid "$worker")" 300; done
    only_context=$(start_job gpu02 1) greedy=$(job_on gpu02 1 0)
    sandbox process gpu02 1 "$(job_pid "$greedy")" 8000
    sandbox process gpu02 1 "$(job_pid "$only_context")" 300
    sandbox load gpu01,gpu02 1 95
    fill_window
    jobs_at 400 0 --json
    verdicts_are "$idle=idle" "$worker=busy" "$only_context=unknown" "$greedy=unknown"
}

@test "the owner's work on one of a job's nodes makes the whole job unknown" {
    id=$(sbatch --parsable --nodes=2 --nodelist=gpu01,gpu02 --gres=gpu:1 --output=/dev/null --wrap 'exec sleep 600')
    wait_until 30 running_are 1
    stray gpu01 0 8000
    sandbox load gpu01 0 95
    fill_window
    jobs_at 400 0 --json
    expect_job "$id" '[.verdict, .idle_gpu_hours]' '["unknown",0]'
}

# submit_components OPTIONS OPTIONS: sets $first to a heterogeneous job on gpu01 and gpu02.
submit_components() {
    printf '#!/bin/sh\n#SBATCH %s\n#SBATCH hetjob\n#SBATCH %s\necho $$ >pid\nexec sleep 600\n' \
        "--output=/dev/null --nodelist=gpu01 $1" "--nodelist=gpu02 $2" >het.sh
    config_set idle mail_domain example.org repeat_s 1200 cancel_after_mails 1
    first=$(sbatch --parsable het.sh) && wait_until 90 test -s pid
}

@test "no mail or cancellation ends a component that is half busy" {
    submit_components --gres=gpu:2 --gres=gpu:1
    sandbox process gpu01 0 "$(<pid)" 8000
    sandbox load gpu01 0 95
    fill_window
    jobs_at 400 0 --notify
    [[ $(mail_commands) == "scancel $first+1" && $(mail_body) == *"# $first+0 may be working"* ]]
    jobs_at 421 0 --notify
    running_are 2
}

# bats test_tags=slurm
@test "no mail or cancellation ends a component that holds no GPU" {
    submit_components --gres=gpu:1 --ntasks=1
    fill_window
    for minute in 400 421 462; do jobs_at "$minute" 0 --notify; done
    [[ -z $(mail_commands) && $(mail_body) == *"# $first+0 cannot be ended alone"*'cancels nothing'* ]]
    running_are 2
}
