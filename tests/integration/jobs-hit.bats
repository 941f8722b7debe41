#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The jobs that a fault hit, in the notice, the history and the mail to their owners.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load incidents
load usage
load jobs-hit

setup_file() { sandbox_up --nodes 3 --prefix hit; }

# bats test_tags=sanitize,slurm
@test "a fault names the jobs since the last clean probe, and who held the GPU" {
    before=$(start_job hit01 1)
    end_job "$before"
    holder=$(job_on hit01 1 1)
    neighbour=$(job_on hit01 1 2)
    sweep
    brief=$(start_job hit01 1)
    end_job "$brief"
    sandbox break hit01 ecc 1
    sweep
    did hit01 'faulty, drained'
    hits_are hit01 "ecc-uncorrectable: $holder+ $neighbour- $brief"
    mail_body | grep -F "Jobs on the node: $holder ($ME), $neighbour ($ME)"
    mail_body | grep -Fx "    $holder ($ME), held the faulty GPU"
    mail_body | grep -Fx "    $neighbour ($ME), did not hold the faulty GPU"
    mail_body | grep -Fx "    $brief ($ME)"
    gpu_checker history hit01 | grep -E "^$holder +$ME +yes +yes +hit01 +1 .* between "
    gpu_checker history "$(serial_of hit01 1)" | grep -E "^$brief +$ME +yes +not known "

    sweep
    hits_are hit01 "ecc-uncorrectable: $holder+ $neighbour- $brief"
    [[ $(mail_count) == 1 ]]
    job_is RUNNING "$holder"
    sandbox stop slurmctld
    run -0 gpu_checker history --job "$brief"
    [[ ${lines[0]} == "Job $brief was hit by 1 hardware fault." && $output == *hit01* ]]
}

@test "a kernel line hits the jobs of its own time, however long the probe takes" {
    later=$(start_job hit01 1)
    log_line hit01 prolog 901 900
    log_line hit01 prolog 902 800
    log_line hit01 epilog 901 620
    log_line hit01 epilog 902 520
    log_line hit01 prolog 903 510
    log_line hit01 epilog 903 500
    log_line hit01 epilog 904 400
    sandbox break hit01 xid=79 1 --age 600
    sandbox break hit01 slow=8
    config_set misc check_timeout_s 30
    sweep
    # The stand-in's uptime stands still, so the line seems later by the time of the first probe.
    run_json 0 history hit01
    ((EPOCHSECONDS - $(jq '.faults[0].until' result.json) >= 608))
    expect '.faults[0].timed_by' '"kernel log"'
    hits_are hit01 'gpu-off-bus: 902 904?'
    answer_is "$later" 'node not clean'
}

@test "of a long job log, the lines around the fault are read" {
    for job in {1000..1400}; do
        log_line hit01 prolog "$job" $((100000 - (job - 1000) * 200))
        log_line hit01 epilog "$job" $((100000 - (job - 1000) * 200 - 150))
    done
    mv "$SANDBOX_DIR"/state/jobs{,.old}-hit01
    for job in {2000..2400}; do log_line hit01 epilog "$job" 10 clean; done
    sed -i 's/ 0 1$/ '"$((EPOCHSECONDS - 20))"' 1/' "$SANDBOX_DIR/state/jobs-hit01"
    sandbox break hit01 xid=79 1 --age 79925
    sweep
    hits_are hit01 'gpu-off-bus: 1100'
}

# bats test_tags=slurm
@test "a job that was requeued before the sweep is known from the last sweep" {
    job=$(start_job hit01 4)
    sweep
    sandbox break hit01 ecc 1
    scontrol requeue "$job"
    wait_until 60 job_is PENDING "$job"
    sweep
    hits_are hit01 "ecc-uncorrectable: $job+"
    answer_is "$job" 'hit01 *'
}

@test "without drains, each further fault and each new line hits the jobs of its time" {
    config_set misc do_drain_nodes false
    first=$(start_job hit01 4)
    sandbox break hit01 xid=48 1
    sweep
    hits_are hit01 "xid-reset: $first+"
    end_job "$first"
    second=$(start_job hit01 4)
    sweep
    hits_are hit01 "xid-reset: $first+"
    answer_is "$second" 'node not clean'
    sandbox break hit01 xid=48 1
    sweep
    hits_are hit01 "xid-reset: $first+ $second+"
    sandbox break hit01 ecc 2
    sweep
    hits_are hit01 "xid-reset: $first+ $second+; ecc-uncorrectable: $second+"
}

# bats test_tags=sanitize
@test "history --job clears a job only as far as the record reaches" {
    early=$(start_job hit02 1)
    next_second
    answer_is "$early" 'unknown job'
    sweep
    job=$(start_job hit01 1)
    unseen=$(start_job hit03 1)
    sandbox break hit03 no-smi
    sweep
    answer_is "$job" running
    sandbox fix hit03
    scancel "$early" "$unseen"
    end_job "$job"
    wait_until 60 has_left "$early,$unseen"
    sweep
    answer_is "$job" complete
    answer_is "$early" 'before the first check'
    answer_is "$unseen" 'node not clean'
    # A fault after its end changes nothing.
    sandbox break hit01 ecc 1
    sweep
    run -0 gpu_checker history --job "$job"
    [[ $output == "No hardware fault hit job $job in its run up to "* ]]
    run -0 shifted +9999d history --job "$job"
    [[ $output == *'The record does not reach that far: history_days'* ]]
    run -0 gpu_checker history --job 999999
    [[ $output == 'It is not known whether'*'no sweep has recorded this job'* ]]
}

@test "history --job refuses what is no job id" {
    for id in '' 0 x 88_ 88_3_1 '88_[1-2]' 88,89 -5 99999999999; do
        run -3 gpu_checker history --job="$id"
        [[ $output == *'--job takes one job id'* ]]
    done
    run -3 gpu_checker history hit01 --job 88
    [[ $output == *'cannot be combined'* ]]
}

# bats test_tags=sanitize,slurm
@test "an array is found by each of its names, and its owner gets one mail" {
    config_set jobs notify_owner true
    config_set idle mail_domain example.org cc idle-watch@example.org
    sweep
    array=$(sbatch --parsable --array=1-2 --nodelist=hit01 --gres=gpu:1 --output=/dev/null \
        --wrap 'exec sleep 600')
    wait_until 60 running_are 2
    raw=$(squeue --noheader --jobs="${array}_1" --format=%A)
    sandbox break hit01 lost 1
    gpu_checker sweep --dry-run
    [[ $(mail_count) == 0 ]]
    sandbox stop smtp
    sweep 3
    sandbox start smtp
    sweep
    sandbox break hit01 ecc 2
    sweep
    [[ $(mails_with 'the hardware may be why') == 1 && $(mail_recipients 1) == "$ME@example.org" ]]
    [[ $(mail_header Subject 1) == *'2 of your jobs' ]]
    mail_body 1 | grep -E "Job ${array}_2 on hit01: .*0000:3b:00.0"
    for name in "$array" "${array}_1" "${array}_2" "$raw"; do answer_is "$name" 'hit01 *'; done
    answer_is "${array}_3" 'unknown job'
    run_json 0 history --job "$raw"
    expect '[.incidents[0].jobs[].handle]' "[\"${array}_1\"]"
}

@test "an owner gets no mail by default, and a broken address_map only delays it" {
    start_job hit01 4
    job=$(start_job hit02 4)
    config_set idle address_map "$PWD/map"
    sandbox break hit01 lost 1
    sweep
    [[ $(mail_count) == 1 ]]
    config_set jobs notify_owner true
    sandbox break hit02 lost 1
    sweep 3
    [[ $stderr == *address_map*'waits for the next run'* ]]
    echo "$ME owner@example.org" >map
    sweep
    [[ $(mail_count) == 3 && $(mail_recipients) == owner@example.org ]]
    [[ $(mail_header Subject) == *"on hit02 may have affected your job $job" ]]
    mail_body | grep -F 'The job held the faulty GPU.'
}

@test "a fault that comes and goes is mailed to a job's owner once" {
    config_set misc do_drain_nodes false
    config_set jobs notify_owner true
    config_set idle mail_domain example.org
    job=$(start_job hit01 4)
    sandbox break hit01 missing 1
    sweep
    sandbox fix hit01
    sweep
    sandbox break hit01 missing 1
    sweep
    hits_are hit01 "gpu-missing: $job; gpu-missing: $job+"
    [[ $(mails_with 'the hardware may be why') == 1 ]]
}

@test "a job log that hangs delays no drain, and loses no other job" {
    job=$(start_job hit01 4)
    mkdir -p "$SANDBOX_DIR/state"
    mkfifo "$SANDBOX_DIR/state/jobs-hit01"
    sandbox break hit01 lost 1
    sweep
    did hit01 'faulty, drained'
    [[ $stderr == *'cannot read the job log of 1 faulty node'* ]]
    hits_are hit01 "gpu-lost: $job+"
}

@test "a standalone hook records the jobs too" {
    config_set hook standalone true
    job=$(start_job hit01 4)
    log_line hit01 prolog 900 60
    log_line hit01 epilog 900 0
    sandbox break hit01 xid=79 1 --age 30
    shared_hook hit01
    hits_are hit01 'gpu-off-bus: 900'
    mail_body | grep -Fx '    900 (bob)'
    job_is RUNNING "$job"
}

# bats test_tags=sanitize
@test "a job that was requeued while its node missed a sweep is still found" {
    sweep
    next_second
    job=$(start_job hit01 4)
    sweep
    sleep 5 # more than the slack of a line's time
    logged=$EPOCHSECONDS
    sandbox break hit01 ssh-refused
    scontrol requeue "$job"
    wait_until 60 job_is PENDING "$job"
    sweep
    sandbox fix hit01 ssh-refused
    sandbox break hit01 xid=79 1 --age $((EPOCHSECONDS - logged))
    sweep
    hits_are hit01 "gpu-off-bus: $job+?"
}

# Sets old_job to a job that clean sweeps have seen, and that ended before a reboot of its node.
run_job_and_reboot() {
    sweep
    next_second
    old_job=$(start_job hit01 4)
    sweep
    next_second
    end_job "$old_job"
    sandbox reboot hit01
    scontrol update nodename=hit01 state=resume
    wait_until 60 node_is_not hit01 NOT_RESPONDING
}

@test "a reboot between two clean sweeps clears no job" {
    run_job_and_reboot
    sweep
    did hit01 ok
    answer_is "$old_job" 'node not clean'
}

# bats test_tags=sanitize
@test "a job log that cannot be read when a drain is adopted is read later, once" {
    sweep
    next_second
    log_line hit01 prolog 901 0
    log_line hit01 epilog 901 0
    scontrol update nodename=hit01 state=drain reason='3 of 4 GPUs found [gpu-checker:gpu-missing]'
    sandbox break hit01 missing
    sandbox break hit01 ssh-refused
    sweep
    hits_are hit01 'gpu-missing:'
    sandbox fix hit01 ssh-refused
    sweep
    hits_are hit01 'gpu-missing: 901'
    log_line hit01 epilog 902 0
    sweep
    hits_are hit01 'gpu-missing: 901'
}

@test "a job that only a Prolog knows may have been hit, unless a sweep would have seen it" {
    shifted -100 sweep
    log_line hit01 prolog 901 200
    log_line hit01 prolog 902 60
    sandbox break hit01 xid=79 1 --age 20
    sweep
    hits_are hit01 'gpu-off-bus: 902?'
}

@test "the owner of a job whose nodes fail in turn gets one mail" {
    config_set jobs notify_owner true
    config_set idle mail_domain example.org
    start_job 'hit[01-02]' 4 --nodes=2
    sandbox break hit01 ecc 1
    sweep
    [[ $(mail_count) == 2 ]]
    sandbox break hit02 lost 1
    sweep
    [[ $(mail_count) == 3 && $(mail_header Subject) == *'hit02 drained'* ]]
}

@test "an Epilog's line ends a job that the last sweep saw running" {
    job=$(start_job hit01 4)
    sweep
    scontrol requeue "$job"
    wait_until 60 job_is PENDING "$job"
    log_line hit01 epilog "$job" 0
    sleep 6 # more than the slack of a line's time
    sandbox break hit01 xid=79 1
    sweep
    hits_are hit01 'gpu-off-bus:'
}

@test "a clean Prolog after a reboot clears no job from before it" {
    run_job_and_reboot
    next_second
    log_line hit01 prolog 901 0 clean
    sandbox break hit01 ecc 1
    sweep
    hits_are hit01 'ecc-uncorrectable: 901'
    answer_is "$old_job" 'node not clean'
}
