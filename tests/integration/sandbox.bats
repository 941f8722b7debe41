#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The sandbox itself: the other tests prove nothing if it lies.
# shellcheck disable=SC2016,SC2154 # Nodes expand the quoted words; bats sets $stderr.

load helpers
load incidents

setup_file() {
    sandbox_up --nodes 3 --gpus gpu03=8 --mig gpu02 --cpu-nodes 1 --real-size --ports \
        --feature gpu03=big --partition 'debug=gpu[01-02]'
}

setup() { sandbox_reset; }

smi() { sandbox on "$1" nvidia-smi "${@:2}"; }
node_file() { sandbox on "$1" sh -c 'cat "$GPU_CHECKER_SYSROOT/proc/$0"' "$2"; }
is_stuck() { [[ -n $(sandbox stuck "$1") ]]; }
is_traced() { grep -q '^TracerPid:.[1-9]' "/proc/$1/status"; }

# send_mail SCHEME RECIPIENT [CURL-OPTION...]
send_mail() {
    printf 'Subject: =?utf-8?q?caf=C3=A9?=\r\n\r\nhello\r\n' |
        curl -sS --noproxy '*' --max-time 20 "$1://127.0.0.1:$SANDBOX_SMTP_PORT" \
            --cacert "$SANDBOX_DIR/smtp/cert.pem" --mail-from a@example.org --mail-rcpt "$2" \
            --upload-file - "${@:3}"
}

@test "Slurm and nvidia-smi agree on the nodes that were asked for" {
    run -0 sinfo --Node --noheader --partition=gpu --format='%N %T %f %G'
    [[ ${lines[0]} == 'cpu01 idle (null) (null)' ]]
    [[ ${lines[2]} == 'gpu02 idle (null) gpu:h100_3g.40gb:1,'*',gpu:h100:3' ]]
    [[ ${lines[3]} == 'gpu03 idle big gpu:h100:8' ]]
    [[ $(sinfo --noheader --partition=debug --format=%N) == 'gpu[01-02]' ]]
    [[ $(sandbox ssh gpu02 nvidia-smi -L | cut -c1-5 | xargs) == 'GPU 0 MIG MIG MIG GPU 1 GPU 2 GPU 3' ]]
    [[ $(sandbox ssh gpu03 nvidia-smi -q -x | wc -c) == 21[12]??? ]]
    [[ $(call_count all nvidia-smi) == 2 && $(call_count gpu02 -L) == 1 ]]
    run -2 smi gpu01 --bogus
}

@test "the XML is well formed and shows loads and processes" {
    sandbox load gpu02 1 97
    sandbox process gpu02 1 4321 2048 --name 'a<b'
    smi gpu02 -q -x | /usr/bin/python3 -c '
import sys, xml.etree.ElementTree as xml
for gpu in xml.parse(sys.stdin).iter("gpu"):
    print(*map(gpu.findtext, ("utilization/gpu_util", "fb_memory_usage/used", ".//process_name")))' >seen
    [[ $(head -n 3 seen) == $'N/A 0 MiB None\n97 % 2048 MiB a<b\n0 % 0 MiB None' ]]
}

@test "every fault changes what the node shows, and fix undoes it" {
    observe() {
        local home=$SANDBOX_DIR/nodes/gpu01
        PATH=$home/bin:$PATH sh -c 'nvidia-smi -L; echo $?; nvidia-smi -q -x; nvidia-smi nvlink -s
            nvidia-smi; dmesg; readlink "$0/sys" "$0/proc/mounts"; ls "$0/proc"' "$home" 2>&1 |
            grep -av '<timestamp>' | cksum
    }
    healthy=$(observe)
    faults=$(sandbox faults | sed '/^SSH:/,$d' | awk '/^  / { sub(/\[.*/, "", $1); print $1 }' |
        grep -vE '^(hang|slow|endless|holds-pipe|log-flood|no-smi)|=')
    [[ $(wc -l <<<"$faults") -gt 30 ]]
    for fault in $faults xid=48 exit=17 'reading=serial=1'; do
        echo "$fault"
        sandbox break gpu01 "$fault" 1
        [[ $(observe) != "$healthy" ]]
        sandbox fix gpu01
    done
    [[ $(observe) == "$healthy" ]]
}

@test "the load tests find their node over SSH and in a job, and show its faults" {
    sandbox break gpu01 wrong-results 2
    sandbox break gpu03 slow-gpu=50 1
    run -0 sandbox ssh gpu01 gpu_burn 0
    [[ $output == *$'GPU 1: OK\n\tGPU 2: FAULTY'* ]]
    run -205 sandbox ssh gpu01 "$SANDBOX_DIR/bin/dcgmi" diag -r 3 -j
    [[ $output == *"$(serial_of gpu01 2)"* && $output == *'memory elements on GPU 2'* ]]
    run -7 sandbox on gpu01 all_reduce_perf
    [[ $output == *'Out of bounds values : '[1-9]*' FAILED'* ]]

    sbatch --wait --nodelist=gpu03 --export=NONE --output=burn --wrap "$SANDBOX_DIR/bin/gpu_burn 0"
    grep -F '(50000 Gflop/s) - 500 (25000 Gflop/s)' burn
    [[ $(grep -c ': OK$' burn) == 8 ]]
}

@test "a lost GPU hides the others from -q -x, but not from -i INDEX" {
    uuid=$(smi gpu01 -L | sed -n 's/^GPU 3.*UUID: \(.*\))/\1/p')
    [[ $uuid == GPU-* && $(smi gpu01 -q -x -i "$uuid" | grep '<uuid>') == *"<uuid>$uuid</uuid>" ]]
    sandbox break gpu01 lost-reboot 1
    run -15 smi gpu01 -L
    [[ ${lines[1]} == 'Unable to determine the device handle for gpu 0000:3B:00.0: GPU is lost.  '* ]]
    run -15 smi gpu01 -q -x
    [[ ${#lines[@]} == 1 ]]
    run -0 smi gpu01 -q -x -i 3
    [[ $output == *"<uuid>$uuid</uuid>"* ]]
    run -255 smi gpu01 -q -x -i "$uuid"
    run -6 smi gpu01 -q -x -i 4
}

@test "a fault made with --once lasts for one probe" {
    sandbox break gpu01 no-driver --once
    run -9 smi gpu01 -L
    run -9 smi gpu01 -q -x
    run -0 smi gpu01 -L
    sandbox load gpu01 0 5
    run -0 smi gpu01 -L
}

@test "each SSH fault shows to OpenSSH" {
    fails_with() {
        sandbox break gpu01 "$1"
        run "-$2" sandbox ssh gpu01 -o ConnectTimeout="${4:-30}" nvidia-smi -q -x
        [[ $output == *"$3"* ]]
        sandbox fix gpu01
    }
    fails_with ssh-refused 255 'Connection refused'
    fails_with ssh-mute 255 'during banner exchange' 1
    fails_with ssh-cut 255 'closed'
    fails_with key-rejected 255 'Permission denied'
    fails_with host-key-changed 255 'HAS CHANGED'
    fails_with login-denied 1 'not available'
    for fault in tcsh banner adopted; do sandbox break gpu01 "$fault"; done
    run -0 sandbox ssh gpu01 'echo $version; nvidia-smi -L | wc -l; cat proc/self/cgroup'
    [[ $output == *'Quota: 91%'*tcsh*$'\n1\n'*/job_4711/* ]]
}

@test "calls hang, are slow, print without end and leave children" {
    sandbox break gpu01 hang-query
    sandbox break gpu01 holds-pipe
    run -124 sandbox on gpu01 timeout 0.3 nvidia-smi -q -x
    smi gpu01 -L >list 2>&1 3>&-
    [[ $(wc -l <list) == 4 ]]
    is_stuck gpu01
    sandbox break gpu02 slow=2
    run -124 sandbox on gpu02 timeout 1 nvidia-smi -L
    sandbox break gpu03 endless
    [[ $(smi gpu03 -L | head -c 5000000 | wc -c) == 5000000 ]]
}

@test "a flood of kernel lines keeps the fatal one at its start" {
    sandbox break gpu01 xid=79
    sandbox break gpu01 log-flood
    [[ $(sandbox on gpu01 dmesg | grep -c '): 13, ') == 1000000 ]]
    [[ $(sandbox on gpu01 dmesg | head -n 3) == *'): 79, '* ]]
}

@test "an unkillable hang outlives SIGKILL and ends with fix" {
    sandbox break gpu01 hang-unkillable
    sandbox ssh gpu01 nvidia-smi -L &>/dev/null 3>&- &
    wait_until 20 is_stuck gpu01
    pid=$(sandbox stuck gpu01 | head -n 1)
    wait_until 20 is_traced "$pid"
    kill -KILL "$pid"
    sleep 0.3
    kill -KILL "$pid"
    [[ $(sandbox stuck gpu01) == "$pid" ]]
    sandbox fix gpu01
    has_ended "$pid"
}

@test "kernel lines are stamped after all earlier ones, and within the uptime" {
    [[ $(node_file gpu01 uptime) == '172800.00 '* ]]
    sandbox break gpu01 xid=79 2 --age 1000
    sandbox break gpu01 sxid
    sandbox fix gpu01 ecc
    sandbox fix gpu01 sxid --keep-log
    run -0 sandbox on gpu01 dmesg
    [[ ${lines[2]} == '[172801.000000] NVRM: Xid (PCI:0000:5b:00): 79, '* ]]
    [[ ${lines[3]} == '[173803.000000] nvidia-nvswitch0: SXid '* ]]
    [[ $(node_file gpu01 uptime) == '173804.00 '* ]]
    boot=$(node_file gpu01 sys/kernel/random/boot_id)
    sandbox uptime gpu01 60
    [[ $(node_file gpu01 uptime) == '60.00 '* ]]
    [[ $(node_file gpu01 sys/kernel/random/boot_id) != "$boot" ]]
}

@test "scontrol reboot fixes what a real reboot fixes" {
    sandbox break gpu01 xid=79
    sandbox break gpu01 lost
    sandbox break gpu01 ecc --survives-reboot
    sandbox break gpu01 remap-failure
    boot=$(node_file gpu01 sys/kernel/random/boot_id)
    scontrol reboot ASAP nextstate=resume gpu01
    wait_until 60 node_is_not gpu01 DRAIN
    [[ $(node_file gpu01 sys/kernel/random/boot_id) != "$boot" ]]
    [[ $(sandbox status | grep ^gpu01) == *' ecc=2 remap-failure' ]]
    run -0 sandbox on gpu01 dmesg
    [[ -n $output && $output != *Xid* ]]
}

# bats test_tags=slurm
@test "Slurm has seen a reboot when the command returns, and does not see it twice" {
    sandbox reboot gpu01
    node_is gpu01 DOWN
    scontrol update nodename=gpu01 state=resume
    wait_until 60 node_is_not gpu01 NOT_RESPONDING
    [[ $(node_state gpu01) == IDLE ]]
    # With none, the next registration's boot time would at times be later than the last answer.
    uptime=$(grep -o ' Uptime=[0-9]*' "$SANDBOX_DIR/log/gpu01.log" | tail -n 1)
    ((${uptime#*=} >= 2 && ${uptime#*=} < 60))
}

@test "reset undoes jobs, drains, an invalid registration, mail and settings" {
    job=$(start_job gpu03 8)
    grep -qz '^CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7$' "/proc/$(job_pid "$job")/environ"
    scontrol update nodename=gpu02 state=drain reason='a [b:c]'
    [[ $(node_reason gpu02) == 'a [b:c]' ]]
    sandbox restart gpu01 --gpus 3
    wait_until 30 node_is gpu01 INVALID_REG
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
    send_mail smtp b@example.org
    config_set misc do_drain_nodes false
    sandbox break all ssh-refused
    sandbox freeze slurmctld
    sandbox reset
    [[ $(sinfo --noheader --format=%T) == idle && $(mail_count) == 0 ]]
    has_ended "$(job_pid "$job")"
    grep -x 'do_drain_nodes = true' "$GPU_CHECKER_CONFIG"
    sandbox ssh gpu01 true
}

@test "munged and slurmctld stop and return with their state" {
    scontrol update nodename=gpu02 state=drain reason=kept
    sandbox restart slurmctld
    sandbox stop munged
    run -1 scontrol show node gpu02
    sandbox start munged
    [[ $(node_reason gpu02) == kept ]]
}

@test "config_set replaces, adds and keeps other sections" {
    printf '[a]\nx = 1,\n  2\nxy = 3\n[b]\nx = 4\n' >"$GPU_CHECKER_CONFIG"
    config_set a x 'p\n&' z 5
    config_set c y 6
    config_unset b x
    [[ $(<"$GPU_CHECKER_CONFIG") == $'[a]\nz = 5\nx = p\\n&\nxy = 3\n[b]\n\n[c]\ny = 6' ]]
}

@test "the SMTP server does TLS and logins, refuses, stalls and stops" {
    sandbox smtp --tls starttls --login u:p --refuse no@example.org
    run -67 send_mail smtp b@example.org --ssl-reqd --user u:wrong
    run -55 send_mail smtp no@example.org --ssl-reqd --user u:p
    send_mail smtp b@example.org --ssl-reqd --user u:p
    sandbox smtp --tls smtps --login u:p
    send_mail smtps c@example.org --user u:p
    [[ $(sandbox mail --json | jq -s 'map(.envelope | .tls and .login) == [true, true]') == true ]]
    [[ $(mail_header Subject) == café && $(mail_body) == hello ]]
    [[ $(mail_recipients 1) == b@example.org ]]
    sandbox smtp --stall greeting
    run -28 send_mail smtp b@example.org --max-time 0.5
    sandbox stop smtp
    run -7 send_mail smtp b@example.org
}

@test "a second sandbox runs its hook, and down ends its processes and no others" {
    other() { sandbox --dir "$SANDBOX_DIR/other" "$@"; }
    printf '#!/bin/sh\ngrep state_dir "$GPU_CHECKER_CONFIG" >%s/seen\n%s\n' "$PWD" \
        'setsid nvidia-smi -L >/dev/null 2>&1 &' >program
    chmod +x program
    other up --quiet --nodes 1 --hook program --hook-interval 1 --owner $$
    [[ $(<seen) == "state_dir = $SANDBOX_DIR/other/nodes/gpu01/state" ]]
    other break gpu01 hang-unkillable
    has_stuck() { [[ -n $(other stuck gpu01) ]]; }
    wait_until 30 has_stuck
    mapfile -t pids < <(other stuck gpu01 && other status | awk '$2 == "pid" { print $3 }')
    pids+=("$(other on gpu01 sh -c 'sleep 600 >/dev/null 2>&1 3>&- & echo $!')")
    ((${#pids[@]} >= 5))
    other down
    has_ended "${pids[@]}"
    [[ ! -e $SANDBOX_DIR/other && $(node_state gpu01) == IDLE ]]
}

@test "a sandbox ends with its owner, and down copes without the supervisor" {
    service_pids() { sandbox --dir "$1" status | awk '$2 == "pid" { print $3 }'; }
    sleep 600 &>/dev/null 3>&- &
    owner=$!
    sandbox --dir "$SANDBOX_DIR/a" up --quiet --nodes 1 --owner "$owner"
    sandbox --dir "$SANDBOX_DIR/b" up --quiet --nodes 1 --owner $$
    mapfile -t pids < <(service_pids "$SANDBOX_DIR/a" && service_pids "$SANDBOX_DIR/b")
    supervisor=$(awk '/^PPid:/ { print $2 }' "/proc/${pids[5]}/status")
    kill -KILL "$owner" "$supervisor"
    wait_until 30 has_ended "$supervisor"
    sandbox --dir "$SANDBOX_DIR/b" down
    wait_until 30 has_ended "${pids[@]}"
    wait_until 30 test ! -e "$SANDBOX_DIR/a"
}

@test "mistakes are named and change nothing" {
    # A crash of Python exits with 1 too.
    refused() {
        run -1 sandbox "$@"
        [[ $output == 'sandbox: '* ]]
    }
    run -1 --separate-stderr sandbox break 'gpu[01,09]' lost
    [[ $stderr == *"no node 'gpu09'"* ]]
    run -1 sandbox break 'gpu[03,01]' lost 7
    [[ $output == *'gpu01 has no GPU 7'* ]]
    refused break gpu01 xid=x
    refused break gpu01 reading=no/such=1
    [[ $(sandbox status | grep -c ' -$') == 4 ]]
    mkdir "$SANDBOX_DIR/full"
    touch "$SANDBOX_DIR/full/file"
    refused --dir "$SANDBOX_DIR/full" up
    refused --dir "$SANDBOX_DIR/full" down
    [[ -e $SANDBOX_DIR/full/file ]]
}

@test "a helper that gets no answer does not look like one whose answer is nothing" {
    : >empty.conf
    for helper in drained_nodes 'node_reason gpu01' 'call_count all' mail_count 'files_in absent' \
        'nodes_where true' 'mails_with gpu01' 'events_of gpu01' 'serial_of gpu01 0'; do
        # shellcheck disable=SC2086 # It contains operands.
        SLURM_CONF=$PWD/empty.conf SANDBOX_DIR=$PWD/absent GPU_CHECKER=false \
            run -1 --separate-stderr $helper
        [[ $output == *"<${helper%% *}-failed>" ]]
    done
    SANDBOX_DIR=$PWD/absent run -1 stuck_calls_are 0 all
    run -1 has_ended ''
    run -1 has_ended $$
}
