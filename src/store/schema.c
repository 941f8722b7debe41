/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/sql.h"

/*
 * A step that has been released is never edited: add one, and keep a store of the version before
 * it in tests/fixtures/store. Times are seconds since the epoch, and 0 means "not yet".
 */
static const char *const steps[] = {
    /* Only nodes with something to remember have a row. */
    "CREATE TABLE nodes (node TEXT PRIMARY KEY NOT NULL, unknown_sweeps INTEGER,"
    " unknown_told INTEGER, settled_boot_id TEXT, settled_uptime REAL);"

    "CREATE TABLE warnings (node TEXT NOT NULL, key TEXT NOT NULL, sweeps INTEGER, told INTEGER,"
    " PRIMARY KEY (node, key));"

    "CREATE TABLE incidents (id INTEGER PRIMARY KEY AUTOINCREMENT, node TEXT NOT NULL,"
    " code TEXT NOT NULL, remedy TEXT NOT NULL, cause TEXT NOT NULL, message TEXT NOT NULL,"
    " needs_boot INTEGER, pci TEXT, uuid TEXT, serial TEXT, gpus INTEGER, codes TEXT NOT NULL,"
    " opened INTEGER, drained INTEGER, closed INTEGER, reason TEXT, standing TEXT, told TEXT,"
    " held_told INTEGER, intent INTEGER, intended INTEGER, boot_id TEXT, seen_boot_id TEXT,"
    " seen_uptime REAL, passes INTEGER, passing_since INTEGER, rebooted INTEGER,"
    " reboot_from TEXT, tests INTEGER, test_open INTEGER, over_limit INTEGER);"
    "CREATE UNIQUE INDEX incidents_open ON incidents (node) WHERE closed = 0;"
    "CREATE INDEX incidents_closed ON incidents (closed);"

    "CREATE TABLE evidence (incident INTEGER PRIMARY KEY, text TEXT NOT NULL);"

    /* "text" is the paragraph for a digest, and is cleared when the digest is queued. */
    "CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, node TEXT NOT NULL COLLATE NOCASE,"
    " kind TEXT NOT NULL, cause TEXT NOT NULL, time INTEGER, incident INTEGER, code TEXT,"
    " note TEXT, text TEXT, pci TEXT, uuid TEXT COLLATE NOCASE, serial TEXT);"
    "CREATE INDEX events_node ON events (node, time);"
    "CREATE INDEX events_time ON events (time);"
    "CREATE INDEX events_uuid ON events (uuid) WHERE uuid IS NOT NULL;"
    "CREATE INDEX events_untold ON events (id) WHERE text IS NOT NULL;"

    "CREATE TABLE placements (node TEXT NOT NULL COLLATE NOCASE, pci TEXT NOT NULL,"
    " uuid TEXT NOT NULL COLLATE NOCASE, serial TEXT, since INTEGER, until INTEGER);"
    "CREATE INDEX placements_node ON placements (node, until);"
    "CREATE INDEX placements_uuid ON placements (uuid);"
    "CREATE INDEX placements_serial ON placements (serial);"

    "CREATE TABLE silences (node TEXT PRIMARY KEY NOT NULL, until INTEGER, reason TEXT,"
    " by TEXT NOT NULL);"

    /* Lists of recipients have one a line. */
    "CREATE TABLE outbox (channel TEXT NOT NULL, message_id TEXT NOT NULL, created INTEGER,"
    " recipients TEXT, copies TEXT, pending TEXT, subject TEXT NOT NULL, body TEXT NOT NULL,"
    " UNIQUE (channel, message_id));",

    /* Step 2. These two hold only what is running or has just ended. */
    "CREATE TABLE workloads (key TEXT PRIMARY KEY NOT NULL, counted INTEGER NOT NULL DEFAULT 0,"
    " notified INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;"

    /* Place 0 stands for the unused GPUs. "points" is a list of SECONDS-LATER:PERCENT. */
    "CREATE TABLE samples (workload TEXT NOT NULL, node TEXT NOT NULL, place INTEGER NOT NULL,"
    " saved INTEGER, faulty INTEGER, points TEXT NOT NULL, pci TEXT, uuid TEXT, serial TEXT,"
    " gpu_index INTEGER, model TEXT, mig_index INTEGER, gpu_instance INTEGER,"
    " memory_used INTEGER, memory_total INTEGER, PRIMARY KEY (workload, node, place));"

    /* GPU-seconds, by days since the epoch. */
    "CREATE TABLE waste (day INTEGER NOT NULL, user TEXT NOT NULL, held INTEGER DEFAULT 0,"
    " sampled INTEGER DEFAULT 0, idle INTEGER DEFAULT 0, PRIMARY KEY (day, user)) WITHOUT ROWID;",

    /* Step 3. Each sweep replaces what its tables hold, and "sweep" has one row. */
    "ALTER TABLE incidents ADD COLUMN reason_time INTEGER;"

    "CREATE TABLE tiles (node TEXT PRIMARY KEY NOT NULL, checked INTEGER, result TEXT NOT NULL,"
    " marks TEXT NOT NULL, detail TEXT NOT NULL, action TEXT NOT NULL) WITHOUT ROWID;"

    "CREATE TABLE idle_jobs (id TEXT NOT NULL, user TEXT NOT NULL, nodes TEXT NOT NULL,"
    " started INTEGER, gpus_held INTEGER, gpus_idle INTEGER);"

    "CREATE TABLE sweep (tried INTEGER, failure TEXT, jobs INTEGER, jobs_unknown INTEGER);"
    "INSERT INTO sweep VALUES (0, NULL, -1, 0);",

    /*
     * Step 4. The phase follows from the older columns. "test_open" stays, unused, since SQLite can
     * drop a column only from 3.35 on.
     */
    "ALTER TABLE incidents ADD COLUMN phase TEXT NOT NULL DEFAULT 'open';"
    "ALTER TABLE incidents ADD COLUMN adopted INTEGER;"
    "ALTER TABLE incidents ADD COLUMN unselected INTEGER;"
    "UPDATE incidents SET"
    " adopted = drained <> 0 AND told NOT LIKE '%drained;%',"
    " unselected = standing LIKE 'not followed:%',"
    " remedy = CASE WHEN told LIKE '%needs replacement;%' THEN 'replace' ELSE remedy END,"
    " phase = CASE"
    "  WHEN drained = 0 AND held_told <> 0 THEN 'over the cap'"
    "  WHEN drained = 0 THEN 'open'"
    "  WHEN reason IS NULL THEN 'handed over'"
    "  WHEN test_open THEN 'testing'"
    "  WHEN passes > 0 AND standing LIKE 'kept out: for a person%' THEN 'waiting for a person'"
    "  WHEN passes > 0 THEN 'proving'"
    "  WHEN told LIKE '%needs replacement;%' THEN 'needs replacement'"
    "  WHEN rebooted <> 0 AND standing = 'rebooting' THEN 'rebooting'"
    "  ELSE 'drained' END;",

    /* Step 5. model/memo.h describes the memo. */
    ("ALTER TABLE nodes ADD COLUMN log_misses INTEGER NOT NULL DEFAULT -1;"
     "ALTER TABLE nodes ADD COLUMN memo TEXT;"),

    /*
     * Step 6. Until a sweep has seen a node, the latest sweep's time stands for the controller's
     * start. A silence that has ended is now a handback, so the old ones must go.
     */
    "ALTER TABLE nodes ADD COLUMN out_state INTEGER;"
    "ALTER TABLE nodes ADD COLUMN out_boot INTEGER;"
    "ALTER TABLE nodes ADD COLUMN out_controller INTEGER;"
    "INSERT OR IGNORE INTO nodes (node) SELECT node FROM incidents WHERE closed = 0 AND drained;"
    "UPDATE nodes SET out_state = 512, out_controller = (SELECT max(tried) FROM sweep)"
    " WHERE node IN (SELECT node FROM incidents WHERE closed = 0 AND drained);"

    "ALTER TABLE incidents ADD COLUMN dropped INTEGER;"
    "ALTER TABLE incidents ADD COLUMN was_put_back INTEGER;"
    "ALTER TABLE incidents ADD COLUMN was_handed_over INTEGER;"
    "ALTER TABLE incidents ADD COLUMN outlived INTEGER;"
    "ALTER TABLE incidents ADD COLUMN powered_up INTEGER;"
    "ALTER TABLE incidents ADD COLUMN test_failed INTEGER;"
    "UPDATE incidents SET outlived = 1, remedy = 'reboot' WHERE closed = 0 AND remedy = 'replace'"
    " AND code IN ('driver-not-loaded', 'driver-mismatch', 'smi-failed');"

    /* Only open incidents have rows. */
    "CREATE TABLE worn (incident INTEGER NOT NULL, pci TEXT, uuid TEXT, serial TEXT);"
    "INSERT INTO worn SELECT id, pci, uuid, serial FROM incidents"
    " WHERE closed = 0 AND remedy = 'replace';"

    "ALTER TABLE silences ADD COLUMN lifted INTEGER NOT NULL DEFAULT 0;"
    "DELETE FROM silences WHERE until <= (SELECT max(tried) FROM sweep);"

    "ALTER TABLE sweep ADD COLUMN failures INTEGER;"
    "ALTER TABLE sweep ADD COLUMN failures_told INTEGER;",

    /* Step 7. "sweep_times" has the latest few. */
    "ALTER TABLE outbox ADD COLUMN reply_to TEXT;"
    "ALTER TABLE sweep ADD COLUMN checked INTEGER;"
    "CREATE TABLE sweep_times (time INTEGER PRIMARY KEY);"

    /* These two keep each name once. A name that is not set is empty. */
    "CREATE TABLE holders (id INTEGER PRIMARY KEY, user TEXT NOT NULL, account TEXT NOT NULL,"
    " partition_name TEXT NOT NULL, qos TEXT NOT NULL, flags INTEGER NOT NULL, since INTEGER,"
    " until INTEGER, UNIQUE (user, account, partition_name, qos, flags));"
    "CREATE TABLE devices (id INTEGER PRIMARY KEY, node TEXT NOT NULL, pci TEXT,"
    " uuid TEXT NOT NULL, serial TEXT, gpu_index INTEGER, mig_index INTEGER, gpu_instance INTEGER,"
    " memory_total INTEGER, model TEXT,"
    " UNIQUE (node, uuid, gpu_index, mig_index, gpu_instance, memory_total));"

    /*
     * GPU-seconds, by hours since the epoch. "load" is percent times the sampled seconds. An older
     * day's sums have none, and are spread over its hours, up to the last sweep.
     */
    "INSERT INTO holders SELECT NULL, user, '', '', '', 0, min(day) * 86400, (max(day) + 1) * 86400"
    " FROM waste GROUP BY user;"
    "ALTER TABLE waste RENAME TO daily_waste;"
    "CREATE TABLE waste (hour INTEGER NOT NULL, holder INTEGER NOT NULL, held INTEGER,"
    " sampled INTEGER, idle INTEGER, load INTEGER, PRIMARY KEY (hour, holder)) WITHOUT ROWID;"
    "WITH RECURSIVE hours (h) AS (SELECT 0 UNION ALL SELECT h + 1 FROM hours WHERE h < 23),"
    " latest (hour) AS (SELECT max(time) / 3600 FROM"
    "  (SELECT tried AS time FROM sweep UNION ALL SELECT counted FROM workloads)),"
    " days AS (SELECT daily_waste.*, CASE WHEN hour / 24 = day THEN hour % 24 + 1 ELSE 24 END AS n"
    "  FROM latest, daily_waste)"
    " INSERT INTO waste SELECT day * 24 + h, id, held * (h + 1) / n - held * h / n,"
    " sampled * (h + 1) / n - sampled * h / n, idle * (h + 1) / n - idle * h / n, NULL"
    " FROM days JOIN holders USING (user) JOIN hours ON h < n;"
    "DROP TABLE daily_waste;"

    /* records.c describes the columns. "finished" is 1 until it is published, and then 2. */
    "CREATE TABLE records (number INTEGER PRIMARY KEY, id TEXT NOT NULL, handle TEXT, parent TEXT,"
    " name TEXT, owner TEXT, holder INTEGER, uid INTEGER, launched INTEGER, seen INTEGER,"
    " finished INTEGER, shares INTEGER, cpus INTEGER, use INTEGER, held INTEGER, sampled INTEGER,"
    " idle INTEGER, load INTEGER, cpu_seconds INTEGER, cpu_load INTEGER, cell INTEGER,"
    " timeline BLOB, gpus BLOB);"
    "CREATE INDEX records_id ON records (id);"
    "CREATE INDEX records_parent ON records (parent) WHERE parent IS NOT NULL;"
    "CREATE INDEX records_finished ON records (finished, seen) WHERE finished > 0;"

    /* "message" is the undelivered mail that is to count in "mails". */
    "ALTER TABLE workloads ADD COLUMN record INTEGER;"
    "ALTER TABLE workloads ADD COLUMN series_read INTEGER;"
    "ALTER TABLE workloads ADD COLUMN timeline BLOB;"
    "ALTER TABLE workloads ADD COLUMN mails INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE workloads ADD COLUMN announced INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE workloads ADD COLUMN warned INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE workloads ADD COLUMN message TEXT;"
    "CREATE TABLE owners (user TEXT NOT NULL, is_namespace INTEGER NOT NULL, mailed INTEGER,"
    " repeats INTEGER, low_mailed INTEGER, PRIMARY KEY (user, is_namespace)) WITHOUT ROWID;"

    /* "points" and "series" are as packing.c says. From "count" on, only place 0 has values. */
    "UPDATE samples SET points = packed_points(points);"
    "ALTER TABLE samples ADD COLUMN series BLOB;"
    "ALTER TABLE samples ADD COLUMN guessed INTEGER;"
    "ALTER TABLE samples ADD COLUMN compute INTEGER NOT NULL DEFAULT -1;"
    "ALTER TABLE samples ADD COLUMN video INTEGER NOT NULL DEFAULT -1;"
    "ALTER TABLE samples ADD COLUMN controller INTEGER NOT NULL DEFAULT -1;"
    "ALTER TABLE samples ADD COLUMN life_seconds REAL;"
    "ALTER TABLE samples ADD COLUMN life_load REAL;"
    "ALTER TABLE samples ADD COLUMN peak_memory INTEGER NOT NULL DEFAULT -1;"
    "ALTER TABLE samples ADD COLUMN used INTEGER;"
    "ALTER TABLE samples ADD COLUMN quiet_since INTEGER;"
    "ALTER TABLE samples ADD COLUMN count INTEGER;"
    "ALTER TABLE samples ADD COLUMN weight REAL;"
    "ALTER TABLE samples ADD COLUMN foreign_gpus INTEGER;"
    "ALTER TABLE samples ADD COLUMN hidden INTEGER;"
    "ALTER TABLE samples ADD COLUMN cpu_read REAL;"
    "ALTER TABLE samples ADD COLUMN cpu_used REAL;"
    "ALTER TABLE samples ADD COLUMN cpu_steps REAL;",

    /* Step 8. What a fault is about, if that is no GPU. */
    "ALTER TABLE incidents ADD COLUMN part TEXT;"
    "ALTER TABLE incidents ADD COLUMN part_pci TEXT;"
    "ALTER TABLE events ADD COLUMN part TEXT;"
    "ALTER TABLE events ADD COLUMN part_pci TEXT;",

    /* Step 9. coverage.c and records.c describe their columns, and model/impact.h the rest. */
    "ALTER TABLE tiles ADD COLUMN probed INTEGER;"
    "ALTER TABLE tiles ADD COLUMN clean INTEGER;"
    "ALTER TABLE tiles ADD COLUMN is_clean INTEGER;"
    "ALTER TABLE tiles ADD COLUMN boot_id TEXT;"
    "ALTER TABLE records ADD COLUMN gone INTEGER;"
    "UPDATE tiles SET probed = checked WHERE result IN ('ok', 'warning');"
    "CREATE TABLE gaps (node TEXT NOT NULL, until INTEGER NOT NULL, since INTEGER NOT NULL,"
    " PRIMARY KEY (node, until)) WITHOUT ROWID;"
    "CREATE INDEX gaps_until ON gaps (until);"

    "CREATE TABLE impacts (id INTEGER PRIMARY KEY, incident INTEGER NOT NULL,"
    " node TEXT NOT NULL COLLATE NOCASE, code TEXT NOT NULL, cause TEXT NOT NULL, pci TEXT,"
    " uuid TEXT COLLATE NOCASE, serial TEXT, keys TEXT NOT NULL, since INTEGER, until INTEGER,"
    " by_line INTEGER, boot_id TEXT, last_line REAL, hook_sees INTEGER, log_unread INTEGER,"
    " only_ends INTEGER);"
    "CREATE INDEX impacts_incident ON impacts (incident);"
    "CREATE INDEX impacts_node ON impacts (node);"
    "CREATE INDEX impacts_uuid ON impacts (uuid) WHERE uuid IS NOT NULL;"

    /*
     * "parent" is NULL if it is not known. "held_gpu" is 1 for no and 2 for yes. "mail_due" is 1
     * until the mail is queued, and then 2.
     */
    "CREATE TABLE hits (impact INTEGER NOT NULL, job INTEGER NOT NULL, parent INTEGER,"
    " handle TEXT NOT NULL, user TEXT NOT NULL, uid INTEGER, partition_name TEXT, qos TEXT,"
    " interactive INTEGER, started INTEGER, ended INTEGER, seen INTEGER, certain INTEGER,"
    " held_gpu INTEGER, mail_due INTEGER);"
    "CREATE INDEX hits_impact ON hits (impact);"
    "CREATE INDEX hits_job ON hits (job);"
    "CREATE INDEX hits_parent ON hits (parent);"
    "CREATE INDEX hits_mail_due ON hits (mail_due) WHERE mail_due = 1;",

    /* Step 10. test-runs.c and model/load-test.h describe the columns. */
    "CREATE TABLE test_runs (id INTEGER PRIMARY KEY, token TEXT NOT NULL UNIQUE,"
    " node TEXT NOT NULL COLLATE NOCASE, test TEXT NOT NULL, origin TEXT NOT NULL, uid INTEGER,"
    " job INTEGER, started INTEGER, limit_s INTEGER, has_folder INTEGER, result TEXT NOT NULL,"
    " ended INTEGER, detail TEXT, setup TEXT, is_latest INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX test_runs_node ON test_runs (node, test, result);"
    "CREATE INDEX test_runs_ended ON test_runs (ended);"
    "CREATE INDEX test_runs_open ON test_runs (node) WHERE result = 'running' OR has_folder;"
    "CREATE INDEX test_runs_latest ON test_runs (node, test) WHERE is_latest;"

    /* A speed that was not measured is NULL. */
    "CREATE TABLE tested_gpus (run INTEGER NOT NULL, place INTEGER NOT NULL, pci TEXT,"
    " uuid TEXT COLLATE NOCASE, serial TEXT, gpu_index INTEGER, model TEXT, ignored INTEGER,"
    " tested INTEGER, compute REAL, to_gpu REAL, from_gpu REAL, peer REAL, bus REAL,"
    " PRIMARY KEY (run, place)) WITHOUT ROWID;"
    "CREATE INDEX tested_gpus_uuid ON tested_gpus (uuid);"
    "CREATE INDEX tested_gpus_serial ON tested_gpus (serial);"

    "CREATE TABLE overdue_tests (node TEXT NOT NULL, test TEXT NOT NULL, last INTEGER);",

    /* Step 11 */
    "CREATE TABLE notes (incident INTEGER NOT NULL, time INTEGER, by TEXT NOT NULL,"
    " text TEXT NOT NULL, UNIQUE (incident, text));"

    /* What each GPU was when it last answered. */
    "CREATE TABLE makes (uuid TEXT PRIMARY KEY NOT NULL COLLATE NOCASE, model TEXT, vbios TEXT,"
    " driver TEXT) WITHOUT ROWID;"

    /* "announced" has the incidents that [report] command knows of, and not yet as closed. */
    "ALTER TABLE outbox ADD COLUMN document TEXT;"
    "CREATE TABLE announced (incident INTEGER PRIMARY KEY);"

    "ALTER TABLE tiles ADD COLUMN code TEXT;"
    "ALTER TABLE tiles ADD COLUMN cause TEXT;",
};

int schema_version(void)
{
    return G_N_ELEMENTS(steps);
}

const char *schema_step(int from)
{
    g_return_val_if_fail(from >= 0 && from < schema_version(), NULL);
    return steps[from];
}
