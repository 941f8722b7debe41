# shellcheck shell=sh disable=SC2016,SC2034,SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What every probe runs on a node. prober.c puts these variables before it:
#   mark     a random word that starts each framing line, so that no output can forge one
#   tag      the process name that marks our own calls into a driver, for this node
#   budget   seconds for everything
# Each source's part follows. It frames a command with "step", and may use "reported", "tagged",
# "until_status", "skip", "find_program", "is_stuck" and these variables:
#   awk      the awk to run
#   reserve  seconds of the budget that steps must leave for later ones
#   pids     the processes on the GPUs, which one source lists and another traces
# Lines that hold only a comment are not sent. Nothing in a probe writes to a file.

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
# its command has gone: while the driver holds on to that, the tag tells later probes.
# Parents are read from "status", where a process's name cannot look like a field as in "stat".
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

# is_stuck LIMIT: whether an earlier probe's tagged call is still there, past that limit. The tag
# holds a slash, which no program's file name can, so a user cannot put it on a set-uid process.
is_stuck() {
    [ "$1" -gt 0 ] || return
    # shellcheck disable=SC2013
    for tagged in $(grep -lsxF "$tag" /proc/[0-9]*/comm); do
        tagged=${tagged#/proc/}
        tagged=${tagged%/*}
        { owner_of self && me=$uid && owner_of "$tagged" && [ "$uid" = "$me" ]; } || continue
        now=$(look_at self && echo "$born")
        look_at "$tagged" && [ "$state" != Z ] && [ $((now - born)) -ge $(($1 * 100)) ] &&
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

finish() {
    say finish
    exit 0
}
