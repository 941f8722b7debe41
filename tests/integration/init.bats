#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The file that init writes, as the README goes on to use it.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers

setup_file() { sandbox_up --nodes 2; }

# The README's indented block that starts with [email], with its indent.
readme_block() {
    awk '$0 == "    [email]" { inside = 1 } inside && /^[^ ]/ { exit } inside' "$TOP_SRCDIR/README.md"
}

# bats test_tags=sanitize
@test "the README's settings work at the end of the file, with or without their indent" {
    gpu_checker init indented.ini
    cp indented.ini site.ini
    readme_block >>indented.ini
    readme_block | sed 's/^    //' >>site.ini
    for file in indented.ini site.ini; do
        sed -i "s|metrics_file = .*|metrics_file = $PWD/$file.prom|" "$file"
        cat >>"$file" <<END
[email]
smtp_server = 127.0.0.1:$(sed -n 's/^smtp_port = //p' "$GPU_CHECKER_CONFIG")
[probe]
transport = command
command = ssh -F $SANDBOX_DIR/ssh/config {address} /bin/sh -s
[misc]
state_dir = state
[drain]
confirm_delay_s = 0
[resume]
after_passes = 1
after_s = 0
END
    done
    sandbox break gpu01 mismatch
    gpu_checker -c site.ini sweep
    [[ $(drained_nodes) == gpu01 && $(mail_recipients) == *@example.org && -s site.ini.prom ]]
    sandbox fix gpu01
    gpu_checker -c indented.ini sweep
    [[ -z $(drained_nodes) && $(mail_count) == 2 && -s indented.ini.prom ]]
}

# as_user ARGUMENT...: runs gpu-checker as an ordinary user, with the GPUs of gpu01.
as_user() {
    setpriv --reuid 1 --regid 1 --clear-groups env -i -C "$place" PATH="$place:/usr/bin:/bin" \
        SLURM_CONF="${USER_SLURM_CONF-/nonexistent}" ./gpu-checker -c etc/new/site.ini "$@"
}

@test "users can use the file whatever the umask, and need none of root's secrets or logs" {
    needs_root 'to run commands as another user'
    place=$SANDBOX_DIR/user
    install -D "$GPU_CHECKER" "$place/gpu-checker"
    for call in -L '-q -x' 'nvlink -s'; do
        # shellcheck disable=SC2086
        "$SANDBOX_DIR/nodes/gpu01/bin/nvidia-smi" $call >"$place/$call"
    done
    printf '#!/bin/sh\nexec cat "%s/$*"\n' "$place" >"$place/nvidia-smi"
    chmod -R a+rx "$place"
    umask 077
    gpu_checker init "$place/etc/new/site.ini"
    (umask 0 && gpu_checker init open.ini)
    [[ $(stat -c %a "$place"/etc{,/new,/new/site.ini} open.ini | xargs) == '755 755 644 644' ]]

    id=$(sbatch --parsable --uid=1 --gid=1 --chdir=/ --gres=gpu:1 --output=/dev/null --wrap 'exec sleep 600')
    wait_until 30 job_is RUNNING "$id"
    config_set jobs publish_dir "$place/shared"
    gpu_checker sweep
    echo http://127.0.0.1:1/s3cret >secret
    cat "$GPU_CHECKER_CONFIG" - >>"$place/etc/new/site.ini" <<END
[email]
smtp_user = ann
smtp_password_file = $PWD/secret
[report]
webhook_url_file = $PWD/secret
[prometheus]
url = http://127.0.0.1:1
token_file = $PWD/secret
[kubernetes]
kubeconfig = $PWD/secret
END
    run -0 --separate-stderr as_user ps --local --json
    [[ $output == *'"processes"'* && -z $stderr ]]
    run -0 --separate-stderr as_user jobs -j "$id" --json
    [[ $(jq '.workloads | length' <<<"$output") == 1 && -z $stderr ]]
    sed -i /^publish_dir/d "$place/etc/new/site.ini"
    USER_SLURM_CONF=$SLURM_CONF run -3 --separate-stderr as_user jobs -j "$id"
    [[ $output == *"Job $id "* && $stderr == *publish_dir* && $stderr != *secret* && $stderr != *keyfilename* ]]
    chmod 640 "$place/etc/new/site.ini"
    run -3 as_user ps --local
    [[ $output == *'site.ini: cannot read the configuration: Permission denied; to let users in, see'* ]]
}
