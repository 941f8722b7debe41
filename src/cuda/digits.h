/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/*
 * The number at the start of the text, if it has one to nine digits and `end` follows; or -1. Built
 * with glibc 2.38 or later, strtol() and sscanf() would keep the program from running on an older.
 */
static inline int digits_parse(const char *text, char end)
{
    int number = 0;
    int length = 0;

    for (; length < 9 && text[length] >= '0' && text[length] <= '9'; length++)
        number = number * 10 + (text[length] - '0');
    return length > 0 && text[length] == end ? number : -1;
}
