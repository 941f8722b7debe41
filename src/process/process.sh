# shellcheck shell=sh disable=SC2016,SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Finds out whose the processes in "pids" are, and how much CPU time jobs have used. It follows
# probe/probe.sh, and source.c sets process_awk and cpu_awk.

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

# Jobs control what these read, so each step has a cap and a short limit, and they come last.
probe_processes() {
    [ -n "$pids" ] || return
    step processes "$1" reported trace_processes
    find_program docker || find_program podman || return
    each_process cgroup grep -qE '[0-9a-f]{64}' || return
    ! find_program docker || step docker "$1" reported inspect_containers docker '(/|docker-)'
    ! find_program podman || step podman "$1" reported inspect_containers podman 'libpod-(payload-)?'
}

probe_details() {
    [ -z "$pids" ] || step commands "$1" reported read_commands
}

# Unlike grep, awk may give up at the file of a process that has just ended.
read_cpu() {
    grep -sah '' /proc/[0-9]*/stat | "$awk" "$cpu_awk"
}

probe_cpu() {
    step cpu "$1" reported read_cpu
}

# Only root may read the second folder, and then the API server has to name the pod.
list_pod_logs() {
    for folder in containers pods; do
        # shellcheck disable=SC2012 # The kubelet's names are plain.
        ls "$root/var/log/$folder" 2>/dev/null | head -n 2000
    done
}

probe_pod_logs() {
    [ -z "$pids" ] || step pod-logs "$1" reported list_pod_logs
}

# probe_checkpoint LIMIT FILE
probe_checkpoint() {
    step checkpoint "$1" reported head -c 1048576 -- "$root$2"
}
