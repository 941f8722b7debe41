# shellcheck shell=sh disable=SC2034,SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Asks nvidia-smi and the kernel log. It follows probe/probe.sh, and source.c sets these variables:
#   smi         nvidia-smi's name or path
#   smi_limit   seconds for each nvidia-smi call, or 0
#   daemons     the programs that may use a GPU outside any job, separated by commas; empty unless
#               processes are to be traced
#   xml_awk, kernel_awk   the two filters

read_xml() {
    tagged "$@" | until_status | "$awk" -v mark="$mark" "$xml_awk"
}

# The same, with the pids on descriptor 4, which an nvidia-smi that hangs must not hold open.
read_xml_and_pids() {
    {
        exec 4>&-
        tagged "$@"
    } | until_status |
        "$awk" -v mark="$mark" -v daemons="$daemons" -v pids_to=/dev/stderr "$xml_awk" 2>&4
}

# xml_step SECTION COMMAND...: a step that also adds to pids, if processes are to be traced.
xml_step() {
    name=$1
    shift
    if [ -z "$daemons" ]; then
        step "$name" "$smi_limit" read_xml "$@"
        return
    fi
    {
        found=$(
            exec 4>&1 >&3 3>&-
            set_traps
            step "$name" "$smi_limit" read_xml_and_pids "$@"
        ) || return
    } 3>&1
    found=${found#"$mark pids"}
    case $found in
    *[!0-9\ ]*) ;;
    *) pids=$pids$found ;;
    esac
}

# By index: to find a UUID, nvidia-smi asks every GPU, and gives up at the lost one.
query_each_gpu() {
    for index in $("$smi" -L | sed -n 's/^GPU \([0-9][0-9]*\): .*(UUID: .*)$/\1/p'); do
        "$smi" -q -x -i "$index"
    done
    return 0
}

# Stops at the first call that does not return, so that a hang costs one time limit.
query_gpus() {
    find_program "$smi" || skip list absent || return
    smi=$found
    ! is_stuck "$smi_limit" || skip list stuck || return
    step list "$smi_limit" tagged "$smi" -L || return
    listed=$status
    xml_step xml "$smi" -q -x || return
    step nvlink "$smi_limit" tagged "$smi" nvlink -s || return
    # One lost GPU hides the others from a query for all.
    case $listed in
    15 | 255) xml_step survivors query_each_gpu ;;
    esac
}

# Leaves time for the kernel log, which often says why nvidia-smi hung.
probe_gpus() {
    reserve=2
    query_gpus
    reserve=0
}

read_kernel_log() {
    reported dmesg | "$awk" -v mark="$mark" "$kernel_awk"
}

probe_kernel_log() {
    command -v dmesg >/dev/null || skip kernel absent || return
    step kernel "$1" read_kernel_log
}
