# shellcheck shell=sh disable=SC2016,SC2030,SC2031,SC2034,SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Asks the PCI bus, nvidia-smi and the kernel log. It follows probe/probe.sh, and source.c sets:
#   smi         nvidia-smi's name or path
#   smi_limit   seconds for each nvidia-smi call, or 0
#   daemons     the programs that may use a GPU outside any job, separated by commas; empty unless
#               processes are to be traced
#   bus_awk, xml_awk, kernel_awk   the filters; the first two run as one program, and the last
#               with lines_awk, which keeps the kernel lines of all other kinds

# Lists the displays, accelerators and NVSwitches, by files that the kernel answers from memory.
# Sets bus_gpus and bridges, the devices that bus.awk may have to ask.
read_bus() {
    devices=0 bus_gpus='' bridges='' switches=''
    for device in "$root"/sys/bus/pci/devices/*; do
        class='' vendor='' model=''
        read -r class <"$device/class"
        [ -z "$class" ] || devices=$((devices + 1))
        case $class in
        0x03* | 0x1200* | 0x0680* | 0x0207*) read -r vendor <"$device/vendor" ;;
        *) continue ;;
        esac
        case $vendor,$class in
        0x15b3,0x0207*)
            [ -e "$device/physfn" ] || bridges="$bridges ${device##*/}"
            continue
            ;;
        0x10de,0x0680*)
            driver_of "$device" nvidia-nvswitch
            switches=yes
            ;;
        *) driver_of "$device" nvidia ;;
        esac
        case $vendor,$class,$driver in
        *,other) ;;
        0x10de,0x03*) bus_gpus="$bus_gpus ${device##*/}" ;;
        esac
        read -r model <"$device/device"
        put "device=${device##*/} $vendor ${model:--} $class $driver"
    done
    put "devices=$devices"
    for device in "$root"/proc/driver/nvidia-nvswitch/devices/*; do
        [ -e "$device" ] && switches=yes && put "nvswitch=${device##*/}"
    done
    for name in $running; do
        put "running=$name"
    done
    # The bridge of a B200 board is worth looking for only where the fabric manager is missing.
    case $switches,$running in
    yes,* | *nv-fabricmanage*) bridges='' ;;
    *kthreadd*) ;;
    *) bridges='' ;;
    esac
}

# filter_xml [AWK-OPTION...]: for the end of a pipeline, where it takes the place of the subshell.
filter_xml() {
    exec "$awk" -v folder="$root/sys/bus/pci/devices" -v gpus="$bus_gpus" -v bridges="$bridges" \
        "$@" "$bus_awk
$xml_awk"
}

read_xml() {
    marked_and_padded tagged "$@" | filter_xml
}

# The same, with the pids on descriptor 4, which an nvidia-smi that hangs must not hold open.
read_xml_and_pids() {
    {
        exec 4>&-
        marked_and_padded tagged "$@"
    } | filter_xml -v daemons="$daemons" -v pids_to=/dev/stderr 2>&4
}

# xml_step STEP SECTION COMMAND...: runs that kind of step, and adds to pids if processes are to be
# traced. It sets status to 15 if the XML shows that a GPU is lost.
xml_step() {
    kind=$1 name=$2
    shift 2
    if [ -z "$daemons" ]; then
        "$kind" "$name" "$smi_limit" read_xml "$@"
        return
    fi
    {
        found=$(
            exec 4>&1 >&3 3>&-
            set_traps
            leave=''
            "$kind" "$name" "$smi_limit" read_xml_and_pids "$@" || exit 1
            [ "$status" != 15 ] || exit 15
        )
        status=$?
    } 3>&1
    [ "$status" -eq 0 ] || [ "$status" -eq 15 ] || return
    found=${found#"$mark pids"}
    case $found in
    *[!0-9\ ]*) ;;
    *) pids=$pids$found ;;
    esac
}

# By index: to find a UUID, nvidia-smi asks every GPU, and gives up at the lost one.
query_each_gpu() {
    for index in $("$smi" -L | sed -n 's/^GPU \([0-9][0-9]*\): .*(UUID: .*)$/\1/p'); do
        "$smi" -q -x -i "$index"
    done
    return 0
}

# A new call would only queue behind an earlier one that is stuck, or that was left running.
may_call() {
    [ "$smi_limit" -eq 0 ] || [ "$oldest_call" -lt "$smi_limit" ] || skip list stuck || return
    [ -z "$leave" ] || [ "$oldest_call" -lt 10 ] || skip list cut earlier-call
}

# Stops at the first call that does not return, so that a hang costs one time limit.
query_gpus() {
    find_program "$smi" || skip list absent || return
    smi=$found
    may_call || return
    call_step list "$smi_limit" tagged "$smi" -L || return
    listed=$status
    xml_step call_step xml "$smi" -q -x || return
    queried=$status bus_gpus='' bridges=''
    call_step nvlink "$smi_limit" tagged "$smi" nvlink -s || return
    # One lost GPU hides the others from a query for all.
    case $listed,$queried in
    15,* | 255,* | *,15) xml_step step survivors query_each_gpu ;;
    esac
}

# Leaves time for the kernel log, which often says why nvidia-smi hung.
probe_gpus() {
    scan_processes nv-fabricmanage nvlsm
    quick_step bus read_bus
    reserve=2 answered=''
    query_gpus && [ "$listed" -eq 0 ] && answered=yes
    reserve=0
}

read_kernel_log() {
    marked reported dmesg | "$awk" "$lines_awk
$kernel_awk"
}

probe_kernel_log() {
    command -v dmesg >/dev/null || skip kernel absent || return
    step kernel "$1" read_kernel_log
}

# Only the default table shows a corrupt infoROM. The rest of it, with its process names, stays here.
read_table() {
    marked_and_padded tagged "$smi" | "$awk" '
        NR == 1 { mark = $0 }
        index($0, mark " status ") == 1 { print; exit }
        /^WARNING: infoROM/ && ++warnings <= 256'
}

probe_table() {
    [ -z "$answered" ] || call_step table "$smi_limit" read_table
}
