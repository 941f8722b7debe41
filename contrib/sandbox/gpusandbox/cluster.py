# SPDX-License-Identifier: GPL-2.0-or-later
"""Which nodes a sandbox has, where they listen, and where its files are.

Each sandbox takes 127.N.0.0/16 for a random N. The controller is 127.N.0.1,
or 127.0.0.1 with accounting. The nodes follow from 127.N.1.1, so they can all
use the same ports.
"""

import json
import os
import pwd
import random
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from .util import SandboxError, expand_hostlist, write

NODES_PER_SUBNET = 250
MAX_NODES = 10000
MAX_GPUS = 16
MIG_PROFILES = ("3g.40gb", "2g.20gb", "1g.10gb")


@dataclass
class Node:
    name: str
    address: str
    gpus: int
    mig: bool = False
    ports: bool = False
    features: list[str] = field(default_factory=list)


@dataclass
class Cluster:
    dir: Path
    network: str
    ports: dict[str, int]
    nodes: list[Node] = field(default_factory=list)
    partitions: dict[str, list[str]] = field(default_factory=dict)
    slurm_conf: list[str] = field(default_factory=list)
    large: bool = False
    real_size: bool = False
    accounting: bool = False
    hook: Optional[str] = None
    hook_interval_s: int = 0

    @property
    def head_address(self) -> str:
        # slurmdbd calls slurmctld back at the address that it came from, and
        # on loopback that is always this one.
        if self.accounting:
            return "127.0.0.1"
        return f"{self.network}.0.1"

    def home(self, node: Node) -> Path:
        """The node's own folder, which is also its GPU_CHECKER_SYSROOT."""
        return self.dir / "nodes" / node.name

    def add_nodes(self, prefix: str, count: int, gpus: int) -> None:
        width = max(2, len(str(count)))
        for number in range(1, count + 1):
            subnet, host = divmod(len(self.nodes), NODES_PER_SUBNET)
            self.nodes.append(Node(f"{prefix}{number:0{width}}",
                                   f"{self.network}.{subnet + 1}.{host + 1}",
                                   gpus))

    def select(self, hostlist: str) -> list[Node]:
        if hostlist == "all":
            return self.nodes
        by_name = {node.name: node for node in self.nodes}
        try:
            return [by_name[name] for name in expand_hostlist(hostlist)]
        except KeyError as name:
            raise SandboxError(
                f"no node {name}; the nodes are {self.nodes[0].name} to "
                f"{self.nodes[-1].name}") from None

    def select_one(self, name: str) -> Node:
        nodes = self.select(name)
        if len(nodes) != 1:
            raise SandboxError(f"{name}: this command takes one node")
        return nodes[0]

    def save(self) -> None:
        fields = dict(vars(self), nodes=[vars(node) for node in self.nodes])
        del fields["dir"]
        write(self.dir / "sandbox.json", json.dumps(fields))


def user_name() -> str:
    return pwd.getpwuid(os.getuid()).pw_name


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def create(folder: Path) -> Cluster:
    """Picks addresses and ports for a cluster that has no nodes yet."""
    # Below the kernel's own range, so that no client takes the port of a
    # server while a test has it stopped.
    free = filter(_is_free, random.sample(range(10000, 32000), 1000))
    ports = dict(zip(("slurmctld", "slurmd", "slurmdbd", "ssh", "smtp"), free))
    return Cluster(folder, f"127.{random.randint(16, 250)}", ports)


def check_owner(folder: Path) -> None:
    if folder.is_symlink() or folder.stat().st_uid != os.getuid():
        raise SandboxError(f"{folder} is not a folder of your own")


def load(folder: Path) -> Cluster:
    if not (folder / "sandbox.json").exists():
        raise SandboxError(f"no sandbox in {folder}; run sandbox up")
    check_owner(folder)
    fields = json.loads((folder / "sandbox.json").read_text())
    fields["nodes"] = [Node(**node) for node in fields["nodes"]]
    return Cluster(dir=folder, **fields)
