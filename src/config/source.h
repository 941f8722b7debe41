/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which file is the configuration, and whether it can be trusted. */
#pragma once

#include "config/config.h"

typedef struct {
    char *path;    /* absolute; NULL if there is no file and none is required */
    GString *text; /* any bytes; NULL likewise */
} Source;

/* Looks where config_load() says. The caller clears `source`, after a failure too. */
gboolean source_read(const char *path, ConfigFlags flags, Source *source, GError **error);

void source_clear(Source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)
