# SPDX-License-Identifier: GPL-2.0-or-later
"""A node's /sys, and the processes that its /proc shows.

Thousands of nodes are alike, so each distinct tree is written once, and the
nodes link to it.
"""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Optional, Union

from .cluster import Cluster
from .machine import Device, Machine

NVIDIA = "0x10de"
KTHREADD_PID = 2
FABRIC_MANAGER_PID = 1201

# From a path to a file's bytes, or to the target of a link.
Tree = dict[str, Union[bytes, Path]]

# What a server has besides its GPUs: a host bridge, and its BMC's VGA chip.
SERVER = (Device("0000:00:00.0", "0x8086", "0x09a2", "0x088000", None),
          Device("0000:02:00.0", "0x1a03", "0x2000", "0x030000", "ast"))


def _devices(machine: Machine) -> list[Device]:
    gpus = [Device(gpu.pci.lower(), NVIDIA, "0x2330", "0x030200", gpu.driver,
                   gpu.dead) for gpu in machine.gpus if gpu.on_bus]
    switches = [Device(f"0000:{bus:02x}:00.0", NVIDIA, "0x22a3", "0x068000",
                       "nvidia-nvswitch")
                for bus in range(5, 5 + machine.switches)]
    return [*SERVER, *gpus, *switches, *machine.devices]


def _sys(machine: Machine) -> Tree:
    tree: Tree = {}
    for device in _devices(machine) if machine.has_bus else []:
        folder = f"bus/pci/devices/{device.address}"
        ids = b"".join(int(number, 16).to_bytes(2, "little")
                       for number in (device.vendor, device.model))
        tree[f"{folder}/vendor"] = f"{device.vendor}\n".encode()
        tree[f"{folder}/device"] = f"{device.model}\n".encode()
        tree[f"{folder}/class"] = f"{device.kind}\n".encode()
        tree[f"{folder}/config"] = (b"\xff" * 64 if device.dead
                                    else ids.ljust(64, b"\0"))
        if device.vpd:
            tree[f"{folder}/vpd"] = device.vpd
        if device.driver:
            tree[f"bus/pci/drivers/{device.driver}/bind"] = b""
            tree[f"{folder}/driver"] = Path(f"../../drivers/{device.driver}")
    return tree


def _process(pid: int, name: str) -> Tree:
    return {"comm": f"{name}\n".encode(),
            "stat": f"{pid} ({name}) S 0\n".encode()}


def _shared(cluster: Cluster, tree: Tree) -> Path:
    digest = hashlib.sha256(repr(tree).encode()).hexdigest()[:16]
    folder = cluster.dir / "run" / f"tree-{digest}"
    if folder.exists():
        return folder
    draft = Path(tempfile.mkdtemp(dir=folder.parent))
    draft.chmod(0o755)
    for name, content in tree.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            (draft / name).symlink_to(content)
        else:
            (draft / name).write_bytes(content)
    try:
        draft.rename(folder)
    except OSError:  # Another command has just made it.
        shutil.rmtree(draft)
    return folder


def _link(cluster: Cluster, link: Path, tree: Optional[Tree]) -> None:
    if tree is None:
        link.unlink(missing_ok=True)
        return
    target = str(_shared(cluster, tree))
    if not link.is_symlink() or os.readlink(link) != target:
        draft = link.with_suffix(".new")
        draft.symlink_to(target)
        draft.replace(link)


def render(cluster: Cluster, machine: Machine) -> None:
    home = cluster.home(machine.node)
    _link(cluster, home / "sys", _sys(machine))
    for pid, name, runs in (
            (KTHREADD_PID, "kthreadd", True),
            (FABRIC_MANAGER_PID, "nv-fabricmanage", machine.fabric_manager)):
        _link(cluster, home / f"proc/{pid}",
              _process(pid, name) if runs and not machine.hidepid else None)
