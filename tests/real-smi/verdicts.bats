# SPDX-License-Identifier: GPL-2.0-or-later
# gpu-checker's verdicts on what a real nvidia-smi prints over the mock NVML.
# tests/real-smi/run puts a copy of this file beside each release of it.

bats_require_minimum_version 1.5.0

VICTIM=0000:57:00.0

# The wrapper notes each call with its status. The kernel log is an empty one,
# so that this machine's own has no effect.
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p bin proc/self
    cat >bin/nvidia-smi <<END
#!/bin/sh
LD_LIBRARY_PATH=\${MOCK_FOLDER-'$BATS_TEST_DIRNAME'} '$BATS_TEST_DIRNAME/nvidia-smi' "\$@"
status=\$?
echo "\$status: \$*" >>'$PWD/calls'
exit \$status
END
    echo '#!/bin/sh' >bin/dmesg
    chmod +x bin/*
    echo '86400.00 0.00' >proc/uptime
    : >proc/self/cgroup
    printf '[misc]\nstate_dir = state\n' >test.ini
    export PATH=$PWD/bin:$PATH GPU_CHECKER_SYSROOT=$PWD
}

needs_release() {
    ((${BATS_TEST_DIRNAME##*/} >= $1)) || skip "nvidia-smi shows this from $1 on"
}

# expect FAULT "RESULT CODE...": exactly that result and those findings, with GPUS expected.
expect() {
    local -A statuses=([ok]=0 [warning]=1 [faulty]=2 [unknown]=3)
    local status=0
    MOCK_FAULT=$1 "$GPU_CHECKER" -c test.ini check --local --gpus "${GPUS-4}" --json >answer ||
        status=$?
    echo "with $1, status $status: $(jq -c . answer)"
    [[ $(jq -r '.nodes[0] | [.result, .findings[].code] | join(" ")' answer) == "$2" ]]
    ((status == statuses[${2%% *}]))
}

# The same, and every finding names the GPU that has the fault.
expect_of_victim() {
    expect "$@"
    [[ $(jq -r '[.nodes[0].findings[].gpu.pci] | unique[]' answer) == "$VICTIM" ]]
}

@test "a healthy node is ok, and each call succeeds" {
    printf '[expect all]\nnvlinks = 12\npcie_width = 16\nmax_temperature_c = 80\n' >>test.ini
    expect none ok
    [[ $(jq '.nodes[0].found' answer) == 4 ]]
    diff - calls <<END
0: -L
0: -q -x
0: nvlink -s
END
}

@test "the survivors of a lost GPU are still read and judged" {
    MOCK_SECOND_FAULT=remap-failure expect lost-handle 'faulty gpu-lost remap-failed'
    [[ $(jq -r '.nodes[0].findings[1].gpu | "\(.pci) \(.serial) \(.uuid)"' answer) == \
        '0000:77:00.0 1320000000003 GPU-00000003-aaaa-bbbb-cccc-0123456789ab' ]]
    diff - calls <<END
15: -L
15: -q -x
15: nvlink -s
15: -L
0: -q -x -i 0
0: -q -x -i 1
0: -q -x -i 3
END
    MOCK_SECOND_FAULT=remap-failure expect unknown-calls 'faulty gpu-lost remap-failed'
}

@test "a lost GPU is found however much of it fails, and with whichever error" {
    for fault in {lost,unknown}-{handle,calls,readings} reset-{handle,calls}; do
        expect_of_victim "$fault" 'faulty gpu-lost'
    done
    expect_of_victim reset-readings 'faulty gpu-needs-reset'
}

@test "two lost GPUs are both named" {
    MOCK_SECOND_FAULT=unknown-handle expect lost-handle 'faulty gpu-lost gpu-lost'
    [[ $(jq -r '.nodes[0].findings[].gpu.pci' answer | xargs) == "$VICTIM 0000:77:00.0" ]]
}

@test "an ignored GPU may be lost in any way, and the others are still judged" {
    printf '[expect all]\nignore_gpus = %s\n' "$VICTIM" >>test.ini
    for fault in none ecc {lost,unknown}-{handle,calls,readings} reset-{handle,calls,readings}; do
        GPUS=3 expect "$fault" ok
        GPUS=3 MOCK_SECOND_FAULT=remap-failure expect "$fault" 'faulty remap-failed'
    done
}

@test "the printed probe runs with sh, and its output is judged" {
    "$GPU_CHECKER" -c test.ini probe --script >probe.sh
    MOCK_FAULT=none sh probe.sh >healthy
    run -0 "$GPU_CHECKER" -c test.ini check --from healthy
    MOCK_FAULT=ecc sh probe.sh >broken
    run -2 "$GPU_CHECKER" -c test.ini check --json --from broken
    [[ $(jq -r '.nodes[0].findings[] | "\(.code) \(.gpu.pci)"' <<<"$output") == \
        "ecc-uncorrectable $VICTIM" ]]
}

@test "absent GPUs are counted" {
    expect missing 'faulty gpu-missing'
    [[ $(jq '.nodes[0].found' answer) == 3 ]]
    expect no-devices 'faulty gpu-missing'
    [[ $(jq '.nodes[0].found' answer) == 0 ]]
}

@test "each failure of the driver has its name" {
    expect no-driver 'faulty driver-not-loaded'
    expect mismatch 'faulty driver-mismatch'
    expect init-fails 'faulty smi-failed'
}

@test "a missing library is a fault" {
    if PATH=$PATH:/sbin ldconfig -p | grep -q libnvidia-ml; then
        skip "this machine has the real one"
    fi
    MOCK_FOLDER=$PWD expect none 'faulty driver-library-missing'
}

@test "a hang is a fault" {
    echo 'check_timeout_s = 2' >>test.ini
    expect hang 'faulty smi-hang'
}

@test "being denied access to the GPUs says nothing about them" {
    expect no-permission unknown
    expect blocked unknown
}

@test "memory errors" {
    expect_of_victim ecc 'faulty ecc-uncorrectable'
    expect_of_victim remap-failure 'faulty remap-failed'
    expect_of_victim remap-pending 'warning remap-pending'
    expect_of_victim retirement-pending 'warning retirement-pending'
    expect_of_victim ecc-off 'warning ecc-disabled'
    expect ecc-old ok
}

@test "the SRAM threshold and the fabric" {
    needs_release 535
    expect_of_victim sram-threshold 'faulty sram-threshold'
    expect_of_victim fabric-failed 'faulty fabric-failed'
    expect_of_victim fabric-waiting 'faulty fabric-not-ready'
}

@test "slowdowns, and persistence mode" {
    expect_of_victim hw-slowdown 'warning hw-slowdown'
    expect_of_victim thermal 'warning thermal-slowdown'
    expect_of_victim power-brake 'warning power-brake'
    expect_of_victim persistence-off 'ok persistence-off'
}

@test "links count for more where the site states them" {
    expect_of_victim nvlink-down 'warning nvlink-down'
    expect pcie-narrow ok
    printf '[expect all]\nnvlinks = 12\npcie_width = 16\n' >>test.ini
    expect_of_victim nvlink-down 'faulty nvlink-missing nvlink-down'
    expect_of_victim pcie-narrow 'warning pcie-narrow'
}

@test "a process's name neither causes a fault nor hides one" {
    needs_release 535
    MOCK_FAULT=hostile-name nvidia-smi -q -x | grep -aq '^Unable to determine'
    expect hostile-name ok
    MOCK_SECOND_FAULT=ecc expect hostile-name 'faulty ecc-uncorrectable'
}
