# SPDX-License-Identifier: GPL-2.0-or-later
# Prints the lines of a node's job log that bear on a fault. model/job-line.c has their fields.
#   since, until  the period in which the fault happened
#   since_clean   1 if the period starts anew at each clean probe in it
#   swept         the time of the sweep before the fault, or 0

# A command of the probe may print only 40 lines of 400 bytes, so the lines are joined.
function put(line) {
    if (!rows || length(row[rows] line) > 390)
        row[++rows] = line
    else
        row[rows] = row[rows] ";" line
}

{ written = $1; began = $2; script = $3; health = $4; job = $5 }

script == "prolog" {
    prolog[job] = $0
    is_late[job] = began > until
}

since_clean && health == "clean" && began <= until {
    rows = 0
    if (written > since)
        since = written
}

# The store has a job that the last sweep saw as running, until such a line ends it.
script == "epilog" && swept && written >= swept && written <= until {
    ending[++endings] = $0
    ended[endings] = written
}

# The line of an Epilog comes with that of its Prolog, however old.
written >= since && !is_late[job] {
    if (script == "epilog" && prolog[job] != "")
        put(prolog[job])
    put($0)
}

script == "epilog" {
    delete prolog[job]
    delete is_late[job]
}

END {
    # A Prolog with no Epilog counts if no sweep can have seen its job.
    for (job in prolog) {
        split(prolog[job], word)
        if (swept && word[2] >= swept && word[1] < since && !is_late[job])
            put(prolog[job])
    }
    for (i = 1; i <= endings; i++) {
        if (ended[i] < since)
            put(ending[i])
    }
    # The first ones are nearest to the fault.
    for (i = 1; i <= rows && i <= 36; i++)
        print row[i]
}
