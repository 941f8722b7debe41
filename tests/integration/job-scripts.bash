# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of the Prolog and the Epilog share.

# job_scripts_up [OPTION...]: a sandbox whose slurmd processes run the hook as both scripts. Each
# run adds "CONTEXT JOB NODE STATUS" to logs/scripts.log. A test may put shell code into the file
# "before" in the sandbox, and the scripts run that first.
job_scripts_up() {
    local script=$BATS_FILE_TMPDIR/job-script
    cat >"$script" <<END
#!/bin/sh
sandbox=\${SLURM_CONF%/slurm/*} wrapper=
[ ! -e "\$sandbox/before" ] || . "\$sandbox/before"
"\$sandbox/bin/on-node" \$wrapper '$GPU_CHECKER_HOOK' >>"\$sandbox/logs/output.log" 2>&1
status=\$?
echo "\${SLURM_SCRIPT_CONTEXT%_*} \$SLURM_JOB_ID \$SLURMD_NODENAME \$status" >>"\$sandbox/logs/scripts.log"
exit \$status
END
    chmod +x "$script"
    sandbox_up --slurm-conf "Prolog=$script" --slurm-conf "Epilog=$script" "$@"
}

job_scripts_reset() {
    sandbox_reset
    rm -f "$SANDBOX_DIR"/{before,logs/scripts.log,logs/output.log}
    config_set drain confirm_delay_s 0
}

# script_status CONTEXT JOB NODE: waits for that run, and prints its exit status.
script_status() {
    wait_until 90 grep -qs "^$1 $2 $3 " "$SANDBOX_DIR/logs/scripts.log" || no_answer || return
    awk -v run="$1 $2 $3 " 'index($0, run) == 1 { print $4; exit }' "$SANDBOX_DIR/logs/scripts.log"
}

# job_field JOB FIELD: as "scontrol show job" has it.
job_field() {
    scontrol show job "$1" | grep -oP "(^|\s)$2=\K\S*" || no_answer
}

# submit SBATCH-OPTION...: prints the id of a job that notes its node in ran-ID.
submit() {
    # shellcheck disable=SC2016 # The job expands these.
    sbatch --parsable --output='out-%j' "$@" --wrap 'echo $SLURMD_NODENAME >>ran-$SLURM_JOB_ID'
}

# as_script CONTEXT NODE [VARIABLE=VALUE...] [COMMAND...]: runs the hook without slurmd, for a job
# that Slurm does not have.
as_script() {
    sandbox on "$2" env "SLURM_SCRIPT_CONTEXT=$1_slurmd" SLURM_JOB_ID=4711 SLURM_JOB_UID=0 \
        SLURM_JOB_USER=root SLURM_JOB_GPUS=0 "${@:3}" "$GPU_CHECKER_HOOK"
}

# logged REGEX: in the info file.
logged() {
    grep -qE "$1" "$SANDBOX_DIR/logs/info.log"
}
