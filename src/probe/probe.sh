# shellcheck shell=sh disable=SC2016,SC2034,SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What every probe runs on a node. script.c puts these variables before it:
#   mark     a random word that starts each framing line, so that no output can forge one. Any user
#            can read a command line, so a filter gets the mark as the first line of its input.
#   tag      the process name that marks our own calls into a driver, for this node
#   budget   seconds for everything
#   leave    not empty if a call that the budget cuts short is to be left running
# Each source's part follows. It frames a command with "step", "call_step" or "quick_step", and may
# use "reported", "tagged", "marked", "marked_and_padded", "skip", "find_program",
# "scan_processes", "driver_of", "put" and these variables:
#   awk      the awk to run
#   root     what stands before /sys and /proc: nothing, except on a simulated node
#   reader   a process name like the tag, for a shell that reads files which can block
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
    job='' timer='' calling='' reserve=0 pids='' oldest_read=-1 root=${GPU_CHECKER_SYSROOT-}
    read -r began _ </proc/uptime
    set_traps
    choose_awk
    # Simulated clusters on one machine may give their nodes the same names.
    if [ -n "$root" ] && read -r boot <"$root/proc/sys/kernel/random/boot_id"; then
        tag=${tag%??????}${boot%%??-*}
    fi
    reader=gpurd/${tag#*/}
}

# Sets state, parent and born (in hundredths of a second after boot) for a process of ours.
look_at() {
    read -r stat <"/proc/$1/stat" || return 1
    # shellcheck disable=SC2086
    set -- ${stat##*) }
    state=$1 parent=$2 born=${20}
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
# Sets caught if a tagged shell had a command running, as far as hidepid lets us see.
end_tree() {
    [ -n "$1" ] && kill -s STOP "$1" || return
    # shellcheck disable=SC2013
    for child in $(grep -ls "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status); do
        child=${child#/proc/}
        end_tree "${child%/*}"
        set -- "$1" with-child
    done
    if read -r comm <"/proc/$1/comm" && [ "$comm" = "$tag" ]; then
        [ $# -eq 1 ] && [ -r /proc/1/status ] || caught=yes
        kill -s TERM "$1"
        kill -s CONT "$1"
    else
        kill -s KILL "$1"
    fi
}

# Sets age to the seconds for which a process of ours has run. The tag holds a slash, which no
# program's file name can, so a user cannot put it on a set-uid process.
age_of_tagged() {
    owner_of self && me=$uid && owner_of "$1" && [ "$uid" = "$me" ] || return
    now=$(look_at self && echo "$born")
    look_at "$1" && [ "$state" != Z ] && age=$(((now - born) / 100))
}

# scan_processes NAME...: sets running to those of the names that a live process has, and adds
# kthreadd if the host's processes can be seen. Sets oldest_call to the seconds for which another
# probe's tagged call has been running, or -1, and oldest_read likewise for its reader.
scan_processes() {
    names=" $* " running='' oldest_call=-1 oldest_read=-1
    for name; do
        set -- "$@" -e "$name"
        shift
    done
    # shellcheck disable=SC2013
    for file in $(grep -lsxF -e "$tag" -e "$reader" -e kthreadd "$@" /proc/[0-9]*/comm \
        ${root:+"$root"/proc/[0-9]*/comm}); do
        read -r comm <"$file" || continue
        case $comm,$file in
        "$tag",/proc/* | "$reader",/proc/*)
            file=${file#/proc/}
            age_of_tagged "${file%/*}" || continue
            [ "$comm" != "$tag" ] || [ "$age" -le "$oldest_call" ] || oldest_call=$age
            [ "$comm" = "$tag" ] || [ "$age" -le "$oldest_read" ] || oldest_read=$age
            ;;
        "kthreadd,$root/proc/2/comm") running="$running kthreadd" ;;
        *,"$root"/proc/*)
            read -r stat <"${file%/*}/stat" || stat=''
            case ${stat##*) },$names in
            Z*) ;;
            *" $comm "*) running="$running $comm" ;;
            esac
            ;;
        esac
    done
}

# Gives a command's status, and the node's uptime before and after it.
say_status() {
    read -r call_ended _ </proc/uptime
    say status "$section" "$status" "$call_began" "$call_ended"
    return "$status"
}

# Runs a command and reports its status. This and the next are for use in a subshell.
reported() {
    read -r call_began _ </proc/uptime
    "$@" 2>&1
    status=$?
    say_status
}

tagged() {
    trap 'exit 1' HUP TERM
    read -r call_began _ </proc/uptime
    printf %s "$tag" >/proc/self/comm
    "$@" 2>&1
    status=$?
    printf sh >/proc/self/comm
    say_status
}

# Begins a pipeline whose filters need the mark.
marked() {
    printf '%s\n' "$mark"
    "$@"
}

# The same, for a filter that exits at the status line, since a child left in the background may
# hold the pipe open. mawk looks at its input only when its buffer is full, so blanks follow until
# the filter has gone. That buffer is as long as the longest line.
marked_and_padded() {
    marked "$@"
    pages=0
    while [ $((pages += 1)) -le 1024 ] && printf '%4095s\n' ''; do :; done
}

# skip SECTION HOW [WHY]
skip() {
    say begin "$1" 0
    [ $# -eq 2 ] || echo "$3"
    say end "$1" "$2"
    return 1
}

# After a long hang, the timer's number may belong to another process, which is younger than this
# one. A quick step is spared the look: a shell reads /proc one byte at a time.
# This runs in a trap, where bash's bare "return" gives the status from before the trap.
timer_is_ours() {
    read -r ended _ </proc/uptime
    [ "${ended%.*}" -le $((${step_began%.*} + 1)) ] && return 0
    look_at self && own_birth=$born && look_at "$timer" && [ "$born" -le "$own_birth" ]
}

job_is_running() {
    read -r me _ </proc/self/stat
    look_at "$job" && [ "$state" != Z ] && [ "$parent" = "$me" ]
}

# For a step whose time is up. If its shell was killed, or could not start the call, as on a node
# that has run out of memory or of processes, then nothing has hung.
give_up() {
    if ! job_is_running; then
        late=broken
    elif [ "$late" != cut ] || [ -z "$calling" ] || [ -z "$leave" ]; then
        caught=''
        end_tree "$job"
        [ "$late" = cut ] || [ -z "$calling" ] || [ -n "$caught" ] || late=broken
    fi
    job=''
    say end "$section" "$late"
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
        # A shell that cannot fork exits on the spot.
        trap 'timer_is_ours && kill -s KILL "$timer"' EXIT
        "$@"
    } &
    job=$!
    if wait "$timer"; then
        timer=''
        give_up
        return 1
    fi
    timer=''
    wait "$job"
    status=$? job=''
    say end "$section" 'done'
}

# A step whose command makes one tagged call.
call_step() {
    [ ! -w /proc/self/comm ] || calling=yes
    step "$@"
    set -- $?
    calling=''
    return "$1"
}

# quick_step SECTION FUNCTION: frames a function that reads only files that cannot block, and so
# needs no timer. What it gives to "put" is printed in one piece, since each piece wakes the head.
quick_step() {
    say begin "$1" 0
    lines=''
    "$2"
    printf '%s\n%s status %s 0\n%s end %s done\n' "$lines" "$mark" "$1" "$mark" "$1"
}

put() {
    lines="$lines$*
"
}

# driver_of DEVICE NAME: sets driver to ours if the PCI device is bound to that one, or to other or
# none. A virtual function is never ours.
driver_of() {
    # shellcheck disable=SC3013 # dash, bash and BusyBox all have -ef.
    if [ -e "$1/physfn" ]; then
        driver=other
    elif [ "$1/driver" -ef "$1/driver/../$2" ]; then
        driver=ours
    elif [ -L "$1/driver" ]; then
        driver=other
    else
        driver=none
    fi
}

read_host() {
    read -r line _ <"$root/proc/uptime" && put "uptime=$line"
    read -r line <"$root/proc/sys/kernel/random/boot_id" && put "boot_id=$line"
    while read -r line; do
        put "cgroup=$line"
    done <"$root/proc/self/cgroup"
}

# Keeps the last lines, where a tool gives its conclusion.
run_command() {
    marked_and_padded reported /bin/sh -c "$1" | "$awk" '
        BEGIN { getline mark; NR = 0 }
        { kept[NR % 40] = substr($0, 1, 400) }
        index($0, mark " status ") == 1 { exit }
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
