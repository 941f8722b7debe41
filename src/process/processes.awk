# SPDX-License-Identifier: GPL-2.0-or-later
# Says whose each process in the variable "pids" is, in lines of "PID KEY VALUE". The input has
# "/proc/PID/environ" for each environment that can be read, and ":SLURM_JOB_ID=N" after that name
# for each that has a job. Nothing else of an environment is printed.
#
# POSIX awk, with comments only on lines of their own: the probe embeds it.

# Fills "status" with the first value of each field, but the last of NSpid.
function read_status(pid,    file, line, words, count) {
    split("", status)
    file = "/proc/" pid "/status"
    while ((getline line < file) > 0) {
        count = split(line, words)
        status[words[1]] = words[words[1] == "NSpid:" && count > 2 ? count : 2]
        if (words[1] == "NSpid:" && count > 2)
            status["nested"] = 1
    }
    close(file)
    return "Uid:" in status
}

# Version 1 repeats one path for many controllers.
function cgroups_of(pid,    file, line, seen, count, lines) {
    file = "/proc/" pid "/cgroup"
    while ((getline line < file) > 0) {
        sub(/^[^:]*:[^:]*:/, "", line)
        if (line != "/" && !(line in seen) && ++count <= 16)
            lines = lines pid " cgroup " substr(line, 1, 512) "\n"
        seen[line] = 1
    }
    close(file)
    return lines
}

# slurmstepd's title names the job where the environment does not: a process may have dropped that,
# and all components of a heterogeneous job have the first one's id there.
function job_above(pid,    depth, file, title) {
    for (depth = 0; depth < 32 && pid + 0 > 1 && read_status(pid); depth++) {
        if (status["Name:"] ~ /^slurmstepd/) {
            file = "/proc/" pid "/cmdline"
            getline title < file
            close(file)
            return match(title, /\[[0-9]+\./) ? substr(title, RSTART + 1, RLENGTH - 2) : ""
        }
        pid = status["PPid:"]
    }
    return ""
}

# A process with no memory of its own is on its way out.
function describe(pid,    lines, above) {
    lines = cgroups_of(pid)
    if (!read_status(pid) || !("VmSize:" in status))
        return sees_all ? pid " vanished\n" : ""
    lines = lines pid " uid " status["Uid:"] "\n"
    if ("nested" in status)
        lines = lines pid " inner " status["NSpid:"] "\n"
    if (pid in readable)
        lines = lines pid " readable\n"
    if (lines !~ /\/job_[0-9]/ && (above = job_above(status["PPid:"])) != "")
        lines = lines pid " step " substr(above, 1, 10) "\n"
    return job[pid] == "" ? lines : lines pid " job " substr(job[pid], 1, 10) "\n"
}

{ split($0, path, "/") }
/^\/proc\/[0-9]+\/environ$/ { readable[path[3]] = 1 }
/^\/proc\/[0-9]+\/environ:SLURM_JOB_ID=[0-9]+$/ { job[path[3]] = substr($0, index($0, "=") + 1) }

END {
    sees_all = read_status(1)
    total = split(pids, list, " ")
    for (i = 1; i <= total && sent < 1048576; i++) {
        text = describe(list[i])
        sent += length(text)
        printf "%s", text
    }
}
