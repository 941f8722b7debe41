# SPDX-License-Identifier: GPL-2.0-or-later
"""Starts, stops and signals services, by asking the supervisor."""

import json
import signal
import socket
from typing import Any, Callable

from . import processes
from .cluster import Cluster
from .util import SandboxError, wait_until


class NotRunning(SandboxError):
    """The folder is there, and its supervisor is not."""


def ask(cluster: Cluster, *request: object) -> Any:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(60)
        try:
            connection.connect(str(cluster.dir / "run/control"))
        except (FileNotFoundError, ConnectionRefusedError):
            raise NotRunning(f"the sandbox in {cluster.dir} is not running; "
                             "run sandbox down, then sandbox up") from None
        connection.sendall(json.dumps(request).encode() + b"\n")
        with connection.makefile() as lines:
            reply = json.loads(lines.readline() or '{"error": "no answer"}')
    if "error" in reply:
        raise SandboxError(f"supervisor: {reply['error']}")
    return reply["result"]


def services(cluster: Cluster) -> dict[str, int]:
    """The process id of each running service. A slurmd has its node's name."""
    return dict(ask(cluster, "services"))


def send(cluster: Cluster, name: str, number: int) -> None:
    pid = services(cluster).get(name)
    if not pid:
        raise SandboxError(f"{name} is not running")
    processes.send(pid, number)


def stop(cluster: Cluster, name: str, number: int = signal.SIGTERM) -> None:
    if pid := services(cluster).get(name):
        processes.send(pid, number)
        processes.send(pid, signal.SIGCONT)
        wait_until(f"{name} to stop",
                   lambda: services(cluster).get(name) != pid)


def wait_for(cluster: Cluster, names: list[str], what: str,
             ready: Callable[[], object]) -> None:
    """Waits for ready(), but fails at once if one of these services dies."""
    def ready_and_alive() -> object:
        for name in set(names) - set(services(cluster)):
            log = (cluster.dir / "log" / f"{name}.log").read_text()
            raise SandboxError("\n  ".join(
                [f"{name} has exited; its log ends:", *log.splitlines()[-6:]]))
        return ready()

    wait_until(what, ready_and_alive)


def accepts(address: str, port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((address, port)) == 0
