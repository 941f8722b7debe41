# SPDX-License-Identifier: GPL-2.0-or-later
# What the integration tests share. A .bats file has one sandbox, and each test
# finds it as new:
#
#     load helpers
#     setup_file() { sandbox_up --nodes 6; }    # Optional: other options.
#
# A file with its own setup, teardown or teardown_file calls sandbox_reset,
# sandbox_report or sandbox_down from it.
#
# A test must be able to fail. Bash ignores the exit status in [[ $(command) ... ]], so
# a helper that prints an answer ends in `|| no_answer`. Give `run` the exact status.
# Say what the output must contain, since a match for absent words passes as soon as
# the message is reworded.

bats_require_minimum_version 1.5.0

TOP_SRCDIR=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
: "${GPU_CHECKER:=$TOP_SRCDIR/gpu-checker}"
: "${GPU_CHECKER_HOOK:=$GPU_CHECKER-hook}"
export GPU_CHECKER GPU_CHECKER_HOOK

setup_file() { sandbox_up --nodes 4; }
teardown_file() { sandbox_down; }
setup() { sandbox_reset; }
teardown() { sandbox_report; }

# Fails, and prints a word that is not empty, not a number and no node's name.
no_answer() {
    echo "<${FUNCNAME[1]}-failed>"
    return 1
}

# exits STATUS COMMAND...: as `run -STATUS`, but in this shell and with its output left alone.
exits() {
    local status=0
    "${@:2}" || status=$?
    ((status != $1)) || return 0
    echo "exit status $status, and not $1: ${*:2}" >&2
    return 1
}

# skip_file REASON: for setup_file, where bats 1.8 takes skip for a failure. Return after it,
# and begin setup with skip_with_file.
skip_file() { export FILE_SKIPPED=$1; }
skip_with_file() { [[ -z ${FILE_SKIPPED-} ]] || skip "$FILE_SKIPPED"; }

# needs_root WHAT-FOR
needs_root() {
    ((EUID == 0)) || skip "it needs root, $1"
}

# The sandbox

# The commands that need a process of their own get one. The rest go to sandbox-forker.py.
sandbox() {
    case $1 in
    -* | up | down | on | ssh) "$TOP_SRCDIR/contrib/sandbox/sandbox" "$@" ;;
    *) forked_sandbox "$@" ;;
    esac
}

forked_sandbox() (
    call=$SANDBOX_DIR/run/call-$BASHPID-$RANDOM
    mkfifo "$call" || exit
    exec 8<>"$call" 9<>"$SANDBOX_DIR/run/forker"
    printf '%s\0' "$@" >"$call.args"
    echo "$call" >&9
    read -r -t 120 -u 8 status || exit
    [[ ! -s $call.out ]] || cat "$call.out"
    [[ ! -s $call.err ]] || cat "$call.err" >&2
    exit "$status"
)

# sandbox_up [OPTION...]: the options are those of `sandbox up`.
sandbox_up() {
    local exports
    # Not under bats's own folder, whose path may be too long for a socket.
    SANDBOX_DIR=$(mktemp -d /tmp/gpu-checker-test.XXXXXX)
    export SANDBOX_DIR
    sandbox up --quiet --owner $$ "$@" || return
    mkfifo "$SANDBOX_DIR/run/forker"
    PYTHONPATH=$TOP_SRCDIR/contrib/sandbox /usr/bin/python3 \
        "$TOP_SRCDIR/tests/integration/sandbox-forker.py" "$SANDBOX_DIR/run/forker" &>/dev/null 3>&- &
    disown
    exports=$(sandbox env) || return
    eval "$exports"
    unset SSH_AUTH_SOCK
}

# forget_marks_of STATE_DIR: a sweep whose store has failed keeps what it has reported elsewhere.
forget_marks_of() {
    rm -rf /dev/shm/gpu-checker-*-"$(printf %s "$1" | sha256sum | head -c 16)"
}

forget_marks() {
    forget_marks_of "${SANDBOX_DIR-}/state"
}

sandbox_down() {
    forget_marks
    [[ ! -e ${SANDBOX_DIR-}/sandbox.json ]] || sandbox down
}

# Also moves to an empty folder, where job output and stray files do no harm.
sandbox_reset() {
    if [[ -e $SANDBOX_DIR/used ]]; then
        forget_marks
        sandbox reset || return
    fi
    : >"$SANDBOX_DIR/used"
    cd "$BATS_TEST_TMPDIR" || return
}

# Prints what helps to understand a test that has failed.
sandbox_report() {
    [[ -z ${BATS_TEST_COMPLETED-}${BATS_TEST_SKIPPED-} ]] || return 0
    printf '%s\n' "--- last output" "${output-}" "${stderr-}" "--- nodes"
    timeout 2 sinfo --Node --noheader --format='%N %T %E' || true
    tail -n 15 "$SANDBOX_DIR"/logs/*.log 2>/dev/null || true
}

# gpu-checker

gpu_checker() {
    "$GPU_CHECKER" "$@"
}

# shifted SPAN ARGUMENT...: runs gpu-checker with its calendar moved, as by +25h or -60.
shifted() (
    # faketime names these by its process id, and fails if a killed process with that id left them.
    rm -f /dev/shm/{faketime_shm,sem.faketime_sem}_"$BASHPID"
    # If ASan's allocator reads the clock, it and faketime wait for each other.
    ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0:allocator_release_to_os_interval_ms=-1 \
        FAKETIME_DONT_FAKE_MONOTONIC=1 exec faketime -f "$1" "$GPU_CHECKER" "${@:2}"
)

# hook NODE: runs the hook once, as that node's slurmd would.
hook() {
    sandbox on "$1" "$GPU_CHECKER_HOOK"
}

# run_json STATUS ARGUMENT...: runs gpu-checker with --json, which must exit so.
# The document is left in result.json for the three below, and its errors in $stderr.
run_json() {
    run "-$1" --separate-stderr gpu_checker "${@:2}" --json || return
    jq -ces 'select(map(.version) == [1])[]' <<<"$output" >result.json || return
    output=$(<result.json)
    [[ -n $output ]]
}

# node_json NODE FILTER: what a jq filter makes of the node's entry.
node_json() {
    jq -r --arg name "$1" ".nodes[] | select(.name == \$name) | $2" result.json
}

# nodes_where FILTER: the names of the entries that it accepts, on one line.
nodes_where() {
    jq -er "[.nodes[] | select($1) | .name] | sort | join(\" \")" result.json || no_answer
}

# has_verdict NODE "RESULT CODE..." [TEXT]: exactly that result and those findings,
# and TEXT in the explanation or in a finding's message.
has_verdict() {
    local verdict words
    { read -r verdict && words=$(cat); } < <(node_json "$1" \
        '([.result, .findings[].code] | join(" ")), .why, .findings[].message') || return
    [[ $verdict != "$2" || $words != *"${3-}"* ]] || return 0
    echo "$1 is '$verdict' ($words), and not '$2' (${3-})" >&2
    return 1
}

# expect_verdicts STATUS COMMAND...: reads rows of "FAULT... | RESULT CODE... | TEXT".
# Each row's faults go to GPU 1 of the next node, and one run judges them all.
expect_verdicts() {
    local nodes rows row faults fault verdict text wrong=0
    mapfile -t nodes < <(jq -r '.nodes[].name' "$SANDBOX_DIR/sandbox.json")
    mapfile -t rows < <(sed 's/ *| */|/g')
    ((${#rows[@]} > 0)) || return
    for row in "${!rows[@]}"; do
        read -ra faults <<<"${rows[row]%%|*}"
        for fault in "${faults[@]}"; do
            sandbox break "${nodes[row]}" "$fault" 1 || return
        done
    done
    run_json "$@" || return
    for row in "${!rows[@]}"; do
        IFS='|' read -r _ verdict text <<<"${rows[row]}"
        has_verdict "${nodes[row]}" "$verdict" "$text" || wrong=1
    done
    return "$wrong"
}

# hooks NODE...: runs their hooks at once, and gathers the answers in result.json.
# Each must exit 0, well before Slurm would end it.
hooks() {
    local node pid pids=()
    for node; do
        sandbox on "$node" timeout 55 "$GPU_CHECKER_HOOK" --json >"$node.json" 3>&- &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid" || return; done
    jq -cs '{nodes: map(.nodes[])}' "${@/%/.json}" >result.json
}

# config_set SECTION KEY VALUE [KEY VALUE...]
config_set() {
    local section=$1
    shift
    while (($#)); do
        config_edit "$section" "$1" "$1 = $2" || return
        shift 2
    done
}

# config_unset SECTION KEY
config_unset() {
    config_edit "$1" "$2" ''
}

# config_edit SECTION KEY LINE: LINE replaces the key and its continuations.
config_edit() {
    local draft=$GPU_CHECKER_CONFIG.new
    cp -p "$GPU_CHECKER_CONFIG" "$draft"
    HEADER="[$1]" KEY=$2 LINE=$3 awk '
        function put() { if (ENVIRON["LINE"] != "") print ENVIRON["LINE"] }
        dropping && /^[ \t]/ { next }
        { dropping = 0; key = $0; sub(/ *[=:].*/, "", key) }
        /^\[/ { inside = $0 == ENVIRON["HEADER"] }
        inside && key == ENVIRON["KEY"] { dropping = 1; next }
        { print }
        inside && !found { found = 1; put() }
        END { if (!found) { print "\n" ENVIRON["HEADER"]; put() } }
    ' "$GPU_CHECKER_CONFIG" >"$draft" && mv "$draft" "$GPU_CHECKER_CONFIG"
}

# Slurm

# slurm_conf_set LINE...: each replaces the line with its key. Slurm has yet to read them.
slurm_conf_set() {
    local line
    for line; do
        sed -i "/^${line%%=*}=/d" "$SLURM_CONF"
        echo "$line" >>"$SLURM_CONF"
    done
}

# reconfigure LINE...: from Slurm 23.11, each node is then UNKNOWN until it has registered again.
reconfigure() {
    local node
    slurm_conf_set "$@"
    scontrol reconfigure
    for node in $(jq -r '.nodes[].name' "$SANDBOX_DIR/sandbox.json"); do
        wait_until 60 node_is_not "$node" UNKNOWN || return
    done
}

# node_state NODE: the state as scontrol spells it, such as IDLE+DRAIN.
node_state() {
    scontrol show node "$1" | sed -n 's/^ *State=\([^ ]*\).*/\1/p'
}

# node_reason NODE: the reason without its author and time, or nothing.
node_reason() (
    set -o pipefail
    scontrol show node "$1" | sed -n 's/ \[[^][]*@[^][]*\]$//; s/^ *Reason=//p' || no_answer
)

# node_is NODE FLAG and node_is_not NODE FLAG both fail if Slurm is silent.
node_is() {
    [[ +$(node_state "$1")+ == *"+$2+"* ]]
}

node_is_not() {
    local state
    state=$(node_state "$1")
    [[ -n $state && +$state+ != *"+$2+"* ]]
}

# drained_nodes: their names on one line, separated by spaces.
drained_nodes() (
    set -o pipefail
    sinfo --all --Node --noheader --states=drain --format=%N | sort -u | xargs || no_answer
)

# start_job NODE GPUS [SBATCH-OPTION...]: prints the job's id once it runs.
start_job() {
    local id
    id=$(sbatch --parsable --nodelist="$1" --gres="gpu:$2" "${@:3}" \
        --output=/dev/null --wrap "echo \$\$ >'$BATS_TEST_TMPDIR'/job-\$SLURM_JOB_ID.pid
                                   exec sleep 600") || return
    wait_until 30 test -s "$BATS_TEST_TMPDIR/job-$id.pid" && echo "$id"
}

# job_is STATE ID
job_is() { [[ $(squeue --noheader --states=all --jobs="$2" --format=%T | sort -u) == "$1" ]]; }

# job_pid ID: the process of a job from start_job, for `sandbox process`.
job_pid() {
    cat "$BATS_TEST_TMPDIR/job-$1.pid"
}

# Nodes

# call_count NODES [TEXT]: how many calls of the stand-ins contain TEXT, such as -L.
call_count() {
    local calls
    calls=$(sandbox calls "$1") || no_answer || return
    printf %s "$calls" | grep -cF -e "${2-}" || (($? == 1))
}

# stuck_calls_are COUNT NODES: that many calls of nvidia-smi have not ended.
stuck_calls_are() {
    local pids
    pids=$(sandbox stuck "$2") && (($(wc -w <<<"$pids") == $1))
}

# Processes and files

# has_ended PID...: a zombie counts as ended, since a container may have nobody to reap it.
has_ended() {
    local pid
    for pid in "${@:-none}"; do
        [[ $pid == [1-9]*([0-9]) ]] || return
        if grep -qs '^State:.[^Z]' "/proc/$pid/status"; then return 1; fi
    done
}

# files_in FOLDER...
files_in() {
    find "$@" ! -type d || no_answer
}

# Mail. NUMBER counts from 1; without it, the last message.

mail_count() (
    set -o pipefail
    find "$SANDBOX_DIR/mail" -name '*.eml' | wc -l || no_answer
)

# mail_json FILTER [NUMBER]
mail_json() {
    jq -er "$1" "$SANDBOX_DIR/mail/${2:-$(mail_count)}.json" || no_answer
}

# mail_header NAME [NUMBER]
mail_header() {
    mail_json ".headers[\"$1\"]" "${2-}"
}

# mail_body [NUMBER]
mail_body() {
    mail_json .body "${1-}"
}

# mail_recipients [NUMBER]: those that the server accepted, on one line.
mail_recipients() {
    mail_json '.envelope.to | join(" ")' "${1-}"
}

# Waiting

# wait_until SECONDS COMMAND...: fails, and says so, if it never succeeds.
wait_until() {
    local limit_s=$1 deadline=$((SECONDS + $1)) tries=0
    shift
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "still false after $limit_s s: $*" >&2
            return 1
        fi
        sleep "0.$((++tries < 5 ? tries : 5))"
    done
}
