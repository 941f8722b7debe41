# SPDX-License-Identifier: GPL-2.0-or-later
# Reaching a node: SSH's failures, host keys, login keys and the command transport.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers

setup_file() { sandbox_up --nodes 10; }

setup() {
    sandbox_reset
    export HOME=$PWD
    keys=$SANDBOX_DIR/ssh
    remembered=$SANDBOX_DIR/state/known_hosts
}

teardown() {
    [[ -z ${agent-} ]] || kill -KILL "$agent"
    sandbox_report
}

start_agent() {
    export SSH_AUTH_SOCK=$SANDBOX_DIR/agent-$BATS_TEST_NUMBER
    ssh-agent -D -a "$SSH_AUTH_SOCK" &>/dev/null 3>&- &
    agent=$!
    wait_until 20 test -S "$SSH_AUTH_SOCK"
}

# known HOST [KEY]: a line of known_hosts.
known() { echo "[$1]:$SANDBOX_SSH_PORT $(<"$keys/${2-host_key}.pub")"; }
address() { sed -n "$1p" "$keys/addresses"; }

# bats test_tags=sanitize
@test "each way of not reaching a node is unknown with its cause, and the sweep goes on" {
    config_set ssh connect_timeout_s 6
    config_set misc check_timeout_s 5
    expect_verdicts 0 sweep <<END
missing ssh-refused      | unknown | connection refused
missing ssh-mute         | unknown | does not answer
missing key-rejected     | unknown | key rejected
missing host-key-changed | unknown | host key changed
missing login-denied     | unknown | not available
adopted                  | unknown | pam_slurm_adopt
ssh-cut                  | unknown | connection closed
ssh-stopped              | unknown | stopped answering
missing                  | faulty gpu-missing
                         | ok
END
    [[ $(drained_nodes) == gpu09 ]]
}

@test "banners and tcsh change no verdict" {
    expect_verdicts 2 check 'gpu[01-04]' <<END
banner              | ok
banner tcsh         | ok
banner missing      | faulty gpu-missing | 3 of 4
banner tcsh missing | faulty gpu-missing | 3 of 4
END
}

@test "a sweep that reaches no node exits 3" {
    sandbox break all key-rejected
    run_json 3 sweep
    [[ $stderr == *'no node was reached'*'key rejected'* && -z $(drained_nodes) ]]
}

# bats test_tags=sanitize
@test "a host key is found by name, by address or hashed, and strict takes no other" {
    known gpu03 >hashed
    ssh-keygen -q -H -f hashed 2>/dev/null
    { known gpu01 && known "$(address 2)" && cat hashed; } >"$keys/known_hosts"
    known "$(address 5)" other_host_key >>"$keys/known_hosts"
    config_set ssh host_key_checking strict
    expect_verdicts 3 check 'gpu[01-05]' <<END
| ok
| ok
| ok
| unknown | host key is not known
| unknown | known_hosts:4
END
    [[ ! -e $remembered ]]
}

# hash_known_hosts HOST...: a known_hosts that is large enough to be cached.
hash_known_hosts() {
    for host in other{1..100} "$@"; do known "$host"; done >"$keys/known_hosts"
    ssh-keygen -q -H -f "$keys/known_hosts" 2>/dev/null
    cache=$SANDBOX_DIR/state/known_hosts.cache
    config_set nodes partitions_to_check '' include_nodes 'gpu[01-02]'
}

@test "only a sweep caches the hashed names, and the cache follows known_hosts" {
    hash_known_hosts gpu01
    config_set ssh host_key_checking strict
    run_json 0 check gpu01
    run_json 0 sweep --dry-run
    [[ ! -e $cache ]]
    run_json 0 sweep
    has_verdict gpu02 unknown 'host key is not known'
    first=$(stat -c %i "$cache")
    run_json 0 sweep
    has_verdict gpu01 ok
    [[ $(stat -c %i "$cache") == "$first" ]]
    hash_known_hosts gpu01 gpu02
    run_json 0 sweep
    has_verdict gpu02 ok
    sandbox break gpu01 host-key-changed
    run_json 0 sweep
    has_verdict gpu01 unknown 'host key changed'
    echo "@revoked * $(<"$keys/host_key.pub")" >>"$keys/known_hosts"
    run_json 3 check gpu02
    has_verdict gpu02 unknown revoked
}

@test "a cache that is damaged, open to others or not a file hides no changed host key" {
    hash_known_hosts gpu01 gpu02
    run_json 0 sweep
    sandbox break gpu01 host-key-changed
    sed -i '2,$s/ .*//' "$cache"
    run_json 0 sweep
    has_verdict gpu01 unknown 'host key changed'
    chmod 666 "$cache"
    run_json 0 sweep
    [[ $(stat -c %a "$cache") == 644 ]]
    rm "$cache"
    mkfifo "$cache"
    run_json 0 sweep
    has_verdict gpu01 unknown 'host key changed'
    has_verdict gpu02 ok
    [[ $stderr != *known_hosts.cache* ]]
}

@test "as with OpenSSH, an entry without the port can accept a key but cannot reject one" {
    { known gpu01 && known "$(address 2)" && known gpu03 other_host_key; } |
        sed 's/^\[\([^]]*\)\]:[0-9]*/\1/' >"$keys/known_hosts"
    sandbox ssh gpu02 true
    config_set ssh host_key_checking strict
    expect_verdicts 3 check 'gpu[01-03]' <<END
| ok
| ok
| unknown | host key is not known
END
}

# bats test_tags=sanitize
@test "a new host key is remembered in state_dir, and a later change of it is refused" {
    config_set nodes partitions_to_check '' include_nodes 'gpu[01-02]'
    : >"$keys/known_hosts"
    run_json 0 sweep --dry-run
    [[ ! -e $remembered ]]
    run_json 0 sweep
    [[ $(wc -l <"$remembered") == 2 && ! -s $keys/known_hosts ]]
    ssh-keygen -F "[gpu01]:$SANDBOX_SSH_PORT" -f "$remembered"
    sandbox break gpu01 host-key-changed
    run_json 0 sweep
    has_verdict gpu01 unknown "remove $remembered:"
    [[ $(wc -l <"$remembered") == 2 ]]
    known gpu01 other_host_key >"$keys/known_hosts"
    run_json 0 check
}

@test "a read-only command carries on where it cannot remember a key" {
    : >"$keys/known_hosts"
    : >file
    config_set misc state_dir "$PWD/file/state"
    run_json 0 check gpu01
    run -0 --separate-stderr gpu_checker probe gpu01
    [[ -z $stderr ]]
}

@test "a revoked host key is refused, and off takes any" {
    echo "@revoked * $(<"$keys/host_key.pub")" >>"$keys/known_hosts"
    expect_verdicts 3 check 'gpu[01-02]' <<END
                 | unknown | revoked
host-key-changed | unknown | host key changed
END
    config_set ssh host_key_checking off
    run_json 0 check 'gpu[01-02]'
}

@test "with no settings, the user's own key and known hosts are used" {
    config_unset ssh keyfilename
    config_unset ssh known_hosts
    config_set ssh host_key_checking strict
    mkdir .ssh
    cp "$keys/known_hosts" .ssh
    run_json 3 check gpu01
    has_verdict gpu01 unknown 'no key to log in with'
    cp "$keys/id_ed25519" .ssh
    run_json 0 check gpu01
}

# bats test_tags=sanitize
@test "RSA and ECDSA keys work, and so does a certificate beside a key" {
    ssh-keygen -q -N '' -t rsa -b 2048 -m PEM -f rsa
    for key in ecdsa authority certified; do ssh-keygen -q -N '' -t ecdsa -f "$key"; done
    ssh-keygen -q -s authority -I test -n "$(id -un)" certified.pub
    { cat rsa.pub ecdsa.pub && echo "cert-authority $(<authority.pub)"; } >authorized
    sandbox break gpu01 banner # So that the next reset writes its sshd_config afresh.
    sed -i "s|^AuthorizedKeysFile .*|AuthorizedKeysFile $PWD/authorized|" \
        "$SANDBOX_DIR/nodes/gpu01/sshd_config"
    for key in rsa ecdsa certified; do
        config_set ssh keyfilename "$PWD/$key"
        run_json 0 check gpu01
    done
}

# bats test_tags=sanitize
@test "an agent provides the key, also one whose file needs a passphrase" {
    cp "$keys/id_ed25519" locked
    ssh-keygen -q -p -N secret -f locked
    config_set ssh keyfilename "$PWD/locked"
    run -3 gpu_checker check gpu01
    [[ $output == *passphrase* ]]
    start_agent
    ssh-add -q "$keys/id_ed25519"
    run_json 0 check
    config_unset ssh keyfilename
    run_json 0 check
}

@test "an agent that hangs costs one time limit" {
    start_agent
    kill -STOP "$agent"
    config_unset ssh keyfilename
    config_set ssh connect_timeout_s 4
    run_json 3 check gpu01
    has_verdict gpu01 unknown 'agent timed out'
}

@test "an agent that has gone leaves the usual keys" {
    config_unset ssh keyfilename
    mkdir .ssh
    cp "$keys/id_ed25519" .ssh
    SSH_AUTH_SOCK=$PWD/gone run_json 0 check gpu01
}

@test "a key file that is missing stops the run" {
    config_set ssh keyfilename "$PWD/absent"
    run -3 --separate-stderr gpu_checker sweep
    [[ $stderr == *"keyfilename: $PWD/absent"* && $(call_count all) == 0 ]]
}

@test "a site's own command takes the place of libssh" {
    config_set probe transport command command "ssh -F $keys/config {address} /bin/sh -s"
    config_set ssh keyfilename "$PWD/absent"
    expect_verdicts 0 sweep <<END
banner      | ok
lost        | faulty gpu-lost
ssh-refused | unknown | Connection refused
END
    [[ $(drained_nodes) == gpu02 ]]
}

@test "a command that is missing, does nothing or hangs leaves the node unknown" {
    config_set probe transport command command "$PWD/absent {node}"
    run_json 3 check gpu01
    has_verdict gpu01 unknown absent
    config_set probe command 'echo {node}'
    run_json 3 check gpu01
    has_verdict gpu01 unknown 'before the probe finished'
    config_set probe command 'sleep 600'
    config_set ssh connect_timeout_s 1
    run_json 3 check gpu01
    has_verdict gpu01 unknown 'timed out'
}
