#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What an administrator keeps with an incident, and what goes to the vendor.

load helpers
load incidents

# bats test_tags=sanitize
@test "a note shows in status, history and later notices, and the drain stays ours" {
    quick_resume
    sandbox break 'gpu[01-02]' mismatch
    sweep
    reason=$(node_reason gpu01)
    SLURM_CONF=$PWD/none gpu_checker note GPU01 RMA $'4711 \e[2J\'; --'
    gpu_checker note 'gpu[01-02]' 'ticket 88'
    gpu_checker note gpu01 'ticket 88'
    kept="RMA 4711 \\x1b[2J'; --"
    run -0 gpu_checker status
    [[ ${lines[1]} == gpu01*drained*"$kept; ticket 88" && ${lines[2]} == gpu02*'  ticket 88' ]]
    [[ $(gpu_checker status --json | jq -r '.incidents[0].notes[0].text') == "$kept" ]]
    [[ $(gpu_checker status --html) == *'ticket 88'* && $(node_reason gpu01) == "$reason" ]]

    sandbox fix all
    sweep
    [[ -z $(drained_nodes) && $(mail_body) == *"gpu01 resumed"*"$kept"*'gpu02 resumed'*'ticket 88'* ]]
    run -0 gpu_checker history gpu01
    [[ ${lines[2]} == *"note by $(id -un)"*"$kept" && ${lines[4]} == *resumed*'was: driver mismatch' ]]
    [[ $(gpu_checker history gpu02 --json | jq -c '[.notes[] | .incident, .text]') == '[2,"ticket 88"]' ]]

    sandbox break gpu01 lost
    sweep
    [[ $(mail_body) == *'gpu01 drained'* && $(mail_body) != *RMA* ]]
}

# bats test_tags=sanitize
@test "a note that cannot be kept whole is refused" {
    sandbox break gpu01 lost
    sweep
    run -3 gpu_checker note 'gpu[01-03]' text
    [[ $output == *'gpu[02-03]: no open incident'* ]]
    run -3 gpu_checker note gpu01 ' '
    [[ $output == *'is empty'* ]]
    run -3 gpu_checker note gpu01 "$(printf %0501d 0)"
    [[ $output == *'limit of 500'* ]]
    [[ $(gpu_checker status --json | jq -c '.incidents[0].notes') == '[]' ]]
}

# bats test_tags=sanitize
@test "the evidence has a summary of the board, even one that no longer answers, and is still evidence" {
    serial=$(serial_of gpu01 1)
    vbios=$(sandbox on gpu01 nvidia-smi -q -x | sed -n 's|.*<vbios_version>\(.*\)<.*|\1|p;T;q')
    sandbox break gpu01 ecc 1
    sweep_later -2d
    sandbox fix gpu01
    gpu_checker resume --force gpu01
    sandbox break gpu01 missing 1
    sweep
    gpu_checker note gpu01 'RMA 4711'
    TZ=JST-9 gpu_checker history "$serial" --evidence >claim
    summary=$(sed '/^node /,$d' claim)
    [[ $summary == 'gpu-checker-evidence 1'*'Incident 2 on gpu01'*'RMA 4711'* ]]
    [[ $summary == *'Model: '*H100*"Serial: "*"$serial"*"VBIOS: "*"${vbios:?}"*'Driver: '*([' '])[0-9]* ]]
    [[ $summary == *'Earlier faults'*'incident 1, ecc-uncorrectable'*'3 of 4 GPUs'*'Drained: '*JST* ]]
    run_json 2 check --from claim
    has_verdict gpu01 'faulty gpu-missing'

    run -0 gpu_checker history --incident 1
    [[ $output == *"$serial"*'Earlier faults of this board: none on record'*'Closed: '* ]]
}

@test "a fault of no board says so, and damaged evidence is still printed" {
    sandbox break gpu01 mismatch
    sweep
    run -0 gpu_checker history gpu01 --evidence
    [[ $output == *'No fault names a GPU board'*'fault driver-mismatch'* ]]
    sqlite3 "$(store_file)" "UPDATE evidence SET text = replace(text, 'taken ', 'torn ')"
    run -0 gpu_checker history gpu01 --evidence
    [[ $output == *'is damaged'*'fault driver-mismatch'*'torn '* ]]
}
