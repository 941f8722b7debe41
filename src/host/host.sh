# shellcheck shell=sh disable=SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Finds the folders in /sys for host.awk, which source.c sets as host_awk. It follows
# probe/probe.sh.

# Sets kind for a device on the PCI bus, and fails if the GPUs do not depend on it.
sort_device() {
    vendor='' class='' kind=adapter
    read -r vendor <"$1/vendor"
    [ -z "$vendor" ] || devices=$((devices + 1))
    case $vendor in
    0x10de) read -r class <"$1/class" ;;
    0x15b3) return 0 ;;
    esac
    case $class in
    0x03*) kind=gpu && driver_of "$1" nvidia ;;
    0x0680*) kind=switch && driver_of "$1" nvidia-nvswitch ;;
    *) return 1 ;;
    esac
    [ "$driver" != other ] || kind=lent-$kind
}

# The real path of a device names the bridges above it. For a subshell, which becomes awk.
print_hardware() {
    devices=0 sys=$root/sys
    set --
    for device in "$sys"/bus/pci/devices/*; do
        sort_device "$device" && [ ! -e "$device/physfn" ] && cd -P "$device" &&
            set -- "$@" "$kind" "$PWD"
    done
    for device in "$sys"/class/infiniband/*/device; do
        [ ! -e "$device/physfn" ] && cd -P "$device" && set -- "$@" adapter "$PWD"
    done
    exec "$awk" -v devices="$devices" -v proc="$root/proc" "$host_awk" "$@" \
        rest "$sys"/devices/system/edac/mc/mc[0-9]* "$sys"/devices/system/edac/mc/mc*/dimm[0-9]* \
        "$sys"/devices/system/edac/mc/mc*/rank[0-9]* "$sys"/class/nvme/nvme* \
        "$sys"/class/nvme/nvme*/nvme*n* "$sys"/block/*/slaves/*
}

read_hardware() {
    put "$(print_hardware)"
}
