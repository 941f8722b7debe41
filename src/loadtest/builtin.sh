# shellcheck shell=sh disable=SC2154
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The command of the built-in test. scripts.c puts these variables before it:
#   name, installed  the program, and its path on a node that has it
#   encoded          the head node's copy in base64, or nothing
#   cpu              what "uname -m" says on the head node
#   seconds          how long it is to run

[ ! -x "$installed" ] || exec "$installed" "$seconds"
if [ -z "$encoded" ]; then
    echo "$name is installed neither on the node nor on the head node"
elif [ "$(uname -m)" != "$cpu" ]; then
    echo "$name is not installed on the node, whose CPU type is $(uname -m) and not $cpu"
elif printf %s "$encoded" | base64 -d >"$name" && chmod 700 "$name"; then
    [ ! -x "$name" ] || exec "./$name" "$seconds"
    echo "$name cannot run in [testing] work_dir, which may be mounted noexec"
fi
exit 127
