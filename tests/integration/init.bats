#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The file that init writes, as the README goes on to use it.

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
