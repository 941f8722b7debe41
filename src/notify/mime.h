/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a message as the text of a mail. */
#pragma once

#include "model/message.h"

/*
 * One plain-text MIME message with `eol` for its line ends. `from` must be a valid mailbox;
 * recipients that are not valid addresses are left out. `signature` may be NULL. The caller frees
 * the result.
 */
char *mime_compose(const Message *message, const char *from, const char *signature,
                   const char *eol) G_GNUC_WARN_UNUSED_RESULT;

/* The address, with this machine's name added if it has no domain. The caller frees it. */
char *mime_qualify(const char *address) G_GNUC_WARN_UNUSED_RESULT;
