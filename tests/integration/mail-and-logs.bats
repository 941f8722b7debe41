# SPDX-License-Identifier: GPL-2.0-or-later
# A sweep's mail and logs.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers

setup_file() { sandbox_up --nodes 3; }

setup() {
    sandbox_reset
    config_set drain confirm_delay_s 0
    config_set email smtp_ca_file "$SANDBOX_DIR/smtp/cert.pem"
    sandbox break gpu01 missing
    logs=$SANDBOX_DIR/logs
}

envelope() { mail_json '.envelope | "tls=\(.tls) login=\(.login)"'; }

# undelivered TEXT: the node is drained all the same.
undelivered() {
    run -3 --separate-stderr timeout 60 "$GPU_CHECKER" sweep
    [[ $stderr == *"$1"* && $(mail_count) == 0 && $(drained_nodes) == gpu01 ]]
}

@test "one well-formed digest has the nodes, causes, evidence, jobs and next command" {
    job=$(start_job gpu02 1)
    sandbox break gpu02 lost 1
    config_set email to 'a@example.org, b@example.org c@example.org' signature 'Équipe HPC' \
        from 'GPU wächter <gpu@example.org>'
    gpu_checker sweep
    [[ $(mail_count) == 1 && $(sandbox mail --json | jq -c .defects) == '[]' ]]
    [[ $(mail_recipients) == 'a@example.org b@example.org c@example.org' ]]
    [[ $(mail_header Subject) == *'gpu01 drained: 3 of 4 GPUs found; gpu02 drained: GPU lost'* ]]
    [[ $(mail_header From) == 'GPU wächter <gpu@example.org>' ]]
    mail_header Date
    mail_header Message-ID
    [[ $(mail_body) == *'Unable to determine the device handle'*"$job ($(id -un))"* ]]
    [[ $(mail_body) == *'Équipe HPC'* ]]
    read -ra next < <(mail_body | grep -m 1 'check -v gpu02')
    run -2 env -u GPU_CHECKER_CONFIG "$GPU_CHECKER" "${next[@]:1}"
}

@test "no mail is sent when it is switched off" {
    config_set email enabled false
    gpu_checker sweep
    [[ $(mail_count) == 0 && $(drained_nodes) == gpu01 ]]
}

@test "STARTTLS is used when it is offered" {
    sandbox smtp --tls starttls
    gpu_checker sweep
    [[ $(envelope) == 'tls=true login=false' ]]
}

@test "a login over STARTTLS needs the right password, which is never shown" {
    sandbox smtp --tls starttls --login 'me:a:b #c'
    config_set email smtp_user me smtp_password hunter2
    undelivered 'mail server'
    run -1 grep -r hunter2 "$logs" - <<<"$output$stderr"
    config_set email smtp_password 'a:b #c'
    gpu_checker sweep
    [[ $(mail_count) == 1 && $(envelope) == 'tls=true login=true' ]]
}

# bats test_tags=sanitize
@test "a login over SMTPS takes its password from a file, and needs a trusted certificate" {
    sandbox smtp --tls smtps --login me:secret
    (umask 077 && echo secret >password)
    config_set email smtp_is_ssl true smtp_user me smtp_password_file "$PWD/password"
    config_unset email smtp_ca_file
    undelivered certificate
    config_set email smtp_ca_file "$SANDBOX_DIR/smtp/cert.pem"
    gpu_checker sweep
    [[ $(envelope) == 'tls=true login=true' ]]
}

@test "a password is never sent unencrypted" {
    sandbox smtp --login me:secret
    config_set email smtp_user me smtp_password secret
    undelivered TLS
}

@test "a server that is down or stalls ends the sweep with 3" {
    config_set email smtp_timeout_s 1
    sandbox stop smtp
    undelivered "127.0.0.1:$SANDBOX_SMTP_PORT"
    sandbox smtp --stall rcpt
    undelivered 'mail server'
}

@test "when one recipient is refused, the others get the mail" {
    sandbox smtp --refuse gone@example.org
    config_set email to gone@example.org,admin@example.org
    run -0 --separate-stderr gpu_checker sweep
    [[ $stderr == *'gone@example.org refused'* && $(mail_recipients) == admin@example.org ]]
}

@test "the logs are appended to, and each faulty node has a line in the error file" {
    echo earlier | tee "$logs/info.log" >"$logs/error.log"
    sandbox break gpu02 ecc
    gpu_checker sweep
    [[ $(head -qn 1 "$logs"/*.log | xargs) == 'earlier earlier' ]]
    grep -E '^[-0-9]{10} [:0-9]{8},[0-9]{3} ERROR gpu01 faulty: 3 of 4.*drained' "$logs/error.log"
    [[ $(grep -o 'gpu0[0-9]' "$logs/error.log" | xargs) == 'gpu01 gpu02' ]]
    grep 'INFO gpu03 ok' "$logs/info.log"
}

# bats test_tags=sanitize
@test "runs that write at once rotate a full log, and lose no line" {
    config_set logger max_filesize_megabytes 1 backup_count 2
    yes earlier | head -c $((1024 * 1024 - 8)) >"$logs/info.log"
    pids=()
    for node in gpu02 gpu03; do
        hook "$node" 3>&- &
        pids+=($!)
    done
    gpu_checker sweep
    for pid in "${pids[@]}"; do wait "$pid"; done
    [[ -e $logs/info.log.1 && ! -e $logs/info.log.2 ]]
    [[ $(cat "$logs"/info.log* | grep -cE 'INFO [13] nodes?: ') == 3 ]]
    [[ $(grep -cx earlier "$logs/info.log.1") == 131071 ]]
}

@test "a log that cannot be written is reported, and stops no drain" {
    : >file
    config_set logger info_filename "$PWD/file/info.log"
    run -0 --separate-stderr gpu_checker sweep
    [[ $stderr == *"$PWD/file/info.log"* && $(drained_nodes) == gpu01 && $(mail_count) == 1 ]]
}
