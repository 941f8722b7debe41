# SPDX-License-Identifier: GPL-2.0-or-later
# Prints what readings.c describes, and never touches a mounted file system. Its operands are
# pairs of a kind and the path of a PCI device, then "rest", then folders that the shell has matched.
#   devices  how many the PCI bus has
#   proc     /proc

function first_line(file,    line) {
    getline line < file
    close(file)
    return line
}

function or_dash(text) {
    return text == "" ? "-" : text
}

function last_name(path) {
    sub(/^.*\//, "", path)
    return path
}

function parent(path) {
    sub(/\/[^\/]*$/, "", path)
    return path
}

# The second word of the line that starts so, or 0.
function find_count(file, start,    line, words) {
    while ((getline line < file) > 0) {
        if (index(line, start) == 1)
            split(line, words, " ")
    }
    close(file)
    return words[2] + 0 > 0 ? words[2] : 0
}

function read_errors(folder,    counts) {
    if (folder in has_errors_read)
        return
    has_errors_read[folder] = 1
    counts = find_count(folder "/aer_dev_correctable", "TOTAL_ERR_") " " \
        find_count(folder "/aer_dev_nonfatal", "TOTAL_ERR_") " " \
        find_count(folder "/aer_dev_fatal", "TOTAL_ERR_")
    if (counts != "0 0 0")
        print "aer=" last_name(folder), counts
}

# A device that has fallen off the bus can stay in sysfs, and reads all ones. So does one that sleeps.
function is_dead(folder) {
    return first_line(folder "/power/runtime_status") != "suspended" &&
        substr(first_line(folder "/config"), 1, 2) == "\377\377"
}

function read_device(kind, folder,    path) {
    if (folder in is_listed)
        return
    is_listed[folder] = 1
    if (kind == "switch" && is_dead(folder))
        kind = "dead-switch"
    for (; last_name(folder) ~ /^[0-9a-f]+:[0-9a-f]+:[0-9a-f]+[.][0-7]$/; folder = parent(folder)) {
        path = path " " last_name(folder)
        read_errors(folder)
    }
    if (path != "")
        print "path=" kind path
}

function read_memory(key, prefix, label,    corrected, uncorrected) {
    corrected = first_line(prefix "ce_count")
    uncorrected = first_line(prefix "ue_count")
    if (corrected + uncorrected > 0)
        print key "=" or_dash(corrected), or_dash(uncorrected), label
}

# A mirror, whether of md or of LVM, does without one of its legs.
function read_holder(folder, lower,    name) {
    name = first_line(folder "/dm/name")
    if (lower !~ /^(nvme|md|dm-)/ || name ~ /_([rm]image|rmeta)_[0-9]+$/ ||
        first_line(folder "/md/level") ~ /^raid[1456]/)
        return
    print "above=" lower, last_name(folder)
    if (name != "")
        print "above=" last_name(folder), "mapper/" name
}

# A pattern that has matched nothing still has its star.
function read_folder(folder,    name) {
    name = last_name(folder)
    if (index(name, "*"))
        return
    if (last_name(parent(folder)) == "slaves") {
        read_holder(parent(parent(folder)), name)
    } else if (name ~ /^mc[0-9]+$/) {
        read_memory("controller", folder "/", name)
    } else if (name ~ /^(dimm|rank)[0-9]+$/) {
        read_memory("module", folder "/dimm_", first_line(folder "/dimm_label"))
    } else if (name ~ /^nvme[0-9]+$/) {
        print "drive=" name, or_dash(first_line(folder "/state")),
            or_dash(first_line(folder "/transport"))
    } else if (name ~ /^nvme[0-9]+(c[0-9]+)?n[0-9]+$/) {
        sub(/c[0-9]+/, "", name)
        print "above=" last_name(parent(folder)), name
    }
}

# Of a source, only a device is of any use, and others may name hosts and users.
function read_mounts(file,    line, words, count, result) {
    while ((result = (getline line < file)) > 0 && ++count <= 4096) {
        split(line, words, " ")
        print "mount=" (words[1] ~ /^\/dev\// ? substr(words[1], 6, 200) : "-"),
            substr(words[2], 1, 400), substr(words[3], 1, 40),
            (words[4] ~ /^ro(,|$)|,(emergency_)?ro(,|$)/ ? "ro" : "rw")
    }
    if (result == 0 && count > 0)
        print "mounts listed"
}

# mawk gives up at a file that fails to be read, so the surest comes first.
BEGIN {
    read_mounts(proc "/mounts")
    for (at = 1; at < ARGC && ARGV[at] != "rest"; at += 2)
        read_device(ARGV[at], ARGV[at + 1])
    if (devices > 0)
        print "bus listed"
    for (at++; at < ARGC; at++)
        read_folder(ARGV[at])
    print "corrupted=" find_count(proc "/meminfo", "HardwareCorrupted:")
    print "parts listed"
}
