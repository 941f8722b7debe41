/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the policy's files share. Each file calls only those that stand above it here. */
#pragma once

#include "policy/policy.h"

/* Phases and events (incident.c) */

/* The only function that changes a phase. A change that the diagram lacks is a bug. */
void incident_enter(Incident *incident, Phase phase);

/* Takes the finding. */
void incident_open(Case *c, Finding *finding, gint64 since);
void incident_close(const Policy *policy, Case *c);

/* Takes the finding, and lets it name the incident. */
void incident_set_finding(Incident *incident, Finding *finding);

/* Adds an event about the open incident, with a note if `format` is not NULL. */
Event *incident_record(const Policy *policy, Case *c, EventKind kind, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* TRUE only the first time that it is asked for a kind, so that each is reported once. */
gboolean incident_is_first_notice(Incident *incident, EventKind kind);

/* Whether the node still has the incident's drain. `ours` is its reason_ours(), or NULL. */
gboolean incident_owns_drain(const Incident *incident, const Node *node, const char *ours);

/* What makes it the same fault within an incident: CODE@PCI. The caller frees it. */
char *incident_fault_key(const Finding *finding) G_GNUC_WARN_UNUSED_RESULT;

/* Notices of what comes and goes (flapping.c) */

typedef enum { FLAP_NONE, FLAP_LAST, FLAP_MUTED } Flap;

/* Counts a notice about what the key names, unless the node has had its share of them for a day. */
Flap flapping_count(const Policy *policy, const Case *c, const char *key);

/* Makes the event say that it is flapping, or takes its notice away. */
void flapping_mark(Event *event, Flap flap);

/* Reports once a fault that we do not drain. If it is muted, a later sweep reports it. */
void flapping_report_fault(const Policy *policy, Case *c, EventKind kind, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Reports that such a fault has gone, if it was reported itself. */
void flapping_report_recovery(const Policy *policy, Case *c, const char *note);

/* The cap (cap.c): cancels the planned drains that would exceed it. */
void cap_apply(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases);

/* Ports that many nodes lose at once (outage.c) */

/* Reports that this sweep has added the node to such an outage, if it has. */
void outage_report(const Policy *policy, Case *c);

/* Keeps the node in service if its confirmed fault is put down to one. FALSE if it is not. */
gboolean outage_holds(Case *c);

/* Proof of repair (proof.c). The incident is the case's open one, or has closed in this run. */

/* Whether the probe shows another boot than that one, which may be NULL. */
gboolean proof_booted_since(const Case *c, const char *boot_id);

/* Whether the incident's fault needs a reboot, and the node has had none since. */
gboolean proof_needs_boot(const Case *c, const Incident *incident);

/* Whether a fault's kernel line no longer counts, though the node has had no reboot or reset. */
gboolean proof_lacks_line(const Case *c, const Incident *incident);

/* Whether the incident has had a fault whose repair no probe can prove. */
gboolean proof_is_impossible(const Incident *incident);

/* Takes those faults out of it, since a person has worked on the node. */
void proof_accept_repair(Incident *incident);

/* Whether a load test keeps a rule from being judged, of those that found the incident's faults. */
gboolean proof_awaits_cooling(const Case *c, const Incident *incident);

/* The code of another of those rules that has not passed; or NULL. */
const char *proof_find_open_rule(const Case *c, const Incident *incident);

/* Whether the incident has had a load test's fault, and no pass has ended that. */
gboolean proof_lacks_test(const Incident *incident);

/* Takes those faults out of it, if a test that a person ran has passed and none of them shows. */
void proof_follow_tests(const Case *c, Incident *incident);

/* The first bar from BAR_NOT_CHECKED to BAR_HEATED. */
Bar proof_find_bar(const Case *c, const Incident *incident);

/* Whether there is no such bar, no need of a reboot, and no fault that needs a person. */
gboolean proof_is_complete(const Case *c, const Incident *incident);

/* Notes that the open incident's node needs another board in place of that GPU. */
void proof_add_worn(const Case *c, const GpuId *gpu);

/* Forgets the worn boards that have been replaced. It must come before the boards are noted. */
void proof_follow_boards(const Case *c, Incident *incident);

/* The load tests of [resume] tests (resume-tests.c). The case must have an open incident. */

/* The name of one whose failure stands, whatever its severity, for the caller to free; or NULL. */
char *resume_tests_find_failed(const Policy *policy, const Case *c) G_GNUC_WARN_UNUSED_RESULT;

/* The last run of one that has had its tries and given no result; or NULL. */
const TestRun *resume_tests_find_spent(const Case *c);

/* The first that has not passed since the node began to pass its sweeps; or NULL. */
const LoadTest *resume_tests_find_due(const Case *c);

/* What bars a resume (bars.c): the first bar that no clean probe would lift, or BAR_NONE. */
Bar bars_find_lasting(const Policy *policy, const Incident *incident);

/* People at work (people.c) */

/* Makes a handback due if people have given the node back since it was last seen. */
void people_follow(const Policy *policy, Case *c, Drop drop);

/* Notes how the node stands now, for the next run to compare with. */
void people_note_sighting(Case *c);

/* Closes the incident of a node that a person has resumed in Slurm. */
void people_resumed(const Policy *policy, Case *c);

/* Once the node is probed: takes back that resume's notice, if the repair is proven. */
void people_judge_resume(Case *c);

/* Reports such a resume that came during a silence, once that has ended. */
void people_report_held(const Policy *policy, Case *c);

/* From our drain back to service (recovery.c) */

/* Whether no proof will do, and only a person can end the incident. */
gboolean recovery_needs_person(const Incident *incident);

/* One sentence on what will happen to a node that has our drain. */
const char *recovery_outlook(const Policy *policy, const Case *c);

/* Whether the node has booted since our reboot, and a fault would now have outlived that. */
gboolean recovery_is_after_reboot(const Case *c);

/* Whether this one has. A load test's fault has a proof of its own, which no reboot changes. */
gboolean recovery_outlives_reboot(const Case *c, const Finding *fault);

/* If a confirmed one has: marks the node for replacement, or leaves it to a person. */
void recovery_judge_reboot(const Policy *policy, Case *c);

/* Starts the count of passes again, if the node has our drain. */
void recovery_restart(const Case *c);

/* A second decision in one run counts no pass, and plans no reboot. */
void recovery_decide(const Policy *policy, Case *c, gboolean is_first);
gboolean recovery_wants_reboot(const Policy *policy, const Case *c);
void recovery_limit_reboots(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases);
void recovery_rebooted(const Policy *policy, Case *c);
void recovery_resumed(const Policy *policy, Case *c);

/* Nodes that power saving has turned off (power.c) */

/* Whether the node is off, and nobody has asked for it to be powered up. */
gboolean power_is_off(const Node *node);

/* For such a node that has our drain. */
void power_decide(const Policy *policy, Case *c);
void power_requested(const Policy *policy, Case *c);

/* Closes the incident of a CLOUD node that has been powered down. */
void power_machine_gone(const Policy *policy, Case *c);

/* Drains that Slurm drops (dropped.c) */

/* As policy_find_drop(), with what the incident knows. */
Drop dropped_find(const Case *c);

/* Notes that the incident's drain is to be put back. */
void dropped_note(const Case *c, Drop drop);
void dropped_decide(const Policy *policy, Case *c);

/* Records that the node has our drain again, with that reason. */
void dropped_put_back(const Policy *policy, Case *c, const char *reason);

/* What a probe adds to the history (observe.c) */

/* The verdict's first fault, or confirmed one, that the open incident has not had; or NULL. */
const Finding *observe_find_new_fault(const Case *c, gboolean confirmed);

/* Counts consecutive sweeps with a warning, no result or no kernel log, and reports each once. */
void observe_streaks(const Policy *policy, Case *c);
