# SPDX-License-Identifier: GPL-2.0-or-later
# The whole probe on captures from real nodes, which are not ours to ship. $GPU_CHECKER_CORPUS/node
# has them, with EXPECTED.tsv: file, verdict, why.
# shellcheck disable=SC2154 # bats sets $output.

load helpers

setup_file() { sandbox_up --nodes 1 --ports; }

setup() {
    [[ -n ${GPU_CHECKER_CORPUS-} ]] || skip 'GPU_CHECKER_CORPUS is not set'
    sandbox_reset
    corpus=$GPU_CHECKER_CORPUS/node home=$SANDBOX_DIR/nodes/gpu01
    gpu_checker probe --script >probe.sh
}

# judge FILE VERDICT [ROOT]
judge() {
    local -A status=([healthy]=0 [warn]=1 [fail]=2)
    echo "$1 is $2"
    sandbox on gpu01 env "GPU_CHECKER_SYSROOT=${3:-$home}" sh probe.sh >evidence
    run "-${status[$2]}" gpu_checker check -v --from evidence --gpus 4
}

@test "captures of sysfs, ibstat and lspci have their verdicts" {
    local count=0
    while IFS=$'\t' read -r -u 4 file verdict _; do
        # The first lists interfaces, which are never read, and the second is in the next test.
        [[ $file == @(sysfs|ibstat|lspci)/* && $file != *@(ibdev2netdev|rev-ff)* ]] || continue
        rm -rf root && mkdir root && cp -rL "$home/proc" root && rm root/proc/meminfo
        python3 "$TOP_SRCDIR/tests/integration/corpus-node.py" "$corpus/$file" "$PWD/root"
        judge "$file" "$verdict" "$PWD/root"
        [[ $file != ibstat/* && $file != *infiniband-@(h100|dgx|omni)* ]] || grep -E '^PORT ' <<<"$output"
        count=$((count + 1))
    done 4<"$corpus/EXPECTED.tsv"
    ((count >= 18))
}

# As dmesg would have printed it a minute ago, about the node's own devices.
as_log_of_node() {
    sed -E -e 's/^.*kernel: //; s/^[0-9]+,[0-9]+,[0-9]+,-;//' -e '/^\[ *0\.[0-9]+\]/b' \
        -e 's/^\[[^]A-Z]*\] |^\[(Mon|Sun) [^]]*\] //; s/^/[172740.000000] /' \
        -e 's/mlx5_core [0-9a-f:.]{12}/mlx5_core 0000:37:00.0/; s/nvme[0-9]/nvme0/' \
        -e "$([[ $1 == *unrelated* ]] || echo 's/pcieport [0-9a-f:.]{12}/pcieport 0000:33:01.0/')" \
        -e 's/(NVRM: .*)0000:0[2a]:00/\10000:3b:00/' "$1"
}

@test "captures of the kernel log have their verdicts" {
    # What the capture's machine showed besides its log.
    local -A faults=([aer-fatal-gpu]=lost [rm-init-adapter-failed]=unlisted
        [rev-ff-in-guest]=dead-on-bus)
    local -A codes=([aer-fatal-gpu]=pcie-fatal)
    local count=0
    while IFS=$'\t' read -r -u 4 file verdict _; do
        [[ $file == kernel/* || $file == *rev-ff* ]] || continue
        name=$(basename "$file" .txt)
        [[ -z ${faults[$name]-} ]] || sandbox break gpu01 "${faults[$name]}" 1
        as_log_of_node "$corpus/$file" >"$home/kernel.log"
        judge "$file" "$verdict"
        [[ -z ${codes[$name]-} ]] || grep "fault ${codes[$name]}:" <<<"$output"
        [[ -z ${faults[$name]-} ]] || sandbox fix gpu01
        count=$((count + 1))
    done 4<"$corpus/EXPECTED.tsv"
    ((count >= 24))
}
