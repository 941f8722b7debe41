#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Writes standard input as a C array with the given name, ended by a NUL.
set -e
echo "extern const char $1[];"
echo "const char $1[] = {"
od -A n -v -t o1 | sed "s/ \([0-7]*\)/'\\\\\1',/g"
echo "0 };"
