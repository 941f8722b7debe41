# SPDX-License-Identifier: GPL-2.0-or-later
"""What the records of jobs cost, on a large cluster whose GPUs are all at work.

Sweeps write the records of the running jobs. The finished ones are copies of
those, with other ids, users and times.
"""

import os
import struct
import time
from dataclasses import replace
from functools import partial

from . import workers
from .lab import GPUS
from .meter import BenchError, compare, measure
from .prometheus import SCRAPE_S, serving
from .store import DAY_S, aged_copy, compare_ages, megabytes, only_first_node, opened

SWEEP_S = 300
WINDOW_S = 21600
# A day, for each 100 nodes.
JOBS, USERS = 250, 25
FIRST_OLD_ID = 10_000_000


def _numbers(count):
    return (f"WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers"
            f" WHERE n + 1 < {count})")


def _add_past(db, nodes, days):
    """Every user has a job in every hour, and every fourth job is a task of an array."""
    now, users, count = int(time.time()), USERS * nodes // 100, JOBS * nodes // 100 * days
    [(holders, running)] = db.execute(
        "SELECT (SELECT max(id) FROM holders), max(number) FROM records")
    db.execute(f"{_numbers(users)} INSERT INTO holders SELECT NULL, 'user' || n, 'lab' || (n / 10),"
               f" 'gpu', 'normal', 0, {now - days * DAY_S}, {now} FROM numbers")
    db.execute(f"{_numbers(users * 24 * days)} INSERT INTO waste"
               f" SELECT {now // 3600 - 24 * days} + n / {users}, {holders + 1} + n % {users},"
               " 115200, 115200, 11520, 9216000 FROM numbers")
    job, array = f"({FIRST_OLD_ID} + n)", f"({FIRST_OLD_ID} + n / 400 * 400)"
    ended = f"({now - days * DAY_S + 3600} + n * {days * DAY_S - 7200} / {count})"
    changes = {"number": "NULL", "id": job, "finished": "2", "name": "'train-model-' || (n % 9973)",
               "handle": f"CASE WHEN n % 400 < 100 THEN {array} || '_' || (n % 400) END",
               "parent": f"CASE WHEN n % 400 < 100 THEN {array} END", "uid": f"20000 + n % {users}",
               "holder": f"{holders + 1} + n % {users}", "seen": ended,
               "launched": f"{ended} - {WINDOW_S}", "held": 172800, "sampled": 172800,
               "idle": 17280, "load": 13824000, "cpu_seconds": 21600, "cpu_load": 864000}
    columns = [str(changes.get(row[1], row[1])) for row in db.execute("PRAGMA table_info(records)")]
    db.execute(f"{_numbers(count)} INSERT INTO records SELECT {', '.join(columns)}"
               f" FROM numbers CROSS JOIN records ON number = 1 + n % {running}")
    db.execute("UPDATE samples SET points = ?", [b"".join(
        struct.pack("<II", moment, workers.PERCENT * 100)
        for moment in range(now - WINDOW_S, now, SWEEP_S))])


def _read_both(lab, report, cluster, day, year):
    on_both = partial(compare_ages, report, cluster, (day, year), rounds=lab.quick_rounds)
    finished = FIRST_OLD_ID + 101
    report.target(*on_both("jobs -j ID, finished", ["jobs", "-j", str(finished)],
                           rf"^Job {finished} .*finished"), 3)
    report.target(*on_both("jobs -j ID, running", ["jobs", "-j", "1", "--no-probe"],
                           r"^Job 1 .*running"), 3)
    report.figure(*on_both("jobs --waste", ["jobs", "--waste"], "^Total ", rounds=lab.rounds))


def _turn_over(folders, nodes):
    """Gives some jobs other keys, so that a sweep finds as many ended and as many new.

    With no slurmd, a job that really ended would never leave its nodes.
    """
    for folder in folders:
        with opened(folder) as db:
            keys = db.execute(
                "SELECT key || random(), key FROM workloads ORDER BY random() LIMIT ?",
                [JOBS * nodes // 100 * SWEEP_S // DAY_S + 1]).fetchall()
            db.executemany("UPDATE workloads SET key = ? WHERE key = ?", keys)
            db.executemany("UPDATE samples SET workload = ? WHERE workload = ?", keys)


def _sweep_all(lab, report, cluster, year, url):
    folders = [year, aged_copy(lab, cluster, "series", _add_past, 1)]
    # A job has no series until it is one step old, and a step is a 72nd of the window.
    with opened(year) as db:
        [[age_s]] = db.execute(f"SELECT {int(time.time())} - max(launched) FROM records")
    time.sleep(max(SCRAPE_S - age_s, 0))  # A shorter step may have no scrape in it.
    sweeps = {"a sweep, with a year's records": cluster.sweep(misc={"state_dir": year}),
              "the same, with publish_dir": cluster.sweep(
                  misc={"state_dir": year}, jobs={"publish_dir": lab.scratch("published")}),
              "with Prometheus, and a day's records": cluster.sweep(
                  misc={"state_dir": folders[1]}, prometheus={"url": url},
                  idle={"window_s": min(72 * max(age_s, SCRAPE_S), WINDOW_S)})}
    if earlier := os.environ.get("GPU_CHECKER_BEFORE"):
        folders.append(lab.scratch("earlier"))
        sweep = cluster.sweep(misc={"state_dir": folders[-1]})
        sweeps["the earlier program, with no past"] = replace(sweep,
                                                              argv=[earlier, *sweep.argv[1:]])
        measure(sweeps["the earlier program, with no past"])
    report.cost("the day's check of a year's store, with one node", measure(cluster.ours(
        ["sweep"], r"^\d+ nodes?: 1 ok", misc={"state_dir": year},
        nodes=only_first_node(cluster))))
    costs = compare(sweeps.values(), lab.rounds, lambda: _turn_over(folders, cluster.size))
    for label, cost in zip(sweeps, costs):
        report.cost(label, cost)
    with opened(folders[1]) as db:
        if db.execute("SELECT 1 FROM samples WHERE place AND NOT length(series)").fetchone():
            raise BenchError("a sweep got no series of a GPU from Prometheus")
    if not earlier:
        report.note("the earlier program", "skipped: GPU_CHECKER_BEFORE is not set")
        return
    report.target("CPU / the earlier program", costs[0].cpu_s / costs[-1].cpu_s, 1.1)
    report.figure("the same, with publish_dir", costs[1].cpu_s / costs[-1].cpu_s)
    report.figure("the same, with Prometheus", costs[2].cpu_s / costs[-1].cpu_s)


def records(lab, report):
    """a year's records of jobs on the large cluster: size, reading, and the sweep"""
    cluster = lab.cluster(large=True, full=True)
    with workers.at_work(cluster) as jobs:
        measure(cluster.sweep())
        measure(cluster.ours(["jobs", "--no-probe"], rf"^{jobs} jobs: {jobs} busy"))
        report.note("running jobs, and their GPUs", f"{jobs:7}, {cluster.size * GPUS}")
        day, year = (aged_copy(lab, cluster, f"jobs-{days}", _add_past, days) for days in (1, 365))
        report.figure("MB in a day's store", megabytes(day))
        report.target("MB in a year's store, for 2,000 nodes",
                      megabytes(year) * 2000 / cluster.size, 1000)
        _read_both(lab, report, cluster, day, year)
        with opened(day) as db:
            uuids = [uuid for [uuid] in db.execute("SELECT uuid FROM samples WHERE place")]
        with serving(lab.scratch("prometheus"), uuids, workers.PERCENT) as url:
            _sweep_all(lab, report, cluster, year, url)
