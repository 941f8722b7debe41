# SPDX-License-Identifier: GPL-2.0-or-later
"""What has happened to a node, and the files that show it to a probe.

A node's clock stands still between commands, so that tests repeat exactly.
It moves only forward: with each kernel message, and when it is set.
"""

import fcntl
import json
import os
import uuid
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Iterator, Optional

from . import control, host, kernel, machine, processes, smi, ssh
from .cluster import Cluster, Node
from .faults import FAULTS
from .machine import Gpu, Machine, Process
from .util import wait_until, write

DEFAULT_UPTIME_S = 2 * 86400
UPTIME_AFTER_REBOOT_S = 30
LOAD_TESTS = ("dcgmi", "gpu_burn", "all_reduce_perf")


@dataclass
class Injected:
    name: str
    value: str
    gpu: int
    once: bool = False
    survives_reboot: bool = False


@dataclass
class State:
    boot_id: str = ""
    uptime_s: int = 0
    door: str = "open"
    faults: list[Injected] = field(default_factory=list)
    loads: dict[str, int] = field(default_factory=dict)
    processes: list[Process] = field(default_factory=list)


class Simulation:
    """One node's state. Nothing but the kernel log changes before save()."""

    def __init__(self, cluster: Cluster, node: Node, state: State) -> None:
        self.cluster = cluster
        self.node = node
        self.state = state
        self.home = cluster.home(node)

    def inject(self, injected: Injected, age_s: int) -> None:
        self.state.faults.append(injected)
        if injected.once:
            write(self.home / "once", "armed\n")
        self._log(injected)
        self.state.uptime_s += age_s

    def fix(self, name: Optional[str], keep_log: bool) -> None:
        self.state.faults = [injected for injected in self.state.faults
                             if name and injected.name != name]
        if not keep_log and (not name or FAULTS[name].messages):
            write(self.home / "kernel.log", kernel.BOOT)
            for injected in self.state.faults:
                self._log(injected)

    def boot(self, uptime_s: int) -> None:
        """Begins a new boot, in which the faults still there show again."""
        self.state.boot_id = str(uuid.uuid4())
        self.state.uptime_s = 0
        write(self.home / "kernel.log", kernel.BOOT)
        for injected in self.state.faults:
            self._log(injected)
        self.state.uptime_s = max(self.state.uptime_s, uptime_s)

    def reboot(self) -> None:
        self.state.faults = [
            injected for injected in self.state.faults
            if injected.survives_reboot
            or not FAULTS[injected.name].fixed_by_reboot]
        self.state.loads = {}
        self.state.processes = []
        self.boot(UPTIME_AFTER_REBOOT_S)

    def set_uptime(self, uptime_s: int) -> None:
        if uptime_s < self.state.uptime_s:
            self.boot(uptime_s)
        else:
            self.state.uptime_s = uptime_s

    def _log(self, injected: Injected) -> None:
        """Stamps the fault's messages after all that a probe has seen."""
        if messages := FAULTS[injected.name].messages:
            second = self.state.uptime_s + 1
            self.state.uptime_s += 2
            self._write_uptime()
            with open(self.home / "kernel.log", "a", encoding="utf-8",
                      errors="surrogateescape") as log:
                log.writelines(
                    kernel.record(second, tick, message) for tick, message
                    in enumerate(messages(Gpu(self.node, injected.gpu),
                                          injected.value)))

    def _write_uptime(self) -> None:
        uptime_s = self.state.uptime_s
        write(self.home / "proc/uptime", f"{uptime_s}.00 {uptime_s * 9}.00\n")

    def _build(self, faults: list[Injected]) -> Machine:
        built = machine.healthy(self.node)
        for place, percent in self.state.loads.items():
            gpu, engine = place.split()
            built.gpus[int(gpu)].set_load(percent, engine)
        for process in self.state.processes:
            built.gpus[process.gpu].processes.append(process)
        for injected in faults:
            if effect := FAULTS[injected.name].effect:
                # A node without GPUs can still have its login broken.
                gpus = built.gpus or [Gpu(self.node, 0)]
                effect(built, gpus[injected.gpu], injected.value)
        return built

    def save(self) -> None:
        home, state = self.home, self.state
        built = self._build([fault for fault in state.faults
                             if not fault.once])
        if any(fault.once for fault in state.faults):
            smi.render(self._build(state.faults), home / "smi-once")
        else:
            (home / "once").unlink(missing_ok=True)
        smi.render(built, home / "smi")
        host.render(self.cluster, built)
        self._write_cuda_gpus(built)
        self._install("nvidia-smi", "nvidia-smi" if built.has_smi else None)
        self._install("dmesg",
                      "dmesg" if built.log_readable else "dmesg-denied")
        self._write_uptime()
        write(home / "proc/sys/kernel/random/boot_id", state.boot_id + "\n")
        write(home / "proc/self/cgroup", built.cgroup + "\n")
        ssh.configure_node(self.cluster, self.node, built.login)
        if built.login.door != state.door:
            state.door = built.login.door
            control.ask(self.cluster, "doors", [self.node.name], state.door)
        write(home / "state.json", json.dumps(asdict(state)))

    def _write_cuda_gpus(self, built: Machine) -> None:
        """Lists the GPUs that the stand-in for the load tests can use."""
        write(self.home / "cuda.json", json.dumps([
            {"model": gpu.readings["product_name"], "pci": gpu.pci,
             "uuid": gpu.readings["uuid"], "serial": gpu.readings["serial"],
             "is_wrong": gpu.computes_wrongly,
             "pace": 1 - gpu.percent_slower / 100}
            for gpu in built.gpus
            if gpu.present and not gpu.loss and not built.failure]))

    def _install(self, name: str, stand_in: Optional[str]) -> None:
        link = self.home / "bin" / name
        if stand_in:
            draft = link.with_suffix(".new")
            draft.symlink_to(self.cluster.dir / "bin" / stand_in)
            draft.replace(link)
        else:
            link.unlink(missing_ok=True)


def read_state(cluster: Cluster, node: Node) -> State:
    home = cluster.home(node)
    fields = json.loads((home / "state.json").read_text())
    fields["processes"] = [Process(**each) for each in fields["processes"]]
    fields["faults"] = [Injected(**each) for each in fields["faults"]
                        if not each["once"] or (home / "once").exists()]
    return State(**fields)


@contextmanager
def edit(cluster: Cluster, node: Node) -> Iterator[Simulation]:
    """Yields the node under a lock, and saves it unless the block fails."""
    lock = os.open(cluster.home(node) / "changed", os.O_CREAT | os.O_RDWR,
                   0o644)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        simulation = Simulation(cluster, node, read_state(cluster, node))
        yield simulation
        simulation.save()
    finally:
        os.close(lock)


def renew(cluster: Cluster, node: Node) -> None:
    """Makes the node healthy and two days old, if it is not so already."""
    home = cluster.home(node)
    if not home.exists():
        for folder in ("bin", "proc/self", "proc/sys/kernel/random"):
            (home / folder).mkdir(parents=True)
        for name in LOAD_TESTS:
            (home / "bin" / name).symlink_to(cluster.dir / "bin" / name)
        state = State()
    elif (home / "changed").exists():
        state = State(door=read_state(cluster, node).door)
        (home / "changed").unlink()
    else:
        return
    simulation = Simulation(cluster, node, state)
    simulation.boot(DEFAULT_UPTIME_S)
    simulation.save()


def stuck(cluster: Cluster, nodes: list[Node]) -> list[int]:
    return (processes.stand_ins([cluster.home(node) for node in nodes])
            + processes.readers([read_state(cluster, node).boot_id
                                 for node in nodes if node.ports]))


def end_stuck(cluster: Cluster, nodes: list[Node]) -> None:
    if pids := set(stuck(cluster, nodes)):
        control.ask(cluster, "kill", list(pids))
        wait_until("the stuck stand-ins to end",
                   lambda: pids.isdisjoint(stuck(cluster, nodes)))
