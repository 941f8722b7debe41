# SPDX-License-Identifier: GPL-2.0-or-later
# The hook as the Prolog and the Epilog of real jobs.

# bats file_tags=slurm
load helpers
load job-scripts

LOST='GPU lost at 0000:3b:00.0 [gpu-checker:gpu-lost]'

setup_file() { job_scripts_up --nodes 3; }
setup() { job_scripts_reset; }

# bats test_tags=sanitize
@test "a job breaks a GPU, and the next one stays pending" {
    first=$(start_job gpu01 4)
    next=$(submit --nodelist=gpu01 --gres=gpu:4)
    sandbox break gpu01 lost 1
    scancel "$first"
    [[ $(script_status prolog "$first" gpu01) == 0 && $(script_status epilog "$first" gpu01) == 2 ]]
    wait_until 30 node_is_not gpu01 COMPLETING
    # Once a later job has run, the scheduler has had its look at the earlier one.
    later=$(submit --nodelist=gpu02 --gres=gpu:1)
    [[ $(script_status epilog "$later" gpu02) == 0 ]]
    [[ $(drained_nodes) == gpu01 && $(node_reason gpu01) == "$LOST" ]]
    job_is PENDING "$next"
    [[ $(job_field "$next" Restarts) == 0 && ! -e ran-$next && $(mail_count) == 0 ]]
}

# bats test_tags=sanitize
@test "a Prolog keeps a job off, and it runs on another node" {
    scontrol update nodename='gpu[02-03]' state=drain reason=theirs
    other=$(start_job gpu01 1)
    sandbox break gpu01 lost 1
    job=$(submit --gres=gpu:1)
    [[ $(script_status prolog "$job" gpu01) == 0 ]]
    wait_until 60 job_is PENDING "$job"
    [[ $(node_reason gpu01) == "$LOST" && $(job_field "$job" Priority) != 0 && ! -e ran-$job ]]
    job_is RUNNING "$other"
    sandbox break gpu02 lost 1
    scontrol update nodename=gpu02 state=resume
    # Slurm makes a requeued job wait two minutes.
    scontrol update job="$job" starttime=now
    [[ $(script_status prolog "$job" gpu02) == 0 ]]
    wait_until 60 job_is PENDING "$job"
    scontrol update nodename=gpu03 state=resume
    scontrol update job="$job" starttime=now
    wait_until 60 job_is COMPLETED "$job"
    [[ $(<"ran-$job") == gpu03 ]]
}

@test "a job that cannot be requeued fails, and is told the node's fault" {
    sandbox break 'gpu[01-02]' lost 1
    job=$(submit --nodelist=gpu01 --gres=gpu:1 --no-requeue)
    run ! timeout 60 srun --nodelist=gpu02 --gres=gpu:1 touch ran
    [[ $output == *"was not started, since node gpu02 is faulty: $LOST"* && ! -e ran ]]
    [[ $(script_status prolog "$job" gpu01) == 2 ]]
    has_failed() { [[ $(job_field "$job" JobState) == @(FAILED|CANCELLED) ]]; }
    wait_until 60 has_failed
    scontrol show job "$job" | grep -F "AdminComment=job $job was not started, since node gpu01 is faulty: $LOST"
    [[ ! -e ran-$job && $(node_reason gpu01) == "$LOST" && $(node_reason gpu02) == "$LOST" ]]
}

@test "the Prologs of two jobs at once requeue both" {
    sandbox break gpu01 lost 1
    echo "until [ -e '$PWD/go' ]; do /bin/sleep 0.1; done" >"$SANDBOX_DIR/before"
    jobs=("$(submit --nodelist=gpu01 --gres=gpu:1)" "$(submit --nodelist=gpu01 --gres=gpu:1)")
    for job in "${jobs[@]}"; do wait_until 30 job_is RUNNING "$job"; done
    touch go
    for job in "${jobs[@]}"; do
        [[ $(script_status prolog "$job" gpu01) == 0 ]]
        wait_until 60 job_is PENDING "$job"
        [[ $(job_field "$job" Priority) != 0 && ! -e ran-$job ]]
    done
    [[ $(node_reason gpu01) == "$LOST" ]]
    # The second has waited for the first, and might have had no time left for a probe.
    logged 'gpu01 has just been drained'
}

@test "a Prolog requeues a heterogeneous job as a whole" {
    sandbox break gpu02 lost 1
    reconfigure PrologFlags=Alloc,DeferBatch
    job=$(sbatch --parsable --output=/dev/null --nodelist=gpu01 --gres=gpu:1 : \
        --nodelist=gpu02 --gres=gpu:1 --wrap 'exec sleep 600')
    [[ $(script_status prolog $((job + 1)) gpu02) == 0 ]]
    wait_until 60 job_is PENDING "$job"
    [[ $(drained_nodes) == gpu02 && $(job_field "$job+0" Priority) != 0 ]]
}

@test "a Prolog requeues only its own task of an array, even the one with the array's id" {
    scontrol update nodename='gpu[02-03]' state=drain reason=theirs
    # shellcheck disable=SC2016 # The job expands it.
    array=$(sbatch --parsable --array=1-2 --gres=gpu:4 --output=/dev/null \
        --wrap 'touch "ran-$SLURM_ARRAY_TASK_ID"; exec sleep 600')
    wait_until 30 test -e ran-1
    sandbox break gpu02 lost 1
    scontrol update nodename=gpu02 state=resume
    [[ $(script_status prolog "$array" gpu02) == 0 ]]
    wait_until 60 job_is PENDING "${array}_2"
    job_is RUNNING "${array}_1"
    [[ $(job_field "${array}_1" Restarts) == 0 && ! -e ran-2 ]]
}

@test "with PrologFlags=Alloc,DeferBatch, faults on two of its later nodes requeue a job once" {
    reconfigure PrologFlags=Alloc,DeferBatch
    sandbox break 'gpu[02-03]' lost 1
    job=$(submit --nodes=3 --gres=gpu:1)
    [[ $(script_status prolog "$job" gpu02) == 0 && $(script_status prolog "$job" gpu03) == 0 ]]
    wait_until 60 job_is PENDING "$job"
    [[ $(job_field "$job" Priority) != 0 && $(job_field "$job" Restarts) == 1 && ! -e ran-$job ]]
    [[ $(drained_nodes) == 'gpu02 gpu03' ]]
}

@test "each doubtful case leaves the job and the node alone" {
    # runs_alone NODE: a job runs there between two scripts that pass.
    runs_alone() {
        local job
        job=$(submit --nodelist="$1" --gres=gpu:1)
        [[ $(script_status prolog "$job" "$1") == 0 && $(script_status epilog "$job" "$1") == 0 ]] &&
            wait_until 30 job_is COMPLETED "$job" && [[ $(<"ran-$job") == "$1" && -z $(drained_nodes) ]]
    }
    sandbox break gpu01 thermal
    runs_alone gpu01
    logged 'gpu01 warning'
    sandbox break gpu02 no-smi
    runs_alone gpu02
    logged 'gpu02 unknown'

    sandbox break gpu03 lost 1
    config_set misc do_drain_nodes false
    runs_alone gpu03
    logged 'gpu03 faulty.*would drain'
    config_set misc do_drain_nodes true
    config_set drain max_drained_nodes 0
    runs_alone gpu03
    logged 'gpu03 faulty.*exceed the limit of 0'
    config_unset drain max_drained_nodes
    sandbox on gpu03 "$GPU_CHECKER" silence gpu03 --for 1h
    runs_alone gpu03
    logged 'gpu03 faulty.*silenced'
    sandbox on gpu03 "$GPU_CHECKER" silence gpu03 --lift

    mkdir lib
    : >"lib/$(ldd "$GPU_CHECKER" | awk '/libslurm/ { print $1 }')"
    echo "wrapper='env LD_LIBRARY_PATH=$PWD/lib'" >"$SANDBOX_DIR/before"
    runs_alone gpu03
    grep 'did not finish.*status 127.*libslurm' "$SANDBOX_DIR/logs/output.log"
    echo "wrapper='env SLURM_CONF=$PWD/none'" >"$SANDBOX_DIR/before"
    runs_alone gpu03
    logged 'cannot read node gpu03 from Slurm'
    rm "$SANDBOX_DIR/before"
    config_set misc do_drain_nodes perhaps
    runs_alone gpu03
    grep "do_drain_nodes.*perhaps" "$SANDBOX_DIR/logs/output.log"
}

@test "the scripts of a job without GPUs check nothing" {
    sandbox break gpu01 lost 1
    job=$(submit --nodelist=gpu01)
    [[ $(script_status prolog "$job" gpu01) == 0 && $(script_status epilog "$job" gpu01) == 0 ]]
    [[ $(call_count gpu01) == 0 && -z $(drained_nodes) && -e ran-$job ]]
}

@test "after a resume, an Epilog excuses the lines from before its job, and no later one" {
    # shellcheck disable=SC2016 # The script expands it.
    echo '[ "$SLURM_SCRIPT_CONTEXT" != prolog_slurmd ] || exit 0' >"$SANDBOX_DIR/before"
    for node in gpu01 gpu02; do
        sandbox break "$node" xid=48 0
        exits 2 as_script epilog "$node"
        sandbox break "$node" xid=48 1 --age 600
    done
    scontrol update nodename='gpu[01-02]' state=resume
    quiet=$(start_job gpu01 1)
    breaking=$(start_job gpu02 1)
    sleep 2 # The simulated line is dated one second back.
    sandbox break gpu02 xid=48 2
    scancel "$quiet" "$breaking"
    [[ $(script_status epilog "$quiet" gpu01) == 0 && $(script_status epilog "$breaking" gpu02) == 2 ]]
    [[ $(drained_nodes) == gpu02 ]]
}
