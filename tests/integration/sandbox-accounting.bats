#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The sandbox with slurmdbd and its database.
# bats file_tags=slurm

load helpers

setup_file() { sandbox_up --nodes 2 --accounting; }

recorded() {
    sacct --allusers --allocations --noheader --parsable2 --starttime=now-1hour \
        --format=JobID,State,NodeList,AllocTRES || no_answer
}
# shellcheck disable=SC2053 # The operand is a pattern.
recorded_is() { [[ $(recorded) == $1 ]]; }
pid_of() { sandbox status | awk -v name="$1" '$1 == name && $2 == "pid" { print $3 }'; }

# listeners PID: the addresses of its listening TCP sockets, as the kernel spells them.
listeners() {
    awk 'NR == FNR { own[$0]; next } $4 == "0A" && "socket:[" $10 "]" in own { print $2 }' \
        <(readlink "/proc/$1/fd/"*) /proc/net/tcp* || no_answer
}

@test "a job is recorded with its GPUs, and reset empties the database" {
    job=$(start_job gpu02 3)
    wait_until 30 recorded_is "$job|RUNNING|gpu02|*gres/gpu=3*"
    sandbox reset
    recorded_is ''
}

@test "slurmdbd and MariaDB stop, freeze and return with their records" {
    job=$(start_job gpu01 1)
    wait_until 30 recorded_is "$job|RUNNING|*"
    sandbox freeze slurmdbd
    run -124 timeout 1 sacct
    sandbox thaw slurmdbd
    sandbox stop slurmdbd
    run -1 sacct
    [[ $output == *'Connection refused'* ]]
    sandbox restart mariadb
    sandbox start slurmdbd
    recorded_is "$job|RUNNING|*"
}

@test "slurmdbd listens on loopback, MariaDB on no port, and down ends both" {
    slurmdbd=$(pid_of slurmdbd) mariadb=$(pid_of mariadb)
    [[ $(listeners "$slurmdbd") =~ ^(0100007F|7F000001):....$ ]]
    [[ -z $(listeners "$mariadb") ]]
    [[ $(stat --format=%a "$SANDBOX_DIR/database") == 700 ]]
    sandbox freeze slurmdbd
    sandbox down
    has_ended "$slurmdbd" "$mariadb"
}
