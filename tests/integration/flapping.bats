#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What comes and goes gets three notices a day.

load helpers
load incidents

setup_file() { sandbox_up --nodes 2; }

# flap FAULT SWEEPS: it comes for that many sweeps and goes for one, five times, and then stays.
flap() {
    for round in 1 2 3 4 5 6; do
        sandbox break gpu01 "$1"
        for _ in $(seq "$2"); do sweep; done
        ((round < 6)) || return 0
        sandbox fix gpu01
        sweep
    done
}

# bats test_tags=sanitize
@test "a warning that flaps is reported three times, and again the next day if it has stayed" {
    flap thermal 2
    [[ $(mail_count) == 3 && $(mails_with flapping) == 1 && $(mail_body) == *flapping* ]]
    sandbox break gpu01 ecc-off
    sweep
    sweep
    [[ $(mail_count) == 4 ]]
    sweep_later +25h
    sweep_later +25h
    [[ $(mail_count) == 5 && $(mail_header Subject) == *thermal* ]]
}

@test "so is a fault that is only reported, and the history has each time" {
    config_set misc do_drain_nodes false
    flap lost 1
    [[ $(mail_count) == 3 && $(mails_with flapping) == 1 && $(mail_body) == *flapping* ]]
    [[ $(events_of gpu01 | grep -o 'would drain' | wc -l) == 6 ]]
    sweep_later +25h
    sweep_later +25h
    [[ $(mail_count) == 4 && $(mail_header Subject) == *'gpu01 would drain'* ]]
}
