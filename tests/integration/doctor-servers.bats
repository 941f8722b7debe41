#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# doctor on the mail server, the webhook and Prometheus.

load helpers
load doctor
load prometheus

export no_proxy=127.0.0.1

setup_file() { sandbox_up --nodes 1; }

teardown() {
    [[ ! -e sink.pid ]] || kill "$(<sink.pid)"
    prometheus_stop "$BATS_FILE_TMPDIR/prometheus"
    sandbox_report
}

mail_server() { echo "127.0.0.1:$(sed -n 's/^smtp_port = //p' "$GPU_CHECKER_CONFIG")"; }

@test "STARTTLS, the certificate and the login are each tried, and no mail is sent" {
    sandbox smtp --tls starttls --login ann:s3cret
    doctor 3
    said mail failed "$(mail_server)*certificate*=>*smtp_ca_file"
    config_set email smtp_ca_file "$SANDBOX_DIR/smtp/cert.pem"
    doctor 3
    said mail failed "$(mail_server)*Authentication required*=>*smtp_user"
    config_set email smtp_user ann smtp_password_file "$PWD/password"
    doctor 3
    said mail failed "$PWD/password*=>*first line"
    (umask 077 && echo wrong >password)
    doctor 3
    said mail failed "$(mail_server): login refused*=>*password"
    echo s3cret >password
    doctor 0
    said mail ok "$(mail_server)*none was sent"
    sandbox smtp --login ann:s3cret
    doctor 3
    said mail failed "$(mail_server)*only over TLS*=>*STARTTLS"
    [[ $(mail_count) == 0 ]]
}

@test "a mail server that is down or silent is named" {
    config_set email smtp_timeout_s 2
    sandbox smtp --stall greeting
    doctor 3
    said mail failed "$(mail_server)*=> check that the server runs"
    sandbox stop smtp
    doctor 3
    said mail failed "$(mail_server)*=> check that the server runs"
}

# bats test_tags=sanitize
@test "--send-test sends one mail without the outbox, and fails if anyone does not get it" {
    config_set email to 'ann@example.org bob@example.org'
    run_json 0 doctor --send-test
    [[ $(mail_count) == 1 && $(mail_header Subject) == *test* ]]
    [[ $(mail_recipients) == 'ann@example.org bob@example.org' ]]
    sandbox smtp --refuse bob@example.org
    run_json 3 doctor --send-test
    said mail failed "$(mail_server): recipient bob@example.org refused: 550*=>*to"
    [[ $(mail_recipients) == ann@example.org ]]
    [[ -z $(files_in "$SANDBOX_DIR"/{state,logs}) ]]
    config_set email enabled false
    doctor 3 --send-test
    said mail failed 'no test was sent*=>*enabled = true'
}

# bats test_tags=sanitize
@test "sendmail is run only for --send-test" {
    printf '#!/bin/sh\ncat >sent\necho queue is full >&2\nexit 75\n' >sendmail
    chmod +x sendmail
    PATH=$PWD:$PATH
    config_unset email smtp_server
    doctor 0
    said mail ok "$PWD/sendmail"
    said settings warning 'smtp_port has no effect'
    run_json 3 doctor --send-test
    said mail failed "$PWD/sendmail*queue is full*=>*sendmail"
    grep '^Subject: .*test' sent
}

@test "the webhook is posted to only for --send-test, and its URL is not shown" {
    python3 "$BATS_TEST_DIRNAME/webhook-sink.py" >/dev/null 2>&1 3>&- &
    echo $! >sink.pid
    wait_until 30 test -s port
    config_set email enabled false
    config_set report webhook_url "http://127.0.0.1:$(<port)/hooks/s3cret"
    doctor 0
    said webhook skipped
    doctor_output=$output
    run_json 0 doctor --send-test
    [[ $(grep -c 'test message' posts) == 1 ]]
    touch refuse
    run_json 3 doctor --send-test
    said webhook failed "127.0.0.1:$(<port)*503*=>*webhook_url"
    [[ $doctor_output$output != *s3cret* ]]
}

@test "the files for the mail to owners are read" {
    echo alice >addresses
    config_set idle address_map "$PWD/addresses"
    doctor 3
    said idle failed "$PWD/addresses:1"
    echo alice alice@example.org >addresses
    doctor 0
    said idle ok
}

# bats test_tags=sanitize
@test "Prometheus must answer, and have the exporter's metric" {
    local folder=$BATS_FILE_TMPDIR/prometheus now
    now=$(date +%s)
    series 'DCGM_FI_DEV_GPU_UTIL{UUID="GPU-1"}' $((now - 120)) "$now" 50 | prometheus_fill "$folder"
    prometheus_start "$folder" --query.lookback-delta=1h
    config_set prometheus url "http://$PROMETHEUS_ADDRESS"
    doctor 0
    said prometheus ok "$PROMETHEUS_ADDRESS has 1 series"
    config_set prometheus exporter princeton
    doctor 3
    said prometheus failed "$PROMETHEUS_ADDRESS*nvidia_gpu_duty_cycle*=>*exporter"
    prometheus_stop "$folder"
    doctor 3
    said prometheus failed "$PROMETHEUS_ADDRESS*=>*url"
    config_set prometheus token_file "$PWD/absent"
    doctor 3
    said prometheus failed "$PWD/absent*=>*first line"
}

@test "Prometheus's certificate and its login each have their own fix" {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem 2>/dev/null
    cat >web.yml <<'END'
tls_server_config: {cert_file: cert.pem, key_file: key.pem}
basic_auth_users: {reader: '$2b$04$F9AULJogD0pNO2kTncUOmu2Di7ESpmi1BvFzdC47bgsT7SrmvC8zu'}
END
    rm -rf "$BATS_FILE_TMPDIR/prometheus"
    prometheus_start "$BATS_FILE_TMPDIR/prometheus" --web.config.file=web.yml
    config_set prometheus url "https://$PROMETHEUS_ADDRESS"
    doctor 3
    said prometheus failed 'certificate*=>*CA certificate in ?prometheus? ca_file'
    config_set prometheus ca_file "$PWD/cert.pem"
    doctor 3
    said prometheus failed '401*=> correct ?prometheus? token_file'
}
