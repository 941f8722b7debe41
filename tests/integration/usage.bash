# SPDX-License-Identifier: GPL-2.0-or-later
# For the tests of ps and jobs: processes outside Slurm, and a look at JSON.

# background COMMAND...: sets $started to its pid. It is ended with the test.
background() {
    "$@" >>"$BATS_TEST_TMPDIR/background.log" 2>&1 3>&- &
    started=$!
    echo "$started" >>"$BATS_TEST_TMPDIR/background.pids"
}

end_background() {
    local pid
    [[ -e $BATS_TEST_TMPDIR/background.pids ]] || return 0
    while read -r pid; do
        kill "$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    done <"$BATS_TEST_TMPDIR/background.pids"
}

teardown() {
    sandbox_report
    end_background
}

runs() {
    [[ $(<"/proc/$1/comm") == "$2" ]]
}

# stray NODE GPU MIB [VARIABLE=VALUE...]: a process on a GPU, as $started, that Slurm did not start.
stray() {
    background env "${@:4}" sleep 600
    wait_until 10 runs "$started" sleep
    sandbox process "$1" "$2" "$started" "$3"
}

# expect FILTER VALUE: what jq makes of the last output, on one line.
expect() {
    local found
    # shellcheck disable=SC2154 # bats sets it.
    found=$(jq -c "$1" <<<"$output") || return
    [[ $found == "$2" ]] && return
    printf '%s\n' "$1" "  gave:     $found" "  expected: $2" >&2
    return 1
}

needs_root() {
    ((EUID == 0)) || skip "it needs root"
}
