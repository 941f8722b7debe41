#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# doctor on what the systemd service cannot write or find. Its folder is a mount namespace's own.

load helpers
load doctor

setup_file() { sandbox_up --nodes 1; }

setup() {
    sandbox_reset
    needs_root 'for a mount namespace'
    unshare --mount true || skip "no private mount namespace can be made here"
    SYSTEM_FILE=$(gpu_checker --help | grep -o '/[^ ]*/gpu-checker.ini')
    ETC=${SYSTEM_FILE%/*}
    [[ $ETC == /usr/*/etc && -d $ETC ]] || skip "this build's sysconfdir cannot be covered"
    mkdir bin
    unit_is LoadState=not-found
}

# unit_is PROPERTY...: what systemctl shows.
unit_is() {
    printf '#!/bin/sh\nprintf "%%s\\n" %s\n' "${*@Q}" >bin/systemctl
    chmod +x bin/systemctl
}

# installed_doctor: doctor, with the configuration moved to where the service reads it.
installed_doctor() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    PATH=$PWD/bin:$PATH unshare --mount sh -ec 'mount -t tmpfs tmpfs "${1%/*}"
        mkdir "${1%/*}/out" "${1%/*}/outer"
        cp -p "$GPU_CHECKER_CONFIG" "$1"
        exec "$GPU_CHECKER" -c "$1" doctor --json' sh "$SYSTEM_FILE" >result.json
}

@test "the shipped unit protects what doctor knows" {
    [[ $(grep -E '^(Protect(System|Home)|Read(Write|Only)Paths|InaccessiblePaths)=' \
        "$TOP_SRCDIR/etc/confinement.in" | xargs) == \
        'ProtectSystem=full ProtectHome=read-only ReadWritePaths=-@localstatedir@' ]]
}

# bats test_tags=sanitize
@test "each path that the unit makes read-only is named, also behind a link" {
    ln -s "$ETC/out" link
    config_set misc slurm_conf "$SLURM_CONF"
    config_set logger info_filename gpu_checker.log error_filename "$PWD/link/error.log"
    config_set misc state_dir not/yet
    config_set report metrics_file gpu.prom
    config_set jobs publish_dir out
    installed_doctor
    [[ $(checks_with warning) == 'store logs logs metrics publish' ]]
    said logs warning "service cannot write $ETC/gpu_checker.log*/usr read-only => set ?logger? info_filename*/var/log*ReadWritePaths"
    said logs warning "$PWD/link/error.log*=>*error_filename"
    said store warning "$ETC/not/yet*=>*state_dir"
    said metrics warning "$ETC/gpu.prom*=>*metrics_file"
    said publish warning "$ETC/out*=>*publish_dir"
}

# bats test_tags=sanitize
@test "what the site has allowed in the unit is accepted" {
    config_set logger info_filename out/info.log error_filename outer/error.log
    config_set misc slurm_conf "$SLURM_CONF"
    config_unset misc state_dir
    installed_doctor
    [[ $(checks_with warning) == 'logs logs' ]]
    unit_is LoadState=loaded ProtectSystem=full ProtectHome=read-only "ReadWritePaths=-/var / -$ETC/out/"
    installed_doctor
    said logs ok "$ETC/out/info.log"
    said logs warning "$ETC/outer/error.log"
    unit_is LoadState=loaded ProtectSystem=no ProtectHome=read-only ReadWritePaths=
    installed_doctor
    said logs ok "$ETC/outer/error.log"
}

# bats test_tags=sanitize
@test "a slurm.conf that only this shell's SLURM_CONF finds is pointed out" {
    installed_doctor
    said config warning "slurm_conf is not set*=> set ?misc? slurm_conf = $SLURM_CONF"
    config_set misc slurm_conf "$PWD/absent"
    doctor 0
    said config warning 'slurm_conf names a missing file'
    config_set misc slurm_conf "$SLURM_CONF"
    installed_doctor
    [[ -z $(checks_with warning) ]]
}
