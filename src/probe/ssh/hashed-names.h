/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hashed names of known_hosts. Each is an HMAC-SHA1 of the name, keyed by a salt of its own. */
#pragma once

#include <glib.h>

enum {
    SHA1_BYTES = 20
};

typedef struct HashedNames HashedNames;

HashedNames *hashed_names_new(void);
void hashed_names_free(HashedNames *names);

void hashed_names_add(HashedNames *names, const guchar salt[SHA1_BYTES],
                      const guchar hash[SHA1_BYTES], gpointer value);

/* Appends the value of each that is a hash of this name, in the order of adding. */
void hashed_names_find(const HashedNames *names, const char *name, GPtrArray *values);
