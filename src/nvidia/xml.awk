# SPDX-License-Identifier: GPL-2.0-or-later
# Trims "nvidia-smi -q -x" on the node: drops process names and the elements that nothing reads
# and no warranty claim needs, and keeps at most 256 processes for each GPU. All else passes, error
# text too.
#
# POSIX awk with no single quote, and comments only on lines of their own: the probe embeds it.
# It follows bus.awk. The first line of the input is MARK, and the last, but for lines of blanks, is
# "MARK status NAME N ...". That is printed last but for one more, "MARK pids PID...", which lists
# the processes that were kept. That one goes to the file "pids_to" if there is one. A program named
# in "daemons" leaves <daemon/>. The exit status is 15 if a GPU may be lost.

BEGIN {
    getline mark
    status_start = mark " status "
    list = "supported_clocks accounted_processes retired_pagelist row_remapper_histogram"
    list = list " applications_clocks default_applications_clocks deferred_clocks max_clocks"
    list = list " max_customer_boost_clocks clock_policy supported_gpu_target_temp voltage"
    list = list " encoder_stats fbc_stats power_smoothing power_profiles module_power_readings"
    list = list " gpu_memory_power_readings cc_protected_memory_usage dram_encryption_mode"
    list = list " driver_model gpu_operation_mode inforom_bbx_flush pci_bridge_chip ibmnpu"
    list = list " bar1_memory_usage clocks clocks_event_reasons_counters host_vgpu_mode"
    list = list " capabilities product_brand product_architecture display_mode display_attached"
    list = list " display_active addressing_mode accounting_mode accounting_mode_buffer_size"
    list = list " multigpu_board c2c_mode sparse_operation_mode compute_mode pci_bus pci_device"
    list = list " pci_domain pci_base_class pci_sub_class tx_util rx_util atomic_caps_outbound"
    list = list " atomic_caps_inbound"
    list = list " default_power_limit requested_power_limit min_power_limit max_power_limit"
    list = list " vgpu_heterogeneous_mode"
    for (i = split("event throttle", words, " "); i > 0; i--) {
        reason = " clocks_" words[i] "_reason_"
        list = list reason "gpu_idle" reason "applications_clocks_setting" reason "sync_boost"
        list = list reason "display_clocks_setting"
    }
    for (i = split(list, words, " "); i > 0; i--)
        unread["<" words[i] ">"] = "</" words[i] ">"
    for (i = split(daemons, words, ","); i > 0; i--)
        daemon[substr(words[i], 1, 15)] = 1
}

# The kernel keeps 15 characters of a name.
function names_daemon(line) {
    if (!sub(/^[ \t]*<process_name>/, "", line))
        return 0
    sub(/[ <].*/, "", line)
    sub(/.*\//, "", line)
    return substr(line, 1, 15) in daemon
}

# A name may run over many lines. It ends only where nvidia-smi would have ended it.
function without_names(line,    kept, at) {
    kept = ""
    while (in_name || (at = index(line, "<process_name>"))) {
        if (!in_name) {
            kept = kept substr(line, 1, at - 1)
            line = substr(line, at)
        }
        in_name = !match(line, /<\/process_name>[ \t\r]*(<used_memory>|$)/)
        if (in_name)
            return kept
        line = substr(line, RSTART + length("</process_name>"))
    }
    return kept line
}

function note_pid(line,    pid) {
    if (!match(line, /<pid>[0-9]+<\/pid>/))
        return
    pid = substr(line, RSTART + 5, RLENGTH - 11)
    if (!(pid in seen))
        pids = pids " " pid
    seen[pid] = 1
}

function filter(line,    tag, opening) {
    if (in_name || index(line, "<process_name>")) {
        if (!in_name && skip_to == "" && names_daemon(line))
            print "<daemon/>"
        line = without_names(line)
        if (line ~ /^[ \t\r]*$/)
            return
    }
    if (skip_to != "") {
        if (index(line, skip_to)) {
            skip_to = ""
            return
        }
        # A document that was cut short must not take the next one with it.
        if (substr(line, 1, 5) != "<?xml")
            return
        skip_to = ""
    }
    tag = line
    sub(/^[ \t]+/, "", tag)
    opening = substr(tag, 1, index(tag, ">"))
    if (opening in unread) {
        if (tag == opening)
            skip_to = unread[tag]
        else if (tag !~ /^<[^<]*<\/[^<>]*>$/)
            print line
        return
    }
    if (tag == "<processes>") {
        processes = 0
    } else if (tag == "<process_info>" && ++processes > 256) {
        skip_to = "</process_info>"
        return
    } else if (tag == "</processes>" && processes > 256) {
        print "<processes_left_out>" (processes - 256) "</processes_left_out>"
    } else if (index(tag, "<pid>")) {
        note_pid(tag)
    } else if (!index(tag, "process")) {
        is_plain[line] = 1
    }
    watch_bus(tag)
    print line
}

# The short way for more than half of all lines.
skip_to != "" && /^\t*<supported_graphics_clock>[0-9]* MHz<\/supported_graphics_clock>$/ { next }

# The short way for most others: GPUs are much alike, so a line that has passed comes again.
skip_to == "" && !in_name && $0 in is_plain {
    print
    next
}

# Only the last such line is the status, wherever the XML stopped.
index($0, status_start) == 1 {
    status_line = $0
    next
}

status_line != "" && /^ +$/ { exit }

{ filter($0) }

END {
    if (status_line != "") {
        split(status_line, words, " ")
        ask_bus(words[4])
        print status_line
        if (pids_to == "")
            print mark " pids" pids
        else
            print mark " pids" pids > pids_to
        if (any_lost || words[4] == 15 || words[4] == 255)
            exit 15
    }
}
