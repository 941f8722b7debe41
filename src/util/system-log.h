/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lines for the syslog daemon or the journal, which syslog(3) would wait on for ever. */
#pragma once

#include <glib.h>

#define SYSTEM_LOG_SOCKET "/dev/log"

/*
 * Sends one clean line in the facility daemon. The time that a full queue makes it wait is taken
 * from `wait_left_us`, and with none left it does not wait.
 */
gboolean system_log_send(gboolean is_error, const char *text, gint64 *wait_left_us,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Whether a daemon listens. Nothing is sent. */
gboolean system_log_check(GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Whether systemd has connected that descriptor to the journal. */
gboolean system_log_reads(int fd);
