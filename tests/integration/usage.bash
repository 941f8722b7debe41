# SPDX-License-Identifier: GPL-2.0-or-later
# For the tests of ps and jobs: processes outside Slurm, and a look at JSON.

# background COMMAND...: sets $started to its pid. It is ended with the test.
background() {
    "$@" >>"$BATS_TEST_TMPDIR/background.log" 2>&1 3>&- &
    started=$!
    echo "$started" >>"$BATS_TEST_TMPDIR/background.pids"
}

end_background() {
    local pid
    [[ -e $BATS_TEST_TMPDIR/background.pids ]] || return 0
    while read -r pid; do
        kill "$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    done <"$BATS_TEST_TMPDIR/background.pids"
}

teardown() {
    sandbox_report
    end_background
}

runs() {
    [[ $(<"/proc/$1/comm") == "$2" ]]
}

# stray NODE GPU MIB [VARIABLE=VALUE...]: a process on a GPU, as $started, that Slurm did not start.
stray() {
    background env "${@:4}" sleep 600
    wait_until 10 runs "$started" sleep
    sandbox process "$1" "$2" "$started" "$3"
}

# expect FILTER VALUE: what jq makes of the last output, on one line.
expect() {
    local found
    # shellcheck disable=SC2154 # bats sets it.
    found=$(jq -c "$1" <<<"$output") || return
    [[ $found == "$2" ]] && return
    printf '%s\n' "$1" "  gave:     $found" "  expected: $2" >&2
    return 1
}

# at TIME ARGUMENT...: runs gpu-checker with its clock at that time, in seconds since the epoch.
at() {
    shifted "$(printf %+d $(($1 - $(date +%s))))" "${@:2}"
}

# job_on NODE GPUS GPU [SBATCH-OPTION...]: prints the id of a job with a process on that GPU.
job_on() {
    local id
    id=$(start_job "$1" "$2" "${@:4}") && sandbox process "$1" "$3" "$(job_pid "$id")" 8000 &&
        echo "$id"
}

# verdicts_are ID=VERDICT...: in the last output of jobs --json.
verdicts_are() {
    local pair
    for pair; do
        expect ".workloads[] | select(.id == \"${pair%=*}\") | .verdict" "\"${pair#*=}\"" || return
    done
}

# expect_job ID FILTER VALUE
expect_job() {
    expect ".workloads[] | select(.id == \"$1\") | $2" "$3"
}

gpu_uuid() {
    "$SANDBOX_DIR/nodes/$1/bin/nvidia-smi" -L | sed -n "s/^GPU $2: .*UUID: \(.*\))/\1/p" |
        grep . || no_answer
}

# minute N: N minutes after the first call of sweep_at, unless count_from was called.
minute() { echo $((zero + $1 * 60)); }

# count_from ID: minutes count from that job's start, so its age is the same on a slow machine.
count_from() { zero=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$1" --format=%S); }

sweep_at() {
    local minute
    : "${zero:=$(date +%s)}"
    for minute; do at "$(minute "$minute")" sweep --quiet || return; done
}

# Samples that fill the usual window at minute 400.
fill_window() { sweep_at 80 160 240 320; }

# jobs_at MINUTE STATUS [OPTION...]
jobs_at() {
    run "-$2" --separate-stderr at "$(minute "$1")" jobs "${@:3}"
}

running_are() { [[ $(squeue --noheader --states=running | wc -l) == "$1" ]]; }

# start_array TASKS: prints the id of an array whose tasks have one GPU each, once they all run.
start_array() {
    local id before
    before=$(squeue --noheader --states=running | wc -l)
    id=$(sbatch --parsable --array="1-$1" --gres=gpu:1 --output=/dev/null --wrap 'exec sleep 600') &&
        wait_until 60 running_are $((before + $1)) && echo "$id"
}

# start_het_job: sets $first and $second to components with a GPU of gpu01 and of gpu02. The process
# of each is that of job_pid.
start_het_job() {
    cat >het.sh <<'END'
#!/bin/sh
#SBATCH --output=/dev/null --nodelist=gpu01 --gres=gpu:1
#SBATCH hetjob
#SBATCH --nodelist=gpu02 --gres=gpu:1
srun sh -c 'echo $$ >job-$SLURM_JOB_ID_HET_GROUP_0.pid; exec sleep 600' : \
    sh -c 'echo $$ >job-$SLURM_JOB_ID_HET_GROUP_1.pid; exec sleep 600'
END
    first=$(sbatch --parsable het.sh) && second=$((first + 1)) &&
        wait_until 90 test -s "job-$first.pid" -a -s "job-$second.pid"
}

# The commands that the last mail offers, on one line.
mail_commands() { mail_body "$@" | sed -n 's/^ *\(scancel .*\)/\1/p' | paste -sd ';'; }
