/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Mail addresses that are safe in a header, in an SMTP command and among sendmail's arguments. */
#pragma once

#include <glib.h>

/* user@domain, or a local name such as root. */
gboolean address_is_valid(const char *address);

/*
 * The address in "address", "Name <address>" or "address (Name)", or NULL if there is no valid
 * one. `name`, if wanted, gets the name without its quotes, or NULL. The caller frees both.
 */
char *address_of_mailbox(const char *mailbox, char **name) G_GNUC_WARN_UNUSED_RESULT;
