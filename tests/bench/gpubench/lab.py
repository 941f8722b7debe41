# SPDX-License-Identifier: GPL-2.0-or-later
"""The sandboxes that the measures share, and the commands to run on them."""

import configparser
import json
import os
import shutil
import subprocess
from pathlib import Path

from .meter import Command, measure

TOP = Path(__file__).resolve().parents[3]
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
GPUS = 8
NODES_A_JOB = 4
# What the probe runs on a healthy node, with the XML thrown away.
BARE_COMMANDS = "nvidia-smi -L; nvidia-smi -q -x >/dev/null; nvidia-smi nvlink -s; dmesg"
LAST_GPU = rf"GPU {GPUS - 1}: .*\(UUID"


class Cluster:
    def __init__(self, program, folder, size, full):
        self.program = program
        self.dir = folder
        self.size = size
        self.full = full
        self.env = {"PATH": PATH, "HOME": str(folder),
                    "SLURM_CONF": f"{folder}/slurm/slurm.conf"}
        self.configs = 0
        self.spoiled = False
        self.sandbox("up", "--quiet", "--large", "--real-size", f"--nodes={size}",
                     f"--gpus={GPUS}", "--ports", f"--owner={os.getpid()}")
        layout = json.loads((folder / "sandbox.json").read_text())
        self.addresses = {node["name"]: node["address"] for node in layout["nodes"]}
        self.names = list(self.addresses)
        self.port = layout["ports"]["ssh"]
        self.jobs = max(size // 2 // NODES_A_JOB, 1)
        self._settle()

    def _settle(self):
        """Gives half the nodes to jobs, and has a first sweep enter the GPUs in the store.

        In a full cluster, each other node gets a job of its own, and there is no sweep.
        """
        rest = self.size - self.jobs * NODES_A_JOB if self.full else 0
        # At once: with no slurmd, Slurm soon marks the nodes as not responding.
        for nodes in [NODES_A_JOB] * self.jobs + [1] * rest:
            subprocess.run(["salloc", "--quiet", "--no-shell", "--immediate=30",
                            f"--nodes={nodes}", f"--gres=gpu:{GPUS}"], env=self.env, check=True)
        if not self.full:
            measure(self.sweep())

    def sandbox(self, *words):
        subprocess.run([TOP / "contrib/sandbox/sandbox", "--dir", self.dir, *words],
                       check=True, stdout=subprocess.DEVNULL)

    def config(self, **sections):
        """The sandbox's settings, with the usual timings, and these over them."""
        settings = configparser.ConfigParser()
        settings.read(self.dir / "gpu-checker.ini")
        settings.remove_option("misc", "check_timeout_s")
        settings.remove_option("drain", "confirm_delay_s")
        settings.read_dict(sections)
        self.configs += 1
        path = self.dir / f"bench-{self.configs}.ini"
        with open(path, "w") as file:
            settings.write(file)
        return path

    def ours(self, words, proof, times=1, **sections):
        return Command([self.program, "-c", self.config(**sections), *words],
                       self.env, proof, times)

    def sweep(self, faulty=0, **sections):
        return self.ours(["sweep"], rf"^{self.size} nodes: {self.size - faulty} ok, "
                         rf"0 warning, {faulty} faulty", **sections)

    def spoil(self, names, fault):
        """Breaks nodes, until the next measure asks for the cluster."""
        self.sandbox("break", ",".join(names), fault)
        self.spoiled = True

    def reset(self, full):
        self.sandbox("reset")
        self.full = full
        self.spoiled = False
        self._settle()

    def node_env(self):
        """The first node's environment, as the sandbox's on-node makes it."""
        home = self.dir / "nodes" / self.names[0]
        return dict(self.env, PATH=f"{home}/bin:{PATH}", GPU_CHECKER_SYSROOT=str(home),
                    SLURMD_NODENAME=self.names[0])


class Lab:
    def __init__(self, program, folder, nodes, rounds):
        self.program = program
        self.dir = folder
        self.nodes = nodes
        self.rounds = rounds
        self.quick_rounds = 10 * rounds
        self.clusters = {}

    def cluster(self, large=False, full=False):
        size = self.nodes * (10 if large else 1)
        if size not in self.clusters:
            self.clusters[size] = Cluster(self.program, self.dir / str(size), size, full)
        elif self.clusters[size].spoiled or full:
            self.clusters[size].reset(full)
        return self.clusters[size]

    def scratch(self, name):
        shutil.rmtree(self.dir / name, ignore_errors=True)
        (self.dir / name).mkdir()
        return self.dir / name

    def close(self):
        for cluster in self.clusters.values():
            cluster.sandbox("down")
