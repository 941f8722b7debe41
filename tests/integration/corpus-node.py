# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: corpus-node.py CAPTURE FOLDER

Makes FOLDER a node's root that shows what a capture of sysfs, ibstat, ibstatus or lspci shows.
"""

import re
import sys
from pathlib import Path

capture, root = Path(sys.argv[1]), Path(sys.argv[2])
text = capture.read_text()
STATES = {"Active": "4: ACTIVE", "Down": "1: DOWN", "LinkUp": "5: LinkUp",
          "Disabled": "3: Disabled"}
CLASSES = {"3D controller": "0x030200", "Bridge": "0x068000"}


def put(path, value):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    with open(root / path, "a") as file:
        print(value, file=file)


def link(path, target):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / target).mkdir(parents=True, exist_ok=True)
    if not (root / path).exists():
        (root / path).symlink_to(root / target)


def adapter(name, address, model, **files):
    link(f"sys/class/infiniband/{name}/device", f"sys/bus/pci/devices/{address}")
    put(f"sys/class/infiniband/{name}/hca_type", model)
    for file, value in files.items():
        put(f"sys/class/infiniband/{name}/ports/1/{file}", value)


def field(block, name):
    found = re.search(rf"^\s*{name}:\s+(.*)", block, re.MULTILINE)
    return found[1].strip() if found else ""


def from_sysfs():
    for path, value in re.findall(r"^/(\S*/\w+):(.*)", text, re.MULTILINE):
        path = path.replace("class/drm/card0/device", "bus/pci/devices/0000:1b:00.0")
        path = re.sub(r"class/pci_bus/.*/device/", "bus/pci/devices/", path)
        put(path, value)
    for folder in root.glob("sys/bus/pci/devices/*/infiniband/*"):
        (folder / "device").symlink_to(folder.parent.parent)
        link(f"sys/class/infiniband/{folder.name}", folder)
    for folder in root.glob("sys/bus/pci/devices/0000:1b:00.0"):
        put(folder / "vendor", "0x10de")
        put(folder / "class", "0x030200")


def from_ibstat():
    for bus, block in enumerate(re.split(r"^\s*(?:CA|Infiniband device) '", text, flags=re.M)[1:]):
        state = field(block, "State") or field(block, "state")
        physical = field(block, "Physical state") or field(block, "phys state")
        if state:
            adapter(block.partition("'")[0], f"0001:{bus:02x}:00.0", field(block, "CA type"),
                    state=STATES.get(state, state), phys_state=STATES.get(physical, physical),
                    rate=field(block, "rate") or field(block, "Rate") + " Gb/sec",
                    link_layer=field(block, "Link layer") or field(block, "link_layer"))


def from_lspci():
    for number, block in enumerate(re.split(r"\n(?=\w+:\w)", text)):
        address, title = block.partition("\n")[0].split(" ", 1)
        address = address if address.count(":") == 2 else f"0000:{address}"
        folder = f"sys/bus/pci/devices/{address}"
        for name, line in (("current", "LnkSta"), ("max", "LnkCap")):
            if width := re.search(r"Width x(\d+)", field(block, line)):
                put(f"{folder}/{name}_link_width", width[1])
        if "NVIDIA" in title:
            put(f"{folder}/vendor", "0x10de")
            put(f"{folder}/class", CLASSES[re.split(r":| \[", title)[0]])
        elif "Mellanox" in title:
            adapter(f"mlx5_{number}", address, title, state="4: ACTIVE", phys_state="5: LinkUp",
                    rate="400 Gb/sec",
                    link_layer="InfiniBand" if "nfiniband" in title else "Ethernet")


{"sysfs": from_sysfs, "ibstat": from_ibstat, "lspci": from_lspci}[capture.parent.name]()
