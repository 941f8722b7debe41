# SPDX-License-Identifier: GPL-2.0-or-later
# Keeps the last two kernel lines of each kind and subject. lines.c puts sort_line() before this,
# which has the patterns of the sources, and reads the result. It runs as one program with the filter
# of the source that runs dmesg, so its variables start with "line", and it never skips a record.

# Each kind has its own room, so that a flood of one cannot hide another.
function keep_line(kind, message, has_subject,    key) {
    key = kind " " (has_subject ? substr(message, RSTART, RLENGTH) : "")
    if (!(key in line_count)) {
        if (++line_subjects[kind] > 256)
            return ++lines_left_out
        line_keys[++lines_kept] = key
    }
    line_count[key]++
    line_before[key] = line_latest[key]
    line_latest[key] = substr(line_stamp message, 1, 400)
}

function end_report(    report) {
    report = line_report
    line_report = ""
    line_stamp = line_report_stamp
    sort_line(report)
}

# The firmware reports an error in many records. This joins those of each of its sections, as in
# "{7}[Hardware Error]: Error 0, type: fatal; fru_text: B2; section_type: memory error". The
# severity of the whole event stands in for a section that has none.
function join_report(message, stamp,    head) {
    head = substr(message, 1, index(message, ": ") + 1)
    message = substr(message, length(head) + 1)
    sub(/^ +/, "", message)
    if (message ~ /^(event severity|Error [0-9]+, type): /) {
        end_report()
        line_report = head message
        line_report_stamp = stamp
    } else if (index(line_report, head) == 1 && length(line_report) < 300 &&
        message ~ /^(fru_text|section_type|DIMM location): /) {
        line_report = line_report "; " message
    }
}

# The usual form comes first, since match() is slow in gawk and a log has thousands of lines.
function stamp_length() {
    if ($0 ~ /^\[[ 0-9.]+\] [^[k]/)
        return index($0, "]") + 1
    match($0, /^(<[0-9]+>)?(\[[-+:.,0-9A-Za-z ]*\] ?)?(\[ *[CT][0-9]+\] ?)?(kernel: )?/)
    return RLENGTH
}

# dmesg indents what follows a newline within a record, and no pattern starts with a blank.
{
    line_stamp = substr($0, 1, stamp_length())
    line_message = substr($0, length(line_stamp) + 1)
    if (line_message ~ /^[{][0-9]+[}]\[Hardware Error\]: /)
        join_report(line_message, line_stamp)
    else
        sort_line(line_message)
}

END {
    end_report()
    for (line_at = 1; line_at <= lines_kept; line_at++) {
        line_key = line_keys[line_at]
        if (line_count[line_key] > 1)
            print line_before[line_key]
        if (line_count[line_key] > 2)
            printf "... %d more before this\n", line_count[line_key] - 2
        print line_latest[line_key]
    }
    if (lines_left_out)
        printf "... %d other lines left out\n", lines_left_out
}
