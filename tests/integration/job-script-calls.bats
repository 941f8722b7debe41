# SPDX-License-Identifier: GPL-2.0-or-later
# The Prolog and the Epilog, run one call at a time as slurmd would.

load helpers
load job-scripts

setup_file() { sandbox_up --nodes 3 --prefix epi --feature epi01=big; }
setup() { job_scripts_reset; }

# How many requests the controller has had, besides these and slurmd's own.
requests() {
    sdiag | awk '$1 ~ /^REQUEST_(NODE|JOB|BUILD|PARTITION|UPDATE)_/ && $1 !~ /REGISTRATION/ {
        sub(/.*count:/, ""); n += $1 } END { print n + 0 }'
}

# bats test_tags=sanitize,slurm
@test "on a healthy node only the first script of a boot asks Slurm, and features still apply" {
    config_set 'check big' features big command "echo >>'$PWD/checked'"
    before=$(requests)
    as_script prolog epi01
    (($(requests) - before == 1))
    as_script epilog epi01
    sandbox break epi01 thermal
    as_script prolog epi01
    (($(requests) - before == 1))
    [[ $(wc -l <checked) == 3 ]]
    logged 'epi01 warning'

    sandbox reboot epi01
    before=$(requests)
    as_script epilog epi01
    after=$(requests)
    as_script epilog epi01
    ((after > before && $(requests) == after))
}

@test "the remembered count finds a missing GPU, and Slurm's own count decides" {
    hook epi01
    hook epi02
    sandbox break epi01 missing
    exits 2 as_script epilog epi01
    [[ $(node_reason epi01) == '3 of 4 GPUs found [gpu-checker:gpu-missing]' ]]
    [[ $(call_count epi01 -L) == 3 ]]

    sed -i 's/^gpus=4$/gpus=8/' "$SANDBOX_DIR/nodes/epi02/state/hook-epi02"
    as_script epilog epi02
    grep -x gpus=4 "$SANDBOX_DIR/nodes/epi02/state/hook-epi02"
    [[ $(drained_nodes) == epi01 && $(call_count epi02 -L) == 2 ]]
}

@test "a fault that only the first probe shows drains nothing" {
    as_script epilog epi01
    sandbox break epi01 missing --once
    as_script epilog epi01
    [[ -z $(drained_nodes) && $(call_count epi01 -L) == 3 ]]
}

@test "with the controller frozen, a script ends soon and passes" {
    as_script epilog epi01
    sandbox break epi02 lost 1
    sandbox freeze slurmctld
    as_script epilog epi01 timeout 2.9
    as_script epilog epi03 timeout 7.9
    as_script epilog epi02 timeout 20
    logged 'cannot read node epi02 from Slurm'
    logged 'epi02 faulty'
}

@test "a node that is drained already fails no Epilog, and someone else's drain no Prolog" {
    sandbox break 'epi[01-02]' lost 1
    scontrol update nodename=epi02 state=drain reason=theirs
    exits 2 as_script epilog epi01
    as_script epilog epi01
    as_script epilog epi02
    as_script prolog epi02
    [[ $(node_reason epi02) == theirs ]]
}

@test "a script passes if it has lifted its drain again" {
    config_set drain max_drained_nodes 1
    sandbox break 'epi[01-02]' missing
    as_script epilog epi02 3>&- &
    wait_until 30 node_is epi02 DRAIN
    # As in hook.bats, one call dates both reasons to the same second.
    scontrol update nodename='epi[01-02]' state=drain \
        reason='2 of 4 GPUs found [gpu-checker:gpu-missing]'
    wait $!
    [[ $(drained_nodes) == epi01 ]]
    logged 'epi02 faulty.*reached the limit of 1'
}

@test "states_not_to_check does not keep a script from a busy node, and exclude_nodes does" {
    start_job epi01 1
    config_set nodes states_not_to_check mixed,allocated exclude_nodes epi02
    sandbox break 'epi[01-02]' lost 1
    exits 2 as_script epilog epi01
    as_script epilog epi02
    [[ $(drained_nodes) == epi01 && $(call_count epi02) == 0 ]]
}

@test "a job's cgroup that hides GPUs makes the node unknown" {
    sandbox break epi01 adopted
    as_script epilog epi01
    logged 'epi01 unknown.*RunInJob'
    [[ -z $(drained_nodes) ]]
}

# bats test_tags=sanitize
@test "scripts that wait for each other share a probe, but none that began before them" {
    as_script epilog epi01
    config_set 'check gate' timeout_s 30 \
        command "touch '$PWD/waiting'; until test -e '$PWD/open'; do sleep 0.1; done"
    as_script epilog epi01 3>&- &
    pids=($!)
    wait_until 30 test -e waiting
    for job in 1 2 3 4; do
        as_script epilog epi01 SLURM_JOB_ID=$job 3>&- &
        pids+=($!)
    done
    all_wait() { (($(find /proc/[0-9]*/fd -lname "$SANDBOX_DIR/nodes/epi01/state/lock-*" 2>/dev/null | wc -l) == 5)); }
    wait_until 30 all_wait
    touch open
    for pid in "${pids[@]}"; do wait "$pid"; done
    [[ $(call_count epi01 -L) == 3 && $(wc -l <"$SANDBOX_DIR/nodes/epi01/state/jobs-epi01") == 6 ]]
}

@test "a sweep's drain that a person has lifted is not made again by the next script" {
    # As on a real cluster, the path is the same for the head node and for the hook.
    config_set misc state_dir "$SANDBOX_DIR/nodes/epi01/state"
    as_script epilog epi01
    sandbox break epi01 xid=48
    gpu_checker sweep
    [[ $(drained_nodes) == epi01 ]]
    scontrol update nodename=epi01 state=resume
    as_script prolog epi01
    [[ -z $(drained_nodes) ]]
    sandbox break epi01 xid=48 2
    exits 2 as_script epilog epi01
}

@test "nor is it for a fault without a kernel line, or after a restart of slurmctld" {
    config_set misc state_dir "$SANDBOX_DIR/nodes/epi01/state"
    as_script epilog epi01
    gpu_checker sweep
    sandbox break epi01 memory-ue-unlogged 1
    gpu_checker sweep
    [[ $(drained_nodes) == epi01 ]]
    sleep 1 # Slurm gives its start to the second.
    sandbox restart slurmctld
    wait_until 60 node_is_not epi01 UNKNOWN
    gpu_checker sweep
    scontrol update nodename=epi01 state=resume
    as_script prolog epi01
    [[ -z $(drained_nodes) ]]
}

@test "the last job's clean Epilog leaves a person's work excused" {
    scontrol update nodename=epi01 state=drain reason=theirs
    hook epi01
    as_script epilog epi01
    sandbox break epi01 xid=48
    scontrol update nodename=epi01 state=resume
    as_script prolog epi01
    [[ -z $(drained_nodes) ]]
    logged 'epi01 warning.*handed back'
}

@test "a job that started after a person's drain ends that excuse" {
    scontrol update nodename=epi01 state=drain reason=theirs
    hook epi01
    scontrol update nodename=epi01 state=resume
    sleep 1
    as_script epilog epi01 "SLURM_JOB_START_TIME=$EPOCHSECONDS"
    sandbox break epi01 xid=48
    exits 2 as_script epilog epi01
}

@test "a silence that ended before a clean probe excuses no later fault" {
    as_script epilog epi01
    sandbox on epi01 "$GPU_CHECKER" silence epi01 --for 1h
    sandbox on epi01 "$GPU_CHECKER" silence epi01 --lift
    as_script epilog epi01
    sandbox break epi01 xid=48
    exits 2 as_script epilog epi01
}

@test "a clean probe after a repair leaves no excuse for the next fault" {
    sandbox break epi01 lost 1
    exits 2 as_script epilog epi01
    sandbox fix epi01
    scontrol update nodename=epi01 state=resume
    as_script epilog epi01
    sandbox break epi01 xid=48 2
    exits 2 as_script epilog epi01
}

# bats test_tags=sanitize
@test "a standalone script reports its drain, and on a healthy node asks nothing of Slurm" {
    config_set hook standalone true
    hook epi01
    before=$(requests)
    as_script epilog epi01
    (($(requests) == before))
    sandbox break epi01 lost 1
    exits 2 as_script epilog epi01
    [[ $(mail_count) == 1 && $(mail_header Subject) == *'epi01 drained: GPU lost'* ]]
}

@test "a crash of the check, or of its guard, passes" {
    config_set 'check gate' timeout_s 30 command "touch '$PWD/waiting'; sleep 30"
    for blow in checker:SEGV guard:SEGV guard:TERM; do
        victim=${blow%:*}
        rm -f waiting
        # shellcheck disable=SC2016 # That shell expands these.
        as_script epilog epi01 sh -c 'echo $$ >pid; exec "$0"' 2>"$victim" 3>&- &
        wait_until 30 test -e waiting
        guard=$(<pid)
        checker=$(pgrep -P "$guard" gpu-checker)
        kill -s "${blow#*:}" "${!victim}"
        wait $!
        has_ended "$checker" || kill "$checker"
    done
    grep 'did not finish.*signal 11' checker
}

@test "other scripts of Slurm's, and the command without its guard, pass too" {
    sandbox break epi01 lost 1
    run -0 as_script epilog epi01 SLURM_SCRIPT_CONTEXT=prolog_slurmctld
    [[ $output == *'does nothing as prolog_slurmctld'* && $(call_count epi01) == 0 ]]
    run -0 as_script epilog epi01 SLURMD_NODENAME=epi99 sh -c "exec '$GPU_CHECKER' hook"
    [[ $output == *'cannot read node epi99'* && -z $(drained_nodes) ]]
}
