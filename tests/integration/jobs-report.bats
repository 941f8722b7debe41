# SPDX-License-Identifier: GPL-2.0-or-later
# The report on one job, for an administrator and for its owner on a login node.
# shellcheck disable=SC2016,SC2154 # Shells expand the quoted words; bats sets $stderr.

load helpers
load usage

setup_file() { sandbox_up --nodes 2; }

teardown() {
    sandbox_report
    [[ -z ${place-} ]] || rm -r "$place"
}

end_job() { scancel "$1" && wait_until 30 job_is CANCELLED "$1"; }

# bats test_tags=sanitize,slurm
@test "a job has its report while it runs, and for history_days after" {
    id=$(job_on gpu01 2 1 --job-name=train)
    count_from "$id"
    sandbox load gpu01 1 100
    sweep_at 60 120
    sandbox process gpu01 1 "$(job_pid "$id")" 500
    sandbox load gpu01 1 0
    sweep_at 180 240
    jobs_at 240 0 --job "$id"
    [[ $output == *"Job $id (train) of $(id -un): running"*'8.0 allocated, 8.0 sampled, 6.0 idle'* ]]
    end_job "$id"
    for when in 'before a sweep' after; do
        jobs_at 250 0 --job "$id" --json
        expect '.workloads[] | [.state, (.gpu_hours, .mean_percent | round), (.cpu_percent | type), (.gpus[] | .index, (.life_mean_percent | round), .peak_memory_mib)]' \
            '["finished",8,25,"number",1,50,8000,null,0,null]'
        [[ $when == after ]] || sweep_at 250
    done
    jobs_at 250 0 --job "$id"
    [[ ${lines[0]} == "Job $id (train) of $(id -un): finished"* && -z $stderr ]]
    [[ $output =~ Over\ time:\ +(▄|▅)+[^\ ]*▁▁▁▁\  && $output == *'1 of the 2 GPUs was never used'* ]]
    [[ $output =~ gpu01\ +1\ +NVIDIA.*\ 50%\ +8000/81559 ]]
    jobs_at 250 0 --idle --job "$id" --json
    expect .workloads '[]'

    config_set misc history_days 10
    sweep_at $((9 * 1440))
    jobs_at $((9 * 1440)) 0 --job "$id" --json
    expect '.workloads | length' 1
    sweep_at $((11 * 1440))
    jobs_at $((11 * 1440)) 0 --job "$id"
    [[ $stderr == *"job $id is unknown"* ]]
}

# bats test_tags=slurm
@test "the CPU use of all a job's processes is read, and a GPU that waits for it gets advice" {
    id=$(sbatch --parsable --nodelist=gpu01 --gres=gpu:1 --output=/dev/null \
        --wrap 'echo $$ >pid; timeout 60 sh -c "while :; do :; done"')
    sleeper=$(job_on gpu01 1 1)
    wait_until 30 test -s pid
    sandbox process gpu01 0 "$(<pid)" 8000
    sandbox load gpu01 0 15
    sleep 2
    sweep_at 20
    jobs_at 20 0 --json
    # Other tests share these CPUs, so the figure is only known to be well above the sleeper's.
    expect_job "$id" '[.cpus_held, .cpu_percent > 5, .cpu_percent < 110]' '[1,true,true]'
    expect_job "$id" '(.advice // "" | test("starved by the CPU")) == (.cpu_percent >= 75)' true
    expect_job "$sleeper" '[.cpu_percent < 4, (.advice | test("GPU was never used"))]' '[true,true]'
}

# bats test_tags=slurm
@test "a job between two sweeps has a record, a suspended one keeps its own, and a requeued one gets another" {
    gpu_checker sweep --quiet
    short=$(sbatch --parsable --gres=gpu:2 --output=/dev/null --wrap 'sleep 1')
    id=$(job_on gpu02 1 0 --requeue)
    wait_until 30 job_is COMPLETED "$short"
    for minute in 60 61 62; do
        run -0 --separate-stderr gpu_checker jobs --job "$short" --json
        expect '.workloads[] | [.state, .gpus_held, .gpu_hours > 0, .mean_percent, .verdict, .advice]' \
            '["finished",2,true,null,"unknown",null]'
        [[ $minute == 62 ]] || sweep_at "$minute"
    done

    scontrol suspend "$id"
    sweep_at 120
    jobs_at 120 0 --job "$id" --json
    expect '[.workloads[] | .state, (.gpu_hours | round)]' '["suspended",1]'
    scontrol resume "$id"
    jobs_at 120 0 --job "$id" --json
    expect '[.workloads[] | .state, .gpu_hours >= 1]' '["running",true]'

    scontrol requeue "$id"
    wait_until 30 job_is PENDING "$id"
    # slurmd refuses a job that starts again in the second in which its credential was revoked.
    sleep 1
    scontrol update jobid="$id" starttime=now
    wait_until 150 job_is RUNNING "$id"
    jobs_at 121 0 --job "$id" --json
    expect '[.workloads[].state]' '["running","finished"]'
}

# as UID COMMAND...: runs it as that user, with no Slurm, no SSH key and no store.
as() {
    setpriv --reuid "$1" --regid "$1" --clear-groups env -C "$place" SLURM_CONF=/nonexistent \
        GPU_CHECKER_CONFIG="$place/login.ini" "${@:2}"
}

make_login_node() {
    needs_root 'to run jobs and commands as other users'
    place=$(mktemp -d /tmp/gpu-checker-user.XXXXXX)
    cp "$GPU_CHECKER" "$place"
    printf '[jobs]\npublish_dir = %s\n[misc]\nstate_dir = %s\n' "$place/shared" "$SANDBOX_DIR/state" >"$place/login.ini"
    chmod -R a+rX "$place"
    config_set jobs publish_dir "$place/shared"
}

# job_of UID: prints the id of a job of that user, once it runs.
job_of() {
    local id
    id=$(sbatch --parsable --uid="$1" --gid="$1" --chdir=/ --gres=gpu:1 --output=/dev/null --wrap 'exec sleep 600') &&
        wait_until 30 job_is RUNNING "$id" && echo "$id"
}

# bats test_tags=sanitize
@test "with publish_dir, users read their own jobs, running or finished, and nobody else's" {
    make_login_node
    first=$(job_of 1) second=$(job_of 1) other=$(job_of 2)
    (umask 077 && sweep_at 60)
    run -0 --separate-stderr as 1 ./gpu-checker jobs --json
    expect '[.workloads[].id] | sort_by(tonumber)' "[\"$first\",\"$second\"]"
    published=$(jq -c '.workloads | sort_by(.id)' <<<"$output")
    [[ $published == "$(jq -c '.workloads | sort_by(.id)' "$place/shared/1.json")" ]]
    run -0 as 1 ./gpu-checker jobs --job "$other"
    [[ $output == *"job $other is unknown"* ]]

    end_job "$first"
    end_job "$other"
    sweep_at 70 80
    run -0 as 1 ./gpu-checker jobs --job "$first"
    [[ $output == "$(at "$(minute 80)" jobs --job "$first")" && $output == *finished*'never used'* ]]
    run -0 as 1 ./gpu-checker jobs
    [[ ${lines[1]} == "$second "* && ${lines[2]} == '1 job: '*'from the sweep of'* ]]
    run -0 as 1 ./gpu-checker jobs elsewhere
    [[ $output == 'Nothing holds a GPU in this selection'* ]]
    run -3 as 1 ./gpu-checker jobs --waste
    [[ $output == *'--waste needs the store'* ]]
    run -0 as 2 ./gpu-checker jobs
    [[ $output == 'Nothing holds a GPU'* ]]
    [[ $(find "$place/shared" -type f -printf '%U:%m\n' | sort | xargs) == '1:600 1:600 2:600 2:600' ]]
    [[ $(cat "$place"/shared/*/1.jsonl | grep -c .) == 1 ]]

    echo '{"workl' >"$place/shared/1.json"
    run -3 as 1 ./gpu-checker jobs
    [[ $output == *'1.json is damaged'* ]]
    config_set misc history_days 7
    sweep_at $((45 * 1440))
    [[ $(files_in "$place/shared" | wc -l) == 2 ]]
}

@test "a job that finishes while publish_dir fails is published later" {
    make_login_node
    id=$(job_of 1)
    sweep_at 60
    end_job "$id"
    mv "$place/shared" "$place/away"
    touch "$place/shared"
    run -3 sweep_at 70
    [[ $output == *"publish_dir $place/shared: cannot use it: Not a directory"* ]]
    run -3 gpu_checker doctor
    [[ $output == *"publish_dir $place/shared"* ]]
    rm "$place/shared"
    mv "$place/away" "$place/shared"
    sweep_at 80
    run -0 as 1 ./gpu-checker jobs --job "$id" --json
    expect '[.workloads[].state]' '["finished"]'
}

@test "a sweep that may not give files away grants them by an ACL" {
    make_login_node
    id=$(job_of 1)
    setpriv --bounding-set -chown "$GPU_CHECKER" sweep --quiet
    ! grep -q 'neither a change of owner nor an ACL' "$SANDBOX_DIR/logs/error.log" ||
        skip "/tmp has no ACLs"
    [[ $(stat -c %u "$place/shared/1.json") == 0 ]]
    run -0 as 1 ./gpu-checker jobs --json
    expect '[.workloads[].id]' "[\"$id\"]"
    run -1 as 2 cat shared/1.json
}
