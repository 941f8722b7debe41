#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Bash completion, against the program's own help and a real sinfo.

load helpers

setup_file() { sandbox_up --nodes 3; }

# offers WORD...: what Tab offers at the end of the last word.
offers() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    bash -c 'source "$0" || exit; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _gpu_checker "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"' \
        "$TOP_SRCDIR/etc/completion/gpu-checker" "$GPU_CHECKER" "$@"
}

# offers_nothing WORD...: and prints no error.
offers_nothing() {
    run -0 offers "$@"
    [[ -z $output ]]
}

@test "commands and their options are completed" {
    [[ $(offers sw) == sweep ]]
    [[ $(offers -c site.ini hi) == history ]]
    [[ $(offers help sil) == silence ]]
    [[ $(offers --v) == --version ]]
    [[ $(offers sweep --dr) == --dry-run ]]
    [[ $(offers --config = site.ini check --fr) == --from ]]
    offers_nothing no-such-command --
}

@test "files and nodes are offered only where they are taken" {
    touch 'saved evidence'
    [[ $(offers check --from sav) == 'saved evidence' ]]
    [[ $(offers check --from = sav) == 'saved evidence' ]]
    [[ $(offers -c sav) == 'saved evidence' ]]
    [[ $(offers check gpu) == 'gpu01 gpu02 gpu03' ]]
    [[ $(offers resume --force gpu01,gpu03) == gpu01,gpu03 ]]
    offers_nothing check --gpus ''
    offers_nothing sweep gpu
}

@test "a silent controller offers no nodes, and no error" {
    sandbox freeze slurmctld
    run -0 offers check gpu
    sandbox thaw slurmctld
    [[ -z $output ]]
}
