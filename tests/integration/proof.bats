#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# That a fault's evidence has gone is no proof of repair.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load incidents

setup_file() { sandbox_up --nodes 4 --mig gpu01; }

# bats test_tags=sanitize
@test "a fault that calls for a new board ends with one, and not with a reboot" {
    quick_resume
    sweep
    sandbox break 'gpu[01-03]' xid=64 0
    hook gpu02
    sandbox fix gpu02
    sandbox uptime gpu02 1000
    sweep
    sandbox uptime gpu01 2000
    sweep
    did gpu01 'faulty, kept out'
    [[ $(events_of gpu01) == drained ]]
    sandbox fix gpu01
    sandbox uptime gpu01 1000
    sweep
    sweep
    did gpu01 'ok, kept out: marked for replacement'
    did gpu02 'ok, kept out: marked for replacement'
    [[ $(phase_of gpu01) == 'needs replacement' && $(mails_with 'gpu01 repair not proven') == 1 ]]
    run -3 --separate-stderr gpu_checker resume gpu01
    [[ $stderr == *'needs replacement; --force overrides'* ]]
    new_board gpu01 0
    new_board gpu02 1
    # Without a reboot, so the old board's line is still in the log.
    new_board gpu03 0
    sweep
    [[ $(drained_nodes) == gpu02 ]]
}

# bats test_tags=slurm
@test "a hardware fault that outlived its reboot needs a board, and a software fault a person" {
    quick_resume reboot true
    sweep
    sandbox break gpu02 lost 1 --survives-reboot
    sandbox break gpu03 mismatch --survives-reboot
    sweep
    sweep
    wait_until 90 is_back gpu02
    wait_until 90 is_back gpu03
    sweep
    [[ $(phase_of gpu02) == 'needs replacement' && $(phase_of gpu03) == 'waiting for a person' ]]
    [[ $(events_of gpu03) == 'drained,reboot requested,still faulty, waits for a person' ]]
    sandbox fix all
    sweep
    did gpu02 'ok, kept out: marked for replacement'
    did gpu03 'ok, kept out: for a person to resume: its fault outlived a reboot'
    run -3 gpu_checker resume 'gpu[02-03]'
    [[ $(drained_nodes) == gpu02 ]]
    new_board gpu02 1
    sweep
    did gpu02 'ok, resumed'
}

@test "resume refuses a line that has left the log, and needs no reboot for a clean reading" {
    sandbox break gpu01 xid=48
    sandbox break gpu02 ecc 1
    sandbox break gpu02 xid=48 1
    sandbox break gpu03 xid=79
    sweep
    hook gpu04
    sandbox fix all
    sandbox uptime gpu03 1000
    gpu_checker silence gpu02 --for 1h
    run -3 --separate-stderr gpu_checker resume 'gpu[01-03]'
    [[ $stderr == *'gpu01 is not resumed: its kernel line has only left the log'* ]]
    [[ $(drained_nodes) == gpu01 ]]
    sweep
    [[ $(phase_of gpu01) == 'waiting for a person' && $(mails_with 'gpu01 repair not proven') == 1 ]]
}

@test "a fault that was only reported stays open when its line leaves the log or grows old" {
    config_set misc do_drain_nodes false
    sandbox break 'gpu[01-03]' xid=48
    sweep
    sandbox fix 'gpu[01-02]'
    sandbox uptime gpu03 9000000
    sweep
    sweep
    [[ $(phase_of gpu01) == open && $(phase_of gpu03) == open ]]
    [[ $(mail_count) == 2 && $(mail_header Subject) == *'gpu[01-03] repair not proven'* ]]
    sandbox uptime gpu01 1000
    gpu_checker resume --force gpu02
    sweep
    [[ $(events_of gpu01) == *,recovered && $(phase_of gpu02) == closed ]]
}

# bats test_tags=sanitize
@test "a node is probed again after its test, and a silence that begins meanwhile stops the resume" {
    cat >burn <<END
export SANDBOX_DIR=$SANDBOX_DIR
case \$GPU_CHECKER_SYSROOT in
*gpu01) $TOP_SRCDIR/contrib/sandbox/sandbox break gpu01 xid=79 ;;
*gpu02) SLURM_CONF=$SLURM_CONF $GPU_CHECKER -c $GPU_CHECKER_CONFIG silence gpu02 --for 1h ;;
esac
END
    quick_resume test_command "sh -e $PWD/burn"
    sandbox break 'gpu[01-03]' lost
    sweep
    sandbox fix all
    sweep
    if did gpu01 'ok, testing' || did gpu02 'ok, testing' || did gpu03 'ok, testing'; then
        for node in gpu01 gpu02 gpu03; do wait_until 30 flock -n "$SANDBOX_DIR/state/test-$node" true; done
        sweep
    fi
    did gpu01 'faulty, kept out'
    did gpu02 'ok, silenced'
    [[ $(drained_nodes) == 'gpu01 gpu02' && $(mails_with 'gpu01 new fault') == 1 ]]
}

@test "our drains are probed without [resume], but not by check" {
    sandbox break 'gpu[01-02]' lost
    sweep
    sandbox break gpu01 xid=48 2
    sandbox fix gpu02
    run -0 gpu_checker sweep
    [[ $output == *'1 faulty, 0 unknown, 0 skipped'* ]]
    [[ $(mail_body) == *'gpu01 new fault'*'gpu02 recovered, waits for a person'* ]]
    run_json 0 check
    [[ $(nodes_where '.result == "skipped"') == 'gpu01 gpu02' ]]
}

@test "a board that has only moved to another slot is not replaced" {
    quick_resume
    first=$(sandbox on gpu02 nvidia-smi -L | sed -n '1s/.*UUID: \(.*\))/\1/p')
    serial=$(serial_of gpu02 0)
    sandbox break gpu02 remap-failure 0
    sweep
    sandbox fix gpu02
    new_board gpu02 0
    sandbox break gpu02 "reading=serial=$serial" 1
    sandbox break gpu02 "reading=uuid=$first" 1
    sweep
    did gpu02 '*kept out: marked for replacement'
}
