/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From evidence to a verdict, by the table of sources and their rules. Nothing here knows a vendor,
 * does I/O or reads a clock.
 */
#pragma once

#include "rule/source.h"

/* The sources (sources.c) */

/* Every source, in the order in which the probe runs them, ended by NULL. */
extern const Source *const sources[];

void sources_write_probe(GString *script, const Settings *settings, const ProbeRequest *request);
gint64 sources_probe_time_s(const Settings *settings, const ProbeRequest *request);

/* Never NULL: what cannot be read is marked as such. The result does not point into `evidence`. */
Snapshot *sources_parse(const Evidence *evidence) G_GNUC_WARN_UNUSED_RESULT;

/* What that source's parser returned. */
gconstpointer sources_readings(const Snapshot *snapshot, const Source *source);

/*
 * Lets the sources compare the cases, once each has had its last probe. Gives those that must be
 * judged again; the caller owns the array alone.
 */
GPtrArray *sources_compare(const GPtrArray *cases, gint64 now) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Why the node was not read, as a new string; NULL if every source was. The sources in `excused`,
 * an array that may be NULL, do not count.
 */
char *sources_find_gap(const Snapshot *snapshot, GPtrArray *excused,
                       Gap *gap) G_GNUC_WARN_UNUSED_RESULT;

/* The rules (rules.c) */

/* Runs every rule. The caller owns the verdict. */
Verdict *rules_judge(const Snapshot *snapshot, const Criteria *criteria) G_GNUC_WARN_UNUSED_RESULT;

/* Every built-in code, in the order in which the rules run, ended by NULL. */
const char *const *rules_codes(void);

/* The built-in rule with that code, or NULL. */
const Rule *rules_find(const char *code);

/* Whether there is such a rule, and it has any of those traits. */
gboolean rules_has_trait(const char *code, RuleTraits traits);

/* The service to restart for a finding with that code, or NULL. */
const char *rules_service(const char *code);

/* Whether a finding with this code could have this cause, word for word. */
gboolean rules_can_give(const char *code, const char *cause);

/* The site's own checks (site-checks.c) */

extern const Source site_checks_source;

/* The cause of the finding of a check with that code that failed. The caller frees it. */
char *site_checks_cause(const char *code) G_GNUC_WARN_UNUSED_RESULT;

/* Faults that are never confirmed (intermittent.c) */

extern const Source intermittent_source;

/* Adds to a node's memo that a probe has shown a fault with that cause, and no later one did. */
void intermittent_note(char **memo_text, const char *cause, gint64 now);

/* Takes all such faults out of it. */
void intermittent_forget(char **memo_text);

/* What load tests have found (load-tests.c) */

extern const Source load_tests_source;
