# SPDX-License-Identifier: GPL-2.0-or-later
# Condenses dmesg on the node. Of each distinct GPU event it prints the first line, a count and
# the latest line, in the order in which the events last happened. kernel-log.c reads the
# result, and tells events apart in the same way.
#
# POSIX awk with no single quote, and comments only on lines of their own: the probe embeds it.
# The first line of the input is MARK, and the last is "MARK status NAME N ...".

BEGIN {
    getline mark
    NR = 0
    address = "[0-9a-fA-F]+:[0-9a-fA-F]+:[0-9a-fA-F]+(\\.[0-7])?"
    xid = "^(NVRM: |nvidia-nvswitch[0-9]+: S)Xid \\((PCI:)?" address "( [^)]*)?\\): [0-9]+"
    off_bus = "^NVRM: GPU (at )?(PCI:)?" address ":? (GPU )?has fallen off the bus"
    off_bus_opening = "^NVRM: The NVIDIA GPU " address
    not_started = "^NVRM: GPU " address ": RmInitAdapter failed"
    identity = "^NVRM: GPU at (PCI:)?" address ": GPU-"
}

# The class of an Xid is decided at its end, so a long record loses its middle.
function clip(text) {
    if (length(text) <= 400)
        return text
    return substr(text, 1, 200) "..." substr(text, length(text) - 196)
}

function address_in(text) {
    match(text, address)
    return substr(text, RSTART, RLENGTH)
}

# A process name is followed by a comma and is at most 15 bytes long, so this is no part of one.
function driver_words(text) {
    if (!index(text, "name="))
        return text
    sub(/^.*,/, "", text)
    return length(text) > 15 ? text : ""
}

function xid_variant(number, text) {
    if (number == 154) {
        text = driver_words(text)
        return match(text, / to 0x[0-9] /) ? substr(text, RSTART + 6, 1) : ""
    }
    return number >= 144 && number <= 150 && index(driver_words(text), " Fatal ")
}

# When the table is full there is still room for the first event of each kind. Kinds are drawn
# from separate pools, so a flood of one sort cannot use up the room of another.
function has_room(kind, pool) {
    if (!(kind in kinds) && pools[pool] < 128) {
        kinds[kind] = 1
        pools[pool]++
        return 1
    }
    return events < 512
}

function keep(gpu, kind, pool, text,    key) {
    key = gpu " " kind
    if (!(key in count)) {
        if (!has_room(kind, pool)) {
            left_out++
            return ""
        }
        keys[++events] = key
        first[key] = text
    }
    count[key]++
    latest[key] = text
    position[key] = NR
    return key
}

# From the time stamp to the first comma: "] NVRM: Xid (ADDRESS): NUMBER".
function head_of(line,    at) {
    at = index(line, "]")
    return substr(line, at, index(line, ",") - at)
}

function remember_head(head, key) {
    if (key != "" && head ~ /\): [0-9]+$/ && !(head in key_of) && ++heads <= 512)
        key_of[head] = key
}

# An Xid is whole only when the next record starts: a process name may hold newlines.
function finish_xid(    number, variant, key) {
    held = clip(held)
    number = held_number + 0
    if (held_switch) {
        variant = held_text ~ /^, Fatal/
        if ((number == 10004 || number == 10006) && index(tolower(held_text), "shutting down"))
            variant = 1
        if (held_text !~ /^, (Severity|Data) /)
            keep(held_gpu, "sxid " held_number " " variant, "sxid " variant, held)
    } else {
        variant = xid_variant(number, held)
        key = keep(held_gpu, held_number " " variant, number < 256 ? number : "other", held)
        if (number < 144 || number > 154)
            remember_head(head_of(held), key)
    }
    held = ""
}

function start_xid(message,    head) {
    held = $0
    head = substr(message, 1, RLENGTH)
    held_text = substr(message, RLENGTH + 1)
    held_switch = substr(head, 1, 1) == "n"
    held_number = substr(head, index(head, "): ") + 3)
    held_gpu = address_in(substr(head, index(head, "(")))
}

# The report of three lines, whose address and symptom are on different ones.
function follow_opening(message) {
    opening = clip(opening "\\x0a" message)
    if (index(opening, "NVRM: fallen off the bus")) {
        keep(opening_gpu, "off", "off", opening)
        opening = ""
    } else if (++opening_lines > 2) {
        opening = ""
    }
}

function read_driver_record(message) {
    if (match(message, xid)) {
        start_xid(message)
    } else if (message ~ off_bus) {
        keep(address_in(message), "off", "off", clip($0))
    } else if (message ~ off_bus_opening) {
        opening = $0
        opening_gpu = address_in(message)
        opening_lines = 0
        if (index(message, "NVRM: fallen off the bus"))
            follow_opening("")
    } else if (message ~ not_started) {
        keep(address_in(message), "start", "start", clip($0))
    } else if (message ~ identity) {
        named = address_in(message)
        if (named in names || ++gpus <= 64)
            names[named] = clip($0)
    } else if (message ~ /^NVRM: GPU Board Serial Number: /) {
        if (named in names)
            serials[named] = clip($0)
    } else if (opening != "") {
        follow_opening(message)
    }
}

function print_events(    i, j, key) {
    for (i = 2; i <= events; i++) {
        key = keys[i]
        for (j = i; j > 1 && position[keys[j - 1]] > position[key]; j--)
            keys[j] = keys[j - 1]
        keys[j] = key
    }
    for (i = 1; i <= events; i++) {
        key = keys[i]
        print first[key]
        if (count[key] > 2)
            printf "... %d more like this\n", count[key] - 2
        if (count[key] > 1)
            print clip(latest[key])
    }
}

{ last = $0 }

NR <= 3 && !/NVRM: |nvidia-nvswitch/ { complaint[NR] = clip($0) }

$0 == "" { next }

# dmesg indents what follows a newline within a record.
/^[ \t]/ {
    message = $0
    sub(/^[ \t]+/, "", message)
    if (held != "")
        held = clip(held "\\x0a" message)
    else if (opening != "")
        follow_opening(message)
    next
}

held != "" { finish_xid() }

# The short way for a flood: an Xid that was seen before, and whose number alone is its class.
/^\[[ 0-9.]+\] NVRM: Xid / && (seen = head_of($0)) in key_of {
    seen = key_of[seen]
    count[seen]++
    latest[seen] = $0
    position[seen] = NR
    next
}

!/NVRM: |nvidia-nvswitch/ {
    opening = ""
    next
}

{
    message = $0
    sub(/^(<[0-9]+>)?(\[[-+:.,0-9A-Za-z ]*\] ?)?(\[ *[CT][0-9]+\] ?)?(kernel: )?/, "", message)
    if (message ~ /^(NVRM: |nvidia-nvswitch)/)
        read_driver_record(message)
    else
        opening = ""
}

END {
    if (held != "")
        finish_xid()
    ended = index(last, mark " status ") == 1
    split(last, ending, " ")
    for (i = 1; ended && ending[4] != 0 && i <= 3 && i < NR; i++) {
        if (i in complaint)
            print complaint[i]
    }
    for (named in names) {
        print names[named]
        if (named in serials)
            print serials[named]
    }
    print_events()
    if (left_out)
        printf "... %d lines left out\n", left_out
    if (ended)
        print last
}
