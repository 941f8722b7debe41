# SPDX-License-Identifier: GPL-2.0-or-later
# gpu-checker ps, and leftovers in the sweep, with real jobs and real processes.
# shellcheck disable=SC2016,SC2154 # Shells expand the quoted words; others set $stderr and $started.

load helpers
load usage

setup_file() { sandbox_up --nodes 3 --mig gpu03; }

ps_json() {
    run -0 --separate-stderr gpu_checker ps --json "$@"
}

# bats test_tags=sanitize,slurm
@test "a job's process is listed with its GPU, user and job, the largest first" {
    one=$(start_job gpu01 1)
    two=$(start_job gpu03 1)
    sandbox process gpu01 2 "$(job_pid "$one")" 1000
    sandbox process gpu03 0 "$(job_pid "$two")" 9000 --mig-device 1
    ps_json
    expect '[.processes[] | [.node, .job, .user, .memory_mib, .gpu.index, .gpu.mig_device, .leftover]]' \
        "[[\"gpu03\",\"$two\",\"$(id -un)\",9000,0,1,false],[\"gpu01\",\"$one\",\"$(id -un)\",1000,2,null,false]]"
    expect '.processes[1] | [.pid, .command, .container, .pod, .gpu.model]' \
        "[$(job_pid "$one"),\"sleep 600\",null,null,\"NVIDIA H100 80GB HBM3\"]"
    ps_json --sort node
    expect '[.processes[].node]' '["gpu01","gpu03"]'
    ps_json --job "$one,999" --user "$(id -un)"
    expect '[.processes[].node]' '["gpu01"]'
    ps_json --user somebody-else
    expect .processes '[]'
    run -0 gpu_checker ps gpu03
    [[ ${#lines[@]} == 2 && ${lines[1]} =~ ^gpu03\ +0/1\ .*\ 9000\ .*\ $two\ +sleep\ 600$ ]]
}

@test "a claim of a job counts only on that job's node" {
    id=$(start_job gpu01 1)
    stray gpu01 0 400 SLURM_JOB_ID="$id"
    stray gpu02 0 300 SLURM_JOB_ID="$id"
    stray gpu01 1 200 SLURM_JOB_ID=99999
    stray gpu01 1 100 "OTHER=x"$'\n'"SLURM_JOB_ID=$id"
    ps_json
    expect '[.processes[] | [.job, .leftover]]' "[[\"$id\",false],[null,true],[null,true],[null,true]]"
}

@test "a claim of another user's job is not believed" {
    needs_root 'to start a process as another user'
    id=$(start_job gpu01 1)
    background setpriv --reuid 54321 env SLURM_JOB_ID="$id" sleep 600
    wait_until 10 runs "$started" sleep
    sandbox process gpu01 0 "$started" 100
    ps_json
    expect '.processes[] | [.user, .job, .leftover]' '["54321",null,true]'
}

# bats test_tags=slurm
@test "a job's process that has dropped its environment is still the job's" {
    id=$(sbatch --parsable --nodelist=gpu01 --gres=gpu:1 --output=/dev/null \
        --wrap "env -i /bin/sleep 600 & echo \$! >'$PWD/pid'; wait")
    wait_until 30 test -s pid
    wait_until 10 runs "$(<pid)" sleep
    sandbox process gpu01 0 "$(<pid)" 100
    ps_json
    expect '.processes[] | [.job, .leftover]' "[\"$id\",false]"
}

# bats test_tags=slurm
@test "the process of a job that is completing is no leftover" {
    id=$(sbatch --parsable --nodelist=gpu01 --gres=gpu:1 --output=/dev/null --wrap 'exec sleep 600')
    state_is() { [[ $(squeue --noheader --jobs="$id" --format=%T) == "$1" ]]; }
    wait_until 30 state_is RUNNING
    stray gpu01 0 100 SLURM_JOB_ID="$id"
    # While slurmd does not answer, the job cannot finish.
    sandbox freeze gpu01
    scancel "$id"
    wait_until 30 state_is COMPLETING
    ps_json gpu01
    expect '.processes[] | [.job, .leftover]' "[\"$id\",false]"
    sandbox thaw gpu01
    queue_is_empty() { [[ -z $(squeue --noheader || no_answer) ]]; }
    wait_until 60 queue_is_empty
    ps_json gpu01
    expect '.processes[] | [.job, .leftover]' '[null,true]'
}

# bats test_tags=sanitize
@test "a leftover is a warning and lives on; daemons, graphics and ended processes are not leftovers" {
    stray gpu01 1 500
    leftover=$started
    config_set probe daemons site-agent
    for name in /usr/bin/nv-hostengine nvidia-cuda-mps-server /opt/site-agent; do
        background sleep 600
        sandbox process gpu02 0 "$started" 30 --name "$name"
    done
    background sleep 600
    sandbox process gpu02 1 "$started" 20 --type G
    sandbox process gpu02 2 4194305 10
    run -0 --separate-stderr gpu_checker sweep --json
    expect '[.nodes[] | [.result, .findings[].code]]' '[["warning","leftover-process"],["ok"],["ok"]]'
    [[ $output == *"pid $leftover of $(id -un)"* && -z $(drained_nodes) ]]
    ps_json gpu02
    expect '[.processes[].leftover] | [length, any]' '[5,false]'
    expect '.processes[-1] | [.trace, .user, .job]' '["vanished",null,null]'
    kill -0 "$leftover"
}

@test "no environment leaves the node, and no command line is saved or mailed" {
    background env TOKEN=hush-variable sh -c 'read -r _ <"$0"' "$SANDBOX_DIR/run/never" hush-argument $'a\e[2J\nb'
    wait_until 10 runs "$started" sh
    sandbox process gpu01 0 "$started" 100 --name 'python hush-title'
    sandbox break gpu01 remap-failure 1
    config_set probe transport command command "sh -c '$TOP_SRCDIR/contrib/sandbox/sandbox on {node} sh -s | tee -a $PWD/wire'"
    run -0 gpu_checker sweep
    run -0 gpu_checker history --evidence gpu01
    [[ $output == *"$started uid $EUID"* && $(mail_count) == 1 ]]
    run -1 grep -rla hush wire "$SANDBOX_DIR"/{state,logs,mail}
    run -0 gpu_checker ps -v gpu01
    [[ $output == *'hush-argument a\x1b[2J b'* ]]
    grep -aq hush-argument wire
    run -1 grep -a hush-variable wire
}

@test "an enormous command line is cut, and a node that is unreachable affects no other" {
    word=$(printf '%0100000d' 0)
    background sh -c 'read -r _ <"$0"' "$SANDBOX_DIR/run/never" "$word" "$word" "$word"
    sandbox process gpu01 0 "$started" 100
    sandbox break gpu02 ssh-refused
    ps_json
    expect '[.processes[].command | length | . > 900 and . < 1100]' '[true]'
    expect '[.problems[].node]' '["gpu02"]'
    [[ $stderr == *"gpu02: "*refused* ]]
    no_processes=$(gpu_checker ps gpu03)
    run -3 gpu_checker ps gpu02
    [[ $output == *gpu02*refused* && $output != *"$no_processes"* ]]
}

@test "the processes of the GPUs beside a lost one are listed" {
    stray gpu01 2 100
    sandbox break gpu01 lost 1
    ps_json gpu01
    expect '[.processes[] | [.pid, .user]]' "[[$started,\"$(id -un)\"]]"
}

# bats test_tags=sanitize
@test "--local needs no Slurm and no configuration, and --watch shows the GPUs" {
    stray gpu01 3 40000 SLURM_JOB_ID=7
    sandbox load gpu01 3 88
    alone=(env -i PATH="$SANDBOX_DIR/nodes/gpu01/bin:$PATH" SLURM_CONF=/nonexistent
        ASAN_OPTIONS="${ASAN_OPTIONS-}" UBSAN_OPTIONS="${UBSAN_OPTIONS-}" "$GPU_CHECKER" ps --local)
    run -0 --separate-stderr "${alone[@]}" --json
    expect '.processes[] | [.user, .job, .leftover]' "[\"$(id -un)\",null,false]"
    [[ -z $stderr ]]
    run -0 "${alone[@]}" --watch --interval 1 --count 2
    [[ $(grep -cE ' 88% +40000/81559 +\[#####\.{5}\]$' <<<"$output") == 2 ]]
}

@test "--watch shows each MIG device, and the memory controller and the video engines" {
    background sleep 600
    sandbox process gpu03 0 "$started" 5000 --mig-device 1
    sandbox load gpu03 1 41 --engine memory
    sandbox load gpu03 1 73 --engine decoder
    run -0 gpu_checker ps --watch --count 1 gpu03
    [[ ${lines[1]} =~ MEM-CONTROLLER\ +VIDEO\ +LOAD ]]
    [[ ${lines[3]} =~ ^gpu03\ +0/0\ .*\ 0/40000 && ${lines[4]} =~ ^gpu03\ +0/1\ .*\ 5000/20000 ]]
    [[ ${lines[6]} =~ ^gpu03\ +1\ .*\ 41%\ +73%\ +0%\  ]]
}

@test "an ordinary user sees whose a process is, and not its environment" {
    needs_root 'to start a process as another user'
    id=$(start_job gpu01 1)
    sandbox process gpu01 0 "$(job_pid "$id")" 100
    place=$(mktemp -d /tmp/gpu-checker-user.XXXXXX)
    cp "$GPU_CHECKER" "$place"
    for call in -L '-q -x' 'nvlink -s'; do
        # shellcheck disable=SC2086
        "$SANDBOX_DIR/nodes/gpu01/bin/nvidia-smi" $call >"$place/$call"
    done
    printf '#!/bin/sh\nexec cat "%s/$*"\n' "$place" >"$place/nvidia-smi"
    chmod -R a+rx "$place"
    run --separate-stderr setpriv --reuid 54321 env -i -C "$place" PATH="$place:/usr/bin:/bin" \
        SLURM_CONF=/nonexistent ./gpu-checker ps --local --json
    rm -r "$place"
    ((status == 0))
    expect '.processes[] | [.user, .command, .job, .leftover]' '["root","sleep 600",null,false]'
}

@test "bad usage is refused" {
    for words in '--local gpu01' '--sort size' '--watch --json' '--interval 0' gpu99; do
        # shellcheck disable=SC2086
        run -3 gpu_checker ps $words
        [[ $output == 'gpu-checker: '* ]]
    done
}

@test "every awk and shell traces alike" {
    id=$(start_job gpu01 1)
    sandbox process gpu01 0 "$(job_pid "$id")" 200
    stray gpu01 1 100
    for pair in mawk:bash original-awk:dash busybox:busybox; do
        command -v "${pair%:*}" || skip "${pair%:*} is not installed"
        mkdir "${pair%:*}"
        ln -s "$(command -v "${pair%:*}")" "${pair%:*}/awk"
        ln -s "$(command -v "${pair#*:}")" "${pair%:*}/sh"
        config_set probe transport command \
            command "env PATH=$PWD/${pair%:*}:$SANDBOX_DIR/nodes/gpu01/bin sh -s"
        ps_json gpu01
        expect '[.processes[] | [.job, .leftover]]' "[[\"$id\",false],[null,true]]"
        expect '[.processes[].command | . == "sleep 600"] | all' true
    done
}

# bats test_tags=sanitize
@test "thousands of processes leave a node ok, and ps says how many it left out" {
    awk '/<processes>/ { print; for (pid = 5000000; pid < 5003000; pid++)
            printf "<process_info>\n<pid>%d</pid>\n<type>C</type>\n</process_info>\n", pid
        next } { print }' "$SANDBOX_DIR/nodes/gpu01/smi/query" >query
    sandbox load gpu01 0 1
    cp query "$SANDBOX_DIR/nodes/gpu01/smi/query"
    run -0 gpu_checker check gpu01
    ps_json gpu01
    expect '.processes | length' 1024
    [[ $stderr == *'10976 more processes are not listed'* ]]
}
