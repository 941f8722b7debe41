# SPDX-License-Identifier: GPL-2.0-or-later
# Compares the manual with the commands and options that the program has. No sandbox is needed.

load helpers

setup_file() { :; }
teardown_file() { :; }
setup() { :; }
teardown() { :; }

commands() {
    gpu_checker --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' | sort
}

long_options() {
    grep -oE -e '--[a-z][-a-z]*' | grep -vxE -e '--(help|config)' | sort -u
}

# The headings under COMMANDS, which are each command's synopsis.
synopses() {
    sed -n '/^\.SH COMMANDS/,/^\.SH [^C]/s/^\.SS //p' "$TOP_SRCDIR/man/gpu-checker.8.in" | tr -d '\134'
}

@test "gpu-checker(8) has every command, and no other" {
    (($(commands | wc -l) > 5))
    diff <(commands) <(synopses | cut -d ' ' -f 1 | sort)
}

@test "each command's synopsis has its options, and no others" {
    (($(commands | wc -l) > 5))
    for command in $(commands); do
        echo "$command:"
        diff <(gpu_checker "$command" --help | grep '^  -' | cut -c 1-32 | long_options) \
            <(synopses | grep -w "^$command" | long_options)
    done
}

@test "every page of ours that the manual or the README names exists" {
    cd "$TOP_SRCDIR"
    pages=$(cat README.md man/*.in | tr -d '\134 ' | grep -oE 'gpu-checker[-.a-z]*\([578]\)' | sort -u)
    [[ -n $pages ]]
    for page in $pages; do
        page=${page/(/.}
        ls "man/${page%)}.in"
    done
}

@test "the README's commands exist" {
    named=$(sed -nE 's/^    (\$ |sudo )?gpu-checker ([a-z]+).*/\2/p' "$TOP_SRCDIR/README.md" | sort -u)
    [[ -n $named ]]
    [[ -z $(comm -23 <(echo "$named") <(commands)) ]]
}
