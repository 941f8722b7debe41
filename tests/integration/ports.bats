# SPDX-License-Identifier: GPL-2.0-or-later
# InfiniBand and RoCE ports: what is learned of them, and the whole way of a dead one.
# shellcheck disable=SC2154,SC2016 # bats sets $output, and the quoted text is for other shells.

load helpers
load incidents

setup_file() { sandbox_up --nodes 6 --ports; }

learn() { sweep && sweep && sweep; }

# bats test_tags=sanitize
@test "with no history, a port is at most a warning" {
    expect_verdicts 0 sweep <<END
                                      | ok
port-down                             | warning port-never-up   | mlx5_1 port 1 (0000:37:00.0) is down
roce port-down                        | warning port-never-up   | 3 like ports
port-init                             | warning port-not-active | subnet manager
port-slow adapter-narrow              | warning port-slow adapter-narrow | 200 Gb/s
port-flap=90 port-errors narrow-slot  | ok
END
    sweep && sweep && sweep
    [[ -z $(drained_nodes) && $(mail_count) == 1 ]]
}

# bats test_tags=sanitize,slurm
@test "a dead port goes the whole way, and the node returns once it is up" {
    quick_resume reboot true
    config_set report metrics_file "$PWD/metrics"
    learn
    sandbox break gpu02 port-down 1
    sandbox reboot gpu02
    sweep
    did gpu02 skipped
    scontrol update nodename=gpu02 state=resume
    wait_until 60 is_back gpu02
    run_json 0 sweep
    has_verdict gpu02 'faulty port-down'
    [[ $(node_json gpu02 '.findings[0] | [.gpu, .part] | tojson') == '[null,{"name":"mlx5_1 port 1","pci":"0000:37:00.0"}]' ]]
    [[ $(node_reason gpu02) == 'InfiniBand port down at 0000:37:00.0 [gpu-checker:port-down]' ]]
    [[ $(mail_count) == 1 && $(mail_body) == *'mlx5_1 port 1 (0000:37:00.0) is down'* ]]
    grep 'node="gpu02",code="port-down",severity="fault"} 1' metrics
    gpu_checker status --html | grep -F 'mlx5_1 port 1 (0000:37:00.0) is down'
    gpu_checker status | grep -F '(mlx5_1 port 1)'
    gpu_checker history gpu02 | grep -E 'drained .*mlx5_1 port 1'
    run -2 gpu_checker check -v gpu02
    grep -E '^mlx5_1 port 1 +0000:37:00.0 +InfiniBand +down +- +yes' <<<"$output"
    run_json 2 check -v gpu02
    [[ $(node_json gpu02 '[.ports[] | select(.fabric).state] | join(",")') == up,down,up,up ]]
    gpu_checker probe gpu02 >probed
    gpu_checker history gpu02 --evidence >saved
    for file in probed saved; do
        run_json 2 check --from "$file"
        has_verdict gpu02 'faulty port-down'
    done
    run -3 gpu_checker resume gpu02

    sandbox break gpu02 port-down 2
    sweep
    [[ $(mail_count) == 2 && $(mail_header Subject) == *'new fault'*0000:57:00.0* ]]
    sandbox fix gpu02
    sandbox break gpu02 port-flap=5 1
    sweep
    did gpu02 'ok, resumed'
    [[ $(events_of gpu02) == 'drained,new fault,resumed' ]]
}

@test "a port is learned by sweeps alone, and a person's resume forgets it" {
    sweep && sweep
    run -0 gpu_checker sweep --dry-run
    run -0 gpu_checker check
    sandbox break gpu01 port-down 1
    sweep
    did gpu01 warning
    sandbox break gpu02 port-down 1
    sandbox break gpu03 adapter-gone 1
    sandbox break gpu04 adapters-moved
    scontrol update nodename=gpu05 state=drain reason=recabling
    sandbox break gpu05 port-down 1
    run_json 0 sweep
    has_verdict gpu03 'faulty adapter-missing' 'mlx5_1 port 1 (0000:37:00.0)'
    has_verdict gpu04 ok
    [[ $(drained_nodes) == 'gpu02 gpu03 gpu05' ]]
    undrain 'gpu[02,05]'
    run -0 gpu_checker resume --force gpu03
    sweep && sweep
    did gpu02 warning
    did gpu03 ok
    [[ -z $(drained_nodes) ]]
}

@test "the site's count makes a fault at first sight, for the hook too, which learns nothing" {
    for _ in 1 2 3; do hooks gpu01; done
    sandbox break 'gpu[01-02]' port-down 1
    hooks gpu01
    has_verdict gpu01 'warning port-never-up'
    config_set 'expect all' ports 4 port_rate_gbps 400
    config_set 'expect three' nodes gpu04 ports 3
    sandbox break gpu03 port-slow 1
    sandbox break gpu04 port-down 1
    sandbox break gpu04 adapter-fatal 1
    hooks gpu01
    [[ $(node_reason gpu01) == '3 of 4 ports up [gpu-checker:port-count]' ]]
    run_json 0 sweep
    has_verdict gpu02 'faulty port-count port-never-up' 'mlx5_1 port 1 (0000:37:00.0) is down'
    has_verdict gpu04 ok
    has_verdict gpu03 'warning port-slow' 'port_rate_gbps is 400'
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
}

@test "a standalone hook learns, and a sweep that does not know the port waits for it" {
    quick_resume
    config_set hook standalone true
    for _ in 1 2 3; do hooks gpu01 gpu02; done
    sandbox break gpu01 port-down 1
    sandbox break gpu01 port-down 2
    sandbox break gpu02 adapter-gone 1
    hooks gpu01 gpu02
    has_verdict gpu01 'faulty port-down port-down'
    sweep
    did gpu02 'ok, kept out: the rule adapter-missing has not passed'
    did gpu01 'warning, kept out: the rule port-down has not passed'
    sandbox fix gpu01
    sandbox break gpu01 port-down 2
    sweep
    did gpu01 'warning, kept out: the rule port-down has not passed'
    sandbox fix gpu01
    sweep
    did gpu01 'ok, resumed'
}

@test "an adapter's later errors are not why a port is down that has always been so" {
    sandbox break 'gpu[01-04]' port-down 1
    sandbox break gpu04 adapter-recovered 1
    sweep
    sandbox break gpu01 adapter-recovered 1
    sandbox break gpu02 aer-adapter 1
    sandbox break gpu03 adapter-health 1
    run_json 0 sweep
    has_verdict gpu02 'warning pcie-fatal port-never-up'
    [[ $(nodes_where '.result == "faulty"') == gpu04 && $(drained_nodes) == gpu04 ]]
}

@test "three flaps in a day are a fault that waits for a person, but not under people's work" {
    quick_resume
    sandbox break gpu02 roce
    sweep
    scontrol update nodename=gpu03 state=drain reason=recabling
    gpu_checker silence gpu04 --for 1h
    sandbox break 'gpu[01-02]' port-flap=2 1
    sandbox break gpu05 port-errors 1
    sandbox break gpu06 port-congested 1
    run_json 0 sweep
    has_verdict gpu01 'warning port-flapped' '2 times'
    has_verdict gpu05 'warning port-errors' symbol_error
    has_verdict gpu06 ok
    sandbox break 'gpu[01-02]' port-flap 1
    sandbox break 'gpu[03-04]' port-flap=7 1
    undrain gpu03
    gpu_checker silence gpu04 --lift
    run_json 0 sweep
    has_verdict gpu02 'faulty port-flapping' 'mlx5_1 port 1'
    [[ $(nodes_where '.result == "ok"') == 'gpu03 gpu04 gpu06' && $(drained_nodes) == 'gpu01 gpu02' ]]
    undrain gpu02
    sweep
    did gpu02 ok
    sweep_later +25h
    did gpu01 'ok, kept out: for a person to resume'
    run -0 shifted +25h resume gpu01
}

# bats test_tags=sanitize
@test "ports that four nodes lose at once get one urgent notice, and no drain until few are left" {
    config_set 'expect all' ports 4
    learn
    sandbox break 'gpu[01-04]' port-down 1
    sandbox break gpu05 port-init 1
    sandbox break 'gpu[01-06]' port-flap=3 2
    sandbox break gpu01 ecc
    sandbox break gpu02 adapter-health 1
    sandbox break gpu03 aer-adapter 1
    sweep
    gpu_checker history gpu01 --evidence >saved
    run -2 gpu_checker check -v --from saved
    grep -E '^port-flapping +pass' <<<"$output"
    sweep
    did gpu02 'faulty, left alone: 5 nodes lost ports together*'
    did gpu06 ok
    [[ $(mail_count) == 1 && $(mail_header Subject) == *'URGENT: gpu[01-06] network outage'* ]]
    [[ $(mail_body) == *'gpu04: mlx5_1 port 1 (0000:37:00.0)'* ]]
    sandbox fix gpu05
    run -3 gpu_checker resume gpu01
    sweep && sweep
    [[ $(mails_with 'network outage') == 1 && $(drained_nodes) == gpu01 && $(node_reason gpu01) == *ECC* ]]
    sandbox fix gpu04
    sandbox break gpu04 port-flap=9 1
    sweep
    did gpu04 ok
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03' && $(events_of gpu04) == 'network outage,recovered' ]]
    [[ $(mails_with 'has flapped') == 0 ]]
}

@test "an outage does not repeat the notice of an older warning" {
    sandbox break gpu01 port-down 3
    learn
    sandbox break 'gpu[01-04]' port-flap 1
    sweep && sweep && sweep
    [[ $(events_of gpu01) == 'warning,network outage' ]]
}

@test "a port that dies on its own during an outage is drained for" {
    learn
    sandbox break 'gpu[01-05]' port-down 1
    sweep
    sandbox break gpu02 port-down 3
    sweep
    [[ $(drained_nodes) == gpu02 && $(node_reason gpu02) == *0000:77:00.0* ]]
    [[ $(mail_count) == 2 && $(mail_header Subject) == *'gpu02 drained'*0000:77:00.0* ]]
}

@test "a switch that keeps flapping is muted, but not when its ports stay down" {
    sandbox break gpu01 port-down 3
    learn
    for _ in 1 2 3 4; do
        sandbox break 'gpu[01-04]' port-flap 1
        sweep
    done
    [[ $(mails_with 'network outage') == 3 && $(mails_with 'port never up') == 1 && $(mail_count) == 4 ]]
    sandbox break 'gpu[01-04]' port-down 1
    sweep && sweep
    [[ $(mail_count) == 5 ]]
    [[ $(mails_with 'network outage') == 4 && $(mail_header Subject) == *URGENT* && -z $(drained_nodes) ]]
}

@test "an Ethernet port is not the fabric if the default route is above it, or a bond" {
    home=$SANDBOX_DIR/nodes/gpu01
    sandbox break gpu01 roce
    mkdir root && cp -r "$home/sys/" root/sys && cp -rL "$home/proc" root
    net=root/sys/class/net
    mkdir -p "$net"/{rail0/bonding_slave,rail1/upper_br0/upper_br0.7}
    rm root/proc/net/route
    printf '%032d 00 %032d 00 %032d 00000400 0 0 3 %s\n' 0 0 0 lo 0 0 1 br0.7 >root/proc/net/ipv6_route
    gpu_checker probe --script >probe.sh
    sandbox on gpu01 env "GPU_CHECKER_SYSROOT=$PWD/root" sh probe.sh >evidence
    run_json 0 check -v --from evidence
    [[ $(jq -c '.nodes[0].ports | map(.fabric)' result.json) == '[false,false,true,true,false,false]' ]]
}

@test "bridges, virtual functions and unused ports are no finding, in any sh" {
    strace -o /dev/null true || skip 'strace cannot trace here'
    sandbox break gpu01 b200
    sandbox break gpu01 virtual-function
    gpu_checker probe --script >probe.sh
    for shell in dash bash 'bash --posix' 'busybox sh'; do
        # shellcheck disable=SC2086 # It may be two words.
        sandbox on gpu01 strace -f -e trace=open,openat -o trace $shell probe.sh >evidence
        run_json 0 check -v --from evidence
        [[ $(jq -c '.nodes[0] | [.findings, (.ports | map(.fabric))]' result.json) == '[[],[true,true,true,true,false,false]]' ]]
        grep -q 'mlx5_3/ports/1/counters/' trace
        run -1 grep -E '(ibp5s0f.|mlx5_40)/ports/1/(state|counters)' trace
    done
}

@test "ports and the host cost the probe three processes" {
    strace -o /dev/null true || skip 'strace cannot trace here'
    count() {
        sandbox on gpu01 strace -f -e trace=none -o trace dash "$1" >evidence
        grep -cE '\+\+\+ (exited|killed)' trace
    }
    gpu_checker probe --script >probe.sh
    grep -vE '^(probe_ports|quick_step hardware) ' probe.sh >gpus.sh
    (($(count probe.sh) - $(count gpus.sh) == 3))
}
