# SPDX-License-Identifier: GPL-2.0-or-later
"""Errors, files, waiting and host lists."""

import os
import re
import subprocess
import time
from pathlib import Path
from typing import Callable

SOURCE = Path(__file__).resolve().parent.parent
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class SandboxError(Exception):
    """A failure whose message is all that the user needs."""


def write(path: Path, text: str, mode: int = 0o644) -> None:
    """Replaces a file in one step, since a probe may be reading it."""
    draft = f"{path}.new"
    fd = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode)
    with open(fd, "wb") as file:
        file.write(text.encode(errors="surrogateescape"))
    os.replace(draft, path)


def program(name: str) -> str:
    """Finds a program, in sbin too, where a user's PATH does not look."""
    for folder in os.get_exec_path() + SYSTEM_PATH.split(":"):
        path = os.path.abspath(os.path.join(folder, name))
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise SandboxError(f"{name} is missing; run contrib/install-deps sandbox")


def run(name: str, *args: object) -> None:
    done = subprocess.run([program(name), *map(str, args)], text=True,
                          stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise SandboxError(f"{name} failed: {done.stderr.strip()}")


def wait_until(what: str, ready: Callable[[], object],
               timeout_s: float = 60) -> None:
    deadline = time.monotonic() + timeout_s
    pause_s = 0.01
    while not ready():
        if time.monotonic() > deadline:
            raise SandboxError(f"gave up on {what} after {timeout_s:g} s")
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.5, 0.1)


def expand_hostlist(hostlist: str) -> list[str]:
    """Turns "a[01-02,7],b" into a01, a02, a7 and b."""
    names = []
    for item in re.split(r",(?![^\[]*\])", hostlist):
        ranged = re.fullmatch(r"(\w*)\[(\d+(-\d+)?(,\d+(-\d+)?)*)\]", item)
        if not ranged:
            names.append(item)
            continue
        for span in ranged[2].split(","):
            first, _, last = span.partition("-")
            numbers = range(int(first), int(last or first) + 1)
            if not 0 < len(numbers) <= 100000:
                raise SandboxError(f"{item}: bad range {span}")
            names += [f"{ranged[1]}{n:0{len(first)}}" for n in numbers]
    return names
