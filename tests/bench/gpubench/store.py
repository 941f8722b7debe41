# SPDX-License-Identifier: GPL-2.0-or-later
"""A store that has aged a year, beside one of a day.

The program writes the first rows itself, in sweeps of a cluster with jobs and
faults. The past is copies of those rows, so it follows the schema.
"""

import random
import shutil
import sqlite3
from contextlib import closing, contextmanager
from functools import partial

from .meter import BenchError, compare, measure

DAY_S = 86400
# A day, for each 100 nodes.
INCIDENTS, WARNINGS, SWAPS = 1, 5, 0.1
STATUS_ROW = r"^gpu\S+ .* Xid 79"  # All the broken nodes share it.


@contextmanager
def opened(folder):
    with closing(sqlite3.connect(folder / "gpu-checker.db")) as db, db:
        db.row_factory = sqlite3.Row
        yield db


def aged_copy(lab, cluster, name, add_past, days):
    """Gives the state_dir."""
    folder = lab.scratch(name)
    shutil.copy(cluster.dir / "state/gpu-checker.db", folder)
    with opened(folder) as db:
        add_past(db, cluster.size, days)
    return folder


def megabytes(folder):
    return (folder / "gpu-checker.db").stat().st_size / 1e6


def only_first_node(cluster):
    return {"partitions_to_check": "", "include_nodes": cluster.names[0]}


def compare_ages(report, cluster, folders, label, words, proof, *, rounds, times=1, **sections):
    """Runs on a day's store and on a year's, and gives their ratio with its label."""
    young, old = compare([cluster.ours(words, proof, times, misc={"state_dir": folder}, **sections)
                          for folder in folders], rounds)
    report.cost(f"{label}: a day", young)
    report.cost(f"{label}: a year", old)
    return f"{label}: wall, year / day", old.wall_s / young.wall_s


def _first_row(db, table, condition="1"):
    row = db.execute(f"SELECT * FROM {table} WHERE {condition} LIMIT 1").fetchone()
    if not row:
        raise BenchError(f"the sweeps left no row in {table}")
    return dict(row)


def _copy(db, table, row, **changes):
    """Inserts the row with these changes, and gives its id."""
    row = {key: value for key, value in (row | changes).items() if key != "id"}
    return db.execute(f"INSERT INTO {table} ({', '.join(row)}) "
                      f"VALUES ({', '.join('?' * len(row))})", list(row.values())).lastrowid


def _add_past(db, nodes, days):
    incident, evidence = _first_row(db, "incidents"), _first_row(db, "evidence")
    event, impact = _first_row(db, "events", "incident"), _first_row(db, "impacts")
    hits = [dict(row) for row in db.execute("SELECT * FROM hits LIMIT 1")]
    db.execute("UPDATE placements SET since = since - ?", [(days + 1) * DAY_S])
    boards = [dict(row) for row in db.execute("SELECT * FROM placements")]
    chance = random.Random(1)

    def happenings(rate):
        """Times and boards, oldest first."""
        count = round(rate * nodes / 100 * days)
        for number in range(count, 0, -1):
            board = chance.choice(boards)
            yield (incident["opened"] - 7200 - days * DAY_S * number // count, board,
                   {key: board[key] for key in ("node", "pci", "uuid", "serial")})

    for time, _, gpu in happenings(INCIDENTS):
        number = _copy(db, "incidents", incident, **gpu, opened=time, drained=time,
                       closed=time + 3600)
        _copy(db, "evidence", evidence, incident=number)
        fault = _copy(db, "impacts", impact, **gpu, incident=number, since=time, until=time)
        for hit in hits:
            _copy(db, "hits", hit, impact=fault, job=number, handle=str(number),
                  started=time - 3600, ended=time, seen=time)
        for kind, later in (("drained", 0), ("reboot requested", 1800), ("resumed", 3600)):
            _copy(db, "events", event, **gpu, incident=number, kind=kind, time=time + later)
    for time, _, gpu in happenings(WARNINGS):
        _copy(db, "events", event, **gpu, incident=0, kind="warning", time=time)
    for time, board, _ in happenings(SWAPS):
        _copy(db, "placements", board, uuid=f"GPU-{time:032}", serial=str(time),
              since=time - DAY_S, until=time)


def _beside_status(report, cluster, folder, open_incidents, rounds):
    """report over the whole year, in each form, may take three times status and a second."""
    incidents = round(INCIDENTS * cluster.size / 100 * 365) + open_incidents
    forms = {"report": ([], rf"^{incidents} incidents: "),
             "report --json": (["--json"], rf'^    "count": {incidents},\n    "drained"'),
             "report --html": (["--html"], rf"<p>{incidents} incidents: ")}
    ours = partial(cluster.ours, misc={"state_dir": folder})
    status, *costs = compare(
        [ours(["status"], STATUS_ROW)]
        + [ours(["report", "--since=366d", *words], proof) for words, proof in forms.values()],
        rounds)
    report.cost("status, beside report: a year", status)
    for label, cost in zip(forms, costs):
        report.cost(f"{label}: a year", cost)
        report.target(f"{label}: wall / (3 status + 1 s)",
                      cost.wall_s / (3 * status.wall_s + 1), 1)


def aged(lab, report):
    """commands on a year's store of the large cluster, beside a day's"""
    cluster = lab.cluster(large=True)
    broken = cluster.names[::-100]
    cluster.spoil(broken, "xid=79")
    measure(cluster.sweep(faulty=len(broken)))
    day, year = (aged_copy(lab, cluster, f"days-{days}", _add_past, days) for days in (1, 365))
    with opened(year) as db:
        node = _first_row(
            db, "(SELECT node FROM events GROUP BY node ORDER BY count(*) DESC)")["node"]
    report.note("MB in a day's store, and in a year's",
                f"{megabytes(day):7.0f}, {megabytes(year):7.0f}")
    on_both = partial(compare_ages, report, cluster, (day, year), rounds=lab.quick_rounds)
    report.target(*on_both("status", ["status"], STATUS_ROW), 3)
    report.target(*on_both("history NODE", ["history", node], r"\A."), 3)
    report.target(*on_both("jobs --no-probe", ["jobs", "--no-probe"],
                           rf"^{cluster.jobs} jobs?\b"), 3)
    _beside_status(report, cluster, year, len(broken), lab.quick_rounds)
    report.figure(*on_both("a sweep of one node", ["sweep"], r"^\d+ nodes?: 1 ok",
                           rounds=lab.rounds, nodes=only_first_node(cluster)))
