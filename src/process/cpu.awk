# SPDX-License-Identifier: GPL-2.0-or-later
# Reads every /proc/PID/stat, and prints "JOB BEGAN NOW CPU" for each slurmstepd, with all three
# times in hundredths of a second. CPU is that of all below it, with the children that have ended.
#
# POSIX awk with no single quote, and comments only on lines of their own: the probe embeds it.

# The name may hold anything, so the fields are counted from its end.
{
    pid = $1
    is_step = $2 == "(slurmstepd)"
    sub(/.*\) /, "")
    parent[pid] = $2
    used[pid] = $12 + $13 + $14 + $15
    if (is_step)
        began[pid] = $20
}

function job_of(pid,    file, title) {
    file = "/proc/" pid "/cmdline"
    getline title < file
    close(file)
    return match(title, /\[[0-9]+\./) ? substr(title, RSTART + 1, RLENGTH - 2) : ""
}

END {
    for (pid in used) {
        step = ""
        at = pid
        # The highest one counts, since a job can give any name to its own processes.
        for (depth = 0; depth < 64 && at in parent; depth++) {
            if (at in began)
                step = at
            at = parent[at]
        }
        if (step != "")
            total[step] += used[pid]
    }
    getline < "/proc/uptime"
    for (step in total) {
        if (++count <= 1024 && (job = job_of(step)) != "")
            printf "%s %s %.0f %.0f\n", job, began[step], $1 * 100, total[step]
    }
}
