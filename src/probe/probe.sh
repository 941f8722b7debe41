# shellcheck shell=sh disable=SC2016,SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The functions that run on a node. script.c puts these variables before them, and calls after:
#   mark        a random word that starts each framing line, so that no output can forge one
#   tag         the process name that marks our own nvidia-smi calls for this node
#   smi         nvidia-smi's name or path
#   smi_limit   seconds for each nvidia-smi call, or 0
#   budget      seconds for everything
#   daemons     the programs that may use a GPU outside any job, separated by commas
#   process_awk set only if processes are to be traced
#   xml_awk, kernel_awk   the two filters
# Lines that hold only a comment are not sent. Nothing here writes to a file.

say() {
    printf '\n%s %s\n' "$mark" "$*"
}

set_traps() {
    trap 'end_tree "$job"; end_tree "$timer"; exit 1' HUP INT PIPE TERM
}

# Sets found to the path of a program, as "command -v" would without its subshell.
find_program() {
    found=$1 folders=$PATH:
    case $1 in
    */*) folders='' ;;
    esac
    while [ -n "$folders" ]; do
        folder=${folders%%:*} folders=${folders#*:}
        found=${folder:-.}/$1
        [ -f "$found" ] && [ -x "$found" ] && return
    done
    [ -f "$found" ] && [ -x "$found" ]
}

# mawk takes a third of gawk's time, and Debian keeps it beside whichever is awk.
choose_awk() {
    awk='awk'
    find_program awk && [ -x "${found%/*}/mawk" ] && awk=${found%/*}/mawk
}

start() {
    exec 2>/dev/null
    PATH=${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
    LC_ALL=C
    export PATH LC_ALL
    job='' timer='' reserve=0 pids=''
    read -r began _ </proc/uptime
    set_traps
    choose_awk
    # Simulated clusters on one machine may give their nodes the same names.
    [ -n "${GPU_CHECKER_SYSROOT-}" ] || return 0
    read -r boot <"$GPU_CHECKER_SYSROOT/proc/sys/kernel/random/boot_id" || return 0
    tag=${tag%??????}${boot%%??-*}
}

# Sets state and born (in hundredths of a second after boot) for a process of ours.
look_at() {
    read -r stat <"/proc/$1/stat" || return
    # shellcheck disable=SC2086
    set -- ${stat##*) }
    state=$1 born=${20}
}

# Sets uid to a process's real user.
owner_of() {
    while read -r field uid _; do
        [ "$field" = Uid: ] && return
    done <"/proc/$1/status"
    return 1
}

# Kills a process and its descendants. A tagged shell is only asked to leave, which it does once
# its nvidia-smi has gone: while the driver holds on to that, the tag tells later probes.
# Parents are read from "status", where a process's name cannot pass for a field as in "stat".
end_tree() {
    [ -n "$1" ] && kill -s STOP "$1" || return
    # shellcheck disable=SC2013
    for child in $(grep -ls "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status); do
        child=${child#/proc/}
        end_tree "${child%/*}"
    done
    if read -r comm <"/proc/$1/comm" && [ "$comm" = "$tag" ]; then
        kill -s TERM "$1"
        kill -s CONT "$1"
    else
        kill -s KILL "$1"
    fi
}

# Whether an earlier probe's nvidia-smi is still there, past its limit. The tag holds a slash,
# which no program's file name can, so a user cannot put it on a set-uid process of root's.
is_stuck() {
    [ "$smi_limit" -gt 0 ] || return
    # shellcheck disable=SC2013
    for tagged in $(grep -lsxF "$tag" /proc/[0-9]*/comm); do
        tagged=${tagged#/proc/}
        tagged=${tagged%/*}
        { owner_of self && me=$uid && owner_of "$tagged" && [ "$uid" = "$me" ]; } || continue
        now=$(look_at self && echo "$born")
        look_at "$tagged" && [ "$state" != Z ] && [ $((now - born)) -ge $((smi_limit * 100)) ] &&
            return
    done
    return 1
}

# Runs a command and reports its status. This and the next are for use in a subshell.
reported() {
    "$@" 2>&1
    status=$?
    say status "$section" "$status"
    return "$status"
}

tagged() {
    trap 'exit 1' HUP TERM
    printf %s "$tag" >/proc/self/comm
    "$@" 2>&1
    status=$?
    printf sh >/proc/self/comm
    say status "$section" "$status"
    return "$status"
}

# Ends the input at the status line, even if a child left in the background holds the pipe. For use
# in the middle of a pipeline, where it takes the place of the subshell.
until_status() {
    exec sed "/^$mark status /q"
}

skip() {
    say begin "$1" 0
    say end "$1" "$2"
    return 1
}

# After a long hang, the timer's number may belong to another process, which is younger than this
# one. A quick step is spared the look: a shell reads /proc one byte at a time.
timer_is_ours() {
    read -r ended _ </proc/uptime
    [ "${ended%.*}" -le $((${step_began%.*} + 1)) ] && return
    look_at self && own_birth=$born && look_at "$timer" && [ "$born" -le "$own_birth" ]
}

# step SECTION LIMIT COMMAND...: frames a command, and sets status. Fails if it ran out of time.
# It never waits for a command past its limit, since a hung driver makes processes unkillable.
step() {
    section=$1 limit=$2 late=timeout
    shift 2
    read -r step_began _ </proc/uptime
    left=$((budget - reserve - ${step_began%.*} + ${began%.*}))
    if [ "$limit" -eq 0 ] || [ "$limit" -gt "$left" ]; then
        limit=$left late=cut
    fi
    [ "$limit" -gt 0 ] || skip "$section" cut || return
    say begin "$section" "$limit"
    sleep "$limit" >/dev/null &
    timer=$!
    {
        "$@"
        status=$?
        timer_is_ours && kill -s KILL "$timer"
        exit "$status"
    } &
    job=$!
    if wait "$timer"; then
        timer=''
        end_tree "$job"
        job=''
        say end "$section" "$late"
        return 1
    fi
    timer=''
    wait "$job"
    status=$? job=''
    say end "$section" 'done'
}

# GPU_CHECKER_SYSROOT lets a simulated node have its own boot and cgroup.
probe_host() {
    say begin host 0
    proc=${GPU_CHECKER_SYSROOT-}/proc
    read -r line _ <"$proc/uptime" && echo "uptime=$line"
    read -r line <"$proc/sys/kernel/random/boot_id" && echo "boot_id=$line"
    while read -r line; do
        printf 'cgroup=%s\n' "$line"
    done <"$proc/self/cgroup"
    say status host 0
    say end host 'done'
}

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
    if [ -z "$process_awk" ]; then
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
    ! is_stuck || skip list stuck || return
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

# Keeps the last lines, where a tool gives its conclusion.
run_command() {
    reported /bin/sh -c "$1" | until_status | "$awk" '
        { kept[NR % 40] = substr($0, 1, 400) }
        END { for (n = (NR > 40 ? NR - 39 : 1); n <= NR; n++) print kept[n % 40] }'
}

# probe_command SECTION LIMIT COMMAND
probe_command() {
    step "$1" "$2" run_command "$3"
}

# each_process FILE COMMAND...: runs the command once, on that file of all the processes.
each_process() {
    file=$1 files=''
    shift
    for pid in $pids; do
        files="$files /proc/$pid/$file"
    done
    # shellcheck disable=SC2086
    "$@" $files 2>/dev/null
}

# One line for each entry of a file that NULs divide, whatever the entry holds.
entries() {
    grep -sazH "$@" | tr '\n\0' ' \n'
}

trace_processes() {
    {
        for pid in $pids; do
            true <"/proc/$pid/environ" && echo "/proc/$pid/environ"
        done 2>/dev/null
        each_process environ entries -m 1 '^SLURM_JOB_ID=[0-9]*$'
    } | "$awk" -v pids="$pids" "$process_awk"
}

read_commands() {
    each_process cmdline entries -m 200 '' | "$awk" -F / '
        $3 != pid { if (sent > 1048576) exit; pid = $3; room = 1024; printf "\n%s", pid }
        room > 0 {
            word = " " substr($0, index($0, ":") + 1, room)
            room -= length(word)
            sent += length(word)
            printf "%s", word
        }'
}

# inspect_containers ENGINE PREFIX: PREFIX stands before a container's id in its cgroup. The
# templates leave out the environment, which often holds secrets.
inspect_containers() {
    ids=$(each_process cgroup grep -ohE "${2}[0-9a-f]{64}" |
        "$awk" '{ id = substr($0, length($0) - 63) } !seen[id]++ && ++count <= 64 { print id }')
    [ -n "$ids" ] || return 0
    format='{"image_id":{{json .Image}},"id":"{{.Id}}","name":{{json .Name}},'
    format=$format'"image":{{json .Config.Image}},"mounts":{{json .Mounts}}}'
    # shellcheck disable=SC2086
    found=$("$1" container inspect --format "$format" $ids 2>&1 | cut -b 1-16384)
    printf '%s\n' "$found"
    ids=$(printf '%s\n' "$found" | sed -n 's/^{"image_id":"\([0-9a-z:]*\)".*/\1/p')
    [ -n "$ids" ] || return 0
    # shellcheck disable=SC2086
    "$1" image inspect --format '{"id":"{{.Id}}","author":{{json .Author}}}' $ids 2>&1 |
        cut -b 1-1024
}

# Jobs control what these two read, so each step has a cap and a short limit, and they come last.
probe_processes() {
    [ -z "$pids" ] || step processes "$1" reported trace_processes
}

probe_details() {
    [ -n "$pids" ] || return
    step commands "$1" reported read_commands
    ! command -v docker >/dev/null ||
        step docker "$1" reported inspect_containers docker '(/|docker-)'
    ! command -v podman >/dev/null ||
        step podman "$1" reported inspect_containers podman 'libpod-(payload-)?'
}

finish() {
    say finish
    exit 0
}
