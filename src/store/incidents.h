/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes incidents and events, inside the caller's transaction. For this folder only. */
#pragma once

#include "store/sql.h"

/* Gives a new incident its id. */
void incidents_save(Store *store, Incident *incident);

/* Does nothing if the incident has evidence already. */
void incidents_save_evidence(Store *store, const Incident *incident, const char *text);

void incidents_save_event(Store *store, const Event *event);
