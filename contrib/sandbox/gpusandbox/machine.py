# SPDX-License-Identifier: GPL-2.0-or-later
"""A node's GPUs, driver and login as plain data, healthy when made."""

import hashlib
import uuid
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Optional

from .cluster import MIG_PROFILES, Node
from .util import SOURCE

DRIVER_VERSION = "580.95.05"
NVLINKS = 18
NVSWITCHES = 4
ENGINES = ("gpu", "memory", "encoder", "decoder", "jpeg", "ofa")
LOGIN_CGROUP = "0::/user.slice/user-0.slice/session-7.scope"


@lru_cache(maxsize=None)
def healthy_readings() -> dict[str, str]:
    """The text of each XML element below <gpu>, by path and in order."""
    readings = {}
    parents: list[str] = []
    for line in (SOURCE / "node/gpu.outline").read_text().splitlines():
        if not line.startswith("#"):
            name, _, text = line.lstrip().partition(" ")
            parents[(len(line) - len(line.lstrip())) // 2:] = [name]
            if text:
                readings["/".join(parents)] = text
    return readings


def stable_uuid(seed: str) -> uuid.UUID:
    return uuid.UUID(bytes=hashlib.sha256(seed.encode()).digest()[:16])


@dataclass
class Process:
    gpu: int
    pid: int
    memory_mib: int
    name: str = "python3"
    type: str = "C"
    mig_device: int = 0


@dataclass
class Loss:
    """How nvidia-smi fails on one GPU. The lines may use {pci} and {index}."""
    in_list: str
    in_query: Optional[str]  # None: the XML stops after this GPU.
    status: int
    hides_others: bool = True


@dataclass
class Device:
    """A function on the PCI bus, as sysfs spells it."""
    address: str
    vendor: str
    model: str
    kind: str
    driver: Optional[str]
    dead: bool = False
    vpd: bytes = b""


class Gpu:
    def __init__(self, node: Node, slot: int) -> None:
        identity = stable_uuid(f"{node.name}/{slot}")
        self.bus = 0x1b + 0x20 * (slot % 8) + slot // 8
        self.present = True  # For nvidia-smi.
        self.on_bus = True
        self.dead = False  # Its configuration space reads all ones.
        self.driver: Optional[str] = "nvidia"
        self.in_xml = True
        self.has_nvlink = True
        self.corrupt_inforom = False
        self.more_xml = ""
        self.loss: Optional[Loss] = None
        self.error_text: Optional[str] = None  # Replaces every reading.
        self.links_down = 0
        self.processes: list[Process] = []
        self.mig = MIG_PROFILES if node.mig and slot == 0 else ()
        self.readings = healthy_readings() | {
            "serial": f"165{identity.int % 10**10:010}",
            "uuid": f"GPU-{identity}",
            "minor_number": str(slot),
            "pci/pci_bus": f"{self.bus:02X}",
            "pci/pci_bus_id": f"0000{self.pci}"}
        if self.mig:
            self.readings |= {"mig_mode/current_mig": "Enabled",
                              "mig_mode/pending_mig": "Enabled"}
            self.readings |= {path: "N/A" for path in self.readings
                              if path.startswith(("utilization", "remapped"))}

    @property
    def pci(self) -> str:
        return f"0000:{self.bus:02X}:00.0"

    def set_load(self, percent: int, engine: str = "gpu") -> None:
        if not self.mig:  # With MIG on, the driver gives no figure.
            self.readings[f"utilization/{engine}_util"] = f"{percent} %"
        if engine == "gpu":
            idle = "clocks_event_reasons/clocks_event_reason_gpu_idle"
            self.readings[idle] = "Not Active" if percent else "Active"


@dataclass
class Login:
    door: str = "open"
    rejects: bool = False
    new_host_key: bool = False
    shell: Optional[str] = None
    noisy: bool = False
    interrupted: bool = False


@dataclass
class Machine:
    node: Node
    gpus: list[Gpu]
    login: Login = field(default_factory=Login)
    cgroup: str = LOGIN_CGROUP
    has_smi: bool = True
    # Commands of the stand-in nvidia-smi, which it runs before it answers.
    quirks: list[str] = field(default_factory=list)
    # The status and text of every call, when NVML does not start.
    failure: Optional[tuple[int, str]] = None
    garbled_xml: bool = False
    miscounted: int = 0
    log_readable: bool = True
    has_bus: bool = True
    devices: list[Device] = field(default_factory=list)
    switches: int = 0
    fabric_manager: bool = False
    hidepid: bool = False


def healthy(node: Node) -> Machine:
    return Machine(node, [Gpu(node, slot) for slot in range(node.gpus)],
                   has_smi=node.gpus > 0, fabric_manager=node.gpus > 0,
                   switches=NVSWITCHES if node.gpus else 0)
