#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# doctor on the configuration, the files, Slurm and the nodes.

load helpers
load doctor

setup_file() { sandbox_up --nodes 7; }

# slurm_conf LINE...: sets them, and the controller starts again.
slurm_conf() {
    slurm_conf_set "$@"
    sandbox restart slurmctld
    wait_until 60 all_idle
}

all_idle() { [[ $(sinfo --noheader --format=%T) == idle ]]; }

# From here on, gpu-checker runs as nobody, with a folder of its own in $guest.
become_guest() {
    needs_root 'to run as a user who is not SlurmUser'
    guest=$SANDBOX_DIR/state/guest
    config_set ssh keyfilename "$guest/id_ed25519"
    config_set misc state_dir "$guest/state"
    config_set logger info_filename "$guest/log" error_filename "$guest/log"
    install -d -o nobody "$guest"
    install -o nobody -m 700 "$GPU_CHECKER" "$GPU_CHECKER_CONFIG" "$SANDBOX_DIR/ssh/id_ed25519" "$guest"
    export GPU_CHECKER_CONFIG=$guest/gpu-checker.ini
    # shellcheck disable=SC2317 # run_json calls it.
    gpu_checker() {
        setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$guest/gpu-checker" "$@"
    }
}

# bats test_tags=sanitize,slurm
@test "a correct set-up passes, before its first sweep and after, and no host key is learned" {
    config_set ssh known_hosts "$PWD/no-keys"
    config_set misc state_dir "$PWD/not/yet"
    config_set check:mine command "touch $PWD/ran"
    doctor 0
    [[ $(checks_with ok) == 'config secrets slurm version drain nodes probe kernel-log store logs logs mail settings' ]]
    said store ok "$PWD/not/yet will be made"
    said probe ok 'gpu?01-02,04-05,07?: logged in'
    said drain ok "$(id -un) may drain"
    [[ $(call_count all -L) == 5 && ! -e not && ! -e ran ]]

    sandbox break gpu03 lost
    run_json 0 sweep
    [[ $(drained_nodes) == gpu03 && -e ran ]]
    doctor 0
    [[ -z $(checks_with warning) ]]
    run -0 gpu_checker doctor
    [[ ${lines[-1]} == '13 ok, 0 warnings, 0 failed, 1 skipped' ]]
}

# bats test_tags=sanitize
@test "a configuration that is absent or wrong is named, with its line" {
    doctor 3 -c absent.ini
    said config failed "$PWD/absent.ini*=> name the right file"
    printf '[ssh]\nprot = 22\n' >wrong.ini
    doctor 3 -c wrong.ini
    said config failed "$PWD/wrong.ini:2:*port*=> correct the file"
    if [[ ! -e $(gpu_checker --help | grep -o '/[^ ]*/gpu-checker.ini') ]]; then
        GPU_CHECKER_CONFIG='' doctor 3
        said config failed 'no configuration file*=> run "gpu-checker init"'
    fi
    config_set nodes partitions_to_check gpus
    doctor 3
    said nodes failed "$GPU_CHECKER_CONFIG:*no partition 'gpus'*=>*sinfo"
    doctor 3 gpu99
    said probe failed "no node 'gpu99'"
}

@test "secrets that everyone can read fail, are not shown, and the printed fixes work" {
    cp "$SANDBOX_DIR/ssh/id_ed25519" "it's a key"
    echo s3cret | tee password >token
    config_set ssh keyfilename "$PWD/it's a key"
    config_set email enabled false smtp_password_file "$PWD/password"
    config_set prometheus token_file "$PWD/token"
    chmod 644 "$GPU_CHECKER_CONFIG"
    chmod 640 "it's a key" password token
    doctor 0 gpu01
    chmod 666 "$GPU_CHECKER_CONFIG"
    doctor 3 gpu01
    said secrets failed "$GPU_CHECKER_CONFIG can run commands*0666*=> chmod o-w "

    config_set report webhook_url http://127.0.0.1:1/s3cret
    chmod 644 "$GPU_CHECKER_CONFIG" "it's a key" password token
    doctor 3 gpu01
    [[ $(checks_with failed) == 'secrets secrets secrets secrets' && $output != *s3cret* ]]
    said secrets failed "$PWD/password holds a password*0644"
    gpu_checker doctor gpu01 | sed -n 's/^ *fix: \(chmod .*\)/\1/p' | sh -e
    doctor 0 gpu01
    said secrets ok 'to let users run ps and jobs, replace ?report? webhook_url with webhook_url_file'
}

# bats test_tags=sanitize
@test "each secret in a configuration that users can read is named with the setting for its file" {
    chmod 644 "$GPU_CHECKER_CONFIG"
    config_set email enabled false smtp_password s3cret
    config_set report webhook_url http://127.0.0.1:1/s3cret
    config_set prometheus user ann password s3cret url http://ann:s3cret@127.0.0.1:1
    doctor 3 gpu01
    said secrets failed '=>*smtp_password_file*webhook_url_file*password with password_file*url with user and'
    [[ $output != *s3cret* ]]
}

# bats test_tags=sanitize
@test "a secret's file that is missing, empty or open to all fails, and a good one passes" {
    umask 077
    chmod 644 "$GPU_CHECKER_CONFIG"
    config_set report webhook_url_file "$PWD/webhook"
    doctor 3 gpu01
    said secrets failed "?report? webhook_url_file: *$PWD/webhook: No such file*=> put a secret URL"
    printf '\nhttp://127.0.0.1:1/s3cret\n' >webhook
    doctor 3 gpu01
    said secrets failed "$PWD/webhook: its first line is empty"
    sed -i 1d webhook
    doctor 0 gpu01
    [[ $(jq -r '.checks[] | select(.name == "secrets").message' result.json) == 'no secret file is open to every user' ]]

    chmod o+r webhook
    touch empty
    mkdir folder
    config_set email smtp_user ann smtp_password_file "$PWD/empty"
    config_set prometheus url http://127.0.0.1:1 user ann password_file "$PWD/folder"
    config_set kubernetes server https://127.0.0.1:1 token_file "$PWD/empty"
    doctor 3 gpu01
    said secrets failed "$PWD/webhook holds a secret URL*0604*=> chmod o-rwx"
    said secrets failed "?email? smtp_password_file: $PWD/empty is empty"
    said secrets failed "?prometheus? password_file: $PWD/folder is not a regular file"
    said secrets failed "?kubernetes? token_file: $PWD/empty is empty"
    [[ $output != *s3cret* ]]
}

# bats test_tags=sanitize
@test "each way that a node can be out of reach has its own fix, and a broken GPU only warns" {
    sandbox break gpu01 ssh-refused
    sandbox break gpu02 key-rejected
    sandbox break gpu03 host-key-changed
    sandbox break gpu04 no-smi
    sandbox break gpu05 log-unreadable
    sandbox break gpu06 adopted
    sandbox break gpu07 no-driver
    doctor 3 'gpu[01-07]'
    said probe failed 'gpu01: *refused*=>*sshd'
    said probe failed 'gpu02: *key rejected*=>*authorized_keys'
    said probe failed "gpu03: *$SANDBOX_DIR/ssh/known_hosts:*=>*remove"
    said probe failed 'gpu04: nvidia-smi was not found*=>*nvidia_smi'
    said kernel-log failed 'gpu05: *not permitted*=>*dmesg_restrict'
    said probe failed 'gpu06: *cgroup*=>*pam_slurm_adopt'
    said probe warning 'gpu07 was reached, and seems faulty*=>*check -v gpu07'

    config_set findings reading-missing ignore
    doctor 0 gpu05,gpu07
    said kernel-log warning gpu05
}

@test "a denied login, unreadable output, an unknown host key and no key each have their fix" {
    sandbox break gpu01 login-denied
    sandbox break gpu02 garbled
    doctor 3 'gpu[01-02]'
    said probe failed 'gpu01: ssh: login*=>*a shell'
    said probe failed 'gpu02: *cannot be read*=> check that nvidia-smi works'
    config_unset ssh keyfilename
    HOME=$PWD SSH_AUTH_SOCK='' doctor 3 gpu03
    said probe failed 'gpu03: *no key*=> set ?ssh? keyfilename'
    config_set ssh known_hosts /dev/null host_key_checking strict
    HOME=$PWD doctor 3 gpu03
    said probe failed 'gpu03: *host key*=>*ssh-keyscan'
}

@test "a key that is absent, and a command that fails, are named" {
    config_set ssh keyfilename "$PWD/absent"
    doctor 3
    said probe failed "$PWD/absent"
    config_set probe transport command command false
    doctor 3 gpu01
    said probe failed 'gpu01: *false exited*=>*command'
}

# bats test_tags=sanitize,slurm
@test "a controller that is silent, munged that is down and a missing slurm.conf are named" {
    local controller
    controller="slurmctld on head:$(sed -n 's/^SlurmctldPort=//p' "$SLURM_CONF") (from $SLURM_CONF)"
    export SLURM_IS_AWAY=1
    SLURM_CONF=$PWD/absent doctor 3
    said slurm failed "$PWD/absent*=>*SLURM_CONF"
    [[ $(checks_with ok) == *mail* && $(checks_with skipped) == probe ]]
    sandbox stop munged
    doctor 3
    sandbox start munged
    said slurm failed "$controller*=> start munged"
    config_set misc slurm_timeout_s 3
    sandbox freeze slurmctld
    doctor 3
    sandbox thaw slurmctld
    said slurm failed "$controller*no answer*=> start slurmctld"
}

# bats test_tags=slurm
@test "a hook that never runs fails, and some other program only warns" {
    slurm_conf "HealthCheckProgram=$GPU_CHECKER_HOOK"
    doctor 3 gpu01
    said hook failed "$SLURM_CONF: *never runs*HealthCheckInterval is 0 => set HealthCheckInterval"

    printf '#!/bin/sh\n# gpu-checker-hook is not called\ntrue\n' >wrapper
    chmod +x wrapper
    slurm_conf "HealthCheckProgram=$PWD/wrapper"
    doctor 0 gpu01
    said hook warning 'never runs'
    printf '#!/bin/sh\ntrue || gpu-checker -c /etc/site.ini hook\n' >wrapper
    doctor 3 gpu01
    said hook failed 'never runs'

    slurm_conf HealthCheckInterval=3000
    doctor 0 gpu01
    said hook ok "$PWD/wrapper"
    slurm_conf "HealthCheckProgram=$PWD/gpu-checker-hook"
    doctor 3 'gpu[01-02]'
    said hook failed "gpu?01-02?: *$PWD/gpu-checker-hook*missing*=> install"
    [[ $(checks_with ok) == *slurm* && $(checks_with ok) != *hook* ]]
    config=$(gpu_checker --help | grep -o '/[^ ]*/gpu-checker.ini')
    [[ -e $config ]] || said hook warning "gpu?01-02?: there is no $config*=> copy"
    slurm_conf "HealthCheckProgram=\"$PWD/gpu-checker hook\""
    doctor 3 gpu01
    said hook failed 'no arguments => name gpu-checker-hook'
}

# bats test_tags=sanitize,slurm
@test "rebooting needs a RebootProgram that exists, and time" {
    config_set resume reboot true
    doctor 0 gpu01
    said reboot warning "$SLURM_CONF: ResumeTimeout is 60 s"
    slurm_conf ResumeTimeout=900
    doctor 0 gpu01
    said reboot ok '900 s'
    slurm_conf "RebootProgram=$PWD/absent"
    doctor 3 gpu01
    said reboot failed "gpu01: RebootProgram=$PWD/absent"
    sed -i /^RebootProgram=/d "$SLURM_CONF"
    slurm_conf
    doctor 3 gpu01
    said reboot failed "$SLURM_CONF has no RebootProgram => set RebootProgram"
}

slurm_is_26() { [[ $(sinfo --version) =~ \ (2[6-9]|[3-9][0-9])\. ]]; }

# power_action LINE...: slurm.conf includes them. An older Slurm would refuse them, so its
# controller is not told, and its clients get a copy without them.
power_action() {
    local own=$SANDBOX_DIR/slurm/slurm.conf
    printf '%s\n' "$@" >"${own%/*}/actions.conf"
    sed -i '/^include actions/d' "$own"
    slurm_is_26 || { cp "$own" older.conf && export SLURM_CONF=$PWD/older.conf; }
    echo 'include actions.conf' >>"$own"
    ! slurm_is_26 || slurm_conf
}

# bats test_tags=sanitize,slurm
@test "a RebootProgram that names a PowerAction is tested as that action's program" {
    config_set resume reboot true
    slurm_conf ResumeTimeout=900 RebootProgram=cycle SlurmctldParameters=reboot_from_controller
    doctor 0 gpu01
    said reboot warning 'RebootProgram=cycle is not an absolute path, and no PowerAction'
    power_action '#PowerAction=cycle Location=slurmd Program=/bin/false' \
        'PowerAction=cycle2 Location=slurmd Program=/bin/false' \
        "poweraction=Cycle Location=slurmd \\" ' Program="/bin/true --now" # Program=/absent'
    doctor 0 gpu01
    said reboot ok 'PowerAction=cycle Program is /bin/true --now, with 900 s'
    power_action "PowerAction=cycle Location=slurmd Program=$PWD/absent"
    doctor 3 gpu01
    said reboot failed "gpu01: PowerAction=cycle Program=$PWD/absent never runs"
    power_action 'PowerAction=cycle Program=/bin/true Location=slurmctld'
    doctor 0 gpu01
    said reboot ok '/bin/true on the controller'
}

# bats test_tags=slurm
@test "a HealthCheckTimeout that would end the hook early warns" {
    slurm_is_26 || skip 'it needs Slurm 26.05'
    slurm_conf "HealthCheckProgram=$GPU_CHECKER_HOOK" HealthCheckInterval=3000 HealthCheckTimeout=20
    doctor 0 gpu01
    said hook warning 'HealthCheckTimeout is 20 s*=> set it to 60'
    slurm_conf HealthCheckTimeout=60
    doctor 0 gpu01
    [[ $(jq '[.checks[] | select(.message | test("HealthCheckTimeout"))] | length' result.json) == 0 ]]
}

# bats test_tags=sanitize
@test "a state_dir, log or metrics_file that cannot be written is named" {
    touch file
    mkdir folder
    config_set misc state_dir "$PWD/file/state"
    config_set logger info_filename "$PWD/absent/log" error_filename "$PWD/folder"
    config_set report metrics_file "$PWD/absent/gpu.prom"
    doctor 3 gpu01
    [[ $(checks_with failed) == 'store logs logs metrics' ]]
    said store failed "$PWD/file is not a directory => set ?misc? state_dir"
    said logs failed "$PWD/absent/log*=>*info_filename"
    said logs failed "$PWD/folder*Is a directory*=>*error_filename"
    said metrics failed "$PWD/absent/gpu.prom*=> make $PWD/absent"

    mkdir absent
    config_set misc state_dir "$PWD/folder"
    config_set logger error_filename /dev/stderr
    doctor 0 gpu01
    said metrics ok
    config_set report metrics_file "$PWD/gpu.txt"
    doctor 0 gpu01
    said metrics warning .prom
}

# bats test_tags=sanitize
@test "a store with undelivered notices warns, and one that is corrupt fails and is kept" {
    local store=$SANDBOX_DIR/state/gpu-checker.db
    sandbox break gpu07 lost
    sandbox stop smtp
    run_json 3 sweep
    sandbox start smtp
    doctor 0 gpu01
    said store warning '1 undelivered notice '
    # A page that opening the store does not read.
    python3 - "$store" <<'END'
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
size, = db.execute("PRAGMA page_size").fetchone()
page, = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'waste'").fetchone()
with open(sys.argv[1], "r+b") as file:
    file.seek((page - 1) * size)
    file.write(b"x" * size)
END
    doctor 3 gpu01
    said store failed "$store*=>*move it aside"
    seq 1000 >"$store"
    doctor 3 gpu01
    said store failed "$store*=>*move it aside"
}

@test "a store that is locked, or from a newer release, has its own fix" {
    local store=$SANDBOX_DIR/state/gpu-checker.db
    gpu_checker silence gpu01 --for 1h
    sqlite3 "$store" 'BEGIN EXCLUSIVE' ".shell '$GPU_CHECKER' doctor --json gpu01 >result.json"
    said store failed "$store*locked => try again"
    sqlite3 "$store" 'PRAGMA user_version = 999'
    doctor 3 gpu01
    said store failed "$store*newer*=> install that release"
}

# bats test_tags=sanitize
@test "settings that have no effect are pointed out with their lines, and fail nothing" {
    config_set misc post_check_wait_time_s 1 do_drain_nodes false
    config_set resume enabled true max_rebooting 4
    config_set probe command true
    config_set prometheus exporter arena
    config_set email enabled false
    config_set hook standalone true
    config_set report command_timeout_s 5
    config_set 'expect big' features h900
    config_set 'expect all' nodes 'gpu[01-07]'
    config_set 'check far' nodes far01 command true
    doctor 0 gpu01
    said settings warning "$GPU_CHECKER_CONFIG:$(grep -n ^post_check "$GPU_CHECKER_CONFIG" | cut -d: -f1): ?misc? post_check_wait_time_s has no effect"
    said settings warning '?resume? enabled has no effect*=>*do_drain_nodes = true'
    said settings warning 'max_rebooting has'
    said settings warning '?probe? command has'
    said settings warning 'exporter has'
    said settings warning 'to, from, smtp_server, smtp_port have'
    said settings warning '?expect big? has'
    said settings warning '?check far? has'
    said settings warning 'command_timeout_s has no effect, since there is no command'
    said hook warning standalone
    [[ $(checks_with warning | wc -w) == 10 ]]
}

# bats test_tags=slurm
@test "a user who may not drain fails, or is warned if the sweep only reports" {
    become_guest
    doctor 3
    [[ $(checks_with failed) == drain ]]
    said drain failed "does not let nobody drain*=>*SlurmUser of $SLURM_CONF (root)"
    config_set misc do_drain_nodes false
    doctor 0 gpu01
    said drain warning 'only reports'
    slurm_conf PrivateData=nodes
    doctor 3 gpu01
    said slurm failed '=> PrivateData hides the nodes'
}

@test "the files that only root can write are reported to another user" {
    become_guest
    config_set report metrics_file "$SANDBOX_DIR/logs/gpu.prom"
    config_set logger error_filename "$SANDBOX_DIR/logs/error.log"
    install -d -o nobody "$guest/state"
    touch "$guest/state/gpu-checker.db"
    install -m 600 <(echo http://127.0.0.1:1/) "$guest/webhook"
    config_set report webhook_url_file "$guest/webhook"
    doctor 3 gpu01
    said secrets failed "nobody cannot read $guest/webhook*=>*the owner nobody"
    said store failed "nobody cannot write $guest/state/gpu-checker.db*=>*chown -R nobody"
    said logs failed "$SANDBOX_DIR/logs/error.log*Permission denied"
    said metrics failed "nobody cannot write in $SANDBOX_DIR/logs"
    config_set misc state_dir "$SANDBOX_DIR/logs/state"
    doctor 3 gpu01
    said store failed 'cannot be made'
    install -m 600 /dev/null "$guest/root.ini"
    doctor 3 -c "$guest/root.ini"
    said config failed "$guest/root.ini*Permission denied => run this as the user"
}

# bats test_tags=sanitize,slurm
@test "the Prolog and the Epilog are tested with their flags, time limits and files" {
    slurm_conf Prolog=/bin/true
    doctor 0 gpu01
    said prolog skipped 'no Prolog calls the hook'

    mkdir epilog.d
    sed "s|@libexecdir@|${GPU_CHECKER_HOOK%/*}|" "$TOP_SRCDIR/etc/gpu-checker-hook.sh.in" >epilog.d/check
    chmod +x epilog.d/check
    slurm_conf "Prolog=$GPU_CHECKER_HOOK" "Epilog=$PWD/epilog.d/*"
    doctor 0 gpu01
    said prolog warning 'PrologFlags lacks Alloc*=> add Alloc'
    said prolog warning 'BatchStartTimeout is 10 s'
    said epilog ok "$PWD/epilog.d/check"

    slurm_conf PrologFlags=Alloc BatchStartTimeout=60 PrologEpilogTimeout=20
    doctor 3 gpu01
    said prolog failed 'Timeout is 20 s*drains'
    said epilog failed 'Timeout is 20 s*drains'
    slurm_conf PrologEpilogTimeout=60
    doctor 0 gpu01
    said prolog ok 'before you remove the package; without PrologFlags=DeferBatch'

    printf '#!/bin/sh\ngpu-checker hook\n' >epilog.d/bare
    chmod +x epilog.d/bare
    doctor 0 gpu01
    said epilog warning 'epilog.d/bare runs "gpu-checker hook"*=> run gpu-checker-hook'
    printf '#!/bin/sh\ncommand -v gpu-checker && exec gpu-checker-hook\n' >epilog.d/bare
    doctor 0 gpu01
    said epilog ok epilog.d/bare
    rm epilog.d/bare

    # An Epilog's wrapper does not excuse the health check from having its configuration.
    slurm_conf "HealthCheckProgram=$GPU_CHECKER_HOOK" HealthCheckInterval=3000
    doctor 0 gpu01
    config=$(gpu_checker --help | grep -o '/[^ ]*/gpu-checker.ini')
    [[ -e $config ]] || said hook warning "gpu01: there is no $config"

    mkdir epilog.d/old
    doctor 3 gpu01
    said epilog failed 'gpu01: a program of Epilog is missing or not executable'
    rmdir epilog.d/old

    # The guard alone, as if what it runs had lost a library.
    cp "$GPU_CHECKER_HOOK" .
    sed -i "s|${GPU_CHECKER_HOOK%/*}|$PWD|" epilog.d/check
    doctor 3 gpu01
    said epilog failed 'gpu01: gpu-checker-hook cannot start'
    rm gpu-checker-hook
    SLURM_SCRIPT_CONTEXT=epilog_slurmd SLURM_JOB_GPUS=0 epilog.d/check

    slurm_conf "Prolog=$GPU_CHECKER"
    doctor 3 gpu01
    said prolog failed 'sweeps the cluster for each job'
}
