/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What gpu-checker-node links in place of the code that needs libssh or libcurl. It calls none of
 * these: it probes only its own node, and leaves a standalone hook to the main program. If its
 * steps come to need more, it fails to link.
 */
#include <glib.h>

#define ABSENT(function)                                                                           \
    void function(void);                                                                           \
    void function(void)                                                                            \
    {                                                                                              \
        g_error(#function "() is not part of this program");                                       \
    }

ABSENT(host_keys_add_matches)
ABSENT(host_keys_remember)
ABSENT(host_keys_save_matches)
ABSENT(http_host)
ABSENT(http_reply_free)
ABSENT(http_request)
ABSENT(smtp_address)
ABSENT(smtp_refusal_free)
ABSENT(smtp_send)
ABSENT(ssh_transport)
ABSENT(ssh_transport_free)
ABSENT(ssh_transport_new)
