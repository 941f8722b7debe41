# SPDX-License-Identifier: GPL-2.0-or-later
# What doctor says of nodes that refuse the login or show a certificate, or that no sweep probes.

load helpers
load doctor

setup_file() { sandbox_up --nodes 3 --cpu-nodes 2; }

setup() {
    sandbox_reset
    export HOME=$PWD
    keys=$SANDBOX_DIR/ssh
    user=$(id -un)
    servers=()
}

teardown() {
    local pid
    for pid in "${servers[@]}"; do
        kill "$pid"
        wait "$pid" || true
    done
    sandbox_report
}

# start_agent KEY...
start_agent() {
    export SSH_AUTH_SOCK=$SANDBOX_DIR/agent-$BATS_TEST_NUMBER
    ssh-agent -D -a "$SSH_AUTH_SOCK" &>/dev/null 3>&- &
    servers+=($!)
    wait_until 20 test -S "$SSH_AUTH_SOCK"
    ssh-add -q "$@"
}

# start_sshd OPTION...: gpu01 is reached through an sshd of this test, whose PAM stack is ./pam/sshd.
start_sshd() {
    local home=$SANDBOX_DIR/nodes/gpu01 address
    address=$(head -n 1 "$keys/addresses")
    port=$(python3 -c 'import socket, sys
print(socket.create_server((sys.argv[1], 0)).getsockname()[1])' "$address")
    cc -shared -fPIC -o pam.so -x c - <<END
int pam_start_confdir(const char *, const char *, const void *, const char *, void *);
int pam_start(const char *service, const char *user, const void *talk, void *handle)
{ return pam_start_confdir("sshd", user, talk, "$PWD/pam", handle); }
END
    LD_PRELOAD="libnss_wrapper.so $PWD/pam.so" NSS_WRAPPER_PASSWD=$home/passwd NSS_WRAPPER_GROUP=$keys/group \
        "$(PATH=$PATH:/usr/sbin command -v sshd)" -D -f "$home/sshd_config" -E "$SANDBOX_DIR/log/own-sshd.log" \
        -o "ListenAddress=$address:$port" -o "PidFile=$PWD/sshd.pid" "$@" &>/dev/null 3>&- &
    servers+=($!)
    wait_until 20 test -s sshd.pid
    config_set ssh port "$port"
}

# bats test_tags=sanitize
@test "a refused login names the user, and each key that was offered or skipped" {
    sandbox break gpu01 key-rejected
    doctor 3 gpu01
    said probe failed "denied for $user; offered $keys/id_ed25519 =>*authorized_keys of $user "

    config_unset ssh keyfilename
    mkdir .ssh
    ssh-keygen -q -N secret -t ed25519 -f .ssh/id_rsa -a 1
    doctor 3 gpu01
    said probe failed "no key to log in with*; skipped $PWD/.ssh/id_rsa (needs a passphrase"
    for type in ed25519 ecdsa; do ssh-keygen -q -N '' -t $type -f .ssh/id_$type; done
    ssh-keygen -q -s .ssh/id_ed25519 -I test .ssh/id_ecdsa.pub
    doctor 3 gpu01
    said probe failed "offered $PWD/.ssh/id_ed25519, $PWD/.ssh/id_ecdsa-cert.pub, $PWD/.ssh/id_ecdsa; skipped"

    start_agent "$keys/id_ed25519"
    config_set ssh keyfilename "$PWD/.ssh/id_rsa"
    doctor 3 gpu01
    said probe failed "offered any keys of the SSH agent at $SSH_AUTH_SOCK; skipped $PWD/.ssh/id_rsa*=>*authorized_keys"
}

# bats test_tags=sanitize
@test "too many keys are refused keys, and not PAM's doing" {
    config_unset ssh keyfilename
    mkdir .ssh
    for type in ed25519 ecdsa; do ssh-keygen -q -N '' -t $type -f .ssh/id_$type; done
    start_sshd -o MaxAuthTries=1
    doctor 3 gpu01
    said probe failed "key rejected*offered $PWD/.ssh/id_ed25519*Too many authentication failures*=>*authorized_keys"
    start_agent .ssh/id_{ed25519,ecdsa}
    doctor 3 gpu01
    said probe failed 'key rejected*SSH agent*Too many authentication failures*=>*authorized_keys'
}

# bats test_tags=sanitize
@test "an account that PAM refuses gets the line that exempts it, and that line works" {
    local words='Access denied by pam_slurm_adopt: you have no active jobs on this node' line
    mkdir pam .ssh
    printf '%s\n' {auth,session}' required pam_permit.so' 'account required pam_deny.so' >pam/sshd
    start_sshd -o UsePAM=yes
    doctor 3 gpu01
    said probe failed "denied for $user: the node closed*refuses the account =>*/etc/pam.d/sshd"

    sed -i "/pam_deny/i account optional pam_echo.so $words" pam/sshd
    config_unset ssh keyfilename
    ssh-keygen -q -N '' -t ecdsa -f .ssh/id_ecdsa
    cp "$keys/id_ed25519" .ssh/id_rsa
    doctor 3 gpu01
    said probe failed "its last message was \"$words\" =>*pam_succeed_if"
    start_agent .ssh/id_ecdsa "$keys/id_ed25519"
    doctor 3 gpu01
    said probe failed "its last message was \"$words\" =>*pam_succeed_if"
    line=$(jq -r '.checks[] | select(.name == "probe").fix | split("\"")[1]' result.json)
    sed -i "1i $line" pam/sshd
    doctor 0 gpu01
    said probe ok 'gpu01: logged in'
}

@test "a login that takes some seconds succeeds, with a file's key or the agent's" {
    mkdir pam
    printf '%s\n' {auth,session}' required pam_permit.so' 'account required pam_exec.so /bin/sleep 1.5' >pam/sshd
    start_sshd -o UsePAM=yes
    run_json 0 check gpu01
    config_unset ssh keyfilename
    start_agent "$keys/id_ed25519"
    run_json 0 check gpu01
}

# bats test_tags=sanitize
@test "a @cert-authority line is said not to count, and both of the fixes work" {
    local unused="the @cert-authority line at $PWD/known:2 is not used" command
    ssh-keygen -q -N '' -t ed25519 -f authority
    cp "$keys/host_key.pub" .
    ssh-keygen -q -s authority -h -I test host_key.pub
    start_sshd -o "HostCertificate=$PWD/host_key-cert.pub"
    printf '%s\n' "login $(<host_key.pub)" "@cert-authority * $(<authority.pub)" >known
    config_set ssh known_hosts "$PWD/known"
    doctor 0 gpu01
    said probe warning "gpu01: the first host key*$unused*=>*ssh-keyscan*transport = command"
    config_set ssh host_key_checking strict
    run_json 3 check gpu01
    has_verdict gpu01 unknown "is strict; $unused"
    doctor 3 gpu01
    said probe failed "$unused*=>*ssh-keyscan*transport = command"
    command=$(jq -r '.checks[] | select(.name == "probe").fix | split("command = ssh ")[1]' result.json)

    config_set probe transport command command "ssh -F $keys/config -p $port -o UserKnownHostsFile=$PWD/known $command"
    doctor 0 gpu01
    said probe ok 'gpu01: logged in'
    config_set probe transport ssh
    ssh-keyscan -p "$port" -t ed25519 "$(head -n 1 "$keys/addresses")" >>known
    doctor 0 gpu01
    [[ $(jq -c '[.checks[] | select(.name == "probe").result]' result.json) == '["ok"]' ]]
}

@test "a @cert-authority line is named for a changed key, and for other names only if it stands alone" {
    echo "@cert-authority *.example.org $(<"$keys/other_host_key.pub")" >"$keys/known_hosts"
    run_json 0 sweep
    sandbox break gpu01 host-key-changed
    doctor 3 'gpu[01-03]'
    said probe failed "gpu01: *host key changed*remove*@cert-authority line at $keys/known_hosts:1*=>*ssh-keyscan"
    said probe warning "gpu?02-03?: the first host key"
    echo "login $(<"$keys/host_key.pub")" >>"$keys/known_hosts"
    doctor 3 'gpu[01-03]'
    said probe failed 'gpu01: *remove*known_hosts:? => if that is expected'
    [[ $(jq -c '[.checks[] | select(.name == "probe").result]' result.json) == '["failed","ok"]' ]]
}

# bats test_tags=sanitize
@test "a section for nodes that no sweep probes is pointed out, and a [check] even in part" {
    config_set 'check all' command true
    config_set 'check gpus' nodes 'gpu[01-03]' command true
    config_set 'expect wide' nodes 'gpu01,cpu01'
    scontrol update nodename=gpu02 state=drain reason=test
    doctor 0 gpu01
    [[ -z $(checks_with warning) ]]

    config_set 'check disk' nodes 'cpu[01-02]' command true
    config_set 'check both' nodes 'gpu01,cpu01' command true
    config_set 'expect home' nodes cpu02 mounts /home
    config_set 'findings quiet' nodes cpu02 reading-missing ignore
    config_set 'test burn' nodes cpu02 builtin true
    config_set nodes include_nodes cpu01
    doctor 0 gpu01
    said nodes warning '?check disk? has no effect on any of its nodes: a sweep never probes cpu?01-02? (no GPUs) =>*NHC'
    said nodes warning '?check both? has no effect on some of its nodes: a sweep never probes cpu01 (no GPUs)'
    for section in 'expect home' 'findings quiet' 'test burn'; do
        said nodes warning "?$section? has no effect on any*cpu02"
    done
}

@test "a [check] by feature is pointed out for nodes that are excluded or in other partitions" {
    scontrol update 'nodename=gpu[02-03]' AvailableFeatures=fast ActiveFeatures=fast
    config_set 'check link' features fast command true
    config_set nodes partitions_to_check '' include_nodes gpu01 exclude_nodes gpu02
    doctor 0 gpu01
    said nodes warning '?check link? has no effect on any*gpu?02-03? (in exclude_nodes, or not in partitions_to_check)'
}
