# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of the jobs that a fault hit share. Load it after helpers.
# shellcheck disable=SC2154 # bats sets $output.

# shellcheck disable=SC2034 # The tests use it.
ME=$(id -un)

# hits_are NODE TEXT: TEXT has "CODE: JOB JOB..." for each fault, with "; " between them. A job ends
# in "+" if it held the faulty GPU, in "-" if it did not, and in "?" if it may not have been there.
hits_are() {
    local found
    found=$(gpu_checker history "$1" --json | jq -r '[.faults[] | .code + ":" + ([.jobs[] | " " +
        .handle + {true: "+", false: "-", null: ""}[.held_gpu | tostring] +
        if .certain then "" else "?" end] | join(""))] | join("; ")')
    [[ $found != "$2" ]] || return 0
    echo "$1 has '$found', and not '$2'" >&2
    return 1
}

# answer_is JOB TEXT: the nodes and codes of its faults, and then the limit of the record or "complete".
answer_is() {
    local found
    found=$(gpu_checker history --job "$1" --json | jq -r '[(.incidents[] | .node, .code),
        if .complete then "complete" else .limit end] | join(" ")')
    # shellcheck disable=SC2053 # The operand is a pattern.
    [[ $found != $2 ]] || return 0
    echo "job $1 has '$found', and not '$2'" >&2
    return 1
}

has_left() { [[ -z $(squeue --noheader --states=running,completing --jobs="$1" 2>/dev/null) ]]; }

# end_job ID: returns in a later second than that of its end, since Slurm's times are no finer.
end_job() {
    scancel "$1" && wait_until 60 has_left "$1" && next_second
}

next_second() { sleep 1.1; }

# log_line NODE SCRIPT JOB AGE [HEALTH]: a line of bob's in the job log, from that many seconds ago.
log_line() {
    local time=$((EPOCHSECONDS - $4))
    mkdir -p "$SANDBOX_DIR/state"
    echo "$time $time $2 ${5:--} $3 $3 1001 bob 0 1" >>"$SANDBOX_DIR/state/jobs-$1"
}
