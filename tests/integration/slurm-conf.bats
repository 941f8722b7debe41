#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# [misc] slurm_conf, for the timer and the hook, which get no SLURM_CONF.

# bats file_tags=slurm
load helpers
load incidents

setup_file() { sandbox_up --nodes 3; }

setup() {
    sandbox_reset
    config_set misc slurm_conf "$SLURM_CONF"
    config_set drain confirm_delay_s 0
}

as_timer() { env -u SLURM_CONF "$GPU_CHECKER" "$@"; }

# isolated NETWORK SETUP ARGUMENT...: as_timer after the shell code SETUP, where this machine's own
# slurm.conf cannot be seen. NETWORK is --net to keep libslurm from asking DNS for a controller.
isolated() {
    unshare --mount ${1:+"$1"} sh -ec "mount -t tmpfs tmpfs /etc/slurm; mount -t tmpfs tmpfs /run; $2
        exec env -u SLURM_CONF \"\$@\"" sh "$GPU_CHECKER" "${@:3}"
}

needs_isolation() {
    needs_root 'for namespaces'
    unshare --mount --net mount -t tmpfs tmpfs /etc/slurm || skip "/etc/slurm cannot be covered here"
}

# bats test_tags=sanitize
@test "the commands, the hook and an Epilog find Slurm by it" {
    sandbox break 'gpu[01-03]' missing
    sandbox on gpu01 env -u SLURM_CONF "$GPU_CHECKER_HOOK"
    exits 2 sandbox on gpu02 env -u SLURM_CONF SLURM_SCRIPT_CONTEXT=epilog_slurmd SLURM_JOB_ID=4711 \
        SLURM_JOB_UID=0 SLURM_JOB_GPUS=0 "$GPU_CHECKER_HOOK"
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
    as_timer sweep
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03' ]]
    sandbox fix gpu03
    SLURM_CONF='' gpu_checker resume gpu03
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
    run -0 as_timer doctor gpu03
    [[ $output == *"(from $SLURM_CONF)"* ]]
}

@test "scontrol gets it too" {
    quick_resume reboot true
    sandbox break gpu01 xid=79
    as_timer sweep
    as_timer sweep
    [[ $(events_of gpu01) == 'drained,reboot requested' ]]
    wait_until 90 is_back gpu01
}

# bats test_tags=sanitize
@test "SLURM_CONF overrides it, and a file with an error is named with the setting" {
    echo Nonsense=1 >wrong.conf
    config_set misc slurm_conf "$PWD/wrong.conf"
    gpu_checker check gpu01
    run -3 as_timer check gpu01
    [[ $output == *"[misc] slurm_conf names $PWD/wrong.conf: "*Nonsense* ]]
}

# bats test_tags=sanitize
@test "a missing file is passed over for a configless node's copy, and named if there is none" {
    needs_isolation
    config_set misc slurm_conf "$PWD/absent"
    isolated '' "mkdir /run/slurm; ln -s '${SLURM_CONF%/*}' /run/slurm/conf" check gpu01
    # libslurm exits without freeing what the resolver has allocated.
    export LSAN_OPTIONS=${LSAN_OPTIONS-}:detect_leaks=0
    run -3 isolated --net : check gpu01
    [[ $output == *"[misc] slurm_conf names $PWD/absent, which is missing"* ]]
    config_unset misc slurm_conf
    run -3 isolated --net : check gpu01
    [[ $output == *'no usable slurm.conf was found; give its path in [misc] slurm_conf'* ]]
}

# bats test_tags=sanitize
@test "init fills it in from SLURM_CONF, as a path that can be read back" {
    ln -s "${SLURM_CONF%/*}" '100%(s)s'
    SLURM_CONF='100%(s)s/slurm.conf' gpu_checker init new/site.ini
    printf '[probe]\ntransport = command\ncommand = ssh -F %s {address} /bin/sh -s\n' \
        "$SANDBOX_DIR/ssh/config" >>new/site.ini
    as_timer -c new/site.ini check gpu01
    ln -s "${SLURM_CONF%/*}" 'a #b'
    SLURM_CONF='a #b/slurm.conf' run -0 gpu_checker init -
    [[ $output == *'slurm_conf is left out: a setting cannot hold'* && $output != *$'\nslurm_conf ='* ]]
}

@test "init leaves it out if libslurm finds the file by itself" {
    needs_isolation
    isolated '' "mkdir /run/slurm; ln -s '${SLURM_CONF%/*}' /run/slurm/conf" init site.ini
    [[ $(grep '^[a-z]' site.ini) == 'partitions_to_check = gpu' ]]
}
