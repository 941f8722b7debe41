# SPDX-License-Identifier: GPL-2.0-or-later
"""A node's /sys, and what its /proc shows of processes, mounts and routes.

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
from .machine import MODULE, Device, Host, Machine, Port

NVIDIA = "0x10de"
KTHREADD_PID = 2
FABRIC_MANAGER_PID = 1201

# From a path to a file's bytes, to the target of a link, or to None for a file
# whose read blocks.
Tree = dict[str, Union[bytes, Path, None]]

AER = {"correctable": ("RxErr", "COR"), "nonfatal": ("UnsupReq", "NONFATAL"),
       "fatal": ("SDES", "FATAL")}
COUNTERS = ("link_downed", "link_error_recovery", "symbol_error",
            "port_rcv_errors", "local_link_integrity_errors",
            "excessive_buffer_overrun_errors", "port_xmit_discards")
ROUTES = ("Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\n"
          "eth0\t00000000\t0100000A\t0003\t0\t0\t100\t00000000\n"
          "eth0\t0000000A\t00000000\t0001\t0\t0\t100\t0000FFFF\n")

# What a server has besides its GPUs: a host bridge, and its BMC's VGA chip.
SERVER = (Device("0000:00:00.0", "0x8086", "0x09a2", "0x088000", None),
          Device("0000:02:00.0", "0x1a03", "0x2000", "0x030000", "ast"))


def _devices(machine: Machine) -> list[Device]:
    gpus = [Device(gpu.pci.lower(), NVIDIA, "0x2330", "0x030200", gpu.driver,
                   gpu.dead, bridge=gpu.bridge)
            for gpu in machine.gpus if gpu.on_bus]
    switches = [Device(f"0000:{5 + index:02x}:00.0", NVIDIA, "0x22a3",
                       "0x068000", "nvidia-nvswitch",
                       index < machine.host.dead_switches, width=2,
                       slot_width=2) for index in range(machine.switches)]
    ends = [*SERVER, *gpus, *switches, *machine.devices,
            *(port.device for port in machine.ports)]
    return ends + [Device(end.bridge, "0x8086", "0x352a", "0x060400",
                          "pcieport", width=end.width,
                          slot_width=end.slot_width)
                   for end in ends if end.bridge]


def _files(folder: str, values: dict[str, object]) -> Tree:
    return {f"{folder}/{name}": f"{value}\n".encode()
            for name, value in values.items()}


def _link_to(link: str, target: str) -> Tree:
    return {link: Path(os.path.relpath(target, os.path.dirname(link)))}


def _folder_of(device: Device) -> str:
    above = f"/{device.bridge}" if device.bridge else ""
    return f"devices/pci0000:00{above}/{device.address}"


def _device(device: Device, host: Host) -> Tree:
    folder = _folder_of(device)
    ids = b"".join(int(number, 16).to_bytes(2, "little")
                   for number in (device.vendor, device.model))
    tree = _link_to(f"bus/pci/devices/{device.address}", folder)
    tree |= _files(folder, {
        "vendor": device.vendor, "device": device.model, "class": device.kind,
        "current_link_width": device.width,
        "max_link_width": device.slot_width})
    tree[f"{folder}/config"] = (b"\xff" * 64 if device.dead
                                else ids.ljust(64, b"\0"))
    for name, (first, total) in AER.items():
        count = host.bus_errors.get((device.address, name), 0)
        tree |= _files(folder, {
            f"aer_dev_{name}": f"{first} {count}\nTOTAL_ERR_{total} {count}"})
    if device.vpd:
        tree[f"{folder}/vpd"] = device.vpd
    if device.is_virtual:
        tree[f"{folder}/physfn"] = Path(".")
    if device.driver:
        tree[f"bus/pci/drivers/{device.driver}/bind"] = b""
        tree |= _link_to(f"{folder}/driver",
                         f"bus/pci/drivers/{device.driver}")
    return tree


def _port(port: Port) -> Tree:
    """A port that is down shows a dummy rate."""
    device = _folder_of(port.device)
    folder = f"{device}/infiniband/{port.name}"
    is_ethernet = port.layer == "Ethernet"
    state, physical, rate = {
        "ACTIVE": ("4: ACTIVE", "5: LinkUp", port.rate),
        "INIT": ("2: INIT", "5: LinkUp", port.rate),
        "DOWN": ("1: DOWN", "3: Disabled", "40 Gb/sec (4X QDR)") if is_ethernet
        else ("1: DOWN", "2: Polling", "10 Gb/sec (4X SDR)")}[port.state]
    counts = {name: port.counters.get(name, 0) for name in COUNTERS}
    tree = _link_to(f"class/infiniband/{port.name}", folder)
    tree |= _link_to(f"{folder}/device", device)
    tree |= _files(folder, {"hca_type": port.chip, "board_id": port.board})
    tree |= _files(f"{folder}/ports/1", {
        "state": state, "phys_state": physical, "rate": rate,
        "link_layer": port.layer})
    if is_ethernet:
        net = f"{device}/net/{port.interface}"
        tree |= _link_to(f"class/net/{port.interface}", net)
        tree |= _files(net, {"dev_port": 0, "carrier_down_count":
                             1 + counts.pop("link_downed")})
    tree |= _files(f"{folder}/ports/1/counters", dict(counts))
    if port.blocks:
        tree[f"{folder}/ports/1/state"] = None
    return tree


def _host(host: Host) -> Tree:
    tree = _files("devices/system/edac/mc/mc0", {
        "ce_count": host.corrected, "ue_count": host.uncorrected,
        "dimm1/dimm_ce_count": host.corrected,
        "dimm1/dimm_ue_count": host.uncorrected, "dimm1/dimm_label": MODULE})
    for name, state in host.drives.items():
        tree |= _files(f"class/nvme/{name}", {
            "state": state, "transport": "pcie", f"{name}n1/nsid": 1})
    return tree


def _sys(machine: Machine) -> Tree:
    tree: Tree = {}
    if not machine.has_bus:
        return tree
    for device in _devices(machine):
        tree |= _device(device, machine.host)
    for port in machine.ports:
        tree |= _port(port)
    return tree | _host(machine.host)


def _proc(host: Host) -> Tree:
    return {"mounts": "".join(
        f"{source} {point} {kind} {options} 0 0\n"
        for point, (source, kind, options) in host.mounts.items()).encode(),
        "meminfo": "MemTotal:       2113470388 kB\nHardwareCorrupted: "
        f"{host.corrupted_kb:5} kB\n".encode(), "net/route": ROUTES.encode()}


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
        elif content is None:
            os.mkfifo(draft / name)
        else:
            (draft / name).write_bytes(content)
    try:
        draft.rename(folder)
    except OSError:  # Another command has just made it.
        shutil.rmtree(draft)
    return folder


def _link(cluster: Cluster, link: Path, tree: Optional[Tree],
          part: str = "") -> None:
    if tree is None:
        link.unlink(missing_ok=True)
        return
    target = str(_shared(cluster, tree) / part)
    if not link.is_symlink() or os.readlink(link) != target:
        draft = link.with_suffix(".new")
        draft.symlink_to(target)
        draft.replace(link)


def render(cluster: Cluster, machine: Machine) -> None:
    home = cluster.home(machine.node)
    _link(cluster, home / "sys", _sys(machine))
    for name in ("mounts", "meminfo", "net"):
        _link(cluster, home / "proc" / name, _proc(machine.host), name)
    for pid, name, runs in (
            (KTHREADD_PID, "kthreadd", True),
            (FABRIC_MANAGER_PID, "nv-fabricmanage", machine.fabric_manager)):
        _link(cluster, home / f"proc/{pid}",
              _process(pid, name) if runs and not machine.hidepid else None)
