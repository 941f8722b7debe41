# SPDX-License-Identifier: GPL-2.0-or-later
"""A real Prometheus on loopback, with dcgm-exporter's series for some GPUs."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

from .meter import BenchError

SCRAPE_S = 120
LONGEST_S = 3600
START_LIMIT_S = 60


def _fill(folder, uuids, percent):
    """The series reach into the future, so nothing has to be scraped."""
    now = int(time.time())
    with open(folder / "series", "w") as file:
        for metric, value in (("GPU_UTIL", percent), ("ENC_UTIL", 0), ("DEC_UTIL", 0),
                              ("FB_USED", 60000)):
            for uuid in uuids:
                file.writelines(f'DCGM_FI_DEV_{metric}{{UUID="{uuid}"}} {value} {moment}\n'
                                for moment in range(now - 900, now + LONGEST_S, SCRAPE_S))
        file.write("# EOF\n")
    subprocess.run(["promtool", "tsdb", "create-blocks-from", "openmetrics", "--quiet",
                    "--max-block-duration=72h", folder / "series", folder / "data"], check=True)
    (folder / "config.yml").write_text("global: {}\n")


@contextmanager
def serving(folder, uuids, percent):
    """Gives its URL. It is no child of ours, since a measure waits for those."""
    _fill(folder, uuids, percent)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    pid = int(subprocess.check_output(
        ["sh", "-c", ": >log; prometheus --config.file=config.yml --storage.tsdb.path=data "
         f"--web.listen-address={address} >>log 2>&1 & echo $!"], cwd=folder))
    try:
        deadline = time.monotonic() + START_LIMIT_S
        while "Server is ready" not in (log := (folder / "log").read_text()):
            if time.monotonic() > deadline:
                raise BenchError(f"Prometheus did not start:\n{log[-1500:]}")
            time.sleep(0.2)
        yield f"http://{address}"
    finally:
        os.kill(pid, signal.SIGKILL)
