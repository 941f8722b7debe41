#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each input at and over its limit, with little memory and time.
# shellcheck disable=SC2154 # bats sets stderr.

load helpers

setup() {
    sandbox_reset
    server=''
}

teardown() {
    [[ -z $server ]] || kill "$server"
    sandbox_report | cut -c -500
}

# capped STATUS MEBIBYTES ARGUMENT...: runs gpu-checker. The memory limit applies to each of its processes.
capped() {
    local cap=(prlimit "--data=$(($2 << 20))")
    # AddressSanitizer reserves terabytes.
    if grep -q __asan_init "$GPU_CHECKER"; then cap=(); fi
    run "-$1" --separate-stderr timeout 60 "${cap[@]}" "$GPU_CHECKER" "${@:3}"
}

# repeat TEXT COUNT: with no line ends.
repeat() {
    yes "$1" | head -n "$2" | tr -d '\n'
}

# with_section NAME STATUS [EVIDENCE]: prints gpu01's evidence with stdin in place of that section.
with_section() {
    [[ -e healthy ]] || gpu_checker probe gpu01 >healthy
    awk -v name="$1" '$1 == "section" { out = $2 == name } !out && $0 != "end"' "${3:-healthy}"
    echo "section $1 done $2 1"
    awk '{ print "| " $0 }'
    echo end
}

# with_smi CALL COMMAND: on gpu01 and gpu02, the command answers that call of nvidia-smi.
with_smi() {
    cat >smi <<END
#!/bin/sh
case "\$GPU_CHECKER_SYSROOT \$*" in
*/gpu0[12]' $1') $2 ;;
*) exec nvidia-smi "\$@" ;;
esac
END
    chmod +x smi
    config_set probe nvidia_smi "$PWD/smi"
}

results() {
    jq -r '[.nodes[].result] | join(" ")' <<<"$output"
}

# bats test_tags=sanitize
@test "a node's output: over 8 MiB it is unknown, or keeps the fault already seen" {
    sandbox break gpu01 endless
    sandbox break 'gpu[02-03]' endless-query
    sandbox break gpu03 missing
    capped 0 128 sweep --json
    [[ $(results) == 'unknown unknown faulty ok' && $(drained_nodes) == gpu03 ]]
    [[ $(jq -r '.nodes[0, 1].why' <<<"$output" | grep -c 'over the limit of 8 MiB') == 2 ]]
}

@test "a node's output: one endless line, of NULs or on standard error" {
    with_smi -L 'exec cat /dev/zero'
    capped 3 128 check --json
    [[ $(results) == 'unknown unknown ok ok' && $output == *'over the limit of 8 MiB'* ]]
    config_set probe transport command command "sh -c 'exec cat /dev/zero >&2' {node}"
    capped 3 64 check gpu01
    [[ $output == *'over the limit of 8 MiB'* ]]
}

@test "a node's output: over the limit in a later call, it is unknown too" {
    with_smi 'nvlink -s' 'exec yes'
    capped 3 128 check --json
    [[ $(results) == 'unknown unknown ok ok' && $output == *'over the limit of 8 MiB'* ]]
}

@test "a node's output: just within the limit, the worst bytes are saved and judged again" {
    with_smi 'nvlink -s' 'head -c 8000000 /dev/zero'
    (ulimit -t 60 && gpu_checker probe gpu01 >saved)
    [[ $(wc -c <saved) -gt 32000000 ]]
    capped 0 256 check --from saved
}

@test "a job's flood of kernel lines takes no node over a limit, and hides no fault" {
    sandbox break gpu01 xid=79
    sandbox break gpu01 log-flood
    sandbox break gpu02 log-flood
    capped 2 64 check --json
    [[ $(results) == 'faulty ok ok ok' ]]
}

# bats test_tags=sanitize
@test "XML: over a depth of 32 the node is unknown, and entities are never expanded" {
    { echo '<nvidia_smi_log>' && repeat '<a>' 2000000; } | with_section xml 0 >deep
    capped 3 96 check --from deep
    [[ $output == *unknown*'nested deeper than the limit of 32'* ]]
    {
        echo '<!DOCTYPE a [<!ENTITY e0 "text">'
        for i in {1..30}; do echo "<!ENTITY e$i \"&e$((i - 1));&e$((i - 1));\">"; done
        echo ']><nvidia_smi_log>&e30;</nvidia_smi_log>'
    } | with_section xml 0 >entities
    capped 3 32 check --from entities
    [[ $output == *unknown*'cannot be read'* ]]
}

@test "XML: 8 MB of attributes, names or documents" {
    { echo '<nvidia_smi_log><gpu' && seq -f 'a%.0f=""' 700000 && echo '>'; } |
        with_section xml 0 >attributes
    { echo '<nvidia_smi_log>' && seq -f '<a%.0f/>' 700000; } | with_section xml 0 >names
    repeat '<nvidia_smi_log>' 500000 | with_section xml 0 >documents
    for file in attributes names documents; do
        capped 3 256 check --from "$file"
        [[ $output == *unknown*'cannot be read'* ]]
    done
}

# bats test_tags=sanitize
@test "GPUs: over 256 the node is unknown" {
    seq -f 'GPU %.0f: A (UUID: GPU-1)' 0 255 | with_section list 0 >most
    capped 3 32 check --from most --gpus 256 --json
    [[ $output == *'"found": 256,'* && $output != *'the limit'* ]]
    seq -f 'GPU %.0f: A (UUID: GPU-1)' 0 250000 | with_section list 0 >listed
    { echo '<nvidia_smi_log>' && repeat '<gpu/>' 1000000; } | with_section xml 0 >elements
    for file in listed elements; do
        capped 3 96 check --from "$file" --gpus 300
        [[ $output == *unknown*'more GPUs than the limit of 256'* ]]
    done
}

@test "a line of millions of words costs no more than its size" {
    repeat 'a ' 4000000 | with_section check-site 1 >words
    capped 1 96 check --from words
    { printf cgroup= && repeat / 8000000; } | with_section host 0 >slashes
    capped 0 96 check --from slashes
}

# bats test_tags=sanitize
@test "the kernel log: over 4096 distinct events the faults seen stay, and the gap is reported" {
    {
        echo 'NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.'
        seq -f 'NVRM: Xid (PCI:%.0f:00:00): 154, changed from 0x1 to 0x0 (None)' 100000
    } | with_section kernel 0 >events
    capped 2 96 check --from events --json
    [[ $output == *gpu-off-bus*'too many distinct events'* ]]
}

# bats test_tags=sanitize
@test "saved evidence: 64 MiB, 1024 sections and 10000 severities" {
    capped 3 192 check --from /dev/zero
    [[ $stderr == *'/dev/zero: over the limit of 64 MiB' ]]
    { echo 'gpu-checker-evidence 1' && seq -f 'section s%.0f done 0 1' 500000; } >sections
    capped 3 96 check --from sections
    [[ $stderr == *'line 1026: over the limit of 1024 sections' ]]
    { echo 'gpu-checker-evidence 1' && seq -f 'severity xid.%.0f note' 500000; } >severities
    capped 3 96 check --from severities
    [[ $stderr == *'over the limit of 10000 severities' ]]
}

# bats test_tags=sanitize
@test "the configuration: 1 MiB, 10000 names of 200 bytes, and what references expand to" {
    capped 3 32 -c /dev/zero check
    [[ $stderr == *'/dev/zero: over the limit of 1 MiB'* ]]
    seq -f '[s%.0f]' 100000 >names.ini
    capped 3 32 -c names.ini check
    [[ $stderr == *'names.ini:10001: the file has over 10000 sections and keys' ]]
    { echo '[ssh]' && repeat k 1000000 && echo '= 1'; } >long.ini
    capped 3 32 -c long.ini check
    [[ $stderr == *'long.ini:2: the name is over 200 bytes long' ]]
    {
        printf '[ssh]\nuser = %%(k8)s\n[DEFAULT]\nk0 = %s\n' "$(repeat x 1000)"
        for i in {1..8}; do echo "k$i = $(repeat "%(k$((i - 1)))s" 100)"; done
    } >references.ini
    capped 3 64 -c references.ini check
    [[ $stderr == *'references.ini:2: '*'expand to too much text' ]]
}

# bats test_tags=sanitize
@test "a host list: 200000 names, and 65536 in one range" {
    for list in 'n[1-65537]' 'n[1-999999999]' 'a[1-9999]b[1-9999]c[1-9999]d[1-9999]e[1-9999]'; do
        capped 3 64 check "$list"
        [[ $stderr == *'over the limit of 200000 names, or 65536 in one range' ]]
    done
    config_set nodes exclude_nodes 'a[1-50000],b[1-50000],c[1-50000],d[1-49999],gpu02'
    capped 0 96 check --json
    [[ $(results) == 'ok ok ok' && $output != *gpu02* ]]
    config_set nodes exclude_nodes 'a[1-50000],b[1-50000],c[1-50000],d[1-50000],gpu02'
    capped 3 32 check
    [[ $stderr == *exclude_nodes*'over the limit of 200000 names'* ]]
}

@test "a host list: a name of 255 bytes" {
    config_set nodes exclude_nodes "$(repeat n 2000)[1-65536]"
    capped 3 64 check
    [[ $stderr == *exclude_nodes*'over the limit'* ]]
}

# serve_endlessly OPENING FILLING: a server on loopback, whose port is then in the file "port".
serve_endlessly() {
    [[ -z $server ]] || kill "$server"
    rm -f port
    python3 - "$@" &>/dev/null 3>&- <<'END' &
import contextlib, pathlib, socket, sys
opening, filling = (text.encode() for text in sys.argv[1:])
listener = socket.create_server(("127.0.0.1", 0))
listener.settimeout(120)
pathlib.Path("port").write_text(str(listener.getsockname()[1]))
while True:
    with listener.accept()[0] as client, contextlib.suppress(OSError):
        client.sendall(opening)
        while True:
            client.sendall(filling * 10000)
END
    server=$!
    wait_until 30 test -s port
}

# bats test_tags=sanitize
@test "an HTTP reply: over 1 MiB, or with endless headers, it fails and the mail still goes" {
    export no_proxy=127.0.0.1
    sandbox break gpu01 missing
    serve_endlessly $'HTTP/1.1 200 OK\r\n\r\n' x
    config_set report webhook_url "http://127.0.0.1:$(<port)/"
    capped 3 96 sweep
    [[ $stderr == *'the reply is over 1048576 bytes; the notice is kept'* && $(mail_count) == 1 ]]
    serve_endlessly $'HTTP/1.1 200 OK\r\n' $'A: b\r\n'
    config_set report webhook_url "http://127.0.0.1:$(<port)/"
    config_set email smtp_timeout_s 5
    capped 3 96 sweep
    [[ $stderr == *webhook*'the notice is kept'* && ${stderr,,} != *'out of memory'* ]]
}

# bats test_tags=sanitize
@test "an SMTP reply: an endless one fails, and the notice is kept" {
    cp -p "$GPU_CHECKER_CONFIG" usual.ini
    sandbox break gpu01 missing
    serve_endlessly '' $'220-Welcome\r\n'
    config_set email smtp_port "$(<port)" smtp_timeout_s 5
    capped 3 96 sweep
    [[ $stderr == *'mail server'*'the notice is kept'* && ${stderr,,} != *'out of memory'* ]]
    capped 0 96 -c usual.ini sweep
    [[ $(mail_body) == *gpu01* ]]
}
