# SPDX-License-Identifier: GPL-2.0-or-later
"""Jobs on every node of a cluster, each with one process that keeps all its GPUs busy."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

from .lab import GPUS, TOP

sys.path.append(str(TOP / "contrib/sandbox"))

# The sandbox's command would take minutes for this many GPUs.
from gpusandbox import cluster as layouts, machine, node  # noqa: E402

PERCENT = 80
LONGEST_S = 7200


def _start_process(cluster, job):
    """It is no child of ours, since a measure waits for those."""
    return int(subprocess.check_output(["sh", "-c", f"sleep {LONGEST_S} >/dev/null & echo $!"],
                                       env=dict(cluster.env, SLURM_JOB_ID=job)))


def _load_gpus(layout, nodes, pid):
    for each in layout.select(nodes):
        with node.edit(layout, each) as simulation:
            simulation.state.processes = [machine.Process(gpu, pid, 60000) for gpu in range(GPUS)]
            simulation.state.loads = {f"{gpu} gpu": PERCENT for gpu in range(GPUS)}


@contextmanager
def at_work(cluster):
    """Gives the number of jobs."""
    layout = layouts.load(cluster.dir)
    jobs = subprocess.check_output(["squeue", "--noheader", "--format=%i %N"],
                                   env=cluster.env, text=True).splitlines()
    pids = []
    cluster.spoiled = True
    try:
        for job, nodes in map(str.split, jobs):
            pids.append(_start_process(cluster, job))
            _load_gpus(layout, nodes, pids[-1])
        yield len(jobs)
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGTERM)
