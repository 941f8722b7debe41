# SPDX-License-Identifier: GPL-2.0-or-later
"""Brings a sandbox up, puts it back as it was, and takes it down."""

import ctypes
import math
import os
import re
import shlex
import shutil
import sys
import time
from pathlib import Path
from typing import Optional

from . import (accounting, control, mail, node, processes, slurm, smi, ssh,
               supervisor)
from .cluster import Cluster, Node, check_owner, user_name
from .util import SOURCE, SandboxError, program, run, write

STAND_INS = ("nvidia-smi", "dmesg", "dmesg-denied", "load-test", "on-node")
# Slurm calls a node rebooted when its boot time is later than its last answer.
# It works that time out anew at each registration, and so is up to a second or
# two off. A boot must lie this far from the answers on both sides of it, or
# Slurm misses it or counts it twice, as it does with slurmd -b.
BOOT_MARGIN_S = 2


def _check_machine(cluster: Cluster) -> None:
    for name in ("munged", "slurmctld", "slurmd", "sinfo", "sshd",
                 *accounting.PROGRAMS * cluster.accounting):
        program(name)
    try:
        ctypes.CDLL("libnss_wrapper.so")
    except OSError:
        raise SandboxError("nss_wrapper is missing; run "
                           "contrib/install-deps sandbox") from None


def _claim(folder: Path) -> None:
    # The name goes unquoted into Slurm's and sshd's files, and into the
    # 108 bytes of a socket's address.
    if not re.fullmatch(r"[\w./+-]{1,80}", str(folder), re.ASCII):
        raise SandboxError(f"{folder}: the folder's path must be at most 80 "
                           "letters, digits and characters of ./_+-")
    folder.mkdir(0o700, exist_ok=True)
    check_owner(folder)
    if (folder / "sandbox.json").exists():
        raise SandboxError(f"{folder} has a sandbox; run sandbox down, or "
                           "choose another folder with --dir")
    if any(folder.iterdir()):
        raise SandboxError(f"{folder} is not empty")
    folder.chmod(0o711)  # Other users' jobs must reach MUNGE and the spool.


def _install_programs(cluster: Cluster) -> None:
    folder = cluster.dir / "bin"
    for name in STAND_INS:
        write(folder / name, (SOURCE / "node" / name).read_text(), 0o755)
    for name in node.LOAD_TESTS:
        (folder / name).symlink_to("load-test")
    scripts = {
        "sandbox": shlex.join([sys.executable, f"{SOURCE}/sandbox", "--dir",
                               str(cluster.dir)]) + ' "$@"',
        # It gets slurmd's environment, and in Slurm 26.05 only the node's name.
        "reboot": f"{folder}/sandbox reboot "
                  '"${SLURM_NODE_NAME:-$NSS_WRAPPER_HOSTNAME}"'}
    if cluster.hook:
        scripts["health-check"] = shlex.join([f"{folder}/on-node",
                                              cluster.hook])
    for name, command in scripts.items():
        write(folder / name, f"#!/bin/sh\nexec {command}\n", 0o755)
    run("cc", "-shared", "-fPIC", "-o", folder / "uptime.so",
        SOURCE / "node/uptime.c")
    write(cluster.dir / "run/clocks.xml", smi.clocks_xml(cluster.real_size))
    os.mkfifo(cluster.dir / "run/never")


def _write_config(cluster: Cluster) -> None:
    write(cluster.dir / "gpu-checker.ini", f"""\
[ssh]
user = {user_name()}
keyfilename = {cluster.dir}/ssh/id_ed25519
port = {cluster.ports["ssh"]}
known_hosts = {cluster.dir}/ssh/known_hosts

[email]
enabled = true
to = admin@example.org
from = gpu-checker@example.org
smtp_server = 127.0.0.1
smtp_port = {cluster.ports["smtp"]}

[logger]
info_filename = {cluster.dir}/logs/info.log
error_filename = {cluster.dir}/logs/error.log

[misc]
do_drain_nodes = true
check_timeout_s = 20
state_dir = {cluster.dir}/state

[drain]
confirm_delay_s = 1
""", 0o600)


def _refresh_files(cluster: Cluster) -> None:
    for name in ("mail", "logs", "state"):
        shutil.rmtree(cluster.dir / name, ignore_errors=True)
        (cluster.dir / name).mkdir(exist_ok=True)
    _write_config(cluster)
    ssh.write_known_hosts(cluster)
    for each in cluster.nodes:
        node.renew(cluster, each)
        shutil.rmtree(cluster.home(each) / "state", ignore_errors=True)
        (cluster.home(each) / "calls").unlink(missing_ok=True)


def up(cluster: Cluster, owner: Optional[int]) -> None:
    _check_machine(cluster)
    _claim(cluster.dir)
    for name in ("bin", "log", "run", "smtp"):
        (cluster.dir / name).mkdir()
    cluster.save()
    supervisor.start(cluster, owner)
    try:
        mail.launch(cluster, mail.Behaviour())
        _install_programs(cluster)
        ssh.configure(cluster)
        _refresh_files(cluster)
        control.ask(cluster, "doors", [n.name for n in cluster.nodes], "open")
        slurm.configure(cluster)
        slurm.start(cluster)
        mail.wait(cluster)
    except BaseException:
        down(cluster)
        raise


def reset(cluster: Cluster) -> None:
    """Slurm is started afresh if anything has happened to it.

    That is quicker than resuming nodes, which then take up to 12 s to
    register, and it also undoes reboots, invalid registrations and jobs.
    """
    running = control.services(cluster)
    daemons = ["munged", "slurmctld",
               *(each.name for each in slurm.slurmd_nodes(cluster))]
    keep_slurm = set(daemons) <= set(running) and slurm.is_untouched(cluster)
    keep_smtp = ("smtp" in running
                 and mail.last_behaviour(cluster) == mail.Behaviour())
    control.ask(cluster, "clear", daemons * keep_slurm + ["smtp"] * keep_smtp)
    _refresh_files(cluster)
    if not keep_smtp:
        mail.launch(cluster, mail.Behaviour())
    if not keep_slurm:
        slurm.configure(cluster)
        slurm.start(cluster)
    mail.wait(cluster)


def reboot(cluster: Cluster, nodes: list[Node]) -> None:
    slurm.mark_touched(cluster)
    with_slurmd = [] if cluster.large else nodes
    for each in with_slurmd:
        slurm.stop_slurmd(cluster, each)
    node.end_stuck(cluster, nodes)
    for each in nodes:
        with node.edit(cluster, each) as simulation:
            simulation.reboot()
    boot_time = math.ceil(time.time()) + BOOT_MARGIN_S
    time.sleep(boot_time + BOOT_MARGIN_S - time.time())
    for each in with_slurmd:
        slurm.set_devices(cluster, each)
        slurm.start_slurmd(cluster, each, boot_time)
    for each in with_slurmd:
        slurm.wait_for_boot(cluster, each, boot_time)


def _end_orphans(cluster: Cluster) -> None:
    """Ends what can still be traced to a sandbox that lost its supervisor."""
    pids = node.stuck(cluster, cluster.nodes)
    for mark in (processes.SERVICE_MARK, processes.ON_MARK):
        for pid in processes.marked(mark, cluster.dir):
            pids += [pid, *processes.descendants(pid, frozenset())]
    for pid in pids:
        processes.send(pid)


def down(cluster: Cluster) -> None:
    try:
        control.ask(cluster, "quit")
    except control.NotRunning:
        _end_orphans(cluster)
    shutil.rmtree(cluster.dir)


def exports(cluster: Cluster) -> str:
    """Shell commands that point Slurm's tools and gpu-checker here."""
    values = {"SANDBOX_DIR": cluster.dir,
              "SLURM_CONF": cluster.dir / "slurm/slurm.conf",
              "GPU_CHECKER_CONFIG": cluster.dir / "gpu-checker.ini",
              "SANDBOX_SSH_PORT": cluster.ports["ssh"],
              "SANDBOX_SMTP_PORT": cluster.ports["smtp"]}
    # These would send Slurm's commands to another cluster, or another job.
    foreign = ["SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT",
               "SLURM_JOB_ID", "SLURM_JOBID"]
    return "\n".join([f"export {key}={value}" for key, value in values.items()]
                     + [f"unset {' '.join(foreign)}"])
