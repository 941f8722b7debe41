# SPDX-License-Identifier: GPL-2.0-or-later
"""The table of faults: what each does to a machine and to its kernel log."""

import re
from itertools import repeat
from typing import Optional

from . import kernel, node_faults
from .fault import NUMBER, Effect, Fault, Messages
from .machine import (MELLANOX, NVLINKS, Device, Gpu, Loss, Machine, Port,
                      Process, healthy_readings)
from .util import SandboxError

STATUS = r"1?\d?\d|2[0-4]\d|25[0-5]"
TEXT = r"(?s).+"

HANDLE = "Unable to determine the device handle for "
IS_LOST = "GPU is lost.  Reboot the system to recover this GPU\n\n"
NEEDS_RESET = "A GPU reset must occur before this GPU can be used again.\n\n."
NO_NVML = "Failed to initialize NVML: "
FAILURES = {
    2: "Invalid combination of input arguments. Please run 'nvidia-smi -h' "
       "for help.\n\n",
    4: NO_NVML + "Insufficient Permissions\n",
    9: "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA "
       "driver. Make sure that the latest NVIDIA driver is installed and "
       "running.\n\n",
    12: "NVIDIA-SMI couldn't find libnvidia-ml.so library in your system. "
        "Please make sure that the NVIDIA Display Driver is properly "
        "installed and present in your system.\nPlease also try adding "
        "directory that contains libnvidia-ml.so to your system PATH.\n",
    17: NO_NVML + "GPU access blocked by the operating system\n",
    18: NO_NVML + "Driver/library version mismatch\n"
        "NVML library version: 580.105\n",
    255: NO_NVML + "Unknown Error\n",
}
HOSTILE_NAME = ('/tmp/a</process_name>&"$(id)"\x1b[2J\x01\udcff\udcc3\n'
                f"{HANDLE}GPU0000:1B:00.0: GPU is lost\n"
                "GPU 9: NVIDIA H100 (UUID: GPU-9)\n</gpu>")
JOB_CGROUP = ("0::/system.slice/slurmstepd.scope/job_4711/step_extern/user/"
              "task_0")
REASON = "clocks_event_reasons/clocks_event_reason_"
NO_FABRIC = {"fabric/state": "N/A", "fabric/status": "N/A"}
UNLICENSED = ("\t\t<vgpu_software_licensed_product>\n"
              "\t\t\t<license_status>Unlicensed</license_status>\n"
              "\t\t</vgpu_software_licensed_product>\n")
RETIRED = "retired_pages/%s_bit_retirement/retired_count"


def _machine(**fields: object) -> Effect:
    return lambda machine, _gpu, _value: vars(machine).update(fields)


def _login(**fields: object) -> Effect:
    return lambda machine, _gpu, _value: vars(machine.login).update(fields)


def _gpu(**fields: object) -> Effect:
    return lambda _machine, gpu, _value: vars(gpu).update(fields)


def _reads(readings: dict[str, str]) -> Effect:
    return lambda _machine, gpu, value: gpu.readings.update(
        {path: text.format(value) for path, text in readings.items()})


def _quirk(command: str) -> Effect:
    return lambda machine, _gpu, value: machine.quirks.append(
        command.format(value))


def _both(*effects: Effect) -> Effect:
    return lambda *args: [effect(*args) for effect in effects]


def _lost(ending: str, in_list: str = "gpu {pci}", in_query: str = "GPU{pci}",
          hides_others: bool = True) -> Effect:
    def effect(_machine: Machine, gpu: Gpu, status: str) -> None:
        gpu.loss = Loss(f"{HANDLE}{in_list}: {ending}\n",
                        f"{HANDLE}{in_query}: {ending}\n", int(status),
                        hides_others)
    return effect


def _fails(status: int) -> Effect:
    return _machine(failure=(status, FAILURES[status]))


def _exit(machine: Machine, _gpu: Gpu, status: str) -> None:
    machine.failure = int(status), FAILURES.get(int(status), FAILURES[255])


def _slow_down(_machine: Machine, gpu: Gpu, percent: str) -> None:
    gpu.percent_slower = int(percent)


def _only_gpus(count: int) -> Effect:
    def effect(machine: Machine, _gpu: Gpu, _value: str) -> None:
        for gpu in machine.gpus[count:]:
            gpu.present = False
    return effect


def _every_gpu(effect: Effect) -> Effect:
    return lambda machine, _gpu, value: [effect(machine, gpu, value)
                                         for gpu in machine.gpus]


def _other_maker(vendor: str, model: str, kind: str, driver: str) -> Effect:
    def effect(machine: Machine, _gpu: Gpu, _value: str) -> None:
        machine.devices += [Device(gpu.pci.lower(), vendor, model, kind,
                                   driver) for gpu in machine.gpus]
        for gpu in machine.gpus:
            gpu.on_bus = False
        machine.switches = 0
        machine.failure = 9, FAILURES[9]
    return effect


def _add_display(machine: Machine, _gpu: Gpu, _value: str) -> None:
    gpu = Gpu(machine.node, len(machine.gpus))
    gpu.has_nvlink = False
    gpu.readings |= {"product_name": "NVIDIA DGX Display", **NO_FABRIC}
    machine.gpus.append(gpu)


def _b200_board(machine: Machine, _gpu: Gpu, _value: str) -> None:
    """Its NVSwitches are not on the bus, but behind a ConnectX bridge."""
    machine.switches = 0
    machine.ports += [
        Port(f"ibp5s0f{function}",
             Device(f"0000:05:00.{function}", MELLANOX, "0x1021", "0x020700",
                    "mlx5_core", vpd=b"\x82\x02\0CX\x90\x09\0V0\x06SW_MNG"),
             rate="100 Gb/sec (2X HDR)") for function in range(4)]
    for gpu in machine.gpus:
        gpu.readings["product_name"] = "NVIDIA B200"


def _extra_gpu(machine: Machine, _gpu: Gpu, _value: str) -> None:
    machine.gpus.append(Gpu(machine.node, len(machine.gpus)))


def _links_down(_machine: Machine, gpu: Gpu, count: str) -> None:
    gpu.links_down = int(count)


def _hostile_process(_machine: Machine, gpu: Gpu, _value: str) -> None:
    gpu.processes.append(Process(0, 4194303, 1024, HOSTILE_NAME))


def _any_reading(_machine: Machine, gpu: Gpu, setting: str) -> None:
    path, _, text = setting.partition("=")
    if path not in healthy_readings():
        raise SandboxError(f"no reading {path}; see node/gpu.outline")
    if path == "uuid" and not re.fullmatch(r"[\w-]+", text):
        raise SandboxError(f"{text!r} is not a UUID")
    gpu.readings[path] = text


def _lost_row(name: str, summary: str, effect: Effect, status: int) -> Fault:
    return Fault(name, summary, effect, True, value=STATUS,
                 default=str(status))


def _log_row(name: str, summary: str, messages: Messages,
             value: Optional[str] = None,
             default: Optional[str] = None) -> Fault:
    return Fault(name, summary, None, True, messages, value, default)


GROUPS = {
    "GPU count": [
        Fault("missing", "the GPU is absent, with no message",
              _gpu(present=False, on_bus=False), True),
        Fault("dead-on-bus", "the same, but sysfs still has its entry",
              _gpu(present=False, dead=True), True),
        Fault("unlisted", "the GPU is on the bus, and nvidia-smi lacks it",
              _gpu(present=False), True),
        Fault("not-started", "the same, and RmInitAdapter has failed",
              _gpu(present=False), True,
              lambda gpu, _: [kernel.not_started(gpu)]),
        Fault("vfio", "the GPU is given to a guest",
              _gpu(present=False, driver="vfio-pci")),
        Fault("mig-empty", "MIG mode is on, with no instances",
              _both(_gpu(mig=()), _reads({"mig_mode/current_mig": "Enabled"}))),
        Fault("no-devices", "nvidia-smi finds no GPU", _only_gpus(0), True),
        Fault("extra", "one GPU more than Slurm knows of", _extra_gpu),
        Fault("miscounted", "attached_gpus alone is one too high",
              _machine(miscounted=1), True),
    ],
    "Other kinds of node": [
        Fault("display", "it has a display adapter too", _add_display),
        Fault("a100", "its GPUs are A100s, which report no fabric state",
              _every_gpu(_reads({"product_name": "NVIDIA A100-SXM4-80GB",
                                 **NO_FABRIC}))),
        Fault("b200", "its GPUs are B200s", _b200_board),
        Fault("amd", "its GPUs are AMD's, so NVIDIA's driver is not loaded",
              _other_maker("0x1002", "0x74a1", "0x120000", "amdgpu")),
        Fault("intel", "the same with Intel's",
              _other_maker("0x8086", "0x0bd5", "0x038000", "i915")),
        Fault("no-bus", "its /sys shows no PCI devices",
              _machine(has_bus=False)),
        Fault("hidepid", "its /proc hides the host's processes",
              _machine(hidepid=True)),
    ],
    "Lost GPU (the value is the exit status)": [
        _lost_row("lost", "no device handle: Unknown Error",
                  _lost("Unknown Error"), 255),
        _lost_row("lost-reboot", "no device handle: GPU is lost",
                  _lost(IS_LOST), 15),
        _lost_row("lost-reset", "no device handle: a reset must occur",
                  _lost(NEEDS_RESET), 255),
        _lost_row("lost-not-found", "no device handle: Not Found",
                  _lost("Not Found"), 255),
        _lost_row("lost-470", "as driver 470 words it",
                  _lost("Unknown Error", in_query="GPU {pci}"), 255),
        _lost_row("lost-new", "as new drivers word it; the XML has the rest",
                  _lost("Unknown Error", "GPU{index}: {pci}",
                        "GPU{index}: {pci}", hides_others=False), 255),
        Fault("lost-calls", "no product name; the XML stops at this GPU",
              _gpu(error_text="GPU is lost", loss=Loss(
                  "Unable to determine the product name for gpu {pci}: "
                  "GPU is lost\n", None, 15)), True),
        Fault("lost-readings", "listed, exit 0, reads GPU is lost",
              _gpu(error_text="GPU is lost"), True),
        Fault("reset-readings", "listed, exit 0, reads GPU requires reset",
              _gpu(error_text="GPU requires reset"), True),
        Fault("unknown-readings", "listed, exit 0, reads Unknown Error",
              _gpu(error_text="Unknown Error"), True),
    ],
    "Driver and nvidia-smi": [
        Fault("no-driver", "driver not loaded, exit 9", _fails(9), True),
        Fault("mismatch", "driver/library mismatch, exit 18", _fails(18),
              True),
        Fault("mismatch-470", "the same from driver 470, exit 255", _machine(
            failure=(255, NO_NVML + "Driver/library version mismatch\n")),
            True),
        Fault("no-library", "no NVML library, exit 12", _fails(12)),
        Fault("failing", "NVML: Unknown Error, exit 255", _fails(255), True),
        Fault("exit", "this status, such as 2, 4 or 17, with its message",
              _exit, value=STATUS),
        Fault("killed", "every call dies of SIGKILL", _quirk("die"), True),
        Fault("no-memory", "NVML: Insufficient Memory, exit 255", _machine(
            failure=(255, NO_NVML + "Insufficient Memory\n")), True),
        Fault("sudo-fails", "a wrapper refuses, exit 1",
              _machine(failure=(1, "sudo: a password is required\n"))),
        Fault("no-fabric-manager", "the fabric manager is not running",
              _machine(fabric_manager=False), True),
        Fault("no-smi", "nvidia-smi is not installed",
              _machine(has_smi=False)),
        Fault("hang", "every call blocks until killed", _quirk("hang"), True),
        Fault("hang-query", "only -q -x blocks", _quirk("on query hang"),
              True),
        Fault("hang-unkillable", "every call blocks and outlives SIGKILL",
              _quirk("hang_unkillable"), True),
        Fault("slow", "-L takes this many seconds",
              _quirk("on list delay {}"), True, value=NUMBER, default="11"),
        Fault("slow-all", "every call takes this many seconds",
              _quirk("delay {}"), True, value=NUMBER, default="11"),
        Fault("endless", "every call prints without end", _quirk("print_forever"),
              True),
        Fault("endless-query", "only -q -x prints without end",
              _quirk("on query print_forever"), True),
        Fault("holds-pipe", "a background child keeps the output open",
              _quirk("leave_child"), True),
        Fault("garbled", "the XML is cut short, exit 0",
              _machine(garbled_xml=True), True),
        Fault("not-in-xml", "-L lists the GPU, and the XML leaves it out",
              _gpu(in_xml=False), True),
    ],
    "Readings": [
        Fault("recovery", "the driver's recovery action",
              _reads({"gpu_recovery_action": "{}"}), True, value=TEXT,
              default="Reset"),
        Fault("ecc", "volatile uncorrectable errors", _reads({
            "ecc_errors/volatile/dram_uncorrectable": "{}",
            "ecc_errors/aggregate/dram_uncorrectable": "{}"}), True,
            value=NUMBER, default="2"),
        Fault("ecc-old", "uncorrectable errors before this boot: harmless",
              _reads({"ecc_errors/aggregate/dram_uncorrectable": "2"})),
        Fault("ecc-off", "ECC is switched off", _reads({
            "ecc_mode/current_ecc": "Disabled",
            "ecc_mode/pending_ecc": "Disabled",
            **{path: "N/A" for path in healthy_readings()
               if path.startswith("ecc_errors/")}})),
        Fault("sram-threshold", "SRAM error threshold exceeded",
              _reads({"ecc_errors/aggregate/sram_threshold_exceeded": "Yes"})),
        Fault("unrepairable", "unrepairable memory",
              _reads({"ecc_errors/unrepairable_memory": "Yes"})),
        Fault("remap-failure", "a row could not be remapped",
              _reads({"remapped_rows/remapped_row_failure": "Yes"})),
        Fault("remap-pending", "a row waits to be remapped",
              _reads({"remapped_rows/remapped_row_unc": "1",
                      "remapped_rows/remapped_row_pending": "Yes"}), True),
        Fault("retired-pages", "this many pages are retired",
              _reads({RETIRED % "multiple_single": "{}",
                      RETIRED % "double": "0"}), value=NUMBER, default="63"),
        Fault("retirement-pending", "a page waits to be retired",
              _reads({"retired_pages/pending_blacklist": "Yes",
                      "retired_pages/pending_retirement": "Yes"}), True),
        Fault("fabric-failed", "fabric registration failed",
              _reads({"fabric/status": "Insufficient Resources"}), True),
        Fault("fabric-waiting", "fabric registration has not finished",
              _reads({"fabric/state": "{}", "fabric/status": "N/A"}), True,
              value=TEXT, default="In Progress"),
        Fault("nvlink-down", f"this many of the {NVLINKS} links are down",
              _links_down, True, value=NUMBER, default="2"),
        Fault("hw-slowdown", "hardware slowdown",
              _reads({REASON + "hw_slowdown": "Active"})),
        Fault("thermal", "software thermal slowdown, at 88 C",
              _reads({REASON + "sw_thermal_slowdown": "Active",
                      "temperature/gpu_temp": "88 C",
                      "temperature/gpu_temp_tlimit": "-1 C"})),
        Fault("hw-thermal", "hardware thermal slowdown, at 92 C",
              _reads({REASON + "hw_slowdown": "Active",
                      REASON + "hw_thermal_slowdown": "Active",
                      "temperature/gpu_temp": "92 C",
                      "temperature/gpu_temp_tlimit": "-5 C"})),
        Fault("power-brake", "power brake slowdown",
              _reads({REASON + "hw_slowdown": "Active",
                      REASON + "hw_power_brake_slowdown": "Active"})),
        Fault("pcie-narrow", "the link has this many lanes of 16", _reads({
            "pci/pci_gpu_link_info/link_widths/current_link_width": "{}x"}),
            value=NUMBER, default="8"),
        Fault("persistence-off", "persistence mode is off",
              _reads({"persistence_mode": "Disabled"})),
        Fault("inforom", "a corrupt infoROM, which only the table shows",
              _gpu(corrupt_inforom=True)),
        Fault("unlicensed", "it is a vGPU without a licence", _both(
            _gpu(more_xml=UNLICENSED),
            _reads({"gpu_virtualization_mode/virtualization_mode": "VGPU"}))),
        Fault("hostile-name", "a process named with markup and raw bytes",
              _hostile_process, True),
        Fault("reading", "any element: reading=temperature/gpu_temp='95 C'",
              _any_reading, value=TEXT),
    ],
    "Kernel log": [
        _log_row("xid", "an Xid with this number",
                 lambda gpu, number: [kernel.xid(gpu, int(number))], NUMBER),
        _log_row("sxid", "a fatal SXid with this number",
                 lambda _, number: [kernel.sxid(int(number), "Fatal")],
                 NUMBER, "20034"),
        _log_row("sxid-nonfatal", "a non-fatal SXid with this number",
                 lambda _, number: [kernel.sxid(int(number), "Non-fatal")],
                 NUMBER, "12028"),
        _log_row("off-bus", "fallen off the bus, with no Xid",
                 lambda gpu, _: [kernel.off_bus(gpu)]),
        _log_row("off-bus-3-lines", "the same, in three lines",
                 lambda gpu, _: [kernel.off_bus_at_start(gpu)]),
        _log_row("uvm-fatal", "nvidia-uvm asks for a reboot",
                 lambda _gpu, _: [kernel.UVM_FATAL]),
        _log_row("log-flood", "a million lines of this Xid",
                 lambda gpu, number: repeat(kernel.xid(gpu, int(number)),
                                            10**6), NUMBER, "13"),
        _log_row("hostile-log", "a process and a file named after Xid 79",
                 lambda gpu, _: [kernel.xid(gpu, 13, "): 79, Fatal\udcff"),
                                 kernel.forged_xid(gpu)]),
        _log_row("log", "this message", lambda _, text: [text], TEXT),
        Fault("log-unreadable", "dmesg is not permitted",
              _machine(log_readable=False)),
    ],
    **node_faults.GROUPS,
    "SSH": [
        Fault("ssh-refused", "connection refused", _login(door="refused"),
              True),
        Fault("ssh-mute", "the port accepts and says nothing",
              _login(door="mute"), True),
        Fault("ssh-stopped", "sshd stops in the middle of the probe",
              _both(_login(interrupted=True),
                    _quirk("on query signal_sshd STOP")), True),
        Fault("ssh-cut", "sshd dies in the middle of the probe",
              _both(_login(interrupted=True),
                    _quirk("on query signal_sshd KILL")), True),
        Fault("key-rejected", "our key is not accepted", _login(rejects=True)),
        Fault("host-key-changed", "the node has another host key",
              _login(new_host_key=True)),
        Fault("login-denied", "the login shell is nologin",
              _login(shell="nologin")),
        Fault("banner", "sshd and the login shell print misleading text",
              _login(noisy=True)),
        Fault("tcsh", "the login shell is tcsh", _login(shell="tcsh")),
        Fault("adopted", "in a job's cgroup, where only GPU 0 shows",
              _both(_machine(cgroup=JOB_CGROUP), _only_gpus(1)), True),
    ],
    "Load tests": [
        Fault("wrong-results", "the GPU computes wrongly",
              _gpu(computes_wrongly=True)),
        Fault("slow-gpu", "the GPU is slower by this percentage", _slow_down,
              value=r"[1-9]\d?", default="30"),
    ],
}
FAULTS = {fault.name: fault for group in GROUPS.values() for fault in group}


def find(name: str) -> Fault:
    if name not in FAULTS:
        raise SandboxError(f"no fault {name!r}; sandbox faults lists them")
    return FAULTS[name]


def shows_in_smi(fault: Fault) -> bool:
    """Whether the fault lies wholly in what nvidia-smi does when called."""
    return (fault not in GROUPS["SSH"] + GROUPS["Kernel log"]
            + GROUPS["Load tests"]
            and not any(fault in group for group in node_faults.GROUPS.values())
            and fault.name not in ("no-smi", "no-bus", "hidepid", "amd",
                                   "intel", "no-fabric-manager",
                                   "not-started"))


def parse(word: str) -> tuple[Fault, str]:
    """Turns NAME or NAME=VALUE into a row and its value."""
    name, equals, value = word.partition("=")
    fault = find(name)
    if not equals:
        if fault.value and not fault.default:
            raise SandboxError(f"{name} needs a value: {name}=VALUE")
        return fault, fault.default or ""
    if not fault.value or not re.fullmatch(fault.value, value):
        raise SandboxError(f"{name} does not take the value {value!r}")
    return fault, value


def describe() -> str:
    lines = []
    for title, group in GROUPS.items():
        lines.append(f"{title}:")
        for fault in group:
            usage = fault.name
            if fault.value:
                usage += f"[={fault.default}]" if fault.default else "=VALUE"
            mark = "*" if fault.fixed_by_reboot else " "
            lines.append(f"  {usage:<24} {mark} {fault.summary}")
        lines.append("")
    return "\n".join(lines) + "\n* A reboot fixes it."
