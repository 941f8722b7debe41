# SPDX-License-Identifier: GPL-2.0-or-later
"""What a command costs, with every process that it starts.

The simulated nodes descend from the sandbox's supervisor, so nothing of theirs
is counted.
"""

import ctypes
import os
import re
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

PR_SET_CHILD_SUBREAPER = 36
LIMIT_S = 1800
SAMPLE_S = 0.25

libc = ctypes.CDLL(None)
libc.prctl.argtypes = [ctypes.c_long] * 5


class BenchError(Exception):
    pass


@dataclass
class Cost:
    wall_s: float
    cpu_s: float


@dataclass
class Command:
    """A run counts only if it exits 0 and prints `proof` just `times` times."""
    argv: list
    env: dict
    proof: str
    times: int = 1
    input: bytes = b""  # no more than fits in a pipe
    cwd: Optional[Path] = None


@contextmanager
def _adopting_orphans():
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield
    finally:
        libc.prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def _filled_pipe(data):
    reader, writer = os.pipe()
    with open(writer, "wb") as file:
        file.write(data)
    return open(reader, "rb")


def _overstayed(*_):
    raise BenchError(f"a command took more than {LIMIT_S} s")


def _await_tree(pid):
    """Gives the exit status and time of `pid`, and the CPU time of all."""
    cpu_s = 0.0
    signal.signal(signal.SIGALRM, _overstayed)
    signal.alarm(LIMIT_S)
    try:
        while True:
            ended, status, usage = os.wait4(-1, 0)
            cpu_s += usage.ru_utime + usage.ru_stime
            if ended == pid:
                end = os.waitstatus_to_exitcode(status), time.perf_counter()
    except ChildProcessError:
        return *end, cpu_s
    except BaseException:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
        raise
    finally:
        signal.alarm(0)


def measure(command):
    with tempfile.TemporaryFile("w+", errors="replace") as output, \
            _filled_pipe(command.input) as stdin, _adopting_orphans():
        began = time.perf_counter()
        process = subprocess.Popen(
            command.argv, env=command.env, cwd=command.cwd, stdin=stdin,
            stdout=output, stderr=output, start_new_session=True)
        process.returncode, ended, cpu_s = _await_tree(process.pid)
        output.seek(0)
        text = output.read()
    found = len(re.findall(command.proof, text, re.MULTILINE))
    if process.returncode != 0 or found != command.times:
        raise BenchError(
            f"{' '.join(map(str, command.argv))[:200]} exited "
            f"{process.returncode} and printed /{command.proof}/ {found} "
            f"times of {command.times}. It ended with:\n{text[-1500:]}")
    return Cost(ended - began, cpu_s)


def compare(commands, rounds, before_each_round=lambda: None):
    """The median costs. They take turns, so that drift hits all alike."""
    runs = []
    for _ in range(rounds):
        before_each_round()
        runs.append([measure(command) for command in commands])
    return [Cost(statistics.median(cost.wall_s for cost in costs),
                 statistics.median(cost.cpu_s for cost in costs))
            for costs in zip(*runs)]


def _descendants():
    children = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            stat = Path(f"/proc/{name}/stat").read_bytes()
            parent = int(stat.rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(name))
    found = children.get(os.getpid(), [])
    for pid in found:
        found += children.get(pid, [])
    return found


def _pss_bytes():
    total = 0
    for pid in _descendants():
        with suppress(OSError):
            text = Path(f"/proc/{pid}/smaps_rollup").read_text()
            total += sum(map(int, re.findall(r"^Pss: +(\d+)", text, re.M)))
    return total * 1024


def peak_memory(command):
    """The tree's highest PSS in bytes. Sampling spoils timings: it has a run of its own."""
    samples = [0]
    done = threading.Event()

    def sample():
        while not done.is_set():
            samples.append(_pss_bytes())
            done.wait(SAMPLE_S)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        measure(command)
    finally:
        done.set()
        sampler.join()
    return max(samples)
