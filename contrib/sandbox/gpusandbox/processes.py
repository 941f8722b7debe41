# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds a sandbox's processes by descent or by its folder, never by name."""

import os
import re
import signal
from pathlib import Path
from typing import Iterator

# Marks for what is not below the supervisor: the commands of `sandbox on`,
# and the services of a supervisor that was killed.
ON_MARK = "SANDBOX_ON"
SERVICE_MARK = "SANDBOX_SERVICE"


def _read_all(name: str) -> Iterator[tuple[int, bytes]]:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/{name}", "rb") as file:
                yield int(pid), file.read()
        except OSError:
            continue  # It has ended, or is another user's.


def descendants(ancestor: int, spared: frozenset[int]) -> list[int]:
    """The living processes below ancestor, less spared and theirs."""
    children: dict[int, list[int]] = {}
    for pid, stat in _read_all("stat"):
        fields = stat.rpartition(b")")[2].split()
        if fields and fields[0] != b"Z" and pid not in spared:
            children.setdefault(int(fields[1]), []).append(pid)
    found = list(children.get(ancestor, []))
    for pid in found:
        found += children.get(pid, [])
    return found


def stand_ins(homes: list[Path]) -> list[int]:
    """The running stand-ins of these nodes, whoever started them."""
    folders = {bytes(home / "bin") for home in homes}
    return [pid for pid, line in _read_all("cmdline")
            if line.startswith(b"/bin/sh\0")
            and os.path.dirname(line.split(b"\0")[1]) in folders]


def readers(boot_ids: list[str]) -> list[int]:
    """The shells that read the ports of the nodes with these boot ids.

    A probe ends their name with the start of that id.
    """
    ends = tuple(boot_id[:6].encode() for boot_id in boot_ids)
    return [pid for pid, stat in _read_all("stat")
            if (found := re.match(rb"\d+ \((gpurd/\w+)\) [^Z]", stat))
            and found[1].endswith(ends)]


def marked(variable: str, folder: Path) -> list[int]:
    """The processes whose environment has variable set to folder."""
    mark = os.fsencode(f"\0{variable}={folder}\0")
    return [pid for pid, environment in _read_all("environ")
            if mark in b"\0" + environment]


def send(pid: int, number: int = signal.SIGKILL) -> None:
    try:
        os.kill(pid, number)
    except ProcessLookupError:
        pass
