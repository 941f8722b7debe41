# SPDX-License-Identifier: GPL-2.0-or-later
"""The faults beside the GPUs: ports, the PCI bus, host memory and disks."""

from dataclasses import replace
from typing import Callable

from .fault import NUMBER, Effect, Fault, Messages
from .machine import MODULE, Gpu, Machine, Port
from .util import SandboxError

PATH = r"/\S*"
LANE_NAMES = {"100": "EDR", "200": "HDR", "400": "NDR"}


def _port_of(machine: Machine, gpu: Gpu) -> Port:
    for port in machine.ports:
        if port.name == f"mlx5_{gpu.slot}":
            return port
    raise SandboxError(f"{machine.node.name} has no adapter mlx5_{gpu.slot}; "
                       "see sandbox up --ports")


def _port(**fields: object) -> Effect:
    return lambda machine, gpu, _value: vars(
        _port_of(machine, gpu)).update(fields)


def _on_port(change: Callable[[Port, str], object]) -> Effect:
    return lambda machine, gpu, value: change(_port_of(machine, gpu), value)


def _counts(counter: str) -> Effect:
    return _on_port(lambda port, count: port.counters.update(
        {counter: port.counters.get(counter, 0) + int(count)}))


def _slow(port: Port, gbps: str) -> None:
    port.rate = f"{gbps} Gb/sec (4X {LANE_NAMES[gbps]})"


def _narrow(port: Port, lanes: str) -> None:
    port.device.width = int(lanes)


def _narrow_slot(port: Port, lanes: str) -> None:
    port.device.width = port.device.slot_width = int(lanes)


def _gone(machine: Machine, gpu: Gpu, _value: str) -> None:
    machine.ports.remove(_port_of(machine, gpu))


def _moved(machine: Machine, _gpu: Gpu, _value: str) -> None:
    for port in machine.ports:
        port.device.address = "0001" + port.device.address[4:]


def _roce(machine: Machine, _gpu: Gpu, _value: str) -> None:
    for port in machine.ports:
        if not port.interface:
            port.layer, port.interface = "Ethernet", f"rail{port.name[5:]}"
            port.device.kind = "0x020000"


def _virtual(machine: Machine, gpu: Gpu, _value: str) -> None:
    port = _port_of(machine, gpu)
    device = replace(port.device, address=port.device.address[:-3] + "1.0",
                     is_virtual=True)
    machine.ports.append(Port("mlx5_40", device, blocks=True))


def _mlx5(*texts: str) -> Messages:
    return lambda gpu, _value: [f"mlx5_core {gpu.adapter.address}: {text}"
                                for text in texts]


def _adapter_row(name: str, summary: str, *texts: str) -> Fault:
    return Fault(name, summary, None, True, _mlx5(*texts))


def _aer_row(name: str, summary: str, counter: str, severity: str,
             place: Callable[[Gpu], str]) -> Fault:
    def effect(machine: Machine, gpu: Gpu, count: str) -> None:
        errors, key = machine.host.bus_errors, (place(gpu), counter)
        errors[key] = errors.get(key, 0) + int(count)

    return Fault(name, summary, effect, True, lambda gpu, _: [
        f"pcieport {place(gpu)}: PCIe Bus Error: severity={severity}, "
        "type=Transaction Layer, (Receiver ID)"], NUMBER, "1")


def _host_counts(counter: str) -> Effect:
    return lambda machine, _gpu, count: setattr(
        machine.host, counter, getattr(machine.host, counter) + int(count))


def _edac(kind: str) -> Messages:
    return lambda _gpu, count: [
        f"EDAC MC0: {count} {kind} memory read error on {MODULE} (channel:1 "
        "slot:0 page:0x51c2a7 offset:0x80 grain:32)"]


def _firmware_report(severity: str) -> Messages:
    return lambda _gpu, _value: ["{3}[Hardware Error]: " + text for text in (
        f"event severity: {severity}", f" Error 0, type: {severity}",
        " fru_text: A5", "  section_type: memory error")]


def _lose_switch(machine: Machine, _gpu: Gpu, _value: str) -> None:
    machine.switches -= 1


def _drive_row(name: str, summary: str, drive: str) -> Fault:
    return Fault(name, summary, lambda machine, _gpu, _value:
                 machine.host.drives.update({drive: "dead"}), True,
                 lambda _gpu, _value: [f"nvme {drive}: Disabling device after "
                                       "reset failure: -19"])


def _mount_of(machine: Machine, point: str) -> tuple[str, str, str]:
    if point not in machine.host.mounts:
        raise SandboxError(f"{point} is not mounted; these are: "
                           + " ".join(machine.host.mounts))
    return machine.host.mounts[point]


def _unmount(machine: Machine, _gpu: Gpu, point: str) -> None:
    _mount_of(machine, point)
    del machine.host.mounts[point]


def _read_only(machine: Machine, _gpu: Gpu, point: str) -> None:
    source, kind, options = _mount_of(machine, point)
    machine.host.mounts[point] = source, kind, "ro" + options[2:]


TIMEOUT = ("wait_func:1172:(pid 812): QUERY_VPORT_COUNTER(0x770) timeout. Will "
           "cause a leak of a command resource")
FATAL = "poll_health:824:(pid 0): Fatal error 1 detected"

GROUPS = {
    "Ports (with up --ports; GPU N has the adapter mlx5_N)": [
        Fault("roce", "the fabric is Ethernet", _roce),
        Fault("virtual-function", "it has one, which must not be read",
              _virtual),
        Fault("port-down", "the port is down", _port(state="DOWN")),
        Fault("port-init", "it has a link, and no subnet manager",
              _port(state="INIT")),
        Fault("port-flap", "it has gone down this many times more",
              _counts("link_downed"), True, value=NUMBER, default="1"),
        Fault("port-errors", "it has this many symbol errors more",
              _counts("symbol_error"), True, value=NUMBER, default="50"),
        Fault("port-congested", "it has discarded packets: harmless",
              _counts("port_xmit_discards"), True, value=NUMBER, default="900"),
        Fault("port-slow", "it runs at this many Gb/s", _on_port(_slow),
              value="|".join(LANE_NAMES), default="200"),
        Fault("port-blocks", "a read of its state never returns",
              _port(blocks=True), True),
        Fault("adapter-gone", "the adapter is absent", _gone),
        Fault("adapters-moved", "all have other PCI addresses", _moved),
        Fault("adapter-narrow", "its PCIe link has this many lanes of 16",
              _on_port(_narrow), value=NUMBER, default="8"),
        Fault("narrow-slot", "its slot has no more than that: harmless",
              _on_port(_narrow_slot), value=NUMBER, default="8"),
        _adapter_row("adapter-fatal", "a fatal error in its firmware", FATAL),
        _adapter_row("adapter-recovered", "the same, and it has recovered",
                     FATAL, "mlx5_health_try_recover:375:(pid 9): health "
                     "recovery succeeded"),
        _adapter_row("adapter-health", "its firmware has missed heartbeats",
                     "poll_health:843:(pid 0): device's health compromised - "
                     "reached miss count"),
        _adapter_row("adapter-timeout", "a command has timed out", TIMEOUT),
    ],
    "PCI bus": [
        _aer_row("aer-fatal", "fatal errors on the bridge above the GPU",
                 "fatal", "Uncorrected (Fatal)", lambda gpu: gpu.bridge),
        _aer_row("aer-nonfatal", "non-fatal ones", "nonfatal",
                 "Uncorrectable (Non-Fatal)", lambda gpu: gpu.bridge),
        _aer_row("aer-corrected", "this many corrected ones more",
                 "correctable", "Corrected", lambda gpu: gpu.bridge),
        _aer_row("aer-adapter", "fatal errors above the GPU's adapter", "fatal",
                 "Uncorrectable (Fatal)", lambda gpu: str(gpu.adapter.bridge)),
        _aer_row("aer-unrelated", "the same on a USB port: harmless", "fatal",
                 "Uncorrected (Fatal)", lambda _: "0000:00:1c.4"),
        Fault("containment", "the bridge above the GPU has cut its link", None,
              True, lambda gpu, _: [f"pcieport {gpu.bridge}: DPC: containment "
                                    "event, status:0x1f01 source:0x0000"]),
        Fault("nvswitch-missing", "one NVSwitch is absent", _lose_switch, True),
        Fault("nvswitch-dead", "this many read all ones",
              _host_counts("dead_switches"), True, value=NUMBER, default="1"),
    ],
    "Host memory and disks": [
        Fault("memory-ue", "uncorrected errors, counted and logged",
              _host_counts("uncorrected"), True, _edac("UE"), NUMBER, "1"),
        Fault("memory-ue-unlogged", "the same, with no kernel line",
              _host_counts("uncorrected"), True, value=NUMBER, default="1"),
        Fault("memory-ce", "this many corrected errors more",
              _host_counts("corrected"), True, _edac("CE"), NUMBER, "1"),
        Fault("memory-apei", "the firmware reports an uncorrected error", None,
              True, _firmware_report("recoverable")),
        Fault("memory-apei-corrected", "or a corrected one", None, True,
              _firmware_report("corrected")),
        Fault("memory-corrupted", "this many kB more are out of use",
              _host_counts("corrupted_kb"), True, value=NUMBER, default="4"),
        _drive_row("nvme-dead", "the drive of /scratch is disabled", "nvme0"),
        _drive_row("nvme-spare-dead", "one with no file system is", "nvme1"),
        Fault("nvme-gone", "the drive of /scratch is absent",
              lambda machine, _gpu, _value: machine.host.drives.pop("nvme0")),
        Fault("nvme-reset", "a drive was reset, and works", None, True,
              lambda _gpu, _: ["nvme nvme0: I/O 7 QID 2 timeout, reset "
                               "controller"]),
        Fault("unmounted", "this is not mounted", _unmount, True, value=PATH,
              default="/scratch"),
        Fault("read-only", "it is mounted read-only", _read_only, True,
              value=PATH, default="/scratch"),
    ],
}
