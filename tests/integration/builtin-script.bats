# SPDX-License-Identifier: GPL-2.0-or-later
# Which copy of gpu-checker-load the built-in test starts on a node. No sandbox is needed.
# shellcheck disable=SC2016 # The quoted text is for other shells.

bats_require_minimum_version 1.5.0

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    sent=$(printf '#!/bin/sh\necho "sent, for $1 s"\n' | base64)
}

# start CPU ENCODED
start() {
    name=gpu-checker-load installed=$PWD/installed seconds=7 cpu=$1 encoded=$2 \
        sh "$BATS_TEST_DIRNAME/../../src/loadtest/builtin.sh"
}

@test "the node's own copy comes first, whatever the head node's CPU type" {
    printf '#!/bin/sh\necho "installed, for $1 s"\nexit 1\n' >installed
    chmod +x installed
    for cpu in "$(uname -m)" other; do
        run -1 start "$cpu" "$sent"
        [[ $output == 'installed, for 7 s' && ! -e gpu-checker-load ]]
    done
}

@test "a node without one runs the head node's, but only on the same CPU type" {
    run -127 start other "$sent"
    [[ $output == *"whose CPU type is $(uname -m) and not other" && ! -e gpu-checker-load ]]
    run -0 start "$(uname -m)" "$sent"
    [[ $output == 'sent, for 7 s' ]]
}

@test "with no copy at all, it says so" {
    run -127 start "$(uname -m)" ''
    [[ $output == 'gpu-checker-load is installed neither on the node nor on the head node' ]]
}
