# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds the program, and runs the measures that were asked for."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from . import jobs, node, store, sweep
from .lab import TOP, Lab
from .meter import BenchError
from .report import Report

MEASURES = {"sweep": sweep.beside_peers, "before": sweep.beside_earlier,
            "hung": sweep.with_hung_nodes, "faulty": sweep.with_faulty_nodes,
            "scale": sweep.at_scale,
            "probe": node.probe, "hook": node.hook,
            "store": store.aged, "jobs": jobs.records}
EPILOG = """
environment:
  GPU_CHECKER         a program to measure in place of this tree's
  GPU_CHECKER_BEFORE  an earlier build, for "before" and "jobs" to compare with
  GPU_CHECKER_PY      the path of gpu_checker.py; without it, that peer is skipped

The exit status is 1 if a target is missed, and 2 if a measure cannot be taken.
"""


def parse():
    listing = "".join(f"  {name:7}{measure.__doc__}\n"
                      for name, measure in MEASURES.items())
    parser = argparse.ArgumentParser(
        prog="tests/bench/run", epilog=f"measures:\n{listing}{EPILOG}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        description="Measures gpu-checker beside its peers on the sandbox, "
        "and prints each ratio\nagainst its target. It installs what is "
        "missing, and builds in build/bench.")
    parser.add_argument("measures", nargs="*", metavar="MEASURE",
                        help="by default, all")
    parser.add_argument("--nodes", type=int, default=200, metavar="N",
                        help="the usual cluster; the large one has ten times "
                        "as many (default: 200)")
    parser.add_argument("--rounds", type=int, default=3, metavar="N",
                        help="a figure is the median of N runs, or of 10 N "
                        "for a quick command (default: 3)")
    options = parser.parse_args()
    for name in options.measures:
        if name not in MEASURES:
            parser.error(f"no measure '{name}'; they are {', '.join(MEASURES)}")
    if not 5 <= options.nodes <= 1000 or options.rounds < 1:
        parser.error("--nodes is from 5 to 1000, and --rounds at least 1")
    for name in ("GPU_CHECKER_BEFORE", "GPU_CHECKER_PY"):
        if (path := os.environ.get(name)) and not os.path.isfile(path):
            parser.error(f"{name}: {path} is not a file")
    return options


def build():
    subprocess.run([TOP / "contrib/install-deps", "bench"], check=True)
    if program := os.environ.get("GPU_CHECKER"):
        return Path(program).resolve(strict=True)
    print("Building in build/bench", flush=True)
    folder = subprocess.check_output(
        [TOP / "contrib/build", "bench", "CFLAGS=-O2 -g"], text=True)
    return Path(folder.strip()) / "gpu-checker"


def main():
    options = parse()
    report = Report()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        program = build()
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            lab = Lab(program, Path(folder), options.nodes, options.rounds)
            try:
                for name in options.measures or MEASURES:
                    report.begin(name, MEASURES[name].__doc__)
                    MEASURES[name](lab, report)
            finally:
                lab.close()
    except (BenchError, OSError, subprocess.SubprocessError) as error:
        print(f"tests/bench/run: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return report.end()
