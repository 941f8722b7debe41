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
MELLANOX = "0x15b3"
MODULE = "CPU_SrcID#0_MC#0_Chan#1_DIMM#0"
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
    bridge: Optional[str] = None  # The address of the root port above it.
    width: int = 16
    slot_width: int = 16
    is_virtual: bool = False


@dataclass
class Port:
    """An RDMA device with one port, and its PCI function."""
    name: str
    device: Device
    layer: str = "InfiniBand"
    chip: str = "MT4129"
    board: str = "MT_0000000838"
    rate: str = "400 Gb/sec (4X NDR)"
    state: str = "ACTIVE"
    interface: Optional[str] = None
    counters: dict[str, int] = field(default_factory=dict)
    blocks: bool = False


@dataclass
class Host:
    """What a node has besides its GPUs and ports."""
    # AER's totals, by address and file.
    bus_errors: dict[tuple[str, str], int] = field(default_factory=dict)
    dead_switches: int = 0
    corrected: int = 0
    uncorrected: int = 0
    corrupted_kb: int = 0
    drives: dict[str, str] = field(
        default_factory=lambda: {"nvme0": "live", "nvme1": "live"})
    # From a mount point to its source, type and options.
    mounts: dict[str, tuple[str, str, str]] = field(default_factory=lambda: {
        "/": ("/dev/sda2", "ext4", "rw,relatime,errors=remount-ro"),
        "/home": ("files:/home", "nfs4", "rw,relatime,vers=4.2,hard"),
        "/scratch": ("/dev/nvme0n1p1", "xfs", "rw,noatime")})


class Gpu:
    def __init__(self, node: Node, slot: int) -> None:
        identity = stable_uuid(f"{node.name}/{slot}")
        self.bus = 0x1b + 0x20 * (slot % 8) + slot // 8
        self.slot = slot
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
        self.computes_wrongly = False
        self.percent_slower = 0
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

    @property
    def bridge(self) -> str:
        return f"0000:{self.bus - 8:02x}:01.0"

    @property
    def adapter(self) -> Device:
        return Device(f"0000:{self.bus - 4:02x}:00.0", MELLANOX, "0x1021",
                      "0x020700", "mlx5_core",
                      bridge=f"0000:{self.bus - 8:02x}:02.0")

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
    ports: list[Port] = field(default_factory=list)
    host: Host = field(default_factory=Host)


def _ports(gpus: list[Gpu]) -> list[Port]:
    """The first Ethernet port has the default route."""
    return [Port(f"mlx5_{gpu.slot}", gpu.adapter) for gpu in gpus] + [
        Port(f"mlx5_{len(gpus) + function}",
             Device(f"0000:0d:00.{function}", MELLANOX, "0x101d", "0x020000",
                    "mlx5_core", bridge="0000:0c:01.0"),
             "Ethernet", "MT4125", "MT_0000000359", "100 Gb/sec (2X HDR)",
             state, f"eth{function}")
        for function, state in enumerate(("ACTIVE", "DOWN"))]


def healthy(node: Node) -> Machine:
    gpus = [Gpu(node, slot) for slot in range(node.gpus)]
    return Machine(node, gpus, ports=_ports(gpus) if node.ports else [],
                   has_smi=node.gpus > 0, fabric_manager=node.gpus > 0,
                   switches=NVSWITCHES if node.gpus else 0)
