# SPDX-License-Identifier: GPL-2.0-or-later
# The probe's script on its node: run by itself, short of processes, watched by users, and timed.
# shellcheck disable=SC2154,SC2016 # bats sets $output, and the quoted text is for other shells.

load helpers

# A stuck call is marked with its node's name, which no other suite should share.
setup_file() { sandbox_up --nodes 2 --prefix scr; }

# bats test_tags=sanitize
@test "probe --script runs in any sh with nothing else, and check --from judges its output" {
    env -i "$GPU_CHECKER" probe --script >probe.sh
    sandbox break scr02 xid=79 1
    for shell in dash bash 'busybox sh'; do
        # shellcheck disable=SC2086 # It may be two words.
        sandbox on scr01 $shell probe.sh >healthy
        run -0 env -i "$GPU_CHECKER" check --from healthy
        [[ $output == *'4 GPUs found'* ]]
    done
    run -2 gpu_checker check --from healthy --gpus 5
    sandbox ssh scr02 sh <probe.sh >broken
    run -2 gpu_checker check --from - <broken
    [[ $output == *'GPU 1 (0000:3b:00.0) fell off the bus'* ]]
    head -n 100 broken >part
    run -3 gpu_checker check --from part
    [[ $output == *'cut short'* ]]
    run -3 gpu_checker check --from probe.sh
    [[ $output == *'not evidence'* ]]
    run -3 gpu_checker probe --script scr01

    sandbox uptime scr01 100
    sandbox break scr01 no-driver
    sandbox on scr01 sh probe.sh >booting
    run -3 gpu_checker check --from booting
    [[ $output == *boot_grace_s* ]]
}

@test "a call that fails ends its step at once in every sh" {
    sandbox break scr01 lost 1
    sandbox break scr02 no-driver
    for shell in dash bash 'bash --posix' 'busybox sh'; do
        config_set probe transport command command \
            "$TOP_SRCDIR/contrib/sandbox/sandbox on {node} $shell -s"
        run_json 0 sweep --dry-run
        has_verdict scr01 'faulty gpu-lost'
        has_verdict scr02 'faulty driver-not-loaded'
    done
}

@test "a child that keeps the pipe open ends no step late, with any sh and awk" {
    config_set misc check_timeout_s 10
    # A long line makes mawk's buffer grow, and the next lines make it wait for all of that.
    config_set 'check site' command "printf '%200000s\\n' fine; seq 2000; nvidia-smi -L"
    config_set nodes partitions_to_check '' include_nodes scr01
    sandbox break scr01 holds-pipe
    on_node="$TOP_SRCDIR/contrib/sandbox/sandbox on {node}"
    filters_ended() { [[ $(grep -cE ' end (xml|table|check-site) done$' "$1") == 3 ]]; }
    for pair in mawk:dash mawk:bash mawk:busybox gawk:bash original-awk:dash busybox:busybox; do
        command -v "${pair%:*}" >/dev/null || skip "${pair%:*} is not installed"
        tools=$PWD/${pair/:/-}
        mkdir "$tools"
        ln -s "$(command -v "${pair%:*}")" "$tools/awk"
        ln -s "$(command -v "${pair#*:}")" "$tools/sh"
        config_set probe transport command command \
            "$on_node sh -c 'PATH=$tools:\$PATH; sh -s | tee $tools/out'"
        run_json 0 sweep --dry-run
        has_verdict scr01 ok
        wait_until 10 filters_ended "$tools/out"
    done
}

@test "the mark is in no command line and no environment" {
    strace -o /dev/null true || skip 'strace cannot trace here'
    config_set 'check site' command 'echo fine'
    config_set probe transport command command \
        "sh -c 'tee $PWD/script | $TOP_SRCDIR/contrib/sandbox/sandbox on {node} strace -f -v -s 99999 -e trace=execve -o $PWD/trace sh -s'"
    config_set nodes partitions_to_check '' include_nodes scr01
    sandbox process scr01 0 $$ 100
    run -0 gpu_checker sweep --dry-run
    mark=$(sed -n 's/^mark=//p' script)
    [[ ${#mark} == 36 && $(grep -cE 'execve\("[^"]*awk"' trace) -ge 6 ]]
    run -1 grep -F "$mark" trace
}

@test "a healthy node's probe starts no more than 23 processes, if it has no ports" {
    strace -o /dev/null true || skip 'strace cannot trace here'
    config_set probe transport command command \
        "$TOP_SRCDIR/contrib/sandbox/sandbox on {node} strace -f -e trace=none -o $PWD/trace dash -s"
    run -0 gpu_checker check scr01
    processes=$(grep -cE '[+]{3} (exited|killed)' trace)
    ((processes > 15 && processes <= 23))
}

@test "a shell that cannot fork, or is killed, is no hang" {
    strace -o /dev/null true || skip 'strace cannot trace here'
    config_set misc check_timeout_s 2
    config_set nodes partitions_to_check '' include_nodes scr01
    on_node="$TOP_SRCDIR/contrib/sandbox/sandbox on {node}"
    # dash starts a program with vfork, and its own subshells with clone.
    config_set probe transport command command \
        "$on_node strace -f -o /dev/null -e trace=vfork -e inject=vfork:error=EAGAIN dash -s"
    run_json 0 sweep
    has_verdict scr01 unknown 'no complete answer'

    printf '#!/bin/sh\nkill -s KILL "$PPID"\n' >smi
    chmod +x smi
    config_set probe nvidia_smi "$PWD/smi" command "$on_node sh -s"
    run_json 0 sweep
    has_verdict scr01 unknown 'no complete answer'
    [[ -z $(drained_nodes) ]]
}

@test "a call is timed on its node, so output that arrives late is not slow" {
    cat >late <<END
#!/bin/sh
"$TOP_SRCDIR/contrib/sandbox/sandbox" on scr01 sh -s | while IFS= read -r line; do
    case \$line in *' status list '*) sleep 2 ;; esac
    printf '%s\n' "\$line"
done
END
    config_set probe transport command command "sh $PWD/late"
    sandbox break scr01 slow=1
    gpu_checker probe scr01 | grep -E '^section list done 0 1[0-9]{3}$'
}
