# shellcheck shell=sh disable=SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Reads /sys/class/infiniband, and starts no program. It follows probe/probe.sh, and leaves / as the
# working directory. readings.c describes the output.

rdma=$root/sys/class/infiniband

# Sets gateway to the interface of the default route. The kernel lists the best one first.
find_gateway() {
    gateway='' rows=0
    while [ $((rows += 1)) -le 32 ] && read -r interface target _ _ _ _ _ mask _; do
        [ "$target,$mask" != 00000000,00000000 ] || gateway=${gateway:-$interface}
    done <"$root/proc/net/route"
    while [ -z "$gateway" ] && [ $((rows += 1)) -le 256 ] && read -r _ length _ _ _ _ _ _ _ interface; do
        [ "$length" != 00 ] || [ "$interface" = lo ] || gateway=$interface
    done <"$root/proc/net/ipv6_route"
}

# Sets interface for port $1 of the adapter, and route if the default route goes through that, or
# through a bond, VLAN or bridge above it, or if it is one leg of a bond that RDMA does not use.
find_interface() {
    interface='' route=-
    for net in "$adapter"/device/net/*; do
        index=''
        [ -e "$net" ] || continue
        read -r index <"$net/dev_port"
        [ -n "$interface" ] && [ "$index" != $(($1 - 1)) ] && continue
        interface=${net##*/}
        [ "$index" != $(($1 - 1)) ] || break
    done
    [ -n "$interface" ] || return 0
    net=$root/sys/class/net/$interface
    [ ! -d "$net/bonding_slave" ] || [ "${adapter##*/*_bond_}" != "$adapter" ] || route=spare
    [ "$interface" != "$gateway" ] || route=default
    for upper in "$net" "$net"/upper_* "$net"/upper_*/upper_*; do
        [ ! -e "$upper/upper_$gateway" ] || route=default
    done
}

# Virtual functions on a host belong to guests. Intel's Ethernet and software RDMA are there only
# because a module is loaded.
list_adapter() {
    pci=- vendor='' chip='' board=''
    [ ! -e "$adapter/device/physfn" ] || return
    cd -P "$adapter/device" && pci=${PWD##*/}
    case ${adapter##*/},$pci in
    irdma* | i40iw* | siw* | rxe* | *.sf.*) return ;;
    *:*:*.?) ;;
    *) pci=- ;;
    esac
    read -r vendor <"$adapter/device/vendor"
    read -r chip <"$adapter/hca_type"
    read -r board <"$adapter/board_id"
    for port in "$adapter"/ports/[0-9]*; do
        layer='' interface='' route=-
        [ -d "$port" ] || continue
        read -r layer <"$port/link_layer"
        [ "$vendor,$layer" != 0x8086,Ethernet ] || continue
        [ "$layer" != Ethernet ] || find_interface "${port##*/}"
        ports="$ports ${adapter##*/}/${port##*/}/${layer:-Unknown}/$pci/$interface"
        put "port=${adapter##*/} ${port##*/} ${layer:-Unknown} $pci $route $chip $board"
    done
}

# By files that the kernel answers from memory. Sets ports, for read_ports.
list_ports() {
    ports=''
    [ ! -d "$rdma" ] || find_gateway
    for adapter in "$rdma"/*; do
        [ ! -d "$adapter" ] || list_adapter
    done
    cd / || :
    if [ -d "$rdma" ] || [ -d "$root/sys/bus/pci/devices" ]; then put listed; fi
}

# Whether the functions in slot $1 manage the NVSwitches of a B200 board. To read the counters of
# those would write errors to the kernel log. The VPD is slow to read, and is for root alone.
is_bridge() {
    functions='' has_vpd=''
    for other in $ports; do
        case $other in
        */1/InfiniBand/"$1".?/*) functions="$functions ${other%%/*}" ;;
        esac
    done
    # shellcheck disable=SC2086
    set -- $functions
    [ $# -ge 2 ] || return
    for other; do
        line=''
        while read -r line || [ -n "$line" ]; do
            case $line in
            *SW_MNG*) return 0 ;;
            esac
            has_vpd=yes line=''
        done <"$rdma/$other/device/vpd"
    done
    [ -z "$has_vpd" ] && [ $# -eq 4 ]
}

# Adds a field to row for each file.
add_fields() {
    for file; do
        value=''
        read -r value <"$file"
        row="$row|$value"
    done
}

# read_port ADAPTER NUMBER LAYER ADDRESS [INTERFACE]
read_port() {
    row="port=$1 $2" port=$rdma/$1/ports/$2 downs=$rdma/$1/ports/$2/counters/link_downed
    add_fields "$port/state" "$port/phys_state"
    case $row in
    "port=$1 $2|4:"*) ;;
    *) return ;;
    esac
    [ "$3" != Ethernet ] || downs=$root/sys/class/net/${5:--}/carrier_down_count
    add_fields "$port/rate" "$downs"
    for counter in link_error_recovery symbol_error port_rcv_errors local_link_integrity_errors \
        excessive_buffer_overrun_errors; do
        add_fields "$port/counters/$counter"
    done
    cd -P "$rdma/$1/device" && hop=$PWD || return
    while :; do
        case ${hop##*/} in
        *:*:*.?) add_fields "$hop/current_link_width" "$hop/max_link_width" ;;
        *) return ;;
        esac
        hop=${hop%/*}
    done
}

# Each of these reads is a command to the adapter's firmware. If that is dead, the read outlives
# SIGKILL for a minute, and this shell's name then tells later probes.
read_ports() {
    printf %s "$reader" >/proc/self/comm
    bridges=' ' cards=' '
    for entry in $ports; do
        IFS=/
        # shellcheck disable=SC2086
        set -- $entry
        unset IFS
        slot=${4%.*}
        case $bridges$cards in
        *" $slot "*) ;;
        *) if is_bridge "$slot"; then bridges="$bridges$slot "; else cards="$cards$slot "; fi ;;
        esac
        case $bridges in
        *" $slot "*) row="bridge=$1 $2" ;;
        *) read_port "$@" ;;
        esac
        printf '%s\n' "$row"
    done
} 2>/dev/null

# probe_ports LIMIT. A second reader would only get stuck behind the first, which needs well under
# a second if the adapters work.
probe_ports() {
    quick_step adapters list_ports
    [ -n "$ports" ] || return
    [ "$oldest_read" -lt $(($1 - 1)) ] || skip ports stuck || return
    [ "$oldest_read" -lt 2 ] || skip ports cut || return
    step ports "$1" reported read_ports
}
