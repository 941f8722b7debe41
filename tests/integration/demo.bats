# SPDX-License-Identifier: GPL-2.0-or-later
# contrib/demo, which starts a sandbox of its own.

# bats file_tags=slow
load helpers

setup_file() { :; }
teardown_file() { :; }
setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { cat screen; }

# Starts it as a terminal would: in a process group of its own, which hears SIGINT.
start_demo() {
    set -m
    "$TOP_SRCDIR/contrib/demo" >screen 2>&1 3>&- &
    demo=$!
    set +m
    wait_until 120 grep -q '^== Breaking' screen
    folder=$(readlink "/proc/$demo/cwd")
    [[ $folder == /tmp/gpu-checker-demo.* ]]
}

nothing_is_left() {
    [[ ! -e $folder ]]
    exits 1 pgrep -af "$folder"
}

@test "the demo drains the five faulty nodes, shows the mail, and cleans up" {
    start_demo
    wait "$demo"
    reasons=$(sed -n '/^\$ sinfo -R/,/^==/p' screen)
    [[ $(grep -o 'gpu[0-9]*$' <<<"$reasons" | sort | xargs) == 'gpu02 gpu04 gpu07 gpu08 gpu09' ]]
    grep -E '^gpu09 +FAULTY +mlx5_1 port 1 .* is down' screen
    grep -E '^gpu10 +warning' screen
    grep -E '^gpu11 +unknown' screen
    [[ $(grep -c '^Subject: ' screen) == 1 ]]
    nothing_is_left
}

@test "Ctrl-C ends the demo and its cluster" {
    start_demo
    kill -s INT -- "-$demo"
    exits 130 wait "$demo"
    nothing_is_left
}
