/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The mail to the owner of idle workloads. */
#pragma once

#include "model/message.h"
#include "model/settings.h"
#include "model/workload.h"

/* FALSE sets the error, for a template that is empty or has a {field} that we do not know. */
gboolean idle_mail_check(const char *template, GError **error);

/* About one user's workloads, and with no recipients yet. A NULL template gives our own words. */
Message *idle_mail_compose(const char *template, const GPtrArray *workloads,
                           const IdleSettings *idle, gint64 now);
