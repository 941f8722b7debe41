# SPDX-License-Identifier: GPL-2.0-or-later
"""What runs on a node, beside the users' jobs."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import replace

from .lab import BARE_COMMANDS, GPUS, LAST_GPU, TOP
from .meter import Command, compare, measure

# NVML takes this long, at the least, to sample each GPU's PCIe throughput for -q -x.
QUERY_S = 0.04 * GPUS
EPILOG = {"SLURM_SCRIPT_CONTEXT": "epilog_slurmd", "SLURM_JOB_ID": "1", "SLURM_JOB_UID": "0",
          "SLURM_JOB_GPUS": "0"}
TOOLS = (("dash", "mawk"), ("dash", "gawk"), ("bash", "gawk"), ("busybox", "busybox"))


def _capture_probe(cluster, folder, command):
    """The script that a sweep sends: as "check" does to a node with no job, or else as "jobs"."""
    config = cluster.config(probe={"transport": "command", "command": f"tee {folder}/probe"})
    (folder / "probe").touch()
    subprocess.run([cluster.program, "-c", config, command, cluster.names[0]],
                   env=cluster.env, capture_output=True, timeout=60)
    return folder / "probe"


def _count_processes(command, folder):
    log = folder / "strace"
    measure(replace(command, argv=["strace", "-f", "-e", "trace=none", "-o", log, *command.argv]))
    return len(re.findall(r"\+\+\+ (exited|killed)", log.read_text()))


def _use_tools(cluster, folder, shell, awk):
    """An environment in which "sh" and "awk" are these."""
    folder.mkdir()
    (folder / "sh").symlink_to(shutil.which(shell))
    (folder / "awk").symlink_to(shutil.which(awk))
    env = cluster.node_env()
    return dict(env, PATH=f"{folder}:{env['PATH']}")


@contextmanager
def _gpus_in_use(cluster):
    """Puts a process on each GPU of the first node. They are no children of ours."""
    pids = subprocess.check_output(
        ["sh", "-c", f"for gpu in $(seq {GPUS}); do sleep 600 >/dev/null & echo $!; done"],
        env=dict(cluster.env, SLURM_JOB_ID="1"), text=True).split()
    try:
        for gpu, pid in enumerate(pids):
            cluster.sandbox("process", cluster.names[0], str(gpu), pid, "1000")
        yield
        for gpu, pid in enumerate(pids):
            cluster.sandbox("process", cluster.names[0], str(gpu), pid, "0")
    finally:
        for pid in pids:
            os.kill(int(pid), signal.SIGTERM)


def _report_each(lab, report, commands, folder):
    for (label, command), cost in zip(commands.items(),
                                      compare(commands.values(), lab.quick_rounds)):
        if shutil.which("strace"):
            label += f", {_count_processes(command, folder)} processes"
        report.cost(label, cost)


def probe(lab, report):
    """the processes and CPU that a sweep's probe takes on a node"""
    cluster, folder = lab.cluster(), lab.scratch("probe")
    script = _capture_probe(cluster, folder, "check").read_bytes()
    # Through a pipe, as from sshd: bash reads one in single bytes.
    probes = {f"{shell} and {awk}": Command(
        ["sh", "-s"], _use_tools(cluster, folder / f"{shell}-{awk}", shell, awk),
        r" status (list|xml|nvlink|kernel|processes|cpu) 0 ", 4, input=script)
        for shell, awk in TOOLS if shutil.which(shell) and shutil.which(awk)}
    bare = Command(["sh", "-c", BARE_COMMANDS], cluster.node_env(), LAST_GPU, 2)
    _report_each(lab, report, {"its commands alone": bare} | {
        f"idle, {tools}": command for tools, command in probes.items()}, folder)
    script = _capture_probe(cluster, folder, "jobs").read_bytes()
    with _gpus_in_use(cluster):
        _report_each(lab, report, {f"in use, {tools}": replace(command, times=6, input=script)
                                   for tools, command in probes.items()}, folder)


def _slowed(env, folder):
    """An environment in which -q -x takes as long as the real one must."""
    real = shutil.which("nvidia-smi", path=env["PATH"])
    (folder / "nvidia-smi").write_text(
        f'#!/bin/sh\n[ "$1" != -q ] || sleep {QUERY_S}\nexec {real} "$@"\n')
    (folder / "nvidia-smi").chmod(0o755)
    return dict(env, PATH=f"{folder}:{env['PATH']}")


def hook(lab, report):
    """the hook on a healthy node, beside a shell script and a stand-in for NHC"""
    cluster = lab.cluster()
    config = cluster.config(misc={"state_dir": lab.scratch("hook")})
    argv = [f"{cluster.program}-hook", "-c", config, "--json"]
    line = f"{BARE_COMMANDS}; scontrol show node {cluster.names[0]}"
    at_once = cluster.node_env()
    for env, smi in ((at_once, "nvidia-smi answers at once"),
                     (_slowed(at_once, lab.scratch("slow")), f"-q -x takes {QUERY_S} s")):
        ours, epilog, script, nhc = compare(
            [Command(argv, env, '"result": "ok"'),
             Command(argv, env | EPILOG, '"result": "ok"'),
             Command(["sh", "-c", line], env, f"{LAST_GPU}|^NodeName=", 3),
             Command([TOP / "tests/bench/nhc-stand-in"], env, rf"{LAST_GPU}|^state: \w", 2)],
            lab.quick_rounds)
        report.cost(f"{smi}: the hook", ours)
        report.cost(f"{smi}: as an Epilog", epilog)
        report.cost(f"{smi}: the script", script)
        report.cost(f"{smi}: the stand-in", nhc)
        report.target("wall, hook / script", ours.wall_s / script.wall_s, 2)
        report.figure("CPU, hook / script", ours.cpu_s / script.cpu_s)
        report.figure("wall, Epilog / script", epilog.wall_s / script.wall_s)
        report.target("wall, Epilog / stand-in for NHC", epilog.wall_s / nhc.wall_s, 0.75)
    _report_start(lab, report, cluster)


def _report_start(lab, report, cluster):
    commands = {"with libssh and libcurl": [cluster.program, "hook", "--help"],
                "without them, as the hook": [f"{cluster.program}-hook", "--help"]}
    costs = compare([Command(argv, cluster.env, "^Usage") for argv in commands.values()],
                    lab.quick_rounds)
    for label, cost in zip(commands, costs):
        report.cost(f"only to start, {label}", cost)
