#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Jobs that a fault hit, and that neither slurmctld nor a sweep knows: from the Epilog, and slurmdbd.
# bats file_tags=slurm

load helpers
load job-scripts
load jobs-hit

setup_file() { job_scripts_up --nodes 2 --prefix old --accounting --slurm-conf MinJobAge=2; }
setup() { job_scripts_reset; }

is_forgotten() { [[ $(scontrol show job "$1" 2>&1) == *'Invalid job id'* ]]; }
is_accounted() { [[ $(sacct --allocations --noheader --jobs="$1" --format=State) == *CANCELLED* ]]; }

# bats test_tags=sanitize
@test "slurmdbd knows a job that slurmctld has forgotten" {
    # These scripts do nothing.
    echo 'exit 0' >"$SANDBOX_DIR/before"
    gpu_checker sweep
    job=$(start_job old01 4)
    sandbox break old01 ecc 1
    end_job "$job"
    wait_until 60 is_accounted "$job"
    wait_until 120 is_forgotten "$job"
    gpu_checker sweep
    hits_are old01 "ecc-uncorrectable: $job+"
    mail_body | grep -Fx "    $job ($ME), held the faulty GPU"
}

@test "the Epilog knows a requeued job, and clears the one before it, while slurmdbd is down" {
    sandbox stop slurmdbd
    # In the sandbox, a node's state_dir has another path than the head node's.
    gpu_checker sweep
    ln -s "$SANDBOX_DIR/nodes/old01/state/jobs-old01" "$SANDBOX_DIR/state/"
    before=$(start_job old01 4)
    end_job "$before"
    job=$(start_job old01 4)
    sandbox break old01 ecc 1
    scontrol requeue "$job"
    [[ $(script_status epilog "$job" old01) == 2 ]]
    wait_until 60 job_is PENDING "$job"
    run -0 --separate-stderr gpu_checker sweep
    # shellcheck disable=SC2154 # bats sets it.
    [[ $stderr == *slurmdbd*'jobs that were hit may be missing'* ]]
    hits_are old01 "ecc-uncorrectable: $job+"
    answer_is "$job" 'old01 *'
}
