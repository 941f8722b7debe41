/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Small steps for reading a node's words. Each scan_ function that takes `at` either moves it
 * past what it read, or fails and leaves it alone.
 */
#pragma once

#include <glib.h>

#define SCAN_DIGITS "0123456789"

/* Walks over the lines of a text. Start it with lines_of(). */
typedef struct {
    const char *rest;
    const char *end;
    GString *line;
} Lines;

Lines lines_of(const GString *text);
void lines_clear(Lines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lines, lines_clear)

/*
 * The next line or its first 64 KiB, valid until the next call, without its line end and with "?"
 * for NUL; or NULL.
 */
const char *lines_next(Lines *lines);

/* What follows any spaces and tabs. */
const char *scan_blanks(const char *text);

gboolean scan_literal(const char **at, const char *literal);

/* Decimal digits, saturating at G_MAXINT; -1 if there are none. */
int scan_number(const char **at);

/* Digits with an optional fraction; -1 if there are none. */
double scan_seconds(const char **at);

/* A PCI address in any of NVIDIA's spellings, as a new string like 0000:3b:00.0; or NULL. */
char *scan_pci(const char **at);

/* A GPU's UUID at the start of the text, as a new string; or NULL. */
char *scan_uuid(const char *text);

/* The text as a new string if it can be a board's serial number; or NULL. */
char *scan_serial(const char *text);
