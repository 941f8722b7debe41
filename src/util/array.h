/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A loop over a GPtrArray. */
#pragma once

#include <glib.h>

/*
 * Runs the next statement with `Type *item` as each element in turn. "break" and "continue" work as
 * usual: the inner loop runs once, and only a break leaves its flag set, which ends the outer one.
 */
#define FOR_EACH(Type, item, array)                                                                \
    for (guint item##_at = 0, item##_on = 1; item##_on && item##_at < (array)->len;                \
         item##_on = !item##_on, item##_at++)                                                      \
        for (Type *item = (array)->pdata[item##_at]; item##_on; item##_on = 0)
