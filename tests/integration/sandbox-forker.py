# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs sandbox commands for helpers.bash, each in a fork of this process.

Starting Python for each one was a third of the tests' work.

Usage: sandbox-forker.py FIFO

Each line from the FIFO is a path, CALL. The arguments are in CALL.args, each ended by a NUL. The
output goes to CALL.out and CALL.err, and the exit status to the FIFO CALL. It ends with the FIFO.
"""

import os
import select
import signal
import sys
import traceback
from pathlib import Path

from gpusandbox import cli


def run(parser, call):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    words = os.fsdecode(Path(f"{call}.args").read_bytes()).split("\0")[:-1]
    with open(f"{call}.out", "w") as sys.stdout, open(f"{call}.err", "w") as sys.stderr:
        try:
            return cli.run(parser.parse_args(words))
        except (Exception, SystemExit):
            traceback.print_exc()
            return 2


def serve(fifo):
    parser = cli.make_parser()
    requests = os.open(fifo, os.O_RDWR)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while os.path.exists(fifo):
        if select.select([requests], [], [], 1)[0]:
            for call in os.read(requests, 65536).decode().splitlines():
                if os.fork() == 0:
                    Path(call).write_text(f"{run(parser, call)}\n")
                    os._exit(0)


serve(sys.argv[1])
