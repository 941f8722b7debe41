# SPDX-License-Identifier: GPL-2.0-or-later
"""munged, slurmctld, one slurmd for each node, and slurmdbd if wanted.

The sandbox has its own MUNGE key and socket, and its commands get a clean
environment, so neither side could talk to a real cluster.

Slurm binds to the address of the machine's host name. nss_wrapper gives each
daemon a host name of its own, which puts it on its own loopback address.
"""

import fcntl
import os
import re
import shutil
import signal
import subprocess
from itertools import groupby
from typing import Optional

from . import accounting, control
from .cluster import MIG_PROFILES, Cluster, Node, user_name
from .util import SYSTEM_PATH, program, write

# Slurm sets CUDA_VISIBLE_DEVICES only for GPUs that are character devices.
DEVICES = ("null", "zero", "full", "random", "urandom")


def _settings(cluster: Cluster) -> dict[str, object]:
    folder = cluster.dir / "slurm"
    settings: dict[str, object] = {
        "ClusterName": "sandbox",
        "SlurmctldHost": f"head({cluster.head_address})",
        "SlurmctldPort": cluster.ports["slurmctld"],
        "SlurmdPort": cluster.ports["slurmd"],
        "SlurmUser": user_name(),
        "SlurmdUser": user_name(),
        "AuthType": "auth/munge",
        "AuthInfo": f"socket={cluster.dir}/run/munge",
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "StateSaveLocation": f"{folder}/spool/head",
        "SlurmdSpoolDir": f"{folder}/spool/%n",
        "SlurmctldPidFile": f"{folder}/spool/head.pid",
        "SlurmdPidFile": f"{folder}/spool/%n.pid",
        "SlurmctldLogFile": os.devnull,  # The supervisor keeps their stderr.
        "SlurmdLogFile": f"{folder}/spool/%n.log",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MpiDefault": "none",
        "MailProg": "/bin/true",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core",
        "SlurmdParameters": "config_overrides",
        # A heterogeneous job starts only when Slurm backfills.
        "SchedulerParameters":
            "batch_sched_delay=0,sched_min_interval=0,bf_interval=1",
        "ReturnToService": 1,
        "GresTypes": "gpu",
        "RebootProgram": f"{cluster.dir}/bin/reboot",
    }
    if cluster.large:
        settings["SlurmdTimeout"] = 0
    if cluster.accounting:
        settings.update(accounting.slurm_settings(cluster))
    if cluster.hook:
        settings["HealthCheckProgram"] = f"{cluster.dir}/bin/health-check"
        settings["HealthCheckInterval"] = cluster.hook_interval_s
    return settings


def _gres_types(node: Node) -> list[str]:
    """One entry for each unit that Slurm schedules."""
    if node.mig:
        return ([f"h100_{profile}" for profile in MIG_PROFILES]
                + ["h100"] * (node.gpus - 1))
    return ["h100"] * node.gpus


def _describe(node: Node) -> str:
    words = ["Sockets=2 CoresPerSocket=8 ThreadsPerCore=1"]
    if node.gpus:
        words.append("Gres=" + ",".join(
            f"gpu:{kind}:{len(list(units))}"
            for kind, units in groupby(_gres_types(node))))
    if node.features:
        words.append("Features=" + ",".join(node.features))
    return " ".join(words)


def _node_lines(cluster: Cluster) -> list[str]:
    """Folds similar nodes into ranges: every client parses these lines."""
    lines = []
    for (subnet, prefix, description), like in groupby(
            cluster.nodes, lambda node: (node.address.rpartition(".")[0],
                                         node.name[:3], _describe(node))):
        nodes = list(like)
        numbers = f"{nodes[0].name[3:]}-{nodes[-1].name[3:]}"
        hosts = "-".join(nodes[i].address.rpartition(".")[2] for i in (0, -1))
        lines.append(f"NodeName={prefix}[{numbers}] "
                     f"NodeAddr={subnet}.[{hosts}] {description}"
                     + (" State=IDLE" if cluster.large else ""))
    return lines


def _slurm_conf(cluster: Cluster) -> str:
    replaced = {line.partition("=")[0].lower() for line in cluster.slurm_conf}
    lines = [f"{key}={value}" for key, value in _settings(cluster).items()
             if key.lower() not in replaced] + _node_lines(cluster)
    for name, members in cluster.partitions.items():
        default = " Default=YES" if name == "gpu" else ""
        lines.append(
            f"PartitionName={name} Nodes={','.join(members)}{default}")
    return "\n".join(lines + cluster.slurm_conf) + "\n"


def set_devices(cluster: Cluster, node: Node,
                count: Optional[int] = None) -> None:
    """Sets how many GPUs the node's slurmd will find at its next start."""
    path = cluster.dir / "slurm/gres.conf"
    start = f"NodeName={node.name} "
    own = [f"{start}Name=gpu Type={kind} "
           f"File={cluster.dir}/slurm/dev/nvidia{index}"
           for index, kind in enumerate(_gres_types(node)[:count])]
    # Nodes that reboot together each come here in a process of their own.
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        others = [line for line in path.read_text().splitlines()
                  if not line.startswith(start)]
        write(path, "\n".join(others + own) + "\n")


def slurmd_nodes(cluster: Cluster) -> list[Node]:
    return [] if cluster.large else cluster.nodes


def configure(cluster: Cluster) -> None:
    """Writes Slurm's folder afresh, with no saved state."""
    folder = cluster.dir / "slurm"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "spool/head").mkdir(parents=True)
    (folder / "dev").mkdir()
    for index in range(max(len(_gres_types(node)) for node in cluster.nodes)):
        (folder / f"dev/nvidia{index}").symlink_to(
            f"/dev/{DEVICES[index % len(DEVICES)]}")
    write(folder / "slurm.conf", _slurm_conf(cluster))
    write(folder / "gres.conf", "AutoDetect=off\n")
    write(folder / "cgroup.conf", f"CgroupPlugin={_cgroup_plugin()}\n")
    hosts = f"{cluster.head_address} head\n"
    for node in slurmd_nodes(cluster):
        (folder / "spool" / node.name).mkdir()
        set_devices(cluster, node)
        hosts += f"{node.address} {node.name}\n"
    write(folder / "hosts", hosts)
    write(folder / "munge.key", os.urandom(64).hex(), 0o600)
    if cluster.accounting:
        accounting.configure(cluster)


def _cgroup_plugin() -> str:
    """One that leaves the machine's cgroups alone, whichever version they are.

    Left to choose, slurmd takes cgroup/v2 on most machines, and asks systemd
    for a scope: root gets one, and for other users slurmd exits. cgroup/v1
    does nothing unless another plugin uses it, and none of ours does.
    """
    return "disabled" if _version() >= (24, 5) else "cgroup/v1"


def _version() -> tuple[int, ...]:
    release = subprocess.check_output([program("slurmd"), "-V"], text=True)
    return tuple(map(int, release.split()[-1].split(".")[:2]))


def _client_env(cluster: Cluster) -> dict[str, str]:
    return {"PATH": SYSTEM_PATH,
            "SLURM_CONF": f"{cluster.dir}/slurm/slurm.conf"}


def _daemon_env(cluster: Cluster, host: str) -> dict[str, str]:
    return dict(_client_env(cluster), LD_PRELOAD="libnss_wrapper.so",
                NSS_WRAPPER_HOSTS=f"{cluster.dir}/slurm/hosts",
                NSS_WRAPPER_HOSTNAME=host)


def _query(cluster: Cluster, name: str, *args: str) -> Optional[str]:
    """What a Slurm command prints, or None if it fails or takes too long."""
    env = dict(_client_env(cluster), SLURM_TIME_FORMAT="%s")
    try:
        return subprocess.check_output(
            [program(name), *args], env=env, text=True,
            errors="replace", stderr=subprocess.DEVNULL, timeout=5)
    except subprocess.SubprocessError:
        return None


def start_munged(cluster: Cluster) -> None:
    socket = cluster.dir / "run/munge"
    if "munged" not in control.services(cluster):
        socket.unlink(missing_ok=True)
    # --force accepts a folder below one that other users cannot enter.
    control.ask(cluster, "start", "munged", [
        program("munged"), "--foreground", "--force", f"--socket={socket}",
        f"--key-file={cluster.dir}/slurm/munge.key",
        f"--pid-file={socket}.pid", f"--seed-file={socket}.seed"], {})
    control.wait_for(cluster, ["munged"], "munged", socket.exists)


def start_slurmdbd(cluster: Cluster) -> None:
    control.ask(cluster, "start", "slurmdbd", [program("slurmdbd"), "-D"],
                _daemon_env(cluster, "head")
                | accounting.slurmdbd_env(cluster))
    control.wait_for(cluster, ["slurmdbd"], "slurmdbd", lambda: (
        control.accepts(cluster.head_address, cluster.ports["slurmdbd"])))


def start_slurmctld(cluster: Cluster, clear: bool = False) -> None:
    control.ask(cluster, "start", "slurmctld",
                [program("slurmctld"), "-D"] + ["-c"] * clear,
                _daemon_env(cluster, "head"))
    control.wait_for(cluster, ["slurmctld"], "slurmctld", lambda: (
        control.accepts(cluster.head_address, cluster.ports["slurmctld"])))


def start_slurmd(cluster: Cluster, node: Node, boot_time: int = 0) -> None:
    """Without a boot time, the node has that of this machine."""
    env = _daemon_env(cluster, node.name)
    if boot_time:
        env["LD_PRELOAD"] += f" {cluster.dir}/bin/uptime.so"
        env["SANDBOX_BOOT_TIME"] = str(boot_time)
    control.ask(cluster, "start", node.name,
                [program("slurmd"), "-D", "-N", node.name], env)


def wait_for_boot(cluster: Cluster, node: Node, boot_time: int) -> None:
    """Waits until slurmctld, if it runs, has heard of the boot."""
    def registered() -> bool:
        shown = _query(cluster, "scontrol", "--all", "show", "node", node.name)
        found = re.search(r"BootTime=(\d+) ", shown or "")
        return found is not None and int(found[1]) >= boot_time

    if "slurmctld" in control.services(cluster):
        control.wait_for(cluster, [node.name], f"{node.name} to register",
                         registered)


def stop_slurmd(cluster: Cluster, node: Node) -> None:
    # On SIGTERM slurmd waits for its RebootProgram, which may be the caller.
    control.stop(cluster, node.name, signal.SIGKILL)


def _snapshot(cluster: Cluster) -> Optional[str]:
    return _query(cluster, "sinfo", "--all", "--Node", "--noheader",
                  "--format=%N %T %E %o %f %G %P %a")


def start(cluster: Cluster) -> None:
    """Starts the daemons and waits until every node has registered."""
    start_munged(cluster)
    if cluster.accounting:
        accounting.start_mariadb(cluster)
        start_slurmdbd(cluster)
    start_slurmctld(cluster)
    names = [node.name for node in slurmd_nodes(cluster)]
    for node in slurmd_nodes(cluster):
        start_slurmd(cluster, node)

    def registered() -> bool:
        snapshot = _snapshot(cluster)
        if not snapshot or any(line.split()[1].startswith("unknown")
                               for line in snapshot.splitlines()
                               if line.split()[0] in names):
            return False
        write(cluster.dir / "slurm/untouched", snapshot)
        return True

    control.wait_for(cluster, ["munged", "slurmctld", *names],
                     "the nodes to register", registered)


def mark_touched(cluster: Cluster) -> None:
    (cluster.dir / "slurm/untouched").unlink(missing_ok=True)


def is_untouched(cluster: Cluster) -> bool:
    """Whether Slurm is as start() left it, so that a reset can keep it."""
    saved = cluster.dir / "slurm/untouched"
    # The database may hold what slurmctld does not show.
    return (saved.exists() and not cluster.hook and not cluster.accounting
            and (cluster.dir / "slurm/slurm.conf").read_text()
            == _slurm_conf(cluster)
            and saved.read_text() == _snapshot(cluster)
            and _query(cluster, "squeue", "-ah", "--states=all") == "")
