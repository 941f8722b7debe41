/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the API server is, and how each side proves who it is. */
#pragma once

#include "kube/json.h"
#include "kube/kube.h"

typedef struct {
    char *origin; /* where these came from, for errors */
    char *server;
    char *server_name; /* the name in its certificate, if not the URL's */
    char *proxy;
    char *ca_pem;
    char *cert_pem;
    char *key_pem;
    char *token;
    char *token_file;
    char *ns;
    char **plugin; /* a program that gives the token or certificate, with its arguments */
    char **plugin_environment;
} Credentials;

Credentials *credentials_find(const KubeOptions *options, gint64 deadline_ms, GError **error);

/* Reads the token's file or runs the plugin again, since tokens rotate. */
gboolean credentials_renew(Credentials *credentials, gint64 deadline_ms, GError **error);

void credentials_free(Credentials *credentials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Credentials, credentials_free)
