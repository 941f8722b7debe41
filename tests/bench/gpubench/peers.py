# SPDX-License-Identifier: GPL-2.0-or-later
"""The programs that we are measured against."""

import importlib.util
import os
import sys
from functools import lru_cache

from .lab import LAST_GPU
from .meter import Command, compare

FANOUTS = (16, 64, 256)

# The script knows only names and port 22. This gives it the sandbox's addresses.
REDIRECT = """
import paramiko, runpy, sys
connect = paramiko.SSHClient.connect
paramiko.SSHClient.connect = lambda self, name, **options: connect(
    self, {addresses}[name], port={port}, allow_agent=False, look_for_keys=False, **options)
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def _headings(cluster, line):
    """How often the last GPU is named: the links are listed by GPU too."""
    return cluster.size * (2 if "nvlink" in line else 1)


def clush(cluster, fanout, line):
    return Command(["clush", f"--fanout={fanout}", "--maxrc", "--nostdin", "--connect_timeout=60",
                    f"--options=-F {cluster.dir}/ssh/config",
                    f"--hostfile={cluster.dir}/ssh/addresses", line],
                   cluster.env, LAST_GPU, _headings(cluster, line))


def pdsh(cluster, fanout, line):
    return Command(["pdsh", "-S", "-R", "ssh", "-f", str(fanout), "-t", "60",
                    "-w", f"^{cluster.dir}/ssh/addresses", line],
                   dict(cluster.env, PDSH_SSH_ARGS_APPEND=f"-F {cluster.dir}/ssh/config"),
                   LAST_GPU, _headings(cluster, line))


@lru_cache(maxsize=None)
def _try_fanouts(peer, cluster, line):
    return compare([peer(cluster, fanout, line) for fanout in FANOUTS], 1)


def best_fanout(peer, cluster, line, measure):
    """The fan-out at which `measure`, a field of Cost, is least."""
    costs = _try_fanouts(peer, cluster, line)
    return min(zip((getattr(cost, measure) for cost in costs), FANOUTS))[1]


def why_no_script():
    if not os.environ.get("GPU_CHECKER_PY"):
        return "GPU_CHECKER_PY is not set"
    return None if importlib.util.find_spec("paramiko") else "it needs python3-paramiko"


def script(cluster, folder):
    """gpu_checker.py, without its pause after each node."""
    config = cluster.config(
        nodes={"partitions_to_check": "gpu", "states_to_check": "allocated,mixed,idle",
               "states_not_to_check": "drain", "include_nodes": "", "exclude_nodes": ""},
        email={"enabled": "false"},
        logger={"info_filename": "info.log", "error_filename": "error.log", "backup_count": 1,
                "max_filesize_megabytes": 100, "do_print_stdout_stderr": "true"},
        misc={"post_check_wait_time_s": 0, "do_drain_nodes": "false", "check_timeout_s": 60})
    config.rename(folder / "gpu_checker_config.ini")
    return Command([sys.executable, "-c",
                    REDIRECT.format(addresses=cluster.addresses, port=cluster.port),
                    os.path.abspath(os.environ["GPU_CHECKER_PY"])],
                   cluster.env, r"^gpu\d+ works$", cluster.size, cwd=folder)
