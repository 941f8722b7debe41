# shellcheck shell=sh disable=SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Runs one load test on a node, as a batch script or in a session of its own. scripts.c puts these
# variables before it:
#   folder   the run's own, which must not exist yet
#   command  the test, as a script
#   script   the name for that
#   limit    seconds for the test
#   kept     bytes to keep of the start of its output, and as many of its end
# It leaves these files in the folder, for folder.sh:
#   runner       its process id and the node's boot id
#   first, last  the output
#   status       "ended STATUS", "hung" or "stopped"; it appears last
# To remove the folder stops the test.

# await SECONDS COMMAND...: waits for as long as the command succeeds, and fails if it still does.
await() {
    seconds_left=$1
    shift
    while "$@"; do
        [ $((seconds_left -= 1)) -ge 0 ] || return 1
        sleep 1
    done
}

# These outlive the signal that ends a job. The first can be killed to give the second its end of
# file, if a process that has left the test, or that cannot be killed, still has the pipe.
relay_output() {
    trap '' HUP INT TERM
    exec cat <pipe >relay
}

# The start is written byte by byte, so that it can be read at any time, and outlives a crash.
keep_output() {
    trap '' HUP INT TERM
    dd bs=1 count="$kept" of=first
    tail -c "$kept" >last
    cat >/dev/null
}

# signal_test SIGNAL: fails if no process is left. Programs such as timeout(1) leave the process
# group, so this goes by the session.
signal_test() {
    members=''
    # shellcheck disable=SC2013
    for file in $(grep -lsE "^NSsid:[[:space:]]+$tester([[:space:]]|\$)" /proc/[0-9]*/status); do
        file=${file#/proc/}
        ! grep -qs '^State:.[^Z]' "/proc/$file" || members="$members ${file%/*}"
    done
    # shellcheck disable=SC2086
    [ -n "$members" ] && { kill "-$1" $members || :; }
}

# The folder's time tells probes that the GPUs are under load.
watch_test() {
    read -r began _ </proc/uptime
    turns=0
    while sleep 1 && [ "$how" = ended ] && kill -0 "$tester"; do
        read -r now _ </proc/uptime
        [ $((${now%.*} - ${began%.*})) -le "$limit" ] || how=hung
        [ -e "$folder/runner" ] || how=stopped
        [ $((turns += 1)) -lt 30 ] || { turns=0 && touch .; }
    done
}

# SIGTERM comes first, since only then does dcgmi stop the load that its service runs. A hung driver
# makes processes unkillable, so no wait is without end.
end_test() {
    status=''
    kill -0 "$tester" || { wait "$tester"; status=$?; }
    signal_test TERM && ! await 10 signal_test 0 && signal_test KILL
    # Slurm may signal a test a moment before its runner, and that test has not failed.
    sleep 1
    await 2 kill -0 "$relay" || kill -KILL "$relay"
    await 5 kill -0 "$keeper"
    [ "$how" != ended ] || [ -n "$status" ] || how=stopped
    [ "$how" != ended ] || how="ended $status"
    echo "$how" >status.new && mv status.new status
}

# Of runs that nobody could fetch.
remove_old_folders() {
    find "${folder%@*}@"* -prune -type d -user "$(id -u)" -mtime +7 -exec rm -rf {} +
}

umask 077
mkdir "$folder" && cd "$folder" && mkdir work && mkfifo pipe relay || exit
read -r boot </proc/sys/kernel/random/boot_id
echo "$$ $boot" >runner && printf '%s\n' "$command" >"$script" || exit
echo started
exec >/dev/null 2>&1
remove_old_folders
how=ended
trap 'how=stopped' HUP INT TERM
relay_output &
relay=$!
keep_output <relay &
keeper=$!
# Without this variable, CUDA numbers the GPUs in another order than nvidia-smi.
(cd work && CUDA_DEVICE_ORDER=PCI_BUS_ID exec setsid /bin/sh "../$script") >pipe 2>&1 &
tester=$!
watch_test
end_test
