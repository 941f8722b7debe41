# SPDX-License-Identifier: GPL-2.0-or-later
# gpu-checker jobs on a real Prometheus, seven hours after real jobs began.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load usage
load prometheus

# whole METRIC LABELS VALUE
whole() { series "$1{$2}" "$BEGAN" "$NOW" "$3"; }

# dcgm NODE GPU: the labels of that GPU.
dcgm() { echo "UUID=\"$(gpu_uuid "$1" "$2")\",Hostname=\"$1\""; }

write_series() {
    local util=DCGM_FI_DEV_GPU_UTIL uuid gpu
    uuid=$(gpu_uuid gpu01 3)
    whole $util "$(dcgm gpu01 3)" 80
    whole DCGM_FI_DEV_FB_USED "$(dcgm gpu01 3)" 30000
    whole DCGM_FI_DEV_FB_FREE "$(dcgm gpu01 3)" 10000
    whole $util "uuid=\"$(gpu_uuid gpu01 2)\",hostname=\"gpu01\",hpc_job=\"1\"" 1
    whole $util "uuid=\"$(gpu_uuid gpu01 2)\",hostname=\"gpu01\",hpc_job=\"2\"" 1
    series "$util{$(dcgm gpu01 1)}" "$BEGAN" $((NOW - 12000)) 0
    series "$util{$(dcgm gpu01 1)}" $((NOW - 4800)) "$NOW" 0
    whole $util "$(dcgm gpu01 0)" "t == $NOW - 6000 ? \"NaN\" : 0"
    whole $util "$(dcgm gpu02 0)" "t > $NOW - 180 ? 100 : 0"
    series "$util{$(dcgm gpu02 1),instance=\"a\"}" "$BEGAN" $((NOW - 3600)) 80
    series "$util{$(dcgm gpu02 1),instance=\"b\"}" $((NOW - 3540)) "$NOW" 0
    whole $util "$(dcgm gpu03 0),GPU_I_ID=\"1\"" 0
    whole $util "$(dcgm gpu03 0),GPU_I_ID=\"2\"" 0
    whole DCGM_FI_PROF_GR_ENGINE_ACTIVE "$(dcgm gpu03 0),GPU_I_ID=\"2\"" 0.5
    for gpu in 0 1 2 3; do whole $util "$(dcgm gpu04 $gpu)" 0; done
    whole nvidia_smi_utilization_gpu_ratio "uuid=\"${uuid#GPU-}\"" 0.7
    whole nvidia_smi_memory_used_bytes "uuid=\"${uuid#GPU-}\"" 1073741824
    whole nvidia_gpu_duty_cycle "uuid=\"$uuid\"" 60
    whole nvidia_gpu_memory_used_bytes "uuid=\"$uuid\"" 536870912
    whole nvml_gpu_percent "device_uuid=\"$uuid\"" 50
    whole site:load "card=\"$uuid\"" 400
}

setup_file() {
    command -v prometheus >/dev/null || { skip_file "Prometheus is not installed" && return; }
    sandbox_up --nodes 4 --mig gpu03
    local BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR
    cd "$BATS_FILE_TMPDIR" || return
    BUSY=$(job_on gpu01 1 3) IDLE=$(job_on gpu01 1 2) GAP=$(job_on gpu01 1 1) NAN=$(job_on gpu01 1 0)
    WOKE=$(job_on gpu02 1 0) RELABELLED=$(job_on gpu02 1 1) ABSENT=$(job_on gpu02 1 2)
    MIG_BLIND=$(job_on gpu03 1 0) MIG=$(start_job gpu03 1) EMPTY=$(start_job gpu04 2)
    sandbox process gpu03 0 "$(job_pid "$MIG")" 100 --mig-device 1
    BEGAN=$(date +%s)
    NOW=$((BEGAN + 7 * 3600))
    write_series | prometheus_fill "$BATS_FILE_TMPDIR/main"
    prometheus_start "$BATS_FILE_TMPDIR/main"
    config_set prometheus url "http://$PROMETHEUS_ADDRESS/"
    config_set idle mail_domain example.org
    cp -p "$GPU_CHECKER_CONFIG" "$BATS_FILE_TMPDIR/usual.ini"
    export BUSY IDLE GAP NAN WOKE RELABELLED ABSENT MIG_BLIND MIG EMPTY NOW PROMETHEUS_ADDRESS
}

teardown_file() {
    prometheus_stop "$BATS_FILE_TMPDIR/main"
    sandbox_down
}

# The jobs serve every test, so only the configuration is put back.
setup() {
    skip_with_file
    cp -p "$BATS_FILE_TMPDIR/usual.ini" "$GPU_CHECKER_CONFIG"
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    sandbox_report
    prometheus_stop other
    end_background
}

# jobs_json STATUS [OPTION...]
jobs_json() {
    run "-$1" --separate-stderr at "$NOW" jobs --json "${@:2}"
}

# start_other [OPTION...]: a second server, with the same series.
start_other() {
    mkdir -p other/data
    cp -r "$BATS_FILE_TMPDIR"/main/data/0* other/data
    prometheus_start other "$@"
}

# bats test_tags=sanitize
@test "dcgm-exporter, in both spellings, with gaps, NaN, new labels and MIG" {
    jobs_json 0
    verdicts_are "$BUSY=busy" "$IDLE=idle" "$GAP=unknown" "$NAN=unknown" "$WOKE=busy" \
        "$RELABELLED=busy" "$ABSENT=unknown" "$MIG_BLIND=unknown" "$MIG=busy" "$EMPTY=idle"
    expect_job "$BUSY" '.gpus[] | [.utilization_percent, .mean_percent, .memory_used_mib, .memory_total_mib]' '[80,80,30000,40000]'
    expect_job "$RELABELLED" '.gpus[].mean_percent | . > 65 and . < 68' true
    expect_job "$WOKE" '.gpus[].mean_percent < 2' true
    expect_job "$MIG" '.gpus[].mean_percent' 50
    [[ -z $stderr ]]
}

@test "each preset, and names of a site's own" {
    figures_are() {
        jobs_json 0 --job "$BUSY"
        expect_job "$BUSY" '.gpus[] | [.mean_percent, .memory_used_mib]' "$1"
    }
    config_set prometheus exporter nvidia_gpu_exporter
    figures_are '[70,1024]'
    config_set prometheus exporter princeton
    figures_are '[60,512]'
    config_set prometheus exporter arena
    figures_are '[60,512]'
    config_set prometheus exporter nautilus
    figures_are '[50,8000]'
    config_set prometheus utilization_metric site:load utilization_scale 0.1 uuid_label card
    figures_are '[40,8000]'
}

# bats test_tags=sanitize
@test "an empty result, a wrong URL and a dead server are unknown, and say why" {
    all_unknown() {
        jobs_json "$1" --user "$(id -un)"
        expect '[.workloads[].verdict] | [length, unique]' '[10,["unknown"]]'
        [[ $stderr == *"$2"* ]]
    }
    config_set prometheus utilization_metric no_such_metric mig_metric nor_this
    all_unknown 0 'Prometheus has no no_such_metric'
    config_set prometheus url "http://$PROMETHEUS_ADDRESS/elsewhere"
    all_unknown 3 'HTTP 404'
    config_set prometheus url "http://me:hush@127.0.0.1:$(free_port)"
    all_unknown 3 'Prometheus at 127.0.0.1:'
    [[ $stderr != *hush* ]]
}

@test "a warning, or Prometheus's own error, stops all mail" {
    mkdir other
    echo "remote_read: [{url: 'http://127.0.0.1:$(free_port)/read', read_recent: true}]" >other/config.yml
    start_other
    config_set prometheus url "http://$PROMETHEUS_ADDRESS"
    jobs_json 0 --notify
    expect .workloads '[]'
    [[ $stderr == *warns:*remote_read* ]]
    prometheus_stop other
    rm -r other
    start_other --query.max-samples=1
    config_set prometheus url "http://$PROMETHEUS_ADDRESS"
    jobs_json 3 --notify
    [[ $stderr == *'HTTP 422: '*'too many samples'* && $(mail_count) == 0 ]]
}

@test "TLS is verified, and a password is sent" {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem 2>/dev/null
    cat >web.yml <<'END'
tls_server_config: {cert_file: cert.pem, key_file: key.pem}
basic_auth_users: {reader: '$2b$04$F9AULJogD0pNO2kTncUOmu2Di7ESpmi1BvFzdC47bgsT7SrmvC8zu'}
END
    start_other --web.config.file=web.yml
    config_set prometheus url "https://$PROMETHEUS_ADDRESS"
    jobs_json 3 --job "$IDLE"
    [[ $stderr == *certificate* ]]
    config_set prometheus ca_file "$PWD/cert.pem"
    jobs_json 3 --job "$IDLE"
    [[ $stderr == *'HTTP 401: it needs a login'* ]]
    echo 'open sesame' >password
    config_set prometheus user reader password_file "$PWD/password"
    jobs_json 0 --job "$IDLE"
    verdicts_are "$IDLE=idle"
}

# Prometheus itself checks no tokens: a proxy in front of it does.
# bats test_tags=sanitize
@test "a token is sent, and never shown" {
    background python3 "$BATS_TEST_DIRNAME/token-proxy.py" "http://$PROMETHEUS_ADDRESS" hush-right port
    wait_until 30 test -s port
    config_set prometheus url "http://127.0.0.1:$(<port)" token_file "$PWD/token"
    jobs_json 3 --job "$IDLE"
    [[ $stderr == *'token_file: '*'No such file'* ]]
    echo hush-wrong >token
    jobs_json 3 --job "$IDLE"
    [[ $stderr == *'HTTP 403: it refuses the login'* && $stderr != *hush* ]]
    echo hush-right >token
    jobs_json 0 --job "$IDLE"
    verdicts_are "$IDLE=idle"
}
