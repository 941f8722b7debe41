# SPDX-License-Identifier: GPL-2.0-or-later
# Shows that tests/layers finds each kind of crossed layer, in a tiny tree. No sandbox is needed.

bats_require_minimum_version 1.5.0

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    define util/text text_clean
    define util/clock clock_now time
    define nvidia/source nvidia_parse text_clean
    define health/sources sources_parse nvidia_parse
    define policy/cap cap_apply sources_parse strlen
    define store/sql sql_run sqlite3_step clock_now
    define sweep/sweep sweep_run cap_apply sql_run
}

# define FILE FUNCTION CALLED...: each declaration is the file's own, so no header gives it away.
define() {
    local file=$1 function=$2 called
    mkdir -p "${file%/*}"
    {
        for called in "${@:3}"; do echo "void $called(void);"; done
        echo "void $function(void) {"
        for called in "${@:3}"; do echo "$called();"; done
        echo '}'
    } >"$file.c"
    cc -fno-builtin -c -o "$file.o" "$file.c"
}

layers() {
    "$BATS_TEST_DIRNAME/../layers" . .
}

# finds START: that is the only problem.
finds() {
    run -1 layers
    [[ ${#lines[@]} == 1 && $output == "$1"* ]]
}

@test "a tree that keeps to its layers passes" {
    run -0 layers
    [[ -z $output ]]
}

@test "an upward call, and a call between folders of one layer" {
    define util/log log_info cap_apply
    finds 'util/log.c uses cap_apply: policy/ is not below util/'
    define util/log log_info
    define probe/worker worker_start sql_run
    finds 'probe/worker.c uses sql_run: store/ is not below probe/'
}

@test "an upward include" {
    echo '#include "model/settings.h"' >util/log.h
    finds 'util/log.h includes model/settings.h'
}

@test "the load test's program uses no other folder" {
    define cuda/say say_line text_clean
    finds 'cuda/say.c uses text_clean: cuda/ is sent to nodes'
}

@test "a circle within one folder" {
    define policy/incident incident_open recovery_decide
    define policy/recovery recovery_decide incident_open
    finds 'a circle of calls: policy/'
}

@test "I/O or a clock in a rule, in a new source too, directly or through util/" {
    define network/rules rule_port fopen
    finds 'network/rules.c uses fopen: this file must do no I/O'
    define network/rules rule_port clock_now
    finds 'network/rules.c uses clock_now: util/clock.c may do I/O'
}

@test "a library outside its folder, and a source outside the table" {
    define sweep/act act_on_nodes sqlite3_step
    finds 'sweep/act.c uses sqlite3_step: that library belongs to store/'
    define sweep/act act_on_nodes nvidia_parse
    finds 'sweep/act.c uses nvidia_parse: only the table of sources'
}

@test "a pure file that was renamed, and so would no longer be checked" {
    touch util/local.mk
    run -1 layers
    [[ $output == *'util/scan.c is in PURE_FILES, but does not exist'* ]]
}

@test "a source without its object file is an error" {
    rm util/text.o
    run -1 layers
    [[ $output == *'not every source has its object file'* ]]
}
