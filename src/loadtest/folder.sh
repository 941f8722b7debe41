# shellcheck shell=sh disable=SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What the head node does with the folder of a run. scripts.c puts these variables before it, and a
# call of one function after it:
#   folder, kept  as in runner.sh
#   owner         the uid of the run's job, or nothing for this user

# Anyone can make a folder of that name, and must not be able to fake a result.
is_ours() {
    [ -n "$(find "$folder" -prune -type d -user "${owner:-$(id -u)}")" ]
}

print_file() {
    [ ! -f "$1" ] || [ -L "$1" ] || head -c "$kept" "$1"
}

# Prints one word for the state, or the line of "status". A runner that has gone has written all
# that it will, so it is looked for first.
print_state() {
    if [ ! -e "$folder" ]; then
        echo absent
    elif ! is_ours || ! cd "$folder" 2>/dev/null; then
        echo foreign
    else
        state=dead pid=none boot=''
        [ ! -f runner ] || read -r pid boot <runner
        read -r this_boot </proc/sys/kernel/random/boot_id
        [ "$boot" != "$this_boot" ] || [ ! -d "/proc/$pid" ] || state=alive
        [ ! -f status ] || state=$(print_file status)
        echo "$state"
        return
    fi
    return 1
}

# Where the middle was left out, two halves of lines must not become one.
print_output() {
    print_state || return 0
    print_file first
    [ "$(print_file last | wc -c)" -lt "$kept" ] || echo
    print_file last
}

remove_folder() {
    [ ! -e "$folder" ] || ! is_ours || rm -rf "$folder"
}

# start_runner SCRIPT: waits only until the runner has closed its output.
start_runner() {
    printf '%s\n' "$(printf '%s\n' "$1" | setsid /bin/sh -s 2>&1 &)"
}
