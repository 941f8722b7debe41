#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# ps and jobs with --kubernetes: a real API server and Prometheus, under the shipped RBAC. The
# sandbox gives the nodes and the mail server, and its Slurm is out of reach.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load usage
load prometheus
load kubernetes

CHECKPOINT=var/lib/kubelet/device-plugins/kubelet_internal_checkpoint

# whole METRIC LABELS VALUE
whole() { series "$1{$2}" $((NOW - 25200)) $((NOW + 900)) "$3"; }

# scraped NAMESPACE POD GPU: the labels of dcgm-exporter behind its Helm chart.
scraped() {
    printf 'UUID="GPU-%s",gpu="%s",modelName="H100",pod="dcgm",namespace="gpu-operator",' "$1-${2/./-}-$3" "$3"
    printf 'exported_namespace="%s",exported_pod="%s"' "$1" "$2"
}

write_series() {
    local util=DCGM_FI_DEV_GPU_UTIL began=$((NOW - 25200)) gpu
    whole $util "$(scraped lab train-0 0)" 80
    whole DCGM_FI_DEV_FB_USED "$(scraped lab train-0 0)" 30000
    whole DCGM_FI_DEV_FB_FREE "$(scraped lab train-0 0)" 10000
    whole $util "$(scraped lab train-1 0)" 90
    whole $util "$(scraped lab train-1 1)" 1
    whole $util "$(scraped lab same.name 0)" 0
    whole $util 'UUID="GPU-honoured",namespace="team",pod="same.name"' 70
    whole $util 'uuid="GPU-old",pod_namespace="team",pod_name="old-labels"' 0
    series "$util{$(scraped lab gap 0)}" $((NOW - 1320)) "$NOW" 0
    series "$util{$(scraped lab stale 0)}" $began $((NOW - 400)) 0
    whole $util "$(scraped lab nan 0)" "t == $NOW - 6000 ? \"NaN\" : 0"
    whole $util "$(scraped lab woke 0)" "t > $NOW - 180 ? 100 : 0"
    series "$util{$(scraped lab relabelled 0),instance=\"a\"}" $began $((NOW - 3600)) 80
    series "$util{$(scraped lab relabelled 0),instance=\"b\"}" $((NOW - 3540)) "$NOW" 0
    series "$util{UUID=\"GPU-lab-heir-0\",namespace=\"lab\",pod=\"gone\"}" $began $((NOW - 3600)) 0
    series "$util{$(scraped lab heir 0)}" $((NOW - 3540)) "$NOW" 0
    whole $util "$(scraped lab young 0)" 0
    whole $util "$(scraped lab mig 0),GPU_I_ID=\"2\"" 0
    whole DCGM_FI_PROF_GR_ENGINE_ACTIVE "$(scraped lab mig 0),GPU_I_ID=\"2\"" 0.5
    whole $util "$(scraped lab mig-blind 0)" 0
    for gpu in 0 1; do whole $util "UUID=\"GPU-free-$gpu\",pod=\"dcgm\",namespace=\"gpu-operator\"" 0; done
    for gpu in {1..70}; do whole $util "$(scraped wide 01234567-89ab-cdef-0123 "$gpu")" 50; done
    whole nvidia_gpu_duty_cycle 'uuid="GPU-a",minor_number="3",namespace_name="lab",pod_name="train-0"' 60
    whole nvidia_gpu_memory_used_bytes 'uuid="GPU-a",namespace_name="lab",pod_name="train-0"' 536870912
    for gpu in 0 1 2 3; do whole nvml_gpu_percent "device_uuid=\"$(gpu_uuid gpu02 $gpu)\"" $((gpu == 1 ? 75 : 0)); done
}

write_objects() {
    local name node address
    local job='.metadata += {labels: {team: "x"}, ownerReferences: [{apiVersion: "batch/v1",
        kind: "Job", name: "train", uid: "1"}]}'
    while read -r node address; do
        kube_node "$node" 4 ".status.addresses[0].address = \"$address\""
    done < <(jq -r '.nodes[] | "\(.name) \(.address)"' "$SANDBOX_DIR/sandbox.json")
    kube_namespace lab '.metadata.annotations["gpu-checker/mail"] = "lab@example.org, pi@example.org"'
    for name in team bare wide monitoring gpu-operator; do kube_namespace $name; done
    kube_pod lab train-0 gpu01 1 "$job"
    kube_pod lab train-1 gpu01 2 "$job"
    for name in same.name gap stale nan woke relabelled heir; do kube_pod lab $name gpu01 1; done
    kube_pod lab young gpu01 1 . ".startTime = ($NOW - 3600 | todate)"
    for name in mig mig-blind; do
        kube_pod lab $name gpu01 0 '.spec.containers[0].resources.limits["nvidia.com/mig-1g.5gb"] = "1"'
    done
    kube_pod team same.name gpu01 1
    kube_pod team old-labels gpu01 1
    kube_pod team privileged gpu01 0 '.metadata.labels.kind = "tool"'
    kube_pod gpu-operator dcgm gpu01 1
    kube_pod wide 01234567-89ab-cdef-0123 gpu01 70
    for name in at-work asleep unlisted; do kube_pod bare $name gpu02 1; done
    kube_service monitoring prometheus
    kube_admin -n team create rolebinding owners --clusterrole=view --group=staff \
        --user='https://id.example.org/users#7' --user=oidc:bob --user=nobody
}

setup_file() {
    command -v prometheus >/dev/null || { skip_file "Prometheus is not installed" && return; }
    kube_up
    [[ -n ${KUBE_DIR-} ]] || return 0
    sandbox_up --nodes 2
    export NOW=$(($(date +%s) + 60)) SLURM_CONF=$BATS_FILE_TMPDIR/no-slurm.conf
    write_series | prometheus_fill "$BATS_FILE_TMPDIR/main"
    mv "$BATS_FILE_TMPDIR/main/data" "$KUBE_DIR/prometheus"
    kube_prometheus
    write_objects
    config_set kubernetes server "$KUBE_SERVER" token_file "$KUBE_DIR/token" ca_file "$KUBE_DIR/ca.crt"
    cp -p "$GPU_CHECKER_CONFIG" "$BATS_FILE_TMPDIR/usual.ini"
}

teardown_file() {
    kube_down
    sandbox_down
}

setup() {
    skip_with_file
    kube_require
    cp -p "$BATS_FILE_TMPDIR/usual.ini" "$GPU_CHECKER_CONFIG"
    cd "$BATS_TEST_TMPDIR" || return
    config_set misc state_dir "$PWD/state"
    rm -rf "$SANDBOX_DIR"/nodes/*/var
    MAILS=$(mail_count)
}

teardown() {
    printf '%s\n' "$(jq -c . <<<"${output-}" 2>/dev/null || echo "${output-}")" "${stderr-}"
    prometheus_stop other
    [[ ! -e pods.pids ]] || xargs kill -s KILL <pods.pids || true
    end_background
    [[ ! -d ${CGROUPS-} ]] || wait_until 10 find "$CGROUPS" -depth -type d -delete
}

# jobs_json STATUS [OPTION...]
jobs_json() { run "-$1" --separate-stderr at "$NOW" jobs --kubernetes --json "${@:2}"; }
ps_json() { run "-$1" --separate-stderr gpu_checker ps --kubernetes --json "${@:2}"; }
new_mails() { echo $(($(mail_count) - MAILS)); }
uid_of() { kube_api GET "/api/v1/namespaces/$1/pods/$2" | jq -r .metadata.uid; }
id_of() { printf %s "$1/$2" | sha256sum | cut -c 1-64; }

# Makes CGROUPS, below this process's own cgroup of version 2.
needs_cgroups() {
    needs_root 'to make cgroups'
    CGROUPS=$(findmnt -nft cgroup2 -o TARGET || true)$(sed -n 's/^0:://p' /proc/self/cgroup)
    [[ -e $CGROUPS/cgroup.procs ]] || { CGROUPS='' && skip "there is no cgroup v2"; }
    CGROUPS=$CGROUPS/gpu-checker-test.$$
    mkdir "$CGROUPS" 2>/dev/null || skip "cgroups cannot be made"
    unshare --pid --fork true || skip "PID namespaces cannot be made"
}

# contained NODE GPU MIB CGROUP: a process, as $inside, that is PID 1 of its container.
contained() {
    mkdir -p "$CGROUPS/$4"
    background unshare --pid --fork sleep "60$3"
    wait_until 10 pgrep -xP "$started" sleep >/dev/null
    inside=$(pgrep -P "$started")
    echo "$inside" | tee -a pods.pids >"$CGROUPS/$4/cgroup.procs"
    sandbox process "$1" "$2" "$inside" "$3"
    echo "$1 $2 $inside" >>listed
}

unlist() {
    local node gpu pid
    while read -r node gpu pid; do sandbox process "$node" "$gpu" "$pid" 0; done <listed
}

# bats test_tags=sanitize
@test "ps names the pod in every layout of cgroups, by the node's logs or else by the API" {
    needs_cgroups
    local logs=$SANDBOX_DIR/nodes/gpu01/var/log layout uid id number=0
    for layout in \
        kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podU_D.slice/cri-containerd-ID.scope \
        kubepods.slice/kubepods-podU_D.slice/crio-ID.scope/container \
        kubepods.slice/kubepods-podU_D.slice/docker-ID.scope \
        kubepods/besteffort/podU-D/ID kubepods/podU-D/crio-ID \
        system.slice/containerd.service/kubepods-burstable-podU_D.slice:cri-containerd:ID \
        kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-podU_D.slice/cri-containerd-ID.scope; do
        uid=11111111-2222-4333-8444-55555555555$((++number)) id=$(id_of logs $number)
        layout=${layout/U-D/$uid} layout=${layout/U_D/${uid//-/_}}
        contained gpu01 0 "10$number" "${layout/ID/$id}"
        mkdir -p "$logs/containers" "$logs/pods/logs_p${number}_$uid"
        ((number == 7)) || touch "$logs/containers/p${number}_logs_side-car-$id.log"
    done
    contained gpu01 1 300 "kubepods/pod$(uid_of team privileged)/$(id_of team privileged)"
    touch "$logs/containers/privileged_team_main-$(id_of team privileged).log"
    contained gpu02 2 50 "kubepods/pod${uid/1/9}/$(id_of no body)"
    contained gpu02 2 40 user.slice
    contained gpu02 3 900 "kubepods/pod$(uid_of lab train-0)/$(id_of lab train-0)"

    ps_json 0
    [[ -z $stderr ]]
    expect '.processes[0] | [.node, .pod, .namespace, .container, .pid, .inner_pid, .gpu.index, .memory_mib, .command, .job]' \
        "[\"gpu02\",\"lab/train-0\",\"lab\",\"main\",$inside,1,3,900,\"sleep 60900\",null]"
    expect '[.processes[] | select(.namespace == "logs") | .pod[5:]] | sort | join(" ")' '"p1 p2 p3 p4 p5 p6 p7"'
    expect '[.processes[] | select(.container == "side-car")] | length' 6
    expect '[.processes[-2:][] | [.pod, .pod_uid, .leftover]]' "[[null,\"${uid/1/9}\",false],[null,null,false]]"
    ps_json 0 -n team
    expect '[.processes[].pod]' '["team/privileged"]'
    ps_json 0 -l 'kind in (tool)'
    expect '[.processes[].pod]' '["team/privileged"]'
    ps_json 0 --job train
    expect '[.processes[].pod]' '["lab/train-0"]'

    config_set probe transport command command "$TOP_SRCDIR/contrib/sandbox/sandbox on {node} /bin/sh -s"
    run -0 gpu_checker ps --kubernetes gpu02
    [[ ${lines[0]} =~ ^NODE\ +GPU\ +MODEL\ +PCI\ +MIB\ +PID\ +NAMESPACE\ +POD\ +CONTAINER\ +INNER-PID\ +COMMAND$ ]]
    [[ ${lines[1]} =~ ^gpu02\ +3\ +NVIDIA.*\ 900\ +$inside\ +lab\ +train-0\ +main\ +1\ +sleep\ 60900$ ]]
    [[ ${#lines[@]} == 4 ]]
    config_set kubernetes token_file /absent
    run -0 --separate-stderr sandbox on gpu01 "$GPU_CHECKER" ps --kubernetes --local -n team --json
    expect '[.processes[].pod]' '["team/privileged"]'
    unlist
}

# bats test_tags=sanitize
@test "jobs through the proxy: each spelling of the labels, gaps, NaN, new labels, reused GPUs and MIG" {
    config_set kubernetes page_size 4
    jobs_json 0 --no-probe
    [[ -z $stderr ]]
    verdicts_are lab/train-0=busy lab/train-1=idle lab/same.name=idle team/same.name=busy \
        team/old-labels=idle lab/{gap,stale,nan,heir,young,mig-blind}=unknown lab/woke=busy \
        lab/relabelled=busy lab/mig=busy gpu-operator/dcgm=unknown bare/asleep=unknown
    expect '.workloads | length' 19
    expect_job lab/train-0 '[.kind, .user, .owner, (.gpus[] | .node, .index, .model, .utilization_percent,
        .memory_used_mib, .memory_total_mib)]' '["pod","lab","Job/train","gpu01",0,"H100",80,30000,40000]'
    expect_job lab/train-1 '[.gpus[] | .index, .verdict]' '[0,"busy",1,"idle"]'
    expect_job lab/relabelled '.gpus[].mean_percent | . > 65 and . < 68' true
    expect_job lab/woke '.gpus[].mean_percent < 2' true
    expect_job lab/mig '.gpus[].mean_percent' 50
    expect_job wide/01234567-89ab-cdef-0123 '[.gpus[] | select(.mean_percent == 50)] | length' 70
}

@test "jobs by selector, owner and namespace, by URL, and with Arena's exporter" {
    run -0 at "$NOW" jobs --kubernetes -l team=x
    [[ ${lines[0]} == POD*OWNER* && ${lines[3]} == lab/train-1\ *Job/train*idle ]]
    [[ ${lines[4]} == '2 pods: 1 busy, 1 idle, 0 unknown (window 6h, from Prometheus at monitoring/prometheus)' ]]
    config_set prometheus url "http://127.0.0.1:$KUBE_PROMETHEUS_PORT"
    jobs_json 0 -n team --idle
    expect '[.workloads[].id]' '["team/old-labels"]'
    jobs_json 0 -n absent
    expect .workloads '[]'
    config_set prometheus exporter arena
    jobs_json 0 --job train --no-probe
    expect '[.workloads[] | .id, (.gpus[0] | .index, .mean_percent, .memory_used_mib)]' \
        '["lab/train-0",3,60,512,"lab/train-1",null,null,null]'
}

# grant NAMESPACE POD DEVICE: an entry of the checkpoint.
grant() {
    jq -n --arg uid "$(uid_of "$1" "$2")" --arg device "$3" '{PodUID: $uid, ContainerName: "main",
        ResourceName: "nvidia.com/gpu", DeviceIDs: {"-1": [$device]}}'
}

# bats test_tags=sanitize
@test "series that name no pod are joined through the kubelet's checkpoint" {
    local file=$SANDBOX_DIR/nodes/gpu02/$CHECKPOINT
    config_set prometheus exporter nautilus
    jobs_json 0 -n bare
    [[ $stderr == *"gpu02: cannot read the kubelet's checkpoint"*'No such file'* && $stderr != *Prometheus* ]]
    verdicts_are bare/{asleep,at-work,unlisted}=unknown
    mkdir -p "${file%/*}"
    {
        grant lab gap "$(gpu_uuid gpu02 1)" | jq '.PodUID = "of-a-pod-that-has-gone"'
        grant bare at-work "$(gpu_uuid gpu02 1)"
        grant bare asleep "$(gpu_uuid gpu02 2)::0"
    } | jq -cs '{Data: {PodDeviceEntries: .}, Checksum: 1}' >"$file"
    jobs_json 0 -n bare
    verdicts_are bare/at-work=busy bare/asleep=idle bare/unlisted=unknown
    expect_job bare/at-work '.gpus[] | [.index, .mean_percent]' '[1,75]'
    sandbox break gpu02 lost 2
    jobs_json 0 -n bare
    sandbox fix gpu02
    expect_job bare/asleep '[.verdict, .why]' '["unknown","a GPU is faulty"]'
    jobs_json 0 -n bare --no-probe
    [[ $stderr == *'no series names these pods'* ]]
    config_set probe transport command command false
    jobs_json 3 -n bare
    [[ $stderr == *'the nodes cannot be probed'* ]]
}

@test "without a checkpoint, a pod has the GPUs that its processes are on" {
    needs_cgroups
    config_set prometheus exporter nautilus
    contained gpu02 3 700 "kubepods/pod$(uid_of bare unlisted)/$(id_of bare unlisted)"
    jobs_json 0 -n bare
    unlist
    verdicts_are bare/unlisted=idle bare/asleep=unknown
    expect_job bare/unlisted '[.gpus[].index]' '[3]'
}

@test "no GPU metrics, no Prometheus and a partial answer are reported, and mail nobody" {
    config_set prometheus exporter nvidia_gpu_exporter
    jobs_json 3 --notify
    [[ $stderr == *'Prometheus at monitoring/prometheus has no GPU metrics'* ]]
    config_set prometheus exporter dcgm
    config_set kubernetes prometheus_namespace lab
    jobs_json 3 -n lab
    [[ $stderr == *'cannot find Prometheus: no Service in lab'* ]]
    expect '[.workloads[].verdict] | unique' '["unknown"]'
    mkdir -p other/data
    cp -r "$KUBE_DIR"/prometheus/0* other/data
    echo "remote_read: [{url: 'http://127.0.0.1:$KUBE_PROMETHEUS_PORT/absent', read_recent: true}]" >other/config.yml
    prometheus_start other
    config_set prometheus url "http://$PROMETHEUS_ADDRESS"
    jobs_json 0 --notify --no-probe
    [[ $stderr == *warns* && $(new_mails) == 0 ]]
    expect .workloads '[]'
}

@test "a tenant's Prometheus is not used in place of the cluster's" {
    kube_service team prometheus
    kube_create /api/v1/namespaces/kube-system/services prometheus '.spec.ports = [{port: 9090}] |
        .metadata.labels.role = "metrics"'
    kube_admin -n team label service prometheus role=metrics
    config_set kubernetes prometheus_selector role=metrics
    jobs_json 3 -l team=x
    [[ $stderr == *'in namespace "kube-system"'* ]]
    config_set kubernetes prometheus_namespace team
    jobs_json 0 -l team=x
}

# bats test_tags=sanitize
@test "each namespace's users are mailed once in repeat_s" {
    printf '%s\n' '# Who is who.' 'https://id.example.org/users#7 ann@example.org # Ann' \
        'oidc:bob: bob@example.org, ann@example.org' >map
    config_set idle address_map "$PWD/map" repeat_s 600
    jobs_json 3 --notify --no-probe -n team
    [[ $stderr == *'no address for namespace team; annotate it with gpu-checker/mail'* ]]
    config_set kubernetes role_bindings 'absent, owners'
    run -0 at "$NOW" jobs --kubernetes --notify --no-probe --dry-run
    [[ $output == *'To: ann@example.org, bob@example.org'* && $(new_mails) == 0 ]]
    jobs_json 0 --notify --no-probe
    [[ $stderr == *'no address for user nobody of namespace team'* && $(new_mails) == 2 ]]
    [[ $(mail_recipients) == 'ann@example.org bob@example.org' ]]
    [[ $(mail_recipients $((MAILS + 1))) == 'lab@example.org pi@example.org' ]]
    [[ $(mail_header Subject $((MAILS + 1))) == 'Idle GPUs in your pods lab/same.name, lab/train-1' ]]
    [[ $(mail_body) == *'kubectl -n team delete pod old-labels'* ]]

    kube_admin -n team delete pod old-labels --force 2>/dev/null
    kube_pod team old-labels gpu01 1
    jobs_json 0 --notify --no-probe
    expect '[.workloads[].mail]' '["told already","told already","told already"]'
    config_set idle exempt_namespaces team
    NOW=$((NOW + 800)) jobs_json 0 --notify --no-probe
    expect '[.workloads[].mail]' '["queued","queued","exempt"]'
    [[ $(new_mails) == 3 ]]
}

# bats test_tags=sanitize
@test "pods are recorded for --waste --by namespace, and have their report after they have gone" {
    kube_namespace brief
    kube_pod brief gone gpu01 1
    jobs_json 0 --no-probe --record
    kube_admin -n brief delete pod gone --force 2>/dev/null
    NOW=$((NOW + 600)) jobs_json 0 --no-probe --record
    run -0 at "$NOW" jobs --waste --by namespace --json
    expect '.namespaces[] | select(.namespace == "team") | [(.held_gpu_hours, .idle_gpu_hours, .mean_percent | round)]' \
        '[48,6,35]'
    run -0 at "$NOW" jobs --waste --json
    expect .users '[]'
    jobs_json 0 --job brief/gone
    expect '.workloads[] | [.id, .state, (.gpu_hours | round)]' '["brief/gone","finished",24]'
}

# bats test_tags=sanitize
@test "a Deployment's name means its pods, and a pod that cannot pull its image is idle" {
    local waits='.phase = "Pending" | .containerStatuses = [{name: "main", state: {waiting: {reason: "ImagePullBackOff"}}}]'
    local owned='.metadata.ownerReferences = [{apiVersion: "apps/v1", kind: "ReplicaSet", name: "web-5d4f8b", uid: "2"}]'
    kube_namespace shop '.metadata.annotations["gpu-checker/mail"] = "shop@example.org"'
    kube_pod shop web-5d4f8b-x1 gpu01 2 "$owned" "$waits"
    kube_pod shop web-5d4f8b-x2 gpu01 1 "$owned" "$waits | .startTime = ($NOW - 600 | todate)"
    kube_pod shop crashing gpu01 1 . "$waits | .containerStatuses[0].lastState.terminated =
        {exitCode: 1, finishedAt: ($NOW - 60 | todate)}"
    kube_pod shop unscheduled '' 1 . '{phase: "Pending"}'
    jobs_json 0 -n shop
    expect '[.workloads[] | [.id[5:], .verdict]]' '[["crashing","unknown"],["web-5d4f8b-x1","idle"],["web-5d4f8b-x2","unknown"]]'
    for name in web shop/web deployment/web web-5d4f8b; do
        jobs_json 0 --job "$name"
        expect '.workloads | length' 2
    done
    jobs_json 0 --job lab/web
    [[ $stderr == *'pod lab/web is unknown'* ]]
    jobs_json 0 -n shop --notify
    [[ $(mail_body) == *'1d '*'idle: no container is running'*'delete pod web-5d4f8b-x1'* ]]
    kube_admin -n shop delete pods --all --force 2>/dev/null
}

# bats test_tags=sanitize
@test "another cluster's pod of the same name is told from ours by node, by UUID or by match" {
    local util=DCGM_FI_DEV_GPU_UTIL
    of() { echo "namespace=\"twin\",pod=\"$1\",UUID=\"$2\",cluster=\"$3\"${4:+,Hostname=\"$4\"}"; }
    {
        whole $util "$(of by-node GPU-ours east gpu01.example.org)" 80
        whole $util "$(of by-node GPU-theirs-1 west far01)" 0
        whole $util "$(of only-theirs GPU-theirs-2 west far01)" 0
        whole $util "$(of by-uuid "$(gpu_uuid gpu02 0)" east gpu02)" 80
        whole $util "$(of by-uuid GPU-theirs-3 west gpu02)" 0
        whole $util "$(of unnamed GPU-theirs-4 west)" 0
    } | prometheus_fill other
    prometheus_start other
    config_set prometheus url "http://$PROMETHEUS_ADDRESS"
    kube_namespace twin
    for name in by-node only-theirs; do kube_pod twin $name gpu01 1; done
    for name in by-uuid unnamed; do kube_pod twin $name gpu02 1; done
    jobs_json 0 -n twin
    verdicts_are twin/by-{node,uuid}=busy twin/{only-theirs,unnamed}=unknown
    config_set prometheus match 'cluster="east"'
    jobs_json 0 -n twin --no-probe
    verdicts_are twin/by-{node,uuid}=busy twin/{only-theirs,unnamed}=unknown
    kube_admin -n twin delete pods --all --force 2>/dev/null
}

@test "a kubeconfig and context, an expired token and a missing permission" {
    kube_token_until $(($(date +%s) - 600)) >expired
    config_set kubernetes token_file "$PWD/expired"
    ps_json 3
    [[ $stderr == *'(401): it has expired'* && $stderr != *"$(cut -d. -f3 expired)"* ]]
    kube_config config "{\"tokenFile\": \"$KUBE_DIR/token\"}"
    jobs_json 0 --kubeconfig config --context test -l team=x
    verdicts_are lab/train-0=busy
    jobs_json 3 --kubeconfig config --context absent
    [[ $stderr == *absent* ]]
    kube_create /api/v1/namespaces/lab/serviceaccounts nobody .
    kube_token lab nobody >expired
    jobs_json 3
    [[ $stderr == *'cannot list pods cluster-wide: that permission is missing (403)'* ]]
}

@test "options that make no sense are refused" {
    refused() {
        run -3 gpu_checker "${@:2}"
        [[ $output == *"$1"* ]]
    }
    refused 'need --kubernetes' ps -n lab
    refused 'name of a namespace' jobs --kubernetes --notify -n --json
    refused 'pods have no user' jobs --kubernetes -u alice
    refused "Slurm's jobs only" jobs --kubernetes --waste
    refused "no GPU node 'gpu03'" ps --kubernetes 'gpu[02-03]'
    refused 'answered 400' jobs --kubernetes -l '=('
    config_set kubernetes context test
    refused 'keep one way to reach the cluster' ps --kubernetes
}

@test "no function of libslurm is called, not even to send a sweep's pending mail" {
    # A library that has each function that the program takes from libslurm, and notes any call.
    nm -Du "$GPU_CHECKER" | sed -n 's/^ *U \(slurm_[a-z0-9_]*\).*/void \1(void) { called(); }/p' >calls.h
    cc -shared -fPIC -o trap.so -x c - <<END
#include <stdio.h>
#include <unistd.h>
static void called(void) { FILE *f = fopen("$PWD/calls", "a"); fputs("1\n", f); fclose(f); _exit(9); }
#include "$PWD/calls.h"
END
    trapped() { LD_PRELOAD=$PWD/trap.so "$GPU_CHECKER" "$@"; }
    export SLURM_CONF=$SANDBOX_DIR/slurm/slurm.conf
    run -3 trapped jobs
    rm calls # The trap works.
    sandbox break gpu01 lost 1
    config_set email enabled false
    config_set misc do_drain_nodes false
    run -0 gpu_checker sweep
    sandbox fix gpu01
    config_set email enabled true
    run -0 trapped ps --kubernetes
    PATH=$SANDBOX_DIR/nodes/gpu01/bin:$PATH run -0 trapped ps --kubernetes --local
    run -0 trapped jobs --kubernetes --notify -n lab
    [[ ! -e calls && $(new_mails) == 2 ]]
}

@test "the CronJob's command works with its ConfigMap, account and user" {
    needs_root 'to mount the files of a pod'
    unshare --mount true || skip "mount namespaces cannot be made"
    local manifest=$TOP_SRCDIR/contrib/kubernetes/cronjob.yaml command
    kube_admin apply --dry-run=server -f "$manifest" -o json >objects
    mapfile -t command < <(jq -r '.items[2].spec.jobTemplate.spec.template.spec.containers[0] |
        .command[], .args[]' objects)
    jq -r '.items[0].data["gpu-checker.ini"]' objects |
        sed "s/^smtp_server.*/$(grep '^smtp_\(server\|port\)' "$GPU_CHECKER_CONFIG" | sed '$!s/$/\\/')/" >ini
    cat >pod <<'END'
set -e
mount -t tmpfs pod /run
mount -t tmpfs pod /var/lib
mkdir -p /run/secrets/kubernetes.io/serviceaccount /run/bin /run/etc/..data
install -m 644 "$KUBE_DIR/token" "$KUBE_DIR/ca.crt" /run/secrets/kubernetes.io/serviceaccount
install "$GPU_CHECKER" /run/bin/gpu-checker
install -m 644 ini /run/etc/..data/gpu-checker.ini
ln -s ..data/gpu-checker.ini /run/etc
install -d -m 2775 -g 65534 /var/lib/gpu-checker
cd /
for _ in 1 2; do
    HOME=/ PATH=/run/bin:$PATH setpriv --reuid 65534 --regid 65534 --clear-groups "$@" -n lab
done
END
    # The figures reach a quarter of an hour past NOW, and this runs on the real clock.
    KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=${KUBE_SERVER##*:} \
        run -0 unshare --mount sh pod "${command[@]/#\/etc\/gpu-checker/\/run\/etc}"
    [[ $output == *queued*'mailed earlier'* && $(new_mails) == 1 ]]
}
