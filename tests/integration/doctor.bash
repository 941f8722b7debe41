# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of doctor share.

# All that doctor might change: the files that gpu-checker writes, the mail, and Slurm's nodes.
visible_state() {
    find "$SANDBOX_DIR"/{state,logs,mail,ssh,gpu-checker.ini} "$SANDBOX_DIR"/nodes/*/state . \
        ! -name . ! -name 'result.json' ! -name '*stderr*' -printf '%p %m %u %s %T@\n' 2>/dev/null | sort
    [[ -n ${SLURM_IS_AWAY-} ]] || sinfo --all --Node --noheader --format='%N %T %H %u %E'
}

# doctor STATUS [ARGUMENT...]: it must exit so, change nothing, and have a fix for each problem.
doctor() {
    local before
    before=$(visible_state) || return
    [[ $before == *gpu-checker.ini* ]] || return
    run_json "$1" doctor "${@:2}" || return
    diff <(echo "$before") <(visible_state) || return
    jq -e '.checks | length > 0 and all((.result == "failed" or .result == "warning") == (.fix != null))' \
        result.json
}

# said CHECK RESULT [PATTERN]: one such result matches "*PATTERN*", as "MESSAGE => FIX".
said() {
    local line
    while IFS= read -r line; do
        # shellcheck disable=SC2053 # It is a pattern.
        [[ $line != *${3-}* ]] || return 0
    done < <(jq -r --arg name "$1" --arg result "$2" \
        '.checks[] | select(.name == $name and .result == $result) | "\(.message) => \(.fix)"' result.json)
    echo "$1 is not $2 with '${3-}'" >&2
    return 1
}

# checks_with RESULT: their names on one line.
checks_with() {
    jq -r --arg result "$1" '[.checks[] | select(.result == $result).name] | join(" ")' result.json ||
        no_answer
}
